"""What an edit does to a file's bytes, and when it is refused."""

import os
import stat

import pytest

from aries.agents.toolbox.toolbox import CallContext
from aries.tools import ToolError
from support.scripted_model import call, say

TOTAL = "def total():\n    rate = 5  # percent\n\n    label = 'sum'\n    return rate\n"


@pytest.fixture
def edit(project, tools):
    async def change(name, before, search, replace, **options):
        path = project.write(name, before)
        result = await tools("edit_file", path=name, search=search, replace=replace, **options)
        return result, path.read_bytes()

    return change


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n", 1).encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
        lambda text: f"# café\n{text}".encode("cp1252"),
        lambda text: f"# 这是一个中文注释\n{text}".encode("gbk"),
        lambda text: f"# 日本語の表示\n{text}".encode("cp932"),
        lambda text: "# é é ".encode() + b"\xff\n" + text.encode(),
    ],
    ids="lf crlf cr mixed no-newline bom utf16 utf16-bare utf32 cp1252 gbk sjis damaged".split(),  # noqa: SIM905
)
async def test_the_form_of_a_file_survives(edit, form):
    result, after = await edit("a.py", form("p=1\nq=2\nr=3\n"), "p=1\nq=2", "p=1\nq=4")
    assert (result.ok, after) == (True, form("p=1\nq=4\nr=3\n"))


@pytest.mark.parametrize(
    ("name", "before", "search", "replace", "after", "level"),
    [
        ("Makefile", "all:\n\techo a\n", "    echo a", "    echo b", "all:\n\techo b\n", "whitespace"),
        ("a.py", "x = f(a,b)  \n", "x = f(a, b)\n", "x = f(a, c)\n", "x = f(a, c)\n", "whitespace"),
        (
            "a.py",
            "class A:\n  def f(s):\n    return 1\n",
            "def f(s):\n        return 1",
            "def f(s):\n        return 2",
            "class A:\n  def f(s):\n    return 2\n",
            "whitespace",
        ),
        (
            "a.py",
            TOTAL,
            '    rate = 5\n    label = "sum"',
            '    rate = 6\n    label = "sum"',
            TOTAL.replace("5", "6"),
            "fuzzy",
        ),
        ("a.py", "a = 0\n", "a = 0\n", "7 | a = 1\n8 | b = 2\n", "a = 1\nb = 2\n", "exact"),
        ("a.psv", "6 | a\n", "6 | a\n", "7 | a\n8 | b\n", "7 | a\n8 | b\n", "exact"),
        ("a.rst", "Old\n===\n\nText\n", "Old\n===", "Heading\n=======", "Heading\n=======\n\nText\n", "exact"),
    ],
    ids=["tabs", "spacing", "indentation", "comments", "gutter", "numbered-data", "heading"],
)
async def test_the_cascade(edit, name, before, search, replace, after, level):
    result, saved = await edit(name, before, search, replace)
    assert (saved.decode(), result.data["level"]) == (after, level)


@pytest.mark.parametrize(
    ("before", "search", "replace", "words"),
    [
        (TOTAL, "def total():\n    rate = 8\n    label = 'sum'", "def total():\n    rate = 9", "2 |     rate = 5"),
        (TOTAL, "    label = 'Sum'", "    label = 'all'", "No match"),
        ("rate = 50\n", "rate = 5", "rate = 6", "No match"),
        ("if a:\n    b()\nc()\n", "if a:\n  b()\n  c()", "if a:\n  d()", "No match"),
        ("total = a + c\n", "total = a + b", "total = a + c", "already applied"),
        ("import os\nimport re\n", "import os", "import os\nimport re", "already applied"),
        ("a = {\n}\nb = {\n}\n", "}", "1}", "lines 2, 4"),
        ("a = 1\n", "a = 1", "a = 2\n=======\na = 3\n=======", "Edit markers"),
        (TOTAL, TOTAL, "def total():\n    # ... rest of the code unchanged ...\n", "Placeholder"),
        ("# café\nn = 1\n".encode("cp1252"), "n = 1", "n = '中'", "cannot be written safely"),
        (b"\x89PNG\0\0\x01\x02", "PNG", "GIF", "not text"),
    ],
    ids=lambda value: repr(value)[:20],
)
async def test_a_refusal_writes_nothing_and_says_why(edit, before, search, replace, words):
    result, after = await edit("a.py", before, search, replace)
    assert (result.ok, after) == (False, before if isinstance(before, bytes) else before.encode())
    assert words in result.output


@pytest.mark.parametrize(
    ("path", "search", "replace", "kind"),
    [
        ("a.py", "c = 1", "c = 2", "miss"),
        ("a.py", "= 1", "= 2", "ambiguous"),
        ("a.py", "a = 1", "<<<<<<< SEARCH", "markers"),
        (".", "a", "b", None),
    ],
)
async def test_a_refusal_carries_the_kind_that_its_words_name(project, tools, path, search, replace, kind):
    project.write("a.py", "a = 1\nb = 1\n")
    bound = await tools.box.bind("edit_file", {"path": path, "search": search, "replace": replace})
    with pytest.raises(ToolError) as raised:
        bound.describe(CallContext(tools.box))
    assert raised.value.refusal == kind


async def test_all_replaces_every_match(edit):
    assert (await edit("a.txt", "x\r\nx\nx", "x", "y", all=True))[1] == b"y\r\ny\ny"


async def test_a_rewrite_keeps_the_form_and_refuses_a_placeholder(project, tools):
    path = project.write("a.py", TOTAL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert not (await tools("write_file", path="a.py", content="def total():\n    # existing code here\n")).ok
    assert (await tools("write_file", path="a.py", content="# The rest of the file is parsed later.\nx = 1\n")).ok
    assert path.read_bytes() == b"\xef\xbb\xbf# The rest of the file is parsed later.\r\nx = 1\r\n"


async def test_modes_and_links_survive(project, tools):
    script = project.write("run.sh", "echo a\n")
    script.chmod(0o750)
    (project / "soft.sh").symlink_to("run.sh")
    (project / "hard.sh").hardlink_to(script)
    await tools("edit_file", path="soft.sh", search="echo a", replace="echo b")
    assert (project / "soft.sh").is_symlink() and stat.S_IMODE(script.stat().st_mode) == 0o750
    assert project.read("run.sh") == project.read("hard.sh") == "echo b\n"
    usual = os.umask(0o002)
    try:
        await tools("write_file", path="new.txt", content="x")
    finally:
        os.umask(usual)
    assert stat.S_IMODE((project / "new.txt").stat().st_mode) == 0o664


async def test_a_failed_write_leaves_the_file_and_no_draft(project, edit, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result, after = await edit("a.py", "a = 1\n", "1", "2")
    assert "No space left" in result.output
    assert (after, list(project.root.iterdir())) == (b"a = 1\n", [project / "a.py"])


@pytest.mark.parametrize(
    ("name", "before", "broken"),
    [
        ("a.py", "x = (1)\n", "(1"),
        ("a.js", "let x = (1);\n", "(1"),
        ("a.go", "package a\n\nvar x = (1)\n", "(1"),
        ("a.rs", "const X: i32 = (1);\n", "(1"),
        ("a.json", '{"x": "(1)"}\n', '"'),
    ],
)
async def test_a_new_syntax_error_is_reported(edit, name, before, broken):
    result, _ = await edit(name, before, "(1)", broken)
    assert result.ok and "New syntax error at line" in result.output


async def test_an_old_syntax_error_is_not(edit):
    result, _ = await edit("a.py", "x = 1\ndef f(:\n", "x = 1", "y = 0\nx = 2")
    assert result.ok and "syntax" not in result.output


async def test_a_file_that_changed_since_it_was_read_is_not_overwritten(project, run):
    project.write("a.txt", "one\n")
    read, write = call("read_file", path="a.txt"), call("write_file", path="a.txt", content="mine\n")
    again = call("write_file", path="a.txt", content="mine again\n")
    script = [read, call("bash", command="echo theirs >> a.txt"), write, read, write, again, say("Over.")]
    results = (await run("Go", script, yolo=True)).results
    assert [each.ok for each in results] == [True, True, False, True, True, True]
    assert "changed since you read it" in results[2].output
