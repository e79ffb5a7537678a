"""What Aries keeps between sessions. Markdown files are the record, and a database follows them."""
