"""Panes. They draw events and plain view models, and post messages.

Text from outside reaches the screen only as `Content`, so it never meets the markup parser.
"""
