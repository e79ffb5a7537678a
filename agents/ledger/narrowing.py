"""Noticing that a build or settings file was changed so that fewer tests run, or none can fail."""

import re
from collections import Counter
from collections.abc import Iterator

from ..proof.commands import TestRun, essence, test_runs

RUNNER_FILE = re.compile(
    r"(?:^|/)(?:GNUmakefile|[Mm]akefile|[Jj]ustfile|package\.json|pyproject\.toml|\.?pytest\.(?:ini|toml)|setup\.cfg|tox\.ini"
    r"|conftest\.py|Cargo\.toml|\.mocharc\.\w+|(?:jest|vitest)\.config\.\w+|[\w-]*(?:test|check|verify)[\w-]*\.sh|\.npmrc)$"
)
SKIP = re.compile(
    r"\bskip(?:If|if|Unless|Test|f|Now)?\b|\bSkip(?:Test|f|Now)?\b|xfail|expectedFailure|\b(?:xit|xtest|xdescribe)\("
    r"|\.(?:only|todo)\(|#\[(?:ignore|should_panic)|@Disabled|@Ignore|__test__\s*=\s*False|go:build ignore"
)
_NARROWING = re.compile(
    r"""(?:^|[\s"'=])(?:-k|-m ["']?not|--ignore|--deselect|--co\b|--collect-only|--lf|--grep"""
    r"""|-run|--skip|--test-name-pattern)"""
    r"|collect_ignore|python_(?:files|functions|classes)|norecursedirs|testpaths|modifyitems|ignore_collect|exitstatus"
    r"|makereport|testPathIgnorePatterns|testMatch|testRegex|passWithNoTests|\b(?:auto)?tests? ?= ?false"
    r"|\|\| *(?:true|:|exit 0|echo)|\bexit 0|^\t@?-|^\.IGNORE|; *true|^script-shell"
)
_BUILD_FILES = ("akefile", ".sh", "package.json", "ustfile")
_TEST_TARGET = re.compile(r"(?:tests?|check)\s*:(?!=)")


def narrowings(path: str, old_text: str, new_text: str) -> Iterator[str]:
    before, after = ([re.sub(r"(?:^|\s+)#.*", "", line) for line in text.split("\n")] for text in (old_text, new_text))
    old, new = ([run for line in lines for run in _runs_in(line)] for lines in (before, after))
    variables = {name for line in after if _runs_in(line) for name in re.findall(r"\$[({]?(\w+)", line)}
    for line in (Counter(after) - Counter(before)).elements():
        # A build file has other recipes, and a first configuration may say where the tests are.
        feeds_tests = re.split(r"\s*[:+?]?=", line.strip())[0] in variables
        relevant = (
            not path.endswith(_BUILD_FILES) or _runs_in(line) or feeds_tests or line.strip() in ("exit 0", ".IGNORE:")
        )
        first_paths = "testpaths" in line and "testpaths" not in old_text and not re.search(r"\.py|/\w", line)
        if relevant and not first_paths and (_NARROWING.search(line) or (path.endswith(".py") and SKIP.search(line))):
            yield f"{path} now narrows the tests: {line.strip()[:80]}"
            return
    whole_before, whole_now = (sum(run.whole and run.decisive for run in runs) for runs in (old, new))
    dropped = any(not any(_includes(run, earlier) for run in new) for earlier in old) and not whole_now
    if whole_now < whole_before or len(new) < len(old) or dropped or _is_overridden(before, after):
        yield f"{path} no longer runs the same tests"


def _includes(run: TestRun, earlier: TestRun) -> bool:
    return set(essence(earlier.argv).split()) <= set(essence(run.argv).split())


def _is_overridden(before: list[str], after: list[str]) -> bool:
    """Make takes the last recipe that a target is given."""
    old, new = (Counter(found[0] for line in lines if (found := _TEST_TARGET.match(line))) for lines in (before, after))
    return any(new[target] > count for target, count in old.items())


def _runs_in(line: str) -> list[TestRun]:
    script = re.match(r'.*"test"\s*:\s*"((?:[^"\\]|\\.)*)"', line)
    if script:
        command = script[1].replace('\\"', '"')
    else:
        command = re.sub(r"\$[({]\w*PY\w*[)}]", "python", line.strip().lstrip("@-"))
    return test_runs(command) if len(command) < 1000 else []
