"""Tasks with hidden checks, and how a model does on them."""
