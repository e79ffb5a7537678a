"""The patterns that choose what a guided model is offered."""

import random

import pytest

from aries.agents.modes.guided.wording import intent
from aries.agents.modes.guided.wording.requests import read_request

PAGE, SAM = "https://example.org/a", "sam@example.org"


def asked(request):
    return {(each.kind, each.target) for each in read_request(request).wanted}


@pytest.mark.parametrize(
    ("request_", "wanted"),
    [
        ("Create notes.txt with my name", {("file", "notes.txt")}),
        ("Would you mind saving the total as out/total.csv?", {("file", "out/total.csv")}),
        ('Save it as "Meeting Notes.txt"', {("file", "Meeting Notes.txt")}),
        ("Add .env to .gitignore", {("file", ".gitignore")}),
        ("Create a.txt. Actually wait, call it b.txt instead.", {("file", "b.txt")}),
        (f"Have a quick read of {PAGE}", {("url", PAGE)}),
        (f"Download these:\n{PAGE}\n{PAGE}2", {("download", PAGE), ("download", f"{PAGE}2")}),
        (f"Email the total to {SAM}, but leave boss@example.org off it", {("sent", SAM)}),
        (f"Tell old@example.org the news; if that bounces, tell {SAM}", {("sent", "")}),
        ("Get `./build.sh --all` to succeed", {("command", "./build.sh --all")}),
        ("The tests are red. Fix them.", {("tests", "")}),
        ("Ticket 7\n- [ ] add CHANGELOG.md", {("file", "CHANGELOG.md")}),
    ],
)
def test_a_plain_request_is_a_wish(request_, wanted):
    assert asked(request_) == wanted


@pytest.mark.parametrize(
    "request_",
    [
        "How do I create a setup.py?",
        f"Don't download {PAGE}",
        'What does "create notes.txt and email Sam" mean?',
        f"If the build breaks again, email {SAM}",
        f"Next week we'll add a Dockerfile and send it to {SAM}. How long is calc.py?",
        f"Rank these by effort:\n- create a.txt\n- download {PAGE}",
        "Make this sound politer: send me budget.xlsx today",
        "Create a.txt. Actually no, never mind.",
    ],
)
def test_talk_is_no_request(request_):
    assert asked(request_) == set() and not read_request(request_).implied


def test_an_unknown_verb_only_implies_a_wish():
    (wish,) = read_request(f"Nudge {SAM} about the invoice").implied
    assert (wish.kind, wish.target) == ("sent", SAM)


@pytest.mark.parametrize(
    ("request_", "permits"),
    [
        ("Delete the obsolete test_old test", True),
        ("Remove mul, along with its tests", True),
        ("The sum is wrong and the tests catch it. Make them pass.", False),
        ("Fix it, but don't change the tests", False),
    ],
)
def test_only_the_user_permits_changing_tests(request_, permits):
    assert intent.permits_test_changes(request_) == permits


def test_any_text_can_be_read():
    pieces = f"I we don't create send a.txt {PAGE} {SAM} `x y` \" ' ``` \n - : , . ? and if to tests pass §p1 actually"
    rng = random.Random(7)
    for _ in range(1500):
        request = " ".join(rng.choices(pieces.split(" "), k=rng.randint(1, 25)))
        wanted = read_request(request).wanted
        assert all(each.target in request for each in wanted if each.kind in ("url", "download", "sent"))
