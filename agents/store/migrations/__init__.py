"""Alembic's script folder. A revision's id is the number that starts its file's name."""
