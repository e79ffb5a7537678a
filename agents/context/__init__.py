"""What the model reads: the system prompt, the project's instructions and the conversation."""
