"""`aries doctor --live`: a few tiny requests to a real model, and the record of how they went."""
