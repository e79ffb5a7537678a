"""One fingerprint of the project's content."""
