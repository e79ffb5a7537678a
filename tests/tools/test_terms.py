import re

from aries.tools.common.terms import MONTH, month_number, stems, terms_of, words_in


def test_words_leave_out_what_says_nothing():
    assert words_in("What is the café's parse_header?") == ["café", "parse", "header"]
    assert words_in("parseHTTPHeader", split_names=True) == ["parsehttp", "header"]


def test_stems_and_terms_meet_across_endings():
    assert stems("List my tasks in US dollars") == {"list", "task", "dollar"}
    assert terms_of("They nested") == terms_of("nesting") == {"nest"}


def test_a_month_is_known_whole_or_short():
    names = re.findall(rf"\b(?:{MONTH})\b", "jan, june, mayor, sept, sep, december")
    assert list(map(month_number, names)) == [1, 6, 9, 9, 12]
