import json
import random
from pathlib import Path
from threading import Event

import pytest

from aries.agents.proof.discovery import CommandRun, choose_checks, find_checks
from aries.agents.proof.makefile import Makefile
from aries.agents.proof.model import Check
from aries.tools.code.roles import holds_tests, is_settings, is_test
from support.harness import TEST

PLAIN = "def test_a(): ..."
PYTEST = "python3 -m pytest -q"


def package(name="", needs=(), **scripts):
    scripts = {key.replace("_", ":"): script for key, script in scripts.items()}
    return json.dumps({"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "*")})


def venv(folder, *modules):
    files = ["pyvenv.cfg", "bin/python", *(f"lib/python3.11/site-packages/{name}/__init__.py" for name in modules)]
    return {f"{folder}/{name}": "" for name in files}


@pytest.fixture
def find(project, tmp_path):
    def lines(files, *changed, programs=(), **variables):
        for name, content in files.items():
            project.write(name, content)
        folder = tmp_path / "system" / "bin"
        folder.mkdir(parents=True, exist_ok=True)
        for program in ("make", "python3", "node", "npm", *programs):
            (folder / program).touch(0o700)
        return [check.line for check in find_checks(project.root, changed, {"PATH": str(folder), **variables}, Event())]

    return lines


@pytest.mark.parametrize(
    ("files", "lines"),
    [
        ({"a.py": ""}, []),
        ({"test_a.py": TEST}, ["python3 -m unittest -q"]),
        ({"tests/unit/test_a.py": TEST}, ["python3 -m unittest discover -q -s tests/unit"]),
        ({"tests/test_a.py": TEST, "tests/__init__.py": ""}, ["python3 -m unittest -q"]),
        (
            {"test_a.py": TEST, "tests/test_b.py": TEST},
            ["python3 -m unittest -q", "python3 -m unittest discover -q -s tests"],
        ),
        ({"test_a.py": TEST, "test_b.py": PLAIN}, [PYTEST]),
        ({"a_test.py": TEST}, [PYTEST]),
        ({"test_a.py": TEST, "setup.cfg": "\ufeff[tool:pytest]\r\n"}, [PYTEST]),
        ({"manage.py": "import django", "shop/tests.py": TEST}, ["python3 manage.py test"]),
        ({"src/shop/a.py": "", "tests/test_a.py": f"import shop\n{PLAIN}"}, [f"PYTHONPATH=src {PYTEST}"]),
        ({"test_a.py": PLAIN, **venv("my env")}, ["'my env/bin/python' -m pytest -q"]),
        ({"test_a.py": PLAIN, **venv(".venv"), **venv("env", "pytest")}, ["env/bin/python -m pytest -q"]),
        ({"test_a.py": PLAIN, **venv(".tox/py"), "poetry.lock": "", "pyproject.toml": "[["}, [PYTEST]),
        ({"Makefile": "test:\n", "test/a.sh": ""}, ["make -B test"]),
        ({"Makefile": "PY ?= python3\r\ntest: all\r\n\t@$(PY) -m unittest\r\n", "test_a.py": TEST}, ["make test"]),
        ({"Makefile": "test:\n\ttox -e py\n", "test_a.py": PLAIN}, [PYTEST]),
        ({"Makefile": "test: up\n\tpython3 -m pytest\nup:\n\tdocker compose up\n", "test_a.py": PLAIN}, [PYTEST]),
        ({"Makefile": "test:\n\tpython3 -m pip install . && python3 -m pytest\n", "test_a.py": PLAIN}, [PYTEST]),
        (
            {"Makefile": "test:\n\tpython3 -m pytest\n", "test_a.py": PLAIN, **venv("env")},
            ["env/bin/python -m pytest -q"],
        ),
        ({"package.json": "\ufeff" + package(test="jest"), "yarn.lock": ""}, ["npm test"]),
        ({"package.json": package(test='echo "Error: no test specified" && exit 1')}, []),
        ({"package.json": "{", "a.test.js": 'require("node:test")'}, ["node --test"]),
        ({"package.json": '{"scripts": [1]}'}, []),
        ({"package.json": package(test="vitest")}, ["npm test -- --run"]),
        ({"package.json": package(test="jest --watchAll")}, ["npx --no-install jest"]),
        ({"package.json": package(test="node --test --watch", test_ci="node --test")}, ["npm run test:ci"]),
        ({"package.json": package(test="xo && npm run unit", unit="node --test")}, ["npm run unit"]),
        ({"go.mod": "", "a_test.go": "", "Cargo.toml": ""}, ["go test ./...", "cargo test"]),
        (
            {"api/requirements.txt": "", "api/test_a.py": PLAIN, "web/package.json": package(test="jest")},
            [f"cd api && {PYTEST}", "cd web && npm test"],
        ),
    ],
)
def test_the_usual_checks(find, files, lines):
    assert find(files) == lines


@pytest.mark.parametrize(
    ("files", "program", "line"),
    [
        ({"poetry.lock": "", "test_a.py": PLAIN}, "poetry", "poetry run python -m pytest -q"),
        ({"uv.lock": "", "test_a.py": PLAIN, **venv(".venv")}, "uv", ".venv/bin/python -m pytest -q"),
        ({"package.json": package(test="vitest"), "pnpm-lock.yaml": ""}, "pnpm", "pnpm test --run"),
        ({"package.json": package(test="jest"), "bun.lockb": ""}, "bun", "bun run test"),
        ({"package.json": '{"packageManager": "yarn@4", "scripts": {"test": "jest"}}'}, "yarn", "yarn test"),
    ],
)
def test_a_manager_is_used_where_it_is_installed(find, files, program, line):
    assert find(files, programs=[program]) == [line]


def test_an_active_environment_is_used(find, tmp_path):
    (tmp_path / "active/bin").mkdir(parents=True)
    (tmp_path / "active/bin/python").touch()
    assert find({"test_a.py": PLAIN}, VIRTUAL_ENV=f"{tmp_path}/active") == [
        f"{tmp_path}/active/bin/python -m pytest -q"
    ]


WORKSPACE = {
    "package.json": package(test="pnpm -r test"),
    "pnpm-workspace.yaml": "",
    "packages/core/package.json": package("core", test="node --test"),
    "packages/core/test/fixtures/app/package.json": package(test="jest"),
    "packages/web/package.json": package("web", ["core"], test="node --test"),
    "packages/other/package.json": package("other", test="node --test"),
}
PYTHONS = {
    **venv(".venv"),
    "pyproject.toml": "[project]\nname = 'top'",
    "tests/test_top.py": PLAIN,
    "libs/a/pyproject.toml": "[project]\nname = 'lib_a'",
    "libs/a/tests/test_a.py": PLAIN,
    "libs/b/pyproject.toml": "[project]\nname = 'b'\ndependencies = ['Lib-A>=1']",
    "libs/b/tests/test_b.py": PLAIN,
    "libs/c/setup.py": "",
}
TOP = ".venv/bin/python -m pytest -q --ignore=libs"
A, B = (f"cd libs/{name} && ../../.venv/bin/python -m pytest -q" for name in "ab")
CRATES = {
    "Cargo.toml": "[workspace]",
    "a/Cargo.toml": "[package]\nname = 'a'",
    "b/Cargo.toml": "[package]\nname = 'b'\n[dependencies]\na = { path = '../a' }",
}


@pytest.mark.parametrize(
    ("files", "changed", "lines"),
    [
        (WORKSPACE, "packages/web/a.js", ["cd packages/web && pnpm test"]),
        (WORKSPACE, "packages/core/data.json", ["cd packages/core && pnpm test", "cd packages/web && pnpm test"]),
        (WORKSPACE, "packages/core/test/fixtures/app/a.js", ["cd packages/core && pnpm test"]),
        (WORKSPACE, "tsconfig.json", ["pnpm test"]),
        (WORKSPACE, "README.md", []),
        ({**WORKSPACE, "packages/bare/package.json": package("bare")}, "packages/bare/a.js", []),
        (
            {**WORKSPACE, "package.json": package(test="jest"), "test/a.js": ""},
            "packages/web/a.js",
            ["cd packages/web && pnpm test", "pnpm test"],
        ),
        (PYTHONS, "libs/a/a.py", [A, TOP, B]),
        (PYTHONS, "libs/b/b.py", [B, TOP]),
        (PYTHONS, "libs/c/c.py", [TOP]),
        (PYTHONS, "top.py", [TOP, A, B]),
        (CRATES, "a/src/lib.rs", ["cd a && cargo test", "cd b && cargo test"]),
        (CRATES, "Cargo.toml", ["cargo test --workspace"]),
        ({"test_a.py": PLAIN, "package.json": package(test="jest")}, "a.py", [PYTEST]),
        ({"test_a.py": PLAIN, "package.json": package(test="jest")}, "a.csv", [PYTEST, "npm test"]),
        (
            {"Makefile": "test:\n\tpython3 -m pytest", "test_a.py": PLAIN, "package.json": package(test="jest")},
            "a.js",
            ["npm test"],
        ),
        ({"a.py": ""}, "test_gone.py", ["python3 -m unittest -q"]),
    ],
)
def test_the_checks_that_bear_on_a_change(find, files, changed, lines):
    assert find(files, changed, programs=["pnpm"]) == lines


@pytest.mark.parametrize(
    ("files", "lines"),
    [
        ({"Makefile": "lint:\n\t! grep -n 'print(' a.py\nmypy:\n\tmypy .\n"}, ["make lint"]),
        ({"package.json": package(typecheck="node --check a.js", lint="eslint .")}, ["npm run typecheck"]),
        ({"package.json": package(lint="eslint --fix ."), "node_modules/.bin/eslint": ""}, []),
        ({"package.json": package(pretest="npm run lint", test="node --test", lint="node l.js")}, ["npm test"]),
        (
            {"ruff.toml": "", "mypy.ini": "[mypy]\nstrict = true", **venv("env", "ruff", "mypy")},
            ["env/bin/python -m ruff check"],
        ),
        (
            {"pyproject.toml": "[tool.ruff]\n[tool.mypy]\nfiles = 'src'", **venv("env", "mypy")},
            ["env/bin/python -m mypy"],
        ),
    ],
)
def test_declared_lint_checks(find, files, lines):
    assert find(files, "data.json", programs=["grep"]) == lines


def test_damaged_manifests_do_no_harm(find):
    rng = random.Random(3)
    whole = {**WORKSPACE, **PYTHONS, **CRATES, "Makefile": "A = $(A) $(A)\ntest: test $(A)\n\t$(MAKE) test\n"}
    for _ in range(8):
        files = {name: text[: rng.randrange(len(text) + 1)].encode() + rng.randbytes(2) for name, text in whole.items()}
        assert "cd a && cargo test" in find(files, "a/a.rs", "libs/a/a.py", "packages/core/a.js", "x.json")


def test_a_makefile_s_rules_are_found_among_anything():
    rng = random.Random(4)
    for _ in range(300):
        noise = "".join(rng.choices(["a", ":", "=", "$(", ")", "$(a)", "\n", "\t", " ", "#", ";", "$"], k=30))
        assert Makefile.parse(f"{noise}\ntest: lint\n\tpytest\n").recipes["test"] == ["\tpytest"]


OURS = Check(PYTEST, alternatives=("pytest -q",))
UNITTEST = Check("python3 -m unittest -q", alternatives=(PYTEST,))


@pytest.mark.parametrize(
    ("found", "command", "line"),
    [
        (OURS, "poetry run pytest -q 2>&1 | tail -5", "poetry run pytest -q"),
        (OURS, "env/bin/python -m pytest -x test_one.py -k a || true", "env/bin/python -m pytest -q"),
        (OURS, "PYTHONPATH=src PYTEST_ADDOPTS='-k a' timeout 5 pytest -p plug", "PYTHONPATH=src pytest -p plug -q"),
        (OURS, "source .venv/bin/activate && pytest --lf", "source .venv/bin/activate && pytest -q"),
        (OURS, "env/bin/python -m unittest", PYTEST),
        (OURS, "cd other && env/bin/pytest", PYTEST),
        (UNITTEST, "uv run pytest test_a.py", "uv run pytest -q"),
        (UNITTEST, "env/bin/python -m unittest test_a.A", "env/bin/python -m unittest -q"),
        (Check(".venv/bin/python -m pytest -q"), "pytest test_a.py", ".venv/bin/python -m pytest -q"),
        (Check(PYTEST, "api"), "poetry run pytest api/test_a.py", "poetry run pytest -q api"),
        (Check("pnpm test --run", "web"), "cd web && npm test -- --grep a | tail", "cd web && npm test -- --run"),
        (Check("go test ./..."), "go test -tags db -run A ./a", "go test -tags db ./..."),
        (Check("make test", alternatives=(PYTEST,)), "pytest", "make test"),
        (Check("make test", alternatives=(PYTEST,)), "poetry run pytest", "poetry run pytest -q"),
        (Check("make test"), "make test TESTS=a", "make test"),
    ],
)
def test_the_model_s_way_is_used_for_the_whole_suite(found, command, line):
    (chosen,) = choose_checks([found], [CommandRun(command, ok=True, started=True)], Path("/app"))
    assert chosen.line == line
    assert chosen.line == found.line or found.line in chosen.alternatives or found.command in chosen.alternatives


def test_a_way_that_passed_beats_a_newer_one_that_did_not():
    ran = [CommandRun("uv run pytest", False, False), CommandRun("pdm run pytest", False, True)]
    assert choose_checks([OURS], ran[:1], Path("/app")) == [OURS]
    assert choose_checks([OURS], ran, Path("/app"))[0].command == "pdm run pytest -q"
    assert (
        choose_checks([OURS], [*ran, CommandRun("env/bin/pytest", True, True)], Path("/app"))[0].command
        == "env/bin/pytest -q"
    )


def test_with_nothing_found_the_model_s_runs_are_the_checks(project):
    commands = ["ctest -R a", "ctest | tail", f"cd {project.root}/a && node check.js", "ls"]
    chosen = choose_checks([], [CommandRun(each, True, True) for each in commands], project.root)
    assert chosen == [Check("ctest"), Check("node check.js", "a")]


@pytest.mark.parametrize(
    ("paths", "roles"),
    [
        (
            "test_a.py a/b_test.py app/tests.py testing/test_a.py test.js src/a/test.ts test/a.js a.test-d.ts",
            (True, True),
        ),
        ("src/a.spec.tsx __tests__/a.js e2e/a.spec.ts a_test.go tests/a.rs src/test/java/ATest.java", (True, True)),
        ("conftest.py tests/util.py testing/util.py src/__snapshots__/a.test.js.snap __mocks__/fs.js", (True, False)),
        ("test/fixtures/a.test.js test/support/a.js testdata/a_test.go tests/common/mod.rs e2e/page.ts", (True, False)),
        ("click/testing.py numpy/testing/utils.py django/test/client.py werkzeug/test.py lib/test.js", (False, False)),
        (
            "latest.py contest.js spec/openapi.yaml packages/test-utils/src/a.ts .github/workflows/test.yml",
            (False, False),
        ),
    ],
)
def test_what_belongs_to_the_tests(paths, roles):
    assert {path: (is_test(path), holds_tests(path)) for path in paths.split()} == dict.fromkeys(paths.split(), roles)


def test_settings_files():
    assert all(map(is_settings, ["a.json", "a/b.YML", "setup.cfg", ".env.local", ".babelrc"]))
    assert not any(map(is_settings, ["json.py", "a.csv"]))


def test_doctests_that_only_tox_asks_for_are_part_of_the_suite(project):
    project.write("tox.ini", "[testenv]\ncommands = pytest --doctest-modules {envsitepackagesdir}/kit {posargs}\n")
    project.write("kit/__init__.py", "")
    project.write("tests/test_kit.py", "def test_a():\n    pass\n")
    (check,) = find_checks(project.root, ["kit/__init__.py"], {"PATH": "/usr/bin"}, Event())
    assert check.command.endswith("pytest -q --doctest-modules kit tests")
