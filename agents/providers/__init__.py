"""One streaming interface over Ollama, OpenAI, Anthropic and chat-completions servers."""
