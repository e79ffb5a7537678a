"""The probes, in the real runners."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from aries.agents.proof.instrumentation import instrument, read_run
from aries.agents.proof.model import Check, Selection

pytestmark = pytest.mark.slow

# Taken before each test's environment is emptied, since it says how to reach the package index.
NPM_ENVIRONMENT = dict(os.environ)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


class Project:
    def __init__(self, place):
        self.place = place
        self.root = place / "my project"
        self.environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(place / "home"),
            "RUSTUP_HOME": os.environ.get(
                "RUSTUP_HOME", str(Path(shutil.which("cargo") or "/").parent.parent.parent / ".rustup")
            ),
            "GOCACHE": str(place.parent / "go-cache"),
            "GOPROXY": "off",
            "CARGO_NET_OFFLINE": "true",
            "npm_config_update_notifier": "false",
        }

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(dedent(text))

    def script(self, command):
        self.write({"package.json": json.dumps({"scripts": {"test": command}})})

    def run(self, command, *, files=(), tests=(), inside="", trace_seconds=0):
        check = Check(command, inside)
        selection = Selection(tuple(files), tuple(tests), trace_seconds) if files or tests else None
        folder = Path(tempfile.mkdtemp(prefix="a run ", dir=self.place))
        call = instrument(
            check, selection, project=self.root, root=self.root, folder=folder, environment=self.environment
        )
        process = subprocess.run(
            ["bash", "-o", "pipefail", "-c", call.command],
            cwd=self.root / inside,
            env=self.environment | call.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=180,
        )
        report = read_run(check, process.returncode, process.stdout, root=self.root, folder=folder)
        print(command, report.output)
        assert str(self.place) not in repr((report.tests, report.unloaded))
        return report


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def outcomes(report):
    return {name: test.outcome + " for a name" * test.missing_name for name, test in report.tests.items()}


PYTEST_SUITE = {
    "tests/test_a.py": """
        import os
        import pytest

        @pytest.fixture
        def leaky():
            yield
            raise OSError("teardown")

        def test_bad(): assert 1 == 2
        def test_missing(): os.nope()
        def test_teardown(leaky): pass
        @pytest.mark.skip
        def test_skip(): pass
        @pytest.mark.xfail
        def test_expected(): assert False

        class TestRows:
            @pytest.mark.parametrize("row", ["a::b", __file__])
            def test_row(self, row): pass
    """,
    "tests/test_b.py": "import nope",
    "tests/test_c.py": "def test_ok(): pass",
    "tests/helper.py": "def test_not_collected(): pass",
    "Makefile": "test:\n\tpytest -x tests\nhidden:\n\tPYTHONPATH=. pytest tests\n",
}


@pytest.mark.parametrize("command", ["pytest -x", "PYTHONPATH=. python -m pytest -n 2", "make test", "make hidden"])
def test_pytest(project, command):
    project.write({f"pkg/{name}": text for name, text in PYTEST_SUITE.items()})
    report = project.run(command, inside="pkg")
    assert outcomes(report) == {
        "pkg/tests/test_a.py::test_bad": "failed",
        "pkg/tests/test_a.py::test_missing": "failed for a name",
        "pkg/tests/test_a.py::test_teardown": "failed",
        "pkg/tests/test_a.py::test_skip": "skipped",
        "pkg/tests/test_a.py::test_expected": "skipped",
        "pkg/tests/test_a.py::TestRows::test_row[a::b]": "passed",
        "pkg/tests/test_a.py::TestRows::test_row[pkg/tests/test_a.py]": "passed",
        "pkg/tests/test_c.py::test_ok": "passed",
    }
    assert report.unloaded == {"pkg/tests/test_b.py": "ModuleNotFoundError: No module named 'nope'"}
    by_file = project.run(
        command, inside="pkg", files=[f"pkg/tests/{name}.py" for name in ("test_c", "helper", "gone")]
    )
    assert list(by_file.tests) == ["pkg/tests/test_c.py::test_ok"]
    row = report.tests["pkg/tests/test_a.py::TestRows::test_row[a::b]"]
    assert row.path == ("TestRows", "test_row")
    by_test = project.run(command, inside="pkg", tests=[row])
    assert by_test.tests[row.name] == row
    if command != "make hidden":
        assert (by_test.exit_code, len(by_test.tests), by_test.unloaded) == (0, 2, {})


def test_a_runner_that_a_test_starts_is_left_alone(project):
    outer = """
        import subprocess
        def test_outer():
            assert subprocess.run(["pytest", "inner.py"]).returncode == 1
    """
    project.write({"test_outer.py": outer, "inner.py": "def test_inner(): assert False"})
    assert outcomes(project.run("pytest", files=["test_outer.py"])) == {"test_outer.py::test_outer": "passed"}


def test_a_test_that_ends_the_process_failed(project):
    project.write({"test_a.py": "import os\ndef test_ok(): pass\ndef test_exit(): os._exit(0)"})
    assert outcomes(project.run("pytest")) == {"test_a.py::test_ok": "passed", "test_a.py::test_exit": "failed"}


@pytest.mark.parametrize("command", ["pytest", "pytest tests", "pytest -n 2"])
def test_a_conftest_that_cannot_load_takes_its_folder_along(project, command):
    project.write({"tests/conftest.py": "from os import nope", "tests/test_a.py": "def test_a(): pass"})
    assert list(project.run(command).unloaded) == ["tests/"]


def test_no_tests_and_no_runner_are_told_apart(project):
    project.write({"Makefile": "test:\n\tno-such-runner\n"})
    assert project.run("pytest").ran_nothing
    assert project.run("python -m unittest").ran_nothing
    assert not project.run("true").ran_nothing
    assert project.run("make test").cannot_start
    assert project.run("python -S -m pytest").cannot_start


def test_the_projects_own_sitecustomize_still_runs(project):
    project.write({"site/sitecustomize.py": "NAME = 'theirs'"})
    project.environment["PYTHONPATH"] = "site"
    assert project.run("python -c 'import sitecustomize; print(sitecustomize.NAME)'").output == "theirs\n"


UNITTEST_SUITE = {
    "test_a.py": """
        import unittest

        class A(unittest.TestCase):
            def test_bad(self): self.assertEqual(1, 2)
            def test_missing(self): (lambda: 0)(percent=1)
            def test_ok(self): pass
            def test_rows(self):
                for row in (0, 1):
                    with self.subTest(row): self.assertTrue(row)
            @unittest.skip("")
            def test_skip(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()

        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_never(self): pass

        if __name__ == "__main__":
            unittest.main()
    """,
    "test_b.py": "def (",
}


@pytest.mark.parametrize("command", ["python -m unittest -f", "python -m unittest test_b test_a", "python test_a.py"])
def test_unittest(project, command):
    project.write(UNITTEST_SUITE)
    report = project.run(command)
    assert outcomes(report) == {
        "test_a.py::A::test_bad": "failed",
        "test_a.py::A::test_missing": "failed for a name",
        "test_a.py::A::test_ok": "passed",
        "test_a.py::A::test_rows": "failed",
        "test_a.py::A::test_skip": "skipped",
        "test_a.py::A::test_expected": "skipped",
        "test_a.py::B::test_never": "failed",
    }
    assert list(report.unloaded) == (["test_b.py"] if "-m" in command else [])
    chosen = project.run(command, tests=[report.tests["test_a.py::A::test_ok"]])
    assert (chosen.exit_code, list(chosen.tests)) == (0, ["test_a.py::A::test_ok"])


def write_javascript_suite(project, header, before):
    suite = f"""
        describe('sum', () => {{
          it('bad', () => {{ assert.equal(1, 2); }});
          it('missing', () => {{ assert.nope(); }});
          it.skip('later', () => {{}});
          describe('of (two)', () => {{ it('twin', () => {{}}); it('twin', () => {{ assert.fail(); }}); }});
        }});
        describe('set up', () => {{ {before}(() => {{ throw new Error('no'); }}); it('never', () => {{}}); }});
    """
    project.write(
        {
            "test/a.test.js": header + suite,
            "test/b.test.js": header + "describe('half', () => { nope(); });",
            "test/c.test.js": header + "it('ok', () => {});",
            "test/d.test.js": header + "require('./nope');",
        }
    )


def check_javascript_suite(project, *, by_name=True):
    report = project.run("npm test")
    assert outcomes(report) == {
        "test/a.test.js::sum > bad": "failed",
        "test/a.test.js::sum > missing": "failed for a name",
        "test/a.test.js::sum > later": "skipped",
        "test/a.test.js::sum > of (two) > twin": "passed",
        "test/a.test.js::sum > of (two) > twin #2": "failed",
        "test/a.test.js::set up > never": "failed",
        "test/c.test.js::ok": "passed",
    }
    assert report.exit_code and sorted(report.unloaded) == ["test/b.test.js", "test/d.test.js"]
    assert "Cannot find module" in report.unloaded["test/d.test.js"]
    by_file = project.run("npm test", files=["test/c.test.js", "test/gone.test.js", "package.json"])
    assert (by_file.exit_code, list(by_file.tests), by_file.unloaded) == (0, ["test/c.test.js::ok"], {})
    assert project.run("npm test", files=["test/gone.test.js"]).ran_nothing
    twins = {name: outcome for name, outcome in outcomes(report).items() if "twin" in name}
    by_test = outcomes(project.run("npm test", tests=[report.tests[name] for name in twins]))
    assert by_test == twins if by_name else by_test.items() > twins.items()


@needs("npm")
@pytest.mark.parametrize("command", ["node --test", "node --test --test-reporter=dot test/*.js"])
def test_node_test(project, command):
    header = "const { describe, it, before } = require('node:test'); const assert = require('assert');"
    write_javascript_suite(project, header, "before")
    project.script(command)
    check_javascript_suite(project, by_name=False)


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    def link(project, *packages):
        place = tmp_path_factory.getbasetemp() / "-".join(packages)
        if not place.exists():
            place.mkdir()
            subprocess.run(
                ["npm", "install", "--prefix", place, "--no-audit", "--fetch-retries=0", *packages],
                env=NPM_ENVIRONMENT,
                check=True,
                timeout=180,
            )
        (project.root / "node_modules").symlink_to(place / "node_modules")

    return link


@needs("npm")
@pytest.mark.services
@pytest.mark.parametrize(
    ("package", "command"),
    [
        ("jest@27", "jest --bail"),
        ("jest@30", "jest --coverage test/"),
        ("vitest@1", "vitest run --globals"),
        ("vitest@3", "vitest run --globals --bail 1 test/"),
        ("vitest@4", "vitest --globals --reporter=dot"),
        ("mocha@8", "mocha --bail --check-leaks test/"),
        ("mocha@11", "mocha --no-warnings 'test/*.test.js'"),
    ],
)
def test_javascript_runners(project, install, package, command):
    write_javascript_suite(
        project, "const assert = require('assert');", "before" if "mocha" in package else "beforeAll"
    )
    project.script(command)
    install(project, package)
    check_javascript_suite(project)


@needs("npm")
@pytest.mark.services
@pytest.mark.parametrize("package", ["mocha@11", "jest@29"])
def test_a_server_that_a_failing_test_leaves_open_does_not_hold_up_the_run(project, install, package):
    project.write({"test/a.test.js": "it('leaks', () => { require('net').createServer().listen(); throw Error(); });"})
    project.script(package.partition("@")[0])
    install(project, package)
    report = project.run("npm test")
    assert report.exit_code and report.tests["test/a.test.js::leaks"].outcome == "failed"


@needs("npm")
@pytest.mark.services
def test_a_linter_is_recorded_and_does_not_stop_the_tests(project, install):
    project.write(
        {
            "eslint.config.js": "module.exports = [{ rules: { 'no-var': 'error' } }];",
            "sum.ts": "export const one: number = 1;",
            "a.test.js": "var test = require('node:test'); test('built', () => { require('./sum.js'); });",
        }
    )
    project.script("eslint . && tsc --types , sum.ts && node --test")
    install(project, "eslint@9", "typescript@5")
    selected = project.run("npm test", files=["a.test.js"])
    assert "eslint ." not in selected.tests and selected.tests["a.test.js::built"].outcome == "passed"
    report = project.run("npm test")
    lint = report.tests["eslint ."]
    assert (report.exit_code, lint.outcome, lint.is_lint) == (1, "failed", True) and "no-var" in lint.message
    assert report.tests["a.test.js::built"].outcome == "passed"
    assert project.run("npm test", tests=[lint]).tests["eslint ."].outcome == "failed"


GO_SUITE = {
    "go.mod": "module example.com/shop\n\ngo 1.20\n",
    "root_test.go": 'package shop\nimport "testing"\nfunc TestRoot(t *testing.T) {}\n',
    "cart/cart_test.go": """
        package cart
        import "testing"
        func TestRows(t *testing.T) {
            t.Run("bad row", func(t *testing.T) { t.Fatal("wrong total") })
            t.Run("good", func(t *testing.T) {})
        }
        func TestSkip(t *testing.T) { t.Skip() }
        func TestOk(t *testing.T) {}
    """,
    "mail/mail_test.go": 'package mail\nimport "testing"\nfunc TestSend(t *testing.T) { Send() }\n',
    "Makefile": "test:\n\tgo test -failfast -timeout 60s $$(go list ./...)\n",
}


@needs("go")
@pytest.mark.parametrize("command", ["go test ./...", "make test", f"{shutil.which('go')} test -v ./... -count 1"])
def test_go(project, command):
    project.write(GO_SUITE)
    report = project.run(command)
    assert outcomes(report) == {
        ".::TestRoot": "passed",
        "cart::TestRows": "failed",
        "cart::TestRows/bad_row": "failed",
        "cart::TestRows/good": "passed",
        "cart::TestSkip": "skipped",
        "cart::TestOk": "passed",
    }
    row = report.tests["cart::TestRows/bad_row"]
    assert (row.file, row.path) == ("cart/cart_test.go", ("TestRows",)) and "wrong total" in row.message
    assert list(report.unloaded) == ["mail/"] and "undefined: Send" in report.unloaded["mail/"]
    assert '"Action"' not in report.output
    assert list(project.run(command, files=["root_test.go", "gone/a_test.go"]).tests) == [".::TestRoot"]
    assert project.run(command, files=["gone/a_test.go"]).ran_nothing
    for _ in range(2):
        chosen = project.run(command, tests=[report.tests["cart::TestOk"]])
        assert (chosen.exit_code, list(chosen.tests)) == (0, ["cart::TestOk"]) and "(cached)" not in chosen.output


CARGO_SUITE = {
    "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n',
    "shop/Cargo.toml": '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "shop/src/lib.rs": "pub mod cart;",
    "shop/src/cart.rs": """
        /// ```
        /// assert_eq!(my_shop::cart::one(), 1);
        /// ```
        pub fn one() -> u8 { 1 }
        #[cfg(test)]
        mod tests {
            #[test] fn bad() { println!("test forged ... ok"); assert_eq!(1, 2); }
            #[test] #[should_panic] fn panics() { panic!() }
            #[test] #[ignore = "slow"] fn later() {}
        }
    """,
    "shop/tests/api.rs": "#[test] fn ok() {}",
}


@needs("cargo")
@pytest.mark.parametrize("command", ["cargo test -q", "cargo test --workspace -v -- --nocapture"])
def test_cargo(project, command):
    project.write(CARGO_SUITE)
    report = project.run(command)
    assert outcomes(report) == {
        "shop/src/lib.rs::cart::tests::bad": "failed",
        "shop/src/lib.rs::cart::tests::panics": "passed",
        "shop/src/lib.rs::cart::tests::later": "skipped",
        "shop/tests/api.rs::ok": "passed",
        "shop/src/cart.rs::cart::one (doc)": "passed",
    }
    bad = report.tests["shop/src/lib.rs::cart::tests::bad"]
    assert bad.file == "shop/src/cart.rs" and "left: 1" in bad.message
    assert project.run(command, tests=[bad]).tests == {bad.name: bad}
    assert len(project.run(command, files=[bad.file]).tests) == 4
    project.write({"shop/tests/new.rs": "#[test] fn new() { my_shop::two(); }"})
    assert "cannot find function `two`" in project.run(command).unloaded[""]
    chosen = project.run(command, files=[f"shop/tests/{name}.rs" for name in ("new", "gone", "api")])
    assert (list(chosen.tests), list(chosen.unloaded)) == (["shop/tests/api.rs::ok"], ["shop/tests/new.rs"])


def check_traces(project, command, source, *, shared, only_failing):
    """The suite has one passing and one failing test, which take different branches of `source`."""
    report = project.run(command)
    assert not report.traces
    traces = project.run(command, tests=report.tests.values(), trace_seconds=60).traces
    assert {(each.file, each.path, each.failed) for each in traces} == {
        (test.file, test.path, test.outcome == "failed") for test in report.tests.values()
    }
    passed, failed = (each.rows[source] for each in sorted(traces, key=lambda each: each.failed))
    assert shared in passed & failed
    assert only_failing in failed - passed


@pytest.mark.parametrize("command", ["pytest", "pytest -n 2", "python -m unittest"])
def test_python_traces(project, command):
    source = "def sign(n):\n    if n < 0:\n        return 1\n    return 1\n"
    tests = """
        import unittest
        from signs import sign

        class Sign(unittest.TestCase):
            def test_up(self): self.assertEqual(sign(2), 1)
            def test_down(self): self.assertEqual(sign(-2), -1)
    """
    project.write({"signs.py": source, "test_signs.py": tests})
    check_traces(project, command, "signs.py", shared=1, only_failing=2)


@needs("go")
def test_go_traces(project):
    source = "package signs\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn 1\n\t}\n\treturn 1\n}\n"
    tests = """
        package signs
        import "testing"
        func TestUp(t *testing.T) { if Sign(2) != 1 { t.Fail() } }
        func TestDown(t *testing.T) { if Sign(-2) != -1 { t.Fail() } }
    """
    project.write({"go.mod": "module example.com/m\ngo 1.20\n", "s/signs.go": source, "s/signs_test.go": tests})
    check_traces(project, "go test -v ./...", "s/signs.go", shared=3, only_failing=4)


SIGN = "\n\n\nfunction sign(n) {\n  if (n < 0) {\n    return 1;\n  }\n  return 1;\n}\n"
SIGN_TESTS = """
    describe('sign', () => {
      it('is up', () => { if (sign(2) !== 1) throw new Error('no'); });
      it('is down', () => { if (sign(-2) !== -1) throw new Error('no'); });
    });
"""


@needs("npm")
@pytest.mark.parametrize(
    ("package", "command"),
    [
        ("", "node --test"),
        pytest.param("mocha@11", "mocha --check-leaks", marks=pytest.mark.services),
        pytest.param("jest@27", "jest", marks=pytest.mark.services),
        pytest.param("jest@30", "jest", marks=pytest.mark.services),
    ],
)
def test_javascript_traces(project, install, package, command):
    head = "const sign = require('../sign');" + ("" if package else "const { describe, it } = require('node:test');")
    project.write({"sign.js": f"{SIGN}module.exports = sign;", "test/sign.test.js": head + SIGN_TESTS})
    project.script(command)
    if package:
        install(project, package)
    check_traces(project, "npm test", "sign.js", shared=4, only_failing=5)


@needs("npm")
@pytest.mark.services
@pytest.mark.parametrize("package", ["vitest@1", "vitest@3", "vitest@4"])
def test_typescript_traces_are_in_the_rows_of_the_source(project, install, package):
    source = f"interface Gone {{\n  n: number\n}}{SIGN}export default sign;"
    project.write({"sign.ts": source, "test/sign.test.ts": f"import sign from '../sign';{SIGN_TESTS}"})
    project.script("vitest run --globals")
    install(project, package)
    check_traces(project, "npm test", "sign.ts", shared=6, only_failing=7)
