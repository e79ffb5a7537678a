"""Slash commands. Each takes the context and the words after its name, and its docstring is its help."""
