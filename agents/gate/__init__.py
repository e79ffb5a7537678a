"""Deciding from a call's intents whether it runs, asks or is denied."""
