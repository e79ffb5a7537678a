"""The loop: one step with the model or a call at a time. Read `loop.py` first."""
