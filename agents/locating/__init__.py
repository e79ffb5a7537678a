"""Finding the functions that a request or a failing test is about, with no model."""
