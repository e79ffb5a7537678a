"""What a run has to prove, and the evidence that it has."""
