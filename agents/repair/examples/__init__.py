"""For each language, how an example becomes a test in the project's own style."""
