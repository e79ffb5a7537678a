"""What tools and the core share: errors, text, files and HTTP."""
