"""Tools that span mail, calendar and tasks."""
