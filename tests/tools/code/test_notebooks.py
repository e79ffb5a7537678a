import copy
import json

import pytest


def code(identity, source, *outputs):
    cell = {"cell_type": "code", "execution_count": 1, "id": identity, "metadata": {}, "outputs": list(outputs)}
    return cell | {"source": source.splitlines(keepends=True)}


PLOT = {"output_type": "display_data", "data": {"image/png": "iVBOR" * 9000, "text/plain": ["<Figure>"]}}
FAILURE = {"output_type": "error", "ename": "NameError", "traceback": ["\x1b[31mNameError\x1b[0m", "draw(rain)"]}
LOG = {"output_type": "stream", "text": [f"step {n}\n" for n in range(500)]}
BOOK = {
    "cells": [
        {"cell_type": "markdown", "id": "a", "metadata": {}, "source": "# Café"},
        code("b", 'rain = load("rain")\nif rain:\n    show(rain)\n', PLOT, LOG),
        code("c", "draw(rain)", FAILURE),
    ],
    "metadata": {"kernelspec": {"name": "python3"}},
    "nbformat": 4,
}


@pytest.fixture
def edit(project, tools):
    project.write("a.ipynb", json.dumps(BOOK, indent=1))

    async def edited(search, replace):
        result = await tools("edit_file", path="a.ipynb", search=search, replace=replace)
        return json.loads(project.read("a.ipynb"))["cells"] if result.ok else result.output

    return edited


async def test_cells_are_read_and_searched_without_their_data(tools, edit):
    shown = (await tools("read_file", path="a.ipynb")).output
    assert shown.startswith('--- cell 1: markdown ---\n# Café\n--- cell 2: code ---\nrain = load("rain")\n')
    assert "<Figure>\n[image/png left out]\nstep 0\n" in shown and "step 499" in shown and len(shown) < 600
    number = (await tools("grep", pattern=r'load\("|iVBOR')).output.split(":")[1]
    assert (await tools("read_file", path="a.ipynb", offset=number, limit=1)).output.startswith("rain = load")


@pytest.mark.parametrize("text", ['{"cells": [', "[]", '{"cells": [{"source": 1}]}', '{"cells": [1]}'])
async def test_a_broken_notebook_is_text(project, tools, text):
    project.write("a.ipynb", text)
    assert (await tools("read_file", path="a.ipynb")).output == text


@pytest.mark.parametrize(("indent", "ending"), [(1, "\n"), (2, "\r\n"), ("\t", "\n"), (None, "\n")])
async def test_an_edit_of_what_was_shown_changes_only_that_source(project, edit, indent, ending):
    project.write("a.ipynb", json.dumps(BOOK, indent=indent).replace("\n", ending))
    await edit('load("rain")\nif rain:', 'load("snow")\nprint("\\n")\nif rain:')
    await edit("draw(rain)", "plot(rain)")
    wanted = copy.deepcopy(BOOK)
    wanted["cells"][1]["source"][:1] = ['rain = load("snow")\n', 'print("\\n")\n']
    wanted["cells"][2]["source"] = ["plot(rain)"]
    assert project.read("a.ipynb") == json.dumps(wanted, indent=indent).replace("\n", ending)


async def test_cells_are_added_retyped_and_removed_by_their_headings(edit):
    cells = await edit("# Café", "# Café\n--- new cell: code ---\nimport os\n--- cell 2: code ---\nimport re")
    assert [cell["source"] for cell in cells[1:3]] == [["import os"], ["import re"]] and cells[3:] == BOOK["cells"][1:]
    assert len({cell["id"] for cell in cells}) == 5 and cells[2]["outputs"] == []
    assert "outputs" not in (await edit("cell 5: code", "cell 5: raw"))[4]
    assert len(await edit("--- cell 2: code ---\nimport os\n", "")) == 4


async def test_no_edit_breaks_the_notebook(project, tools, edit):
    assert "No match" in await edit("step 499", "step")
    assert "must begin" in await edit("--- cell 1: markdown ---\n", "")
    assert "no longer be JSON" in await edit('"name": "python3"', '"name": python')
    assert "is JSON" in (await tools("write_file", path="a.ipynb", content="--- cell 1: code ---\nx\n")).output
    assert await edit('"name": "python3"', '"name": "julia"') == BOOK["cells"] and "julia" in project.read("a.ipynb")
