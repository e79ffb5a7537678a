import pytest

from aries.tools.code.syntax import definitions, parse

JAVA = """class Cart {
    Cart() {}
    @Override
    public int total() {
        return 1;
    }
}
"""
C = """struct cart { int n; };
struct cart *first(void);
#ifdef LOG
static char *
name(struct cart *c) { return 0; }
#endif
"""
CPP = """namespace shop {
class Cart {
public:
    int size() const { return 0; }
};
template <class T>
T &Box<T>::get() { return t; }
}
"""


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("A.java", JAVA, [("", "Cart", 0, 0, 7), ("Cart", "Cart", 1, 1, 2), ("Cart", "total", 2, 3, 6)]),
        ("a.c", C, [("", "cart", 0, 0, 1), ("", "name", 3, 3, 5)]),
        ("a.cpp", CPP, [("", "Cart", 1, 1, 5), ("Cart", "size", 3, 3, 4), ("Box", "get", 5, 6, 7)]),
    ],
)
def test_definitions_have_their_owners_and_lines(name, source, expected):
    found = definitions(parse(name, source))
    assert [(each.owner, each.name, each.outer_start, each.start, each.end) for each in found] == expected
