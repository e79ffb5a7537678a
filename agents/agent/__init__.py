"""The facade. Only here are memory, subagents and the inner state joined to the loop."""
