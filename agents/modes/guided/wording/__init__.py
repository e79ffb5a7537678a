"""English patterns for what a request wants. They only decide what a guided model is offered, never a run's status."""
