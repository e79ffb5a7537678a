"""`aries serve`: one project over HTTP. Read `site.py` first, then `guard.py` and `walls.py`."""
