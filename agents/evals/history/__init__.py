"""Tasks that are made from a repository's own commits."""
