import pytest

from aries.tools.code.merge import merge_definitions

CART = '''"""A cart."""

LIMIT = 3


class Cart:
    size = 0

    def add(self):
        return 1

    @property
    def total(self):
        return 2


def empty():
    return Cart()
'''


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("def total(self):\n    return 9\n", "return 2", "return 9"),
        ("    def add(self):\n        return 9\n", "return 1", "return 9"),
        ("class Cart:\n    def add(self):\n        return 9\n", "return 1", "return 9"),
        (
            "class Cart:\n    def more(self):\n        pass\n",
            "return 2\n",
            "return 2\n\n    def more(self):\n        pass\n",
        ),
        ("def full():\n    pass\n", "return Cart()\n", "return Cart()\n\n\ndef full():\n    pass\n"),
        ("LIMIT = 4\n", "LIMIT = 3", "LIMIT = 4"),
        ("import os\n", '"""\n\nLIMIT', '"""\n\nimport os\n\nLIMIT'),
        ("def empty():\n    return None\n\nresult = empty()\nprint(result)\n", "return Cart()", "return None"),
    ],
)
def test_only_what_is_named_changes(code, old, new):
    assert merge_definitions("cart.py", CART, code) == CART.replace(old, new)


@pytest.mark.parametrize(
    ("name", "source", "code"),
    [
        (
            "a.js",
            "const k = 0;\nfunction f() {\n  return 1;\n}\nmodule.exports = f;\n",
            "function f() {\n  return 2;\n}",
        ),
        ("a.js", "class A {\n  f() {\n    return 1;\n  }\n  g() {}\n}\n", "f() {\n  return 2;\n}"),
        ("a.ts", "export const f = (): number => 1;\nexport type T = {};\n", "export const f = (): number => 2;"),
        ("a.go", "package a\n\nfunc (c *C) F() int {\n\treturn 1\n}\n", "func (c *C) F() int {\n\treturn 2\n}"),
        ("a.rs", "struct A;\nimpl A {\n    fn f() -> u8 { 1 }\n    fn g() {}\n}\n", "fn f() -> u8 { 2 }"),
    ],
)
def test_other_languages(name, source, code):
    assert merge_definitions(name, source, code) == source.replace("1", "2")


@pytest.mark.parametrize(
    ("name", "source", "code", "expected"),
    [
        (
            "a.py",
            "from b import x\n\ndef f():\n    x\n",
            "from b import x, y\ndef f():\n    y\n",
            "from b import x, y\n\ndef f():\n    y\n",
        ),
        (
            "a.py",
            "def g():\n    1\n\ndef f():\n    g()\n",
            "from b import g\n",
            "from b import g\n\ndef f():\n    g()\n",
        ),
        ("a.py", "def f():\n    1\n", "from a import f\nimport os\ndef f():\n    2\nos.x(f())\n", "def f():\n    2\n"),
        (
            "a.py",
            "class A:\n    x: int\n    def f(self): 1\n",
            "class A:\n    x: int\n    y: int = 0\n",
            "class A:\n    x: int\n    y: int = 0\n    def f(self): 1\n",
        ),
        (
            "a.py",
            "class A:\n    def f(self): 1\n",
            "def g(self): 2\n",
            "class A:\n    def f(self): 1\n\n    def g(self): 2\n",
        ),
        (
            "a.js",
            "function f() {}\nmodule.exports = { f };\n",
            "function g() {}\nmodule.exports = { g };",
            "function f() {}\n\nfunction g() {}\nmodule.exports = { f, g };\n",
        ),
        (
            "A.java",
            "class A {\n  int f(int a) { return 1; }\n  int f() { return 1; }\n}\n",
            "int f(int a) { return 2; }",
            "class A {\n  int f(int a) { return 2; }\n  int f() { return 1; }\n}\n",
        ),
    ],
    ids=["wider-import", "now-imported", "imports-of-an-example", "field", "new-method", "exports", "overload"],
)
def test_what_stands_around_a_definition_follows_it(name, source, code, expected):
    assert merge_definitions(name, source, code) == expected
