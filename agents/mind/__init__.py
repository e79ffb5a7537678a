"""Experimental: an inner state. The feelings are numbers, and nothing here is conscious."""
