from numbers_kit import triple

assert triple(2) == 6
assert "n" in triple.__annotations__
