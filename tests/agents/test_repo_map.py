import asyncio
import os
import random
import sqlite3

import pytest

from aries.agents.config import load_config
from aries.agents.repomap import RepoMap, index, repo_map
from aries.agents.workspace.folder import project_folder

SOURCES = {
    "a.py": (
        "class Cart:\n    def add(self, item: str, *more, n: int = 1): ...\n\n@cache\nasync def load(path): ...\n",
        "Cart{add(item, more, n)}, load(path)",
    ),
    "a.js": (
        "export class Cart { add(item, n = 1) {} }\nexport const load = async path => 1;\nfunction save() {}\n",
        "Cart{add(item, n)}, load(path), save()",
    ),
    "a.ts": (
        "export interface Shop { open(at: Date): void }\ntype Id = string;\nfunction load<T>(path?: string) {}\n",
        "Shop{open(at)}, Id, load(path)",
    ),
    "a.go": (
        "package a\ntype Cart struct{}\nfunc (c *Cart) Add(item, n int) {}\nfunc Load(path string) {}\n",
        "Cart{Add(item, n)}, Load(path)",
    ),
    "a.rs": (
        "pub struct Cart<T>(T);\nimpl<T> Cart<T> { fn add(&self, item: T) {} }\ntrait Shop { fn open(&self); }\n",
        "Cart{add(item)}, Shop{open()}",
    ),
    "A.java": (
        "class Cart { Cart() {} @Override public int add(String item) { return 1; } }\nenum Size { S }\n",
        "Cart{Cart(), add(item)}, Size",
    ),
    "a.c": (
        "typedef struct { int n; } cart;\nstatic char *load(const char *path, int n) { return 0; }\nint f(void);\n",
        "cart, load(path, n), f()",
    ),
    "a.hpp": (
        "#ifndef A\nnamespace s {\nclass Cart { int add(Item &item); };\nint &Cart::at(int n) {}\n}\n#endif\n",
        "Cart{add(item), at(n)}",
    ),
}


@pytest.fixture
async def open_map(project):
    opened = []

    def make(root=project.root):
        opened.append(RepoMap(load_config(root)))
        return opened[-1]

    yield make
    for each in opened:
        await each.close()


@pytest.fixture
def parsed(monkeypatch):
    """The files that were parsed in this process."""
    names, read = [], index.read_outline
    monkeypatch.setattr(index, "read_outline", lambda path: names.append(path.name) or read(path))
    return names


def cache_of(project):
    return project_folder(load_config(project.root)) / repo_map.CACHE_NAME


@pytest.mark.parametrize("name", SOURCES)
async def test_each_language_is_outlined(project, open_map, name):
    source, outline = SOURCES[name]
    project.write(name, source)
    assert await open_map().render("", 200) == f"{name}: {outline}"


async def test_mangled_sources_and_requests_are_mapped_within_the_budget(project, open_map):
    chance = random.Random(5)
    for n in range(200):
        name, (source, _) = chance.choice(list(SOURCES.items()))
        cut = chance.randrange(len(source))
        project.write(f"{n}/{name}", source[:cut] + chance.choice("{(<\"'\né*") + source[chance.randrange(cut + 1) :])
    mapped = open_map()
    await mapped.refresh()
    for tokens in (0, 5, 40, 300):
        request = " ".join(chance.choices(['"', "cart", "NEAR(", "*", "a.py", "OR", "名前", "__", "\0", "path:"], k=12))
        assert len(await mapped.render(request, tokens)) <= tokens * 4
        assert len(await mapped.ranked(request)) == 200


async def test_files_are_ranked_by_the_request_and_by_references(project, open_map):
    project.write("z/core.py", "def connect_db(): ...\n")
    project.write("z/billing.js", "function computeInvoiceTotal() {}\n")
    project.write("z/shipping.py", "def quote(): ...\n")
    project.write("z/test_orders.py", "def test_it():\n    quote()\n")
    for n in range(5):
        project.write(f"user_{n}.py", "connect_db()\n")
    mapped = open_map()
    assert (await mapped.ranked("hello"))[0] == "z/core.py"
    assert (await mapped.ranked("The invoices have wrong totals"))[0] == "z/billing.js"
    assert (await mapped.ranked("Why does test_orders.py fail?"))[:2] == ["z/test_orders.py", "z/shipping.py"]


async def test_what_is_ignored_secret_linked_or_huge_is_not_read(project, open_map, tmp_path, monkeypatch):
    (tmp_path / "outside.py").write_text("def outside(): ...\n")
    (project / "link.py").symlink_to(tmp_path / "outside.py")
    (project / "up").symlink_to(tmp_path)
    os.mkfifo(project / "pipe.py")
    for name in ("build/made.py", ".env", ".ssh/keys.py", "node_modules/x.js", "data/own.py", "two\nlines.py"):
        project.write(name, "def hidden(): ...\n")
    project.write(".gitignore", "build/\n")
    project.write("huge.py", "def huge(): ...\n" * index.MAX_SOURCE_BYTES)
    monkeypatch.setenv("ARIES_HOME", str(project / "data"))
    assert await open_map().render("", 500) == "huge.py\n.gitignore"


async def test_the_number_of_files_is_limited(project, open_map, monkeypatch):
    monkeypatch.setattr(index, "MAX_FILES", 3)
    for n in range(5):
        project.write(f"{n}.txt", "")
    assert len(await open_map().ranked("")) == 3


async def test_a_home_folder_is_not_crawled(open_map, tmp_path, monkeypatch):
    (tmp_path / "user" / "a.py").write_text("def a(): ...\n")
    monkeypatch.setattr(index, "walk", lambda *_: pytest.fail("crawled"))
    mapped = open_map(tmp_path / "user")
    await mapped.refresh()
    assert await mapped.render("a", 100) == "" and await mapped.ranked("a") == []


async def test_only_what_has_changed_is_parsed_again(project, open_map, parsed):
    for name in "abc":
        project.write(f"{name}.py", f"def {name}(): ...\n")
    await open_map().refresh()
    parsed.clear()
    project.write("a.py", "def changed(): ...\n")
    (project / "b.py").unlink()
    assert await open_map().render("", 100) == "a.py: changed()\nc.py: c()"
    assert parsed == ["a.py"]


@pytest.mark.parametrize("damage", ["garbage", "truncated", "row", "folder"])
async def test_a_damaged_cache_is_rebuilt(project, open_map, damage):
    project.write("a.py", "def a(): ...\n")
    first, cache = open_map(), cache_of(project)
    await first.refresh()
    await first.close()
    if damage == "row":
        database = sqlite3.connect(cache, isolation_level=None)
        database.execute("UPDATE outlines SET symbols = '['")
        database.close()
    elif damage == "folder":
        cache.unlink()
        cache.mkdir()
    else:
        cache.write_bytes(b"garbage" * 999 if damage == "garbage" else cache.read_bytes()[:5000])
    assert await open_map().render("", 100) == "a.py: a()"


async def test_a_large_build_is_done_by_another_process(project, open_map, parsed, monkeypatch):
    monkeypatch.setattr(repo_map, "MAX_BYTES_HERE", 1)
    project.write("sqlite3.py", "def shadows(): ...\nraise SystemExit(1)\n")
    mapped = open_map()
    await mapped.refresh()
    assert await mapped.render("", 100) == "sqlite3.py: shadows()" and not parsed


async def test_a_request_does_not_wait_for_a_long_build_and_its_files_come_first(project, open_map, monkeypatch):
    started = asyncio.Event()

    async def never(*_):
        started.set()
        await asyncio.Event().wait()

    for name, value in {"MAX_BYTES_HERE": 1, "PATIENCE_SECONDS": 0, "_build_elsewhere": never}.items():
        monkeypatch.setattr(repo_map, name, value)
    project.write("a.py", "def a(): ...\n")
    project.write("refunds.py", "def repay(order): ...\n")
    mapped = open_map()
    mapped.refresh_soon()
    await started.wait()
    assert await mapped.render("Fix the refund", 100) == "refunds.py: repay(order)\na.py"
    assert mapped.building
