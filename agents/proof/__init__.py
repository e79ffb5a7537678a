"""Proof by experiment: the tests run on the old code and on the new, and each is judged by the pair."""
