import pytest

from aries.tools.common.html import MAX_ADDED_CELLS, text_of_fragment

LONG = "word " * 20


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ("<td>a<td colspan=2>b<td>c", "a | b | b | c"),
        ("<td rowspan=2 colspan=2>a<td>b<tr><td>c<tr><td>d<td>e", "a | a | b\na | a | c\nd | e"),
        ("<td>a<td>b<td rowspan=0>c<tr><td>d<tr><td>e<td>f", "a | b | c\nd | | c\ne | f | c"),
        ("<td rowspan=9>a<td>b<tbody><tr><td>c<td>d", "a | b\nc | d"),
        ("<th colspan=2>Title<tr><td>a<td>b", "Title\na | b"),
        (f"<td rowspan=2 colspan=2>{LONG}<td>a<tr><td>b", f"{LONG}| ← | a\n↑ | ↑ | b"),
        ("<td hidden>x<td colspan=-1>a<td colspan=' 2px' rowspan=no>10<sup>3</sup>", "a | 10^3 | 10^3"),
        ("<td colspan=2>a\x01\uffff<td>b", "| a | b"),
    ],
)
def test_merged_cells_keep_the_columns(rows, text):
    assert text_of_fragment(f"<table><tr>{rows}</table>").endswith(text)


def test_merged_cells_cannot_swell_a_page():
    text = text_of_fragment(f"<table><tr><td>a<td colspan={'9' * 5000} rowspan=0>b{'<tr><td>c' * 2000}</table>")
    assert text.count("|") < MAX_ADDED_CELLS + 100 and text.count("c") == 2000


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<ol start=4><li>a<li value=9>b<li hidden>x<li>c", "4. a\n9. b\n10. c"),
        ("<ol reversed><li>a<ol type=a start=26><li>b<li>c</ol><li>d", "2. a\n\nz. b\naa. c\n\n1. d"),
        ("<ol type=I start=14 reversed><li><p>a<li type=i>b", "XIV. a\n\nxiii. b"),
        ("<ol type=a start=-1><li>a<li>b<li>c", "-1. a\n0. b\na. c"),
        ("<ol start=x><li>a<ul><li value=3>b", "1. a\n\n- b"),
    ],
)
def test_a_list_keeps_its_numbers(markup, text):
    assert text_of_fragment(markup) == text
