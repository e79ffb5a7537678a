"""A session in words, for any front end. Each view is a fold over its events."""
