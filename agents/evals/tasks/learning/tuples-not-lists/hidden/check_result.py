from picks import positives

assert positives([3, -1, 0, 8]) == (3, 8)
