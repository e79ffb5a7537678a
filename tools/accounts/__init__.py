"""The accounts that mail and calendar use, and their credentials."""
