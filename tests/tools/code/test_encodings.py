"""Files that are not UTF-8 are read as they were saved, and never given other letters."""

import subprocess
import sys

import pytest

from aries.agents.context.instructions import load_instructions
from aries.tools.code.textfile import TextFile

SENTENCES = {
    "cp1250": "Ustawienia programu dla użytkownika Paweł",
    "cp1251": "Никогда не удаляй папку с данными",  # noqa: RUF001
    "cp1252": "Die Größe wird später geändert",
    "cp1253": "Οι ρυθμίσεις του προγράμματος",  # noqa: RUF001
    "cp1254": "Kullanıcı ayarlarını değiştirmeyin",  # noqa: RUF001
    "cp932": "設定ファイルを読み込みます",
    "gb18030": "请不要删除用户的数据",
}
CODE = "def add(first, second):\n    return first + second\n\n" * 100


@pytest.mark.parametrize(("encoding", "sentence"), SENTENCES.items())
async def test_one_comment_in_much_code_is_read_found_and_kept(project, tools, encoding, sentence):
    path = project.write("a.py", f"{CODE}n = 1  # {sentence}\n".encode(encoding))
    shown = (await tools("read_file", path="a.py", offset=301)).output
    assert shown.startswith(f"n = 1  # {sentence}\n") and "is not UTF-8" in shown
    assert sentence in (await tools("grep", pattern=sentence[-4:])).output
    assert (await tools("edit_file", path="a.py", search=f"n = 1  # {sentence}", replace=f"n = 2  # {sentence}")).ok
    assert path.read_bytes() == f"{CODE}n = 2  # {sentence}\n".encode(encoding)


@pytest.mark.parametrize("new", ["à 5 m³", "żal", "中"])
async def test_a_new_word_outside_ascii_is_refused_with_the_encoding(project, tools, new):
    path = project.write("a.ini", before := f"# {SENTENCES['cp1250']}\nunit = m\n".encode("cp1250"))
    results = [
        await tools("edit_file", path="a.ini", search="unit = m", replace=f"unit = {new}"),
        await tools("write_file", path="a.ini", content=new),
    ]
    assert all(not each.ok and "cp1250" in each.output for each in results)
    assert path.read_bytes() == before


async def test_a_character_with_two_codes_keeps_its_own(project, tools):
    line = b"# \xfb\xfc" + "橋さんの設定です\n".encode("cp932")
    path = project.write("a.py", line + b"n = 1\n")
    assert "髙橋" in (await tools("read_file", path="a.py")).output
    assert (await tools("edit_file", path="a.py", search="n = 1", replace="n = 2")).ok
    assert not (await tools("edit_file", path="a.py", search="# ", replace="## ")).ok
    assert path.read_bytes() == line + b"n = 2\n"


def test_a_declared_encoding_is_believed():
    text = "# -*- coding: iso8859-15 -*-\nsigns = 'œ €'\n"
    assert TextFile.decode(text.encode("iso8859-15")).text == text


@pytest.mark.parametrize("head", ["#!/bin/python\n# coding: cp1250", '<?xml version="1.0" encoding="windows-1250"?>'])
async def test_an_ascii_file_that_declares_a_code_page_takes_no_utf8(project, tools, head):
    project.write("a.txt", f"{head}\nPawel\n")
    result = await tools("edit_file", path="a.txt", search="Pawel", replace="Paweł")
    assert not result.ok and "cp1250" in result.output
    assert (await tools("write_file", path="a.txt", content="# coding: utf-8\nPaweł\n")).ok


def test_instructions_name_an_encoding_that_was_detected(tmp_path):
    (tmp_path / "AGENTS.md").write_bytes(SENTENCES["cp1251"].encode("cp1251"))
    found = load_instructions(tmp_path)
    assert found.text == SENTENCES["cp1251"] and "cp1251" in found.warning


def test_utf8_needs_no_detector():
    program = (
        "import sys, aries.tools.code.textfile as t; t.TextFile.decode('é'.encode()); print('chardet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
