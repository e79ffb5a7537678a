from figures import largest

assert largest([1, 3, 2]) == 3
assert largest([]) is None
