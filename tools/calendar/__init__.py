"""The user's calendars behind one interface: local, CalDAV, Google, and read-only ICS."""
