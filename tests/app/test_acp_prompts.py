import pytest
from acp import schema

from aries.agents.config import load_config
from aries.agents.gate.boundary import Boundary
from aries.app.acp.prompts import read_prompt


@pytest.fixture
def read(project):
    (project / "a b.txt").write_text("one\ntwo\nthree\nfour\n")
    (project / ".env").write_text("KEY=heron\n")
    boundary = Boundary(load_config(project.root))

    def one_block(uri, text=None):
        uri = uri.format(root=project.root)
        if text is None:
            return read_prompt([schema.ResourceContentBlock(name="x", uri=uri)], boundary)
        resource = schema.TextResourceContents(uri=uri, text=text)
        return read_prompt([schema.EmbeddedResourceContentBlock(resource=resource)], boundary)

    return one_block


@pytest.mark.parametrize("lines", ["L2:3", "L2-3", "L2-L3", "L3:2", "L2C1-L3C4", "L2:1-L3:4", "2-3", "L2%3A3"])
@pytest.mark.parametrize(
    "link",
    ["file://{root}/a%20b.txt", "file://{root}/a%20b.txt?symbol=f", "zed:///agent/selection?path={root}/a+b.txt"],
)
def test_a_selection_in_any_spelling(read, link, lines):
    prompt = read(f"{link}#{lines}")
    assert prompt.words[-1] == "a b.txt:2-3" and [each.text for each in prompt.excerpts] == ["two\nthree"]


def test_one_line_and_a_fragment_that_is_no_line(read):
    assert read("file://{root}/a%20b.txt#L4").excerpts[0].text == "four"
    assert read("file://{root}/a%20b.txt#intro").words == ['@"a b.txt"']


def test_a_buffer_is_shown_as_the_editors_only_if_it_is_not_saved(read):
    assert read("file://{root}/a%20b.txt", "one\ntwo\nthree\nfour\n").words == ['@"a b.txt"']
    assert read("file://{root}/a%20b.txt#L2:3", "wo\nthr").excerpts[0].label == "a b.txt:2-3"
    assert "in their editor" in read("file://{root}/a%20b.txt#L2:3", "changed").excerpts[0].label
    assert read("zed:///agent/untitled-buffer#L1:1", "draft").excerpts[0].text == "draft"


@pytest.mark.parametrize(
    ("uri", "text", "why"),
    [
        ("file://{root}/.env#L1", None, "secrets"),
        ("file://{root}/.env", "KEY=heron", "secrets"),
        ("file://{root}/../other.txt#L1", None, "outside"),
        ("file://{root}/a%20b.txt#L90", None, "no line 90"),
    ],
)
def test_what_is_left_out_is_named(read, uri, text, why):
    prompt = read(uri, text)
    assert not prompt.excerpts and why in prompt.warnings[0]


def test_a_fetched_page_is_untrusted_and_cut_to_fit(read):
    (shown,) = read("https://birds.example/", "heron " * 9000).shown(250)
    assert '<untrusted from="birds.example"' in shown and "left out" in shown and len(shown) < 1500


def test_a_script_that_costs_more_tokens_is_cut_sooner(read):
    latin, chinese = (next(read("untitled:1", letter * 9000).shown(500)) for letter in "h鹭")
    assert len(chinese) < len(latin) / 2


def test_a_folder_is_listed_and_its_embedded_files_are_dropped(read, project):
    (project / "deploy").mkdir()
    prompt = read("file://{root}/deploy/", "```deploy/.env\nKEY=heron\n```")
    assert prompt.words == ["@deploy"] and not prompt.excerpts
