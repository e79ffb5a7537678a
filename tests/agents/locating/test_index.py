from threading import Event

import pytest

from aries.agents.config import load_config
from aries.agents.gate.boundary import Boundary
from aries.agents.locating.index import FunctionIndex
from aries.agents.locating.model import FaultEvidence, Frame

CART = """\
MAX_ITEMS = 10

class Cart:
    def add(self, item):
        assert len(self.items) < MAX_ITEMS
        self.items.append(item)

    def total(self):
        if self.discount:
            return sum(self.items) - self.discount
        return sum(self.items)
"""


def build(project):
    return FunctionIndex.build(Boundary(load_config(project.root)), Event())


@pytest.fixture
def index(project):
    project.write("shop/cart.py", CART)
    project.write("shop/links.js", "function parseURL(text) {\n  return text.split('/');\n}\n")
    project.write("examples/cart.py", "def total(discount):\n    return discount\n")
    project.write("tests/test_cart.py", "def test_total(): pass\n")
    for n in range(80):
        project.write(f"a/filler{n}.py", f"def step{n}(value):\n    return value\n")
    return build(project)


@pytest.mark.parametrize(
    ("text", "terms", "name"),
    [
        ("Discounts are applied wrongly", (), "Cart.total"),
        ("Parsing a url drops the port", (), "parseURL"),
        ("修复parseURL函数", (), "parseURL"),
        ("El descuento está mal", ("discount",), "Cart.total"),
        ("MAX_ITEMS should be 20", (), "MAX_ITEMS"),
        ('"discount" AND ( NEAR * \0 \ud800 ___', ('"',), "Cart.total"),
    ],
)
def test_a_request_finds_its_function(index, text, terms, name):
    assert index.rank(text, terms)[0].name == name


def test_coverage_and_frames_give_the_function_and_its_rows(index):
    [covered] = index.rank(
        "", evidence=FaultEvidence(coverage={"shop/cart.py": {5: 0.3, 8: 0.5, 9: 1, 10: 0.5}}), limit=1
    )
    assert (covered.name, covered.start, covered.end, covered.rows) == ("Cart.total", 7, 11, (9,))
    raised = index.rank("", evidence=FaultEvidence(frames=(Frame("/usr/lib/cart.py", 8), Frame("cart.py", 4))))[0]
    assert (raised.name, raised.rows) == ("Cart.add", (4,))


def test_named(index):
    assert [each.path for each in index.named("total")] == ["examples/cart.py", "shop/cart.py"]
    assert [each.signature for each in index.named("Cart.total")] == ["def total(self)"]
    assert index.named("test_total") == []


def test_links_binary_and_minified_files_are_left_out(project, tmp_path):
    (tmp_path / "outside.py").write_text("def outside(): pass\n")
    (project / "link.py").symlink_to(tmp_path / "outside.py")
    project.write("binary.py", b"def f(): pass\0\0\xff")
    project.write("bundle.js", "function f(){};" * 500)
    assert build(project).rank("outside f") == []
