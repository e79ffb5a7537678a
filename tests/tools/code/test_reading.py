import base64
import os

import pytest

from support.scripted_model import call, say

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(100)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_the_model_sees_plain_text(project, tools, encoding):
    project.write("a.txt", "café\r\nbar\r\n".encode(encoding))
    assert (await tools("read_file", path="a.txt")).output.startswith("café\nbar")
    assert (await tools("grep", pattern="^café$")).output == "a.txt:1: café"


async def test_what_is_no_text_is_named(project, tools):
    project.write("a.bin", bytes(range(256)) * 4)
    os.mkfifo(project / "pipe")
    outputs = [(await tools("read_file", path=name)).output for name in ("a.bin", "pipe", ".", "absent")]
    for words, output in zip(("binary", "not a regular file", "folder", "No such file"), outputs, strict=True):
        assert words in output
    assert (await tools("grep", pattern="ABC")).output == "No line matches."


async def test_a_minified_line_is_cut(project, tools):
    project.write("app.min.js", "a();" * 200_000 + "needle();" + "b();" * 1000)
    read, found = await tools("read_file", path="app.min.js"), await tools("grep", pattern="needle")
    assert len(read.output) < 3000 and "804,009 characters" in read.output
    assert len(found.output) < 400 and "needle" in found.output


async def test_a_huge_file_is_read_in_pages(project, tools):
    project.write("big.log", "".join(f"{n} {'x' * 2000}\n" for n in range(1, 11_000)))
    page = (await tools("read_file", path="big.log", offset=10_000, limit=2)).output
    assert page.startswith("10000 x") and page.endswith("Go on with offset=10002.]")
    assert "Too large" in (await tools("edit_file", path="big.log", search="1", replace="2")).output


async def test_searches_leave_out_what_is_ignored_or_secret(project, tools, tmp_path):
    project.write(".gitignore", "\ufeffbuild/\r\n*.log\r\n!keep.log\r\n")
    project.write("src/.gitignore", "made.py\n")
    for name in ("build/a.py", "src/made.py", "src/own.py", "src/x.log", "keep.log", ".env", ".env.example", "id_rsa"):
        project.write(name, "needle\n")
    (tmp_path / "outside.txt").write_text("needle\n")
    (project / "out.txt").symlink_to(tmp_path / "outside.txt")
    (project / "alias.txt").symlink_to(".env")
    found = (await tools("grep", pattern="needle")).data
    assert [line.partition(":")[0] for line in found] == [".env.example", "keep.log", "src/own.py"]
    assert (await tools("glob", pattern="*.{py,log}", path="src")).data == ["src/own.py"]


async def test_a_pattern_that_is_invalid_or_endless_is_an_error(project, tools, monkeypatch):
    monkeypatch.setattr("aries.tools.code.expression.MAX_LINE_SECONDS", 0.02)
    project.write("a.txt", "a" * 5000 + "b")
    assert "not a valid regular expression" in (await tools("grep", pattern="(")).output
    assert "too long to match" in (await tools("grep", pattern=r"^(a|aa)+\1$")).output


async def test_an_image_is_told_by_its_content_and_reaches_the_model(project, run, model):
    project.write("shot.dat", PICTURE)
    project.write("huge.png", PICTURE + bytes(4_000_000))
    project.write("words.png", "only words")
    reads = [call("read_file", path=name) for name in ("shot.dat", "huge.png", "words.png")]
    shot, huge, words = (await run("Look", [*reads, say("Seen.")], model="anthropic/scripted")).results
    assert shot.images[0].media_type == "image/png"
    assert base64.b64encode(PICTURE).decode() in str(model.requests[1].body)
    assert not huge.ok and "smaller copy" in huge.output and words.output == "only words"


async def test_a_streamed_line_is_cut_and_the_next_keeps_its_number(project, tools, monkeypatch):
    monkeypatch.setattr("aries.tools.code.read.MAX_FILE_BYTES", 0)
    monkeypatch.setattr("aries.tools.code.read.MAX_HELD_CHARACTERS", 4)
    project.write("a.log", "a\nbcdefghijkl\nmnop\n\nq\r\nrstuv")
    assert (await tools("read_file", path="a.log")).output == "a\nbcde\nmnop\n\nq\nrstu"
