"""Going over finished runs, and keeping what they teach."""
