import random

import pytest

from aries.agents.locating.units import units_in

SOURCES = {
    "a.py": (
        "import os\nRATES = {\n  'a': lambda: 1,\n}\nclass Cart:\n  LIMIT = 3\n  @property\n  def total(self):\n"
        "    def inner(): pass\nif os.name:\n  def load(\n    path,\n  ):\n    x = 1\n",
        [("RATES", 1, 4), ("Cart.LIMIT", 5, 6), ("Cart.total", 6, 9), ("load", 10, 14)],
    ),
    "a.js": (
        "const fs = require('fs');\nres.send = function send(body) {\n};\nView.prototype.find = () => 1;\n"
        "module.exports = {\n  open() {},\n  shut: function () {},\n};\n"
        "(function () {\n  function hidden() {\n  }\n})();\n"
        "app.get('/', (req) => {\n  go();\n});\n",
        [
            ("res.send", 1, 3),
            ("View.find", 3, 4),
            ("open", 5, 6),
            ("shut", 6, 7),
            ("hidden", 9, 11),
            ("app.get('/')", 12, 15),
        ],
    ),
    "a.ts": (
        "export const RE = /a/;\nexport class Box<T> {\n  @logged\n  get(): T {\n  }\n  put = (x: T) => {};\n}\n",
        [("RE", 0, 1), ("Box.get", 2, 5), ("Box.put", 5, 6)],
    ),
    "a.go": (
        "package a\nconst (\n\tA = 1\n)\nfunc (r *Set[T]) Add(x T) {\n}\n",
        [("A", 2, 3), ("Set.Add", 4, 6)],
    ),
    "a.rs": (
        "impl<T> Box<T> {\n  #[inline]\n  fn get(&self) {\n  }\n}\n#[cfg(test)]\nmod tests {\n  fn helper() {}\n}\n",
        [("Box.get", 1, 4)],
    ),
    "A.java": (
        "class A {\n  static int N = 3;\n  @Override\n  int size() {\n  }\n}\n",
        [("A.N", 1, 2), ("A.size", 2, 5)],
    ),
    "a.cpp": ("#define N 3\nnamespace n {\nint Box::get() {\n}\n}\n", [("N", 0, 1), ("Box.get", 2, 4)]),
    "a.sh": ("greet() {\n  echo hi\n}\n", [("greet", 0, 3)]),
}


@pytest.mark.parametrize("path", SOURCES)
def test_units_have_qualified_names_and_their_decorators(path):
    source, expected = SOURCES[path]
    assert [(unit.full_name, unit.start, unit.end) for unit in units_in(path, source)] == expected


def test_a_signature_is_one_line_without_decorators():
    signatures = [unit.signature for unit in units_in("a.py", SOURCES["a.py"][0])]
    assert signatures[2:] == ["def total(self)", "def load(path)"]


@pytest.mark.parametrize("path", SOURCES)
def test_damaged_source_gives_units_inside_the_file(path):
    chance, source = random.Random(path), SOURCES[path][0]
    for _ in range(100):
        start, end = sorted(chance.sample(range(len(source)), 2))
        text = source[:start] + chance.choice(["", "{", "é", "\n", source[start:end] * 2]) + source[end:]
        for unit in units_in(path, text):
            assert 0 <= unit.start < unit.end <= text.count("\n") + 1
            assert "\n" not in unit.signature + unit.full_name


def test_deep_nesting_is_cut_off():
    assert units_in("a.js", "(" * 5000 + "function f() {}" + ")" * 5000) == []
