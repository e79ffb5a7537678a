"""The tools, prompts and resources of Model Context Protocol servers."""
