"""Experimental: Aries changes itself, only with proof and the user's approval."""
