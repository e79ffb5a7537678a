"""A session's log, and the state that is folded from it."""
