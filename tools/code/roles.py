"""What a file is for, going by its path."""

import re

_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?)/|(^|/)(test_[^/]*|tests?\.py|conftest\.py)$|[._](test|spec)\.\w+$|Tests?\.\w+$"
)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))
