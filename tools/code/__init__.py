"""Reading, searching and changing a project's files."""
