from tags import count_tags, join_tags

assert join_tags(["new", "sale"]) == "new~sale"
assert join_tags(["a", "b", "c"]) == "a~b~c"
assert join_tags(["solo"]) == "solo"
assert count_tags(["a", "b"]) == 2
