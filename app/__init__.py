"""The front ends, and the one place where things are wired together."""
