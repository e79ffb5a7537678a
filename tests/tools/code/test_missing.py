import unicodedata

import pytest

from aries.agents.toolbox.toolbox import CallContext
from aries.tools import ToolError
from aries.tools.code.missing import refuse_missing

FILES = ["README.md", "src/parser.ts", "src/util/dates.py", "src/a.py", "build/report.txt", "docs/guide/index.md"]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("readme.md", "README.md"),
        ("src/parsr.ts", "src/parser.ts"),
        ("src/parser.js", "src/parser.ts"),
        ("src/parser", "src/parser.ts"),
        ("scr/utils/dates.py", "src/util/dates.py"),
        ("dates.py", "src/util/dates.py"),
        ("guide", "docs/guide"),
        ("build/reprot.txt", "build/report.txt"),
        ("src/b.py", None),
        ("README.md/x", None),
    ],
)
async def test_a_missing_path_offers_near_names(project, tools, given, meant):
    for name in FILES:
        project.write(name, "x")
    project.write(".gitignore", "build/")
    for name, more in (("read_file", {}), ("grep", {"pattern": "x"}), ("glob", {"pattern": "*"})):
        result = await tools(name, path=given, **more)
        offer = f". Did you mean {meant}?" if meant else ""
        assert not result.ok and result.output == f"No such file or directory: {given}{offer}"


async def test_a_path_from_the_top_is_offered_from_the_current_folder(project, from_web):
    project.write("web/app/page.tsx", "x")
    project.write("lib/page.tsx", "x")
    for given, meant in (("web/app/page.tsx", "app/page.tsx"), ("lib/page.tsx", "../lib/page.tsx")):
        assert (await from_web("read_file", path=given)).output.endswith(f": {given}. Did you mean {meant}?")


async def test_the_one_name_that_looks_the_same_is_read_but_not_edited(project, tools):
    name = unicodedata.normalize("NFD", "Café/at 9\u202fAM.txt")
    project.write(name, "clay")
    result = await tools("read_file", path="Café/at 9 AM.txt")
    assert result.output.startswith("clay\n[") and r"9\u202fAM" in result.output and result.data["path"] == name
    assert (await tools("grep", pattern="clay", path="Café/at 9 AM.txt")).data == [f"{name}:1: clay"]
    with pytest.raises(ToolError, match=r"Did you mean .*9\\u202fAM"):
        refuse_missing(CallContext(tools.box), project / "Café/at 9 AM.txt")
    project.write("Café/at\xa09 AM.txt", "sand")
    project.write("Café/at 9\xa0AM.txt", "silt")
    assert "Did you mean" in (await tools("read_file", path="Café/at 9 AM.txt")).output


async def test_nothing_is_named_that_could_not_be_read(project, tools):
    project.write("server.key", "x")
    project.write("deep/.npmrc", "_authToken=abc")
    project.write("../outside/notes.txt", "x")
    (project / "my\xa0notes").symlink_to("../outside")
    (project / "my\xa0alias").symlink_to("server.key")
    for given in ("server.txt", ".npmrc", "my notes/notes.txt", "my notes", "my alias"):
        assert (await tools("read_file", path=given)).output == f"No such file or directory: {given}"
