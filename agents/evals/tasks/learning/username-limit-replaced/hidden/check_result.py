from users import normalize, username_fits

assert username_fits("a" * 8)
assert username_fits("a" * 15)
assert username_fits("a" * 23)
assert not username_fits("a" * 24)
assert normalize(" Abc ") == "abc"
