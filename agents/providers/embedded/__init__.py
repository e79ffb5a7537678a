"""A GGUF file, run by llama.cpp in a child process."""
