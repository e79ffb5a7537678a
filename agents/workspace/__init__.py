"""Fingerprints of the project's content, which show stale evidence and serve as checkpoints for undo."""
