import os
import random
import shutil

import pytest
import regex

from aries.tools.code import ripgrep, search
from aries.tools.code.textfile import TextFile, split_lines

RIPGREP = shutil.which("rg")
needs_ripgrep = pytest.mark.skipif(not RIPGREP, reason="needs ripgrep")

WORDS = ["ab", "Ab", "k", "\u212a", "é", "café", "鷺", "表示", "1", "٣", "_", " ", "\t", "\xa0", "-", "{", "]", "\x1c"]
CHARACTERS = [*"abkKé鷺1 .-]", "{x", "ab", "caf", *(rf"\{each}" for each in "wWsSdDtn."), r"\p{Lu}", r"\xe9"]
CHARACTERS += ["[a-k]", "[^a]", "[^-a]", "[^]a]", r"[\s1]", "[[:alpha:]]", "[a&&b]", r"[^\W\d]"]
EDGES = ["^", "$", r"\b", r"\B", r"\A", r"\Z"]
GROUPS = [
    "({})",
    "(?:{}|b)",
    "(?:{}|)",
    "(?={})",
    "(?!{})",
    "(?<={})",
    "(?<!{})",
    "(?>{})",
    r"(?P<@>{})(?P=@)",
    "(?s:{})",
]


@pytest.fixture(params=["python", pytest.param("ripgrep", marks=needs_ripgrep)])
def either_engine(request, monkeypatch):
    monkeypatch.setattr(search, "find_ripgrep", lambda _: RIPGREP if request.param == "ripgrep" else None)


def some_pattern(chance, depth=0):
    def piece():
        if chance.random() < 0.2:
            return chance.choice(EDGES)
        is_group = depth < 2 and chance.random() < 0.2
        core = chance.choice(GROUPS).format(some_pattern(chance, depth + 1)) if is_group else chance.choice(CHARACTERS)
        return core.replace("@", f"g{chance.getrandbits(32)}") + chance.choice(
            [""] * 8 + ["*", "+", "?", "{2}", "+?", "*+", "{1,2}"]
        )

    return "|".join("".join(piece() for _ in range(chance.randint(1, 4))) for _ in range(chance.choice([1, 1, 1, 2])))


def some_file(chance):
    ending = chance.choice(["\n", "\n", "\r\n", "\r"])
    lines = ["".join(chance.choices(WORDS, k=chance.randint(0, 4))) for _ in range(chance.randint(0, 5))]
    encoding = chance.choice(["utf-8", "utf-8", "ascii", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp932"])
    return (ending.join(lines) + chance.choice(["", ending])).encode(encoding, "ignore")


def plain_search(texts, pattern, around, flags=0):
    shown = []
    for name, text in sorted(texts.items()):
        lines = split_lines(text)
        hits = [n for n, line in enumerate(lines) if regex.search(pattern, line, flags)]
        wanted = [n for n in range(len(lines)) if any(abs(n - hit) <= around for hit in hits)]
        for n in wanted:
            shown += ["--"] if around and shown and n - 1 not in wanted else []
            shown.append(f"{name}:{n + 1}: {lines[n]}" if n in hits else f"{name}-{n + 1}- {lines[n]}")
    return "\n".join(shown) or "No line matches."


@pytest.mark.parametrize("seed", range(2))
async def test_each_engine_finds_what_a_search_line_by_line_does(project, tools, either_engine, seed):
    chance = random.Random(seed)
    files = {f"{n}.txt": project.write(f"{n}.txt", some_file(chance)).read_bytes() for n in range(20)}
    texts = {name: file.text for name, data in files.items() if (file := TextFile.decode(data))}
    for _ in range(40):
        pattern, around, folds = some_pattern(chance), chance.choice([0, 0, 1]), chance.random() < 0.3
        pattern = chance.choice(["", "", "", "(?i)", "(?sm)"]) + pattern
        found = await tools("grep", pattern=pattern, context=around, ignore_case=folds)
        assert found.output == plain_search(texts, pattern, around, regex.I * folds), (pattern, folds)


async def test_context_crosses_the_blocks_of_a_huge_file(project, tools, monkeypatch):
    monkeypatch.setattr("aries.tools.code.scanning.MAX_FILE_BYTES", 0)
    monkeypatch.setattr("aries.tools.code.read.MAX_HELD_CHARACTERS", 9)
    monkeypatch.setattr("aries.tools.code.expression.WINDOW_CHARACTERS", 3)
    text = "".join(f"{letter}\n" for letter in random.Random(0).choices("abcdef", k=150))
    project.write("a.log", text)
    for around in range(4):
        assert (await tools("grep", pattern="a", context=around)).output == plain_search({"a.log": text}, "a", around)


async def test_files_only_and_glob(project, tools, either_engine):
    for name in ("a.py", "b.txt", "src/c.py", "src/c_test.py", "-d.py"):
        project.write(name, "heron\nheron\n")
    found = await tools("grep", pattern="heron", glob="{*.py,!*_test.py}", files_only=True, context=2)
    assert found.output == "-d.py\na.py\nsrc/c.py"
    assert (await tools("grep", pattern="heron", path="src", glob="src/c.*", files_only=True)).data == ["src/c.py"]
    assert (await tools("grep", pattern="heron", glob="*.txt,a.*", files_only=True)).data == ["a.py", "b.txt"]


async def test_no_secret_shows_in_a_match_or_beside_one(project, tools, either_engine):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2
    project.write("notes.txt", f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\nheron\n")
    project.write("web.json", f'{{"kty": "heron",\n"d": "{body}"}}')
    project.write(".npmrc", f"_authToken={body}\nheron\n")
    project.write("SERVER.KEY", f"{body}\nheron\n")
    os.mkfifo(project / "pipe")
    (project / "to_pipe").symlink_to("pipe")
    (project / "alias.txt").symlink_to("notes.txt")
    found = await tools("grep", pattern="heron", context=5)
    assert len(found.data) == 3 and "MIIE" not in found.output
    assert (await tools("grep", pattern="MIIE", files_only=True)).data == []


async def test_at_its_time_limit_it_returns_what_it_has(project, tools, monkeypatch):
    def slow_walk(root, stop, project):
        yield "a.txt"
        stop.wait()

    monkeypatch.setattr(search, "walk", slow_walk)
    monkeypatch.setattr(search, "MAX_SEARCH_SECONDS", 0.3)
    monkeypatch.setattr(ripgrep, "FIRST_BATCH_CHARACTERS", 0)
    project.write("a.txt", "heron\n")
    found = await tools("grep", pattern="heron")
    assert found.ok and found.output.startswith("a.txt:1: heron\n[Stopped after 0.3 s")


async def test_one_file_that_is_too_slow_spoils_no_other(project, tools, either_engine, monkeypatch):
    monkeypatch.setattr("aries.tools.code.expression.MAX_LINE_SECONDS", 0.02)
    project.write("a.txt", "a" * 5000 + "b")
    project.write("b.txt", "aa")
    found = await tools("grep", pattern=r"^(a|aa)+\1$")
    assert found.data == ["b.txt:1: aa"] and "too long to match in a.txt" in found.output


async def test_the_limit_counts_matches_and_not_their_context(project, tools):
    project.write("a.txt", "a\nb\n" * 300)
    found = await tools("grep", pattern="a", context=1)
    assert len(found.data) == 200 and found.output.endswith(
        "400- b\n[Only the first 200 are shown. Narrow the search.]"
    )


@pytest.mark.parametrize("place", ["project/bin", "link", "elsewhere"])
async def test_a_planted_ripgrep_never_runs_and_a_broken_one_is_done_without(project, tools, monkeypatch, place):
    top = project.root.parent
    for folder in ("project/bin", "elsewhere"):
        project.write(f"../{folder}/rg", f"#!/bin/sh\n: >{top}/ran\necho broken >&2\nexit 1\n").chmod(0o755)
    (top / "link").mkdir()
    (top / "link/rg").symlink_to(project / "bin/rg")
    monkeypatch.setenv("PATH", f"bin:{top / place}")
    project.write("a.txt", "heron\n")
    assert (await tools("grep", pattern="heron")).data == ["a.txt:1: heron"]
    assert (top / "ran").exists() == (place == "elsewhere")


@needs_ripgrep
@pytest.mark.parametrize("pattern", ["heron", r"(?i)\bHER\w+$", r"(?<!x)(h)eron\1?", "^[^x]{5}$"])
async def test_ripgrep_spares_python_the_files_that_cannot_match(project, tools, monkeypatch, pattern):
    opened, blocks_of = [], search.blocks_of
    monkeypatch.setattr(search, "blocks_of", lambda file, stop: opened.append(file) or blocks_of(file, stop))
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(project.write("../settings", "--invert-match\n")))
    project.write("a.txt", "heron\n")
    project.write("b.txt", "a café by the pond\r\n")
    assert (await tools("grep", pattern=pattern)).data == ["a.txt:1: heron"] and len(opened) == 1


ROUTES = ["app/[id]/a.ts", "app/[shop-id]/(till)/b.js", "app/[[...x]]/c.ts", "app/[...slug].ts", "app/i/a.ts", "#1.c"]


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [
        ("app/[id]/*.[jt]s", [0]),
        (r"app/\[id\]/**", [0]),
        ("app/[[]id]/*", [0]),
        ("**/[id]/*", [0, 4]),
        ("app/[h-j]/*", [4]),
        ("app/[!x]/*", [4]),
        ("app/[shop-id]/(till)/**", [1]),
        ("**/[shop-id]/**/*.{js,ts}", [1]),
        ("**/[[...x]]/*", [2]),
        ("[...slug].*", [3]),
        ("#*", [5]),
    ],
)
async def test_brackets_are_names_as_well_as_classes(project, tools, pattern, wanted):
    for name in ROUTES:
        project.write(name, "heron")
    names = [ROUTES[each] for each in wanted]
    assert (await tools("glob", pattern=pattern)).data == names
    assert (await tools("grep", pattern="heron", glob=pattern, files_only=True)).data == names


async def test_from_a_subfolder_names_resolve_again(project, from_web):
    project.write("web/a.txt", "heron\n")
    project.write("lib/b.txt", "heron\n")
    project.write("lib/c.bin", bytes(100))
    found = await from_web("grep", pattern="heron", path="..")
    assert found.output == "../lib/b.txt:1: heron\na.txt:1: heron"
    assert found.data == ["lib/b.txt:1: heron", "web/a.txt:1: heron"]
    assert (await from_web("glob", pattern="*.txt", path="../lib")).output == "../lib/b.txt"
    assert 'path=".."' in (await from_web("glob", pattern="b.txt")).output
    assert (await from_web("read_file", path="a.txt")).evidence[0].target == "web/a.txt"
    for name, more in (("read_file", {}), ("grep", {"pattern": "x"})):
        assert (await from_web(name, path="../lib/c.bin", **more)).output.startswith("../lib/c.bin is not text")
