import random

import pytest

from aries.tools import ToolError
from aries.tools.research.calculator import evaluate, written


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("120 + 350", "470"),
        ("0.1 + 0.2", "0.3"),
        ("2^10 =", "1024"),
        ("-2 ** 2", "-4"),
        ("1 / 3", "0.333333333333333"),
        ("6 \u00d7 7 \u00f7 2", "21"),
        ("2 ** 100", "1267650600228229401496703205376"),
        ("round(2.675, 2)", "2.68"),
        ("sqrt(2) ** 2", "2"),
        ("floor(log(1000, 10))", "3"),
        ("sqrt(10 ** 46)", "1" + "0" * 23),
        ("math.floor(7 / 2) + sum([1, 2, 3]) + mean(1, 2)", "10.5"),
        ("round(1000 * (1 + 0.05 / 365) ** 3650, 2)", "1648.66"),
        ("1 ** (10 ** 100) + factorial(5)", "121"),
    ],
)
def test_arithmetic(expression, result):
    assert written(evaluate(expression)) == result


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("9 ** 9 ** 9 ** 9", "more than 4,000 digits"),
        ("10 ** 3000 * 10 ** 3000", "more than 4,000 digits"),
        ("factorial(10 ** 9)", "up to 10,000"),
        ("round(1, 10 ** 9)", "more than 4,000 digits"),
        ("1e999999999", "too large"),
        ("1e-999999999", "too small"),
        ("exp(1000)", "too large"),
        ("1 / 0", "divides by zero"),
        ("(-8) ** 0.5", "no value"),
        ("sum(1,250, 3,400)", "without commas"),
        ("100 + 10% - 5", "remainder"),
        ("open('marker', 'w')", "not arithmetic"),
        ("().__class__", "not arithmetic"),
        ("'a' * 9", "not arithmetic"),
        ("1 << 99", "not arithmetic"),
        ("(" * 900 + "1", "not an arithmetic expression"),
        ("1\0", "not an arithmetic expression|no value"),
    ],
)
def test_what_is_no_arithmetic_or_would_not_finish_is_refused(expression, cause):
    with pytest.raises(ToolError, match=cause):
        evaluate(expression)


def test_any_expression_has_a_result_or_a_refusal():
    chance = random.Random(3)

    def expression(depth):
        if not depth:
            return chance.choice(["0", "1", "-3", "0.5", "999", "1e300", "pi"])
        form = chance.choice(["({} + {})", "({} / {})", "({} ** {})", "({} % {})", "log({}, {})", "round({}, {})"])
        return form.format(expression(depth - 1), expression(chance.randrange(depth)))

    results = []
    for _ in range(400):
        try:
            results.append(float(written(evaluate(expression(3)))))
        except ToolError:
            results.append(None)
    assert 50 < results.count(None) < 350


async def test_notes_are_saved_added_to_searched_and_listed(tools, home):
    await tools("notes_save", title="Herons / 2027", text="Forty were counted.", sources=["https://birds.example/"])
    await tools("notes_save", title="../Teal", text="Teal are ducks.")
    for _ in range(2):
        await tools("notes_save", title="herons / 2027", text="They nest in alders.")
    assert (home / "notes/herons-2027.md").read_text() == (
        "# Herons / 2027\n\nForty were counted.\n\n- Source: https://birds.example/\n\nThey nest in alders.\n"
    )
    assert {each["name"] for each in (await tools("notes_list")).data} == {"herons-2027", "teal"}
    found = await tools("notes_search", query="nesting")
    assert [(each["name"], each["passage"]) for each in found.data] == [("herons-2027", "They nest in alders.")]
    assert "ducks" in (await tools("notes_read", name="Teal")).output and found.source


async def test_the_users_own_notes_read_like_clean_ones_and_a_broken_one_fails_alone(tools, home):
    (home / "notes").mkdir()
    (home / "notes/Mine.MD").write_bytes("\ufeff\r\n# Bitterns\r\n\r\nThey boom.".encode())
    (home / "notes/bitterns-too.md").write_bytes(b"\0\1\2\xff")
    await tools("notes_save", title="Bitterns", text="In spring.")
    await tools("notes_save", title="Bitterns, too", text="Kept apart.")
    assert (
        home / "notes/Mine.MD"
    ).read_bytes() == "\ufeff\r\n# Bitterns\r\n\r\nThey boom.\r\n\r\nIn spring.\r\n".encode()
    assert (home / "notes/bitterns-too.md").read_bytes() == b"\0\1\2\xff"
    assert "bitterns-too: cannot be read" in (await tools("notes_list")).output


async def test_a_note_comes_back_as_typed(tools):
    text = "    indented\rsecond\r\nC:\\Users\\Nina\t__init__.py  "
    for _ in range(2):
        await tools("notes_save", title="Paths", text=text)
    result = await tools("notes_read", name="Paths")
    assert result.data["text"] == f"# Paths\n\n{text}\n"
    assert "    indented\nsecond\n" in result.output
