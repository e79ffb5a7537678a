"""Sessions and their events in SQLite or PostgreSQL."""
