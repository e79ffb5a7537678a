"""Making and judging candidate changes, with no model."""
