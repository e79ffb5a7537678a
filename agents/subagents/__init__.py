"""Subagents: the same loop with a history, a budget and a few tools of its own, inside one call of its parent."""
