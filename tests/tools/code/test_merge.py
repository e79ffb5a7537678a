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
    assert merge_definitions(name, source, code, movable=["g"]) == expected


@pytest.mark.parametrize(
    ("name", "source", "code", "kept"),
    [
        (
            "a.py",
            "class C(B):\n    K = 5\n    def f(self): 1\n",
            "class C:\n    def f(self): 2\n",
            "class C(B):\n    K = 5\n",
        ),
        ("a.py", "class C:\n    def load(self): 1\n", "def load(path): 2\n", "def load(self): 1"),
        ("a.py", "class C:\n    @property\n    def x(self): 1\n", "@x.setter\ndef x(self, v): 2\n", "def x(self): 1"),
        ("a.py", "config = load()\ndef f(): 1\n", "def f(): 2\nconfig = {}\n", "config = load()"),
        ("a.py", "def h(): 1\ndef f(): 1\n", "from a import h\ndef f(): h() + 2\n", "def h(): 1"),
        ("a.js", "export function f() { 1 }\n", "function f() { 2 }", "export function f()"),
        ("a.rs", "impl Debug for P {\n    fn fmt() { 1 }\n}\n", "impl Display for P {\n    fn fmt() { 2 }\n}", "{ 1 }"),
        (
            "a.go",
            "package a\n\ntype U struct {\n\tA int\n}\n\nfunc F() {}\n",
            "type U struct {\n\tA, B2 int\n}",
            "func F",
        ),
    ],
    ids=["class", "method", "getter", "example", "own-import", "export", "trait", "type"],
)
def test_what_the_code_does_not_speak_of_is_kept(name, source, code, kept):
    merged = merge_definitions(name, source, code, movable=["h"])
    assert kept in merged and "2" in merged
