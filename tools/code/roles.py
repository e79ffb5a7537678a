"""What a file is for, going by its path."""

import re
from pathlib import PurePosixPath

from ..common.patterns import deferred

_JS = r"\.(?:[cm]?[jt]s|[jt]sx|coffee)$"
_TEST_NAME = deferred(
    r"(^|/)(test_[^/]*|[^/]*_tests?|tests)\.py$|^test\.py$|_test\.(go|exs|dart|c|cc|cpp|sh)$|[_.](test|spec)\.(rb|lua)$"
    rf"|(\.(spec|cy|e2e|e2e-spec|test-d|spec-d)|_spec|[._-]tests?){_JS}|(^|/)test[_-][^/]*{_JS}"
    # Directly in `lib` or `src`, it is the part of a library that is called "test".
    rf"|(^|(?<!\blib)(?<!\bsrc)/)tests?{_JS}|(^|[/_])tests\.rs$|(^|/)test_[^/]*\.(rb|c|cc|cpp|sh)$|\.bats$"
    r"|\wTests?\.(java|kt|scala|groovy|cs|php|swift)$"
)
# Runners that take whatever they find in a folder.
_COLLECTED_BY_FOLDER = deferred(
    rf"(^|/)(tests?|__tests__|test-d)/.*{_JS}|(^|/)tests/([^/]+|[^/]+/main)\.rs$|(^|/)tests?/(.*/)?test[^/]*\.py$"
)
_TEST_FOLDER = deferred(
    r"(^|/)([Tt]ests?|__(tests?|snapshots|mocks|fixtures|testfixtures)__|e2e|cypress|test-d|[\w.]+\.Tests"
    r"|tests?[_-]?(data|files|cases|fixtures|utils?|helpers?)|(unit|integration|functional|e2e|dts)[_-]?tests?)/"
    # Deeper down, `testing` is what a library offers for its users' tests.
    rf"|^testing/(?!.*\.go$)|^fixtures/|(^|(?<!\blib)(?<!\bsrc)/)specs?/(.*({_JS}|\.(rb|lua)$)|fixtures/|support/)"
)
_TEST_SUPPORT = deferred(
    rf"(^|/)(conftest\.py$|test_[^/]*$|tests?\.(sh|rb|c|cpp)$|(setupTests|setup-(jest|vitest)|(jest|vitest)[.-]setup){_JS})"
    r"|(^|/)test(utils?|helpers?)\.\w+$|\.(snap|ambr|golden)$"
    r"|(^|/)(expected[^/]*|(goldens?|snapshots)/.*)\.(json|txt|csv|xml|html|ya?ml|out)$"
)
_NOT_COLLECTED = deferred(
    r"(^|/)(_*(test)?fixtures?_*|testdata|__mocks__|__snapshots__|node_modules)/|\.d\.[cm]?ts$"
    rf"|(^|/)(test[_-])?(helpers?|utils?|setup|common|support){_JS}|(^|/)tests/(common|helpers?|utils?|mod)\.rs$"
)
_HELPER_FOLDER = deferred(r"(^|/)(helpers?|support|utils?|common|mocks|data)/|(^|/)_[^/]*$")
# The source of a published package, even if that is named after testing.
_PUBLISHED = deferred(r"^(packages|crates|libs)/(@[^/]+/)?[^/]+/(?=(src|lib)/)|(^|/)django/test/")
_SETTINGS = deferred(
    r"\.(json[c5]?|ya?ml|toml|ini|cfg|conf|xml|properties|plist|env)$|(^|/)\.(env(\.[\w.-]+)?|\w+rc|editorconfig)$",
    re.IGNORECASE,
)
_PROSE = deferred(
    r"\.(md|markdown|rst|adoc)$|(^|/)(README|LICEN[CS]E|CHANGELOG|CHANGES|NOTICE|AUTHORS|CONTRIBUTING|TODO|NOTES?)(\.txt)?$"
    r"|(^|/)docs?/.*\.(txt|png|jpe?g|gif|svg|pdf)$",
    re.IGNORECASE,
)
_ARTEFACT = deferred(
    r"\.(pyc|log|swp|tmp|orig)$|~$|(^|/)(\.coverage[^/]*|junit[^/]*\.xml|\.DS_Store|\.testmondata)$"
    r"|(^|/)coverage\.(xml|json|lcov|out|html|txt)$|^(target|coverage)/(?!.*\.(py|go|c|h|ts)$)"
    r"|(^|/)(htmlcov|\.hypothesis|\.nyc_output|\.idea|\.vscode|[^/]+\.egg-info)/"
)
# Rust marks its tests inside the source, by this attribute.
RUST_TEST = deferred(r"#\[(cfg\((all\()?test\b|(\w+::)?test\b)")
_LANGUAGES = {
    "python": ".py .pyx pyproject.toml setup.cfg pytest.ini tox.ini",
    "node": ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte package.json tsconfig.json",
    "go": ".go go.mod",
    "rust": ".rs Cargo.toml",
    "other": ".c .h .cc .cpp .hpp .java .kt .scala .cs .swift .rb .php .pl .lua .sh .ex .hs .zig .mk Makefile",
}
_LANGUAGE_OF = {mark: language for language, marks in _LANGUAGES.items() for mark in marks.split()}


def is_test(path: str) -> bool:
    """Whether it belongs to the tests: a test, or a helper, fixture or snapshot of theirs."""
    path = _PUBLISHED.sub("", path)
    return any(pattern.search(path) for pattern in (_TEST_FOLDER, _TEST_NAME, _TEST_SUPPORT))


def holds_tests(path: str) -> bool:
    """Whether a runner would collect tests from it."""
    path = _PUBLISHED.sub("", path)
    is_collected = _TEST_NAME.search(path) or (_COLLECTED_BY_FOLDER.search(path) and not _HELPER_FOLDER.search(path))
    return bool(is_collected) and not _NOT_COLLECTED.search(path)


def is_settings(path: str) -> bool:
    return bool(_SETTINGS.search(path))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not is_test(path)


def is_artefact(path: str) -> bool:
    """Something that tools leave behind."""
    return bool(_ARTEFACT.search(path))


def language_of(path: str) -> str | None:
    """The language of a source or build file; None for anything else."""
    name = PurePosixPath(path)
    return None if is_artefact(path) else _LANGUAGE_OF.get(name.name) or _LANGUAGE_OF.get(name.suffix.lower())
