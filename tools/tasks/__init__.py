"""The user's tasks, in the local store."""
