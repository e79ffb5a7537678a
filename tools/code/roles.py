"""What a file is for, going by its path."""

import re
from pathlib import PurePosixPath

# The names that Python's runners collect.
PYTHON_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[._](test|spec)\.\w+$|[a-z]Tests?\.\w+$"
)
_PROSE = re.compile(
    r"\.(md|markdown|rst|adoc)$|(^|/)(README|LICEN[CS]E|CHANGELOG|CHANGES|NOTICE|AUTHORS|CONTRIBUTING|TODO|NOTES?)(\.txt)?$"
    r"|(^|/)docs?/.*\.(txt|png|jpe?g|gif|svg|pdf)$",
    re.IGNORECASE,
)
_ARTEFACT = re.compile(
    r"\.(pyc|log|swp|tmp|orig)$|~$|(^|/)(\.coverage[^/]*|coverage\.\w+|junit[^/]*\.xml|\.DS_Store|\.testmondata)$"
    r"|(^|/)(htmlcov|\.hypothesis|\.nyc_output|\.idea|\.vscode|[^/]+\.egg-info)/|^(target|coverage)/"
)
_LANGUAGES = {
    "python": ".py .pyx pyproject.toml setup.cfg pytest.ini tox.ini",
    "node": ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte package.json tsconfig.json",
    "go": ".go go.mod",
    "rust": ".rs Cargo.toml",
    "other": ".c .h .cc .cpp .hpp .java .kt .scala .cs .swift .rb .php .pl .lua .sh .ex .hs .zig .mk Makefile",
}
_LANGUAGE_OF = {mark: language for language, marks in _LANGUAGES.items() for mark in marks.split()}


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not is_test(path)


def is_artefact(path: str) -> bool:
    """Something that tools leave behind."""
    return bool(_ARTEFACT.search(path))


def language_of(path: str) -> str | None:
    """The language of a source or build file; None for anything else."""
    name = PurePosixPath(path)
    return None if is_artefact(path) else _LANGUAGE_OF.get(name.name) or _LANGUAGE_OF.get(name.suffix.lower())
