from speech import backwards

assert backwards("ab") == "ba"
assert backwards.__doc__
