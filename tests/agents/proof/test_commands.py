import random
import shlex

import pytest

from aries.agents.proof.commands import checks_in, contains, is_check, passed_whole, same_check
from aries.agents.proof.model import Check


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("pytest -q 2>&1 | tail -5", ["pytest -q"]),
        ("cd web && npm test 2>&1 | tail -5", ["cd web && npm test"]),
        ("pytest -k 'a and b' > out.txt || true; echo done", ["pytest -k 'a and b'"]),
        ("pytest 2>&1 test_a.py", ["pytest test_a.py"]),
        ("node --test test/*.js", ["node --test test/*.js"]),
        (
            "git stash -q; PYTHONPATH=src:$PYTHONPATH python3 -m pytest",
            ["PYTHONPATH=src:$PYTHONPATH python3 -m pytest"],
        ),
        ("source .venv/bin/activate && cd api && pytest", ["cd api && source ../.venv/bin/activate && pytest"]),
        ("export PYTHONPATH=$PWD/src; cd a; pytest", ["cd a && export PYTHONPATH=$PWD/../src && pytest"]),
        ("(cd web && yarn test) && go test ./...", ["cd web && yarn test", "go test ./..."]),
        ("make -C lib test", ["cd lib && make test"]),
        ("npm --prefix=web run test:unit", ["cd web && npm run test:unit"]),
        ("python test_x.py; node check.js; ./run_tests.sh", ["python test_x.py", "node check.js", "./run_tests.sh"]),
        (
            "cd {root}/api && {root}/env/bin/python -m pytest {root}/api/t.py",
            ["cd api && ../env/bin/python -m pytest ../api/t.py"],
        ),
        ("cd '{root}' && timeout 60 cargo test", ["timeout 60 cargo test"]),
        ("cd /tmp && pytest", []),
        ("cd {root}-other && pytest", []),
        ("cd .. && pytest", []),
        ("cd $WHERE && pytest", []),
        ("pytest /tmp/test_a.py", []),
        ("python /tmp/test_a.py", []),
        ("pytest $(cat list)", []),
        ("for f in a b; do pytest $f; done", []),
        ("pytest --collect-only", []),
        ("ruff check --fix; npx jest -u; npm run test:watch", []),
        ("python latest.py; cat test_a.py; echo pytest; npm install test; pip install pytest", []),
        ("pytest 'unclosed", []),
    ],
)
def test_the_checks_of_a_command_line(project, command, lines):
    assert [check.line for check in checks_in(command.replace("{root}", str(project.root)), project.root)] == lines


def test_linters_are_told_from_tests(project):
    found = checks_in("ruff check . && uv run mypy src && npm run typecheck && make lint && make test", project.root)
    assert [check.kind for check in found] == ["lint"] * 4 + ["tests"]


@pytest.mark.parametrize(
    ("command", "passed"),
    [
        ("pytest", True),
        ("poetry run pytest -xvs --tb=short 2>&1 | tail -5", True),
        ("ruff check && pytest -q && echo fine", True),
        ("pytest tests/", True),
        ("pytest tests/test_a.py", False),
        ("pytest || true", False),
        ("true || pytest", False),
        ("pytest | tail; echo done", False),
        ("pytest | tail && echo ok", False),
        ("true && pytest 2>&1 | tail && echo ok 2>&1 | cat", False),
        ("(pytest | tail) | cat", False),
        ("(ruff check && pytest) | tail && echo ok", False),
        ("(cd . && pytest 2>&1 | tail)", True),
        ("ruff check | tail && pytest", True),
        ("pytest &", False),
        ("! pytest", False),
        ("set +o pipefail; pytest | tail", False),
        ("exit 0; pytest", False),
        ("pytest() { true; }; pytest", False),
        ("pytest -k a", False),
        ("pytest --lf", False),
        ("PYTEST_ADDOPTS='-k a' pytest", False),
        ("export PYTEST_ADDOPTS=--co; pytest", False),
        ("python -O -m pytest", False),
        ("cd tests && pytest", False),
        ("python -m unittest", False),
    ],
)
def test_what_shows_that_a_whole_suite_passed(project, command, passed):
    project.write("tests/test_a.py", "")
    project.write("tests/test_b.py", "")
    assert passed_whole(command, Check("python3 -m pytest -q"), project.root) == passed


def test_a_check_of_several_commands_needs_them_all(project):
    assert not passed_whole("pytest", Check("pytest && ./deploy.sh"), project.root)
    assert not passed_whole("pytest", Check("pytest && mypy"), project.root)
    assert passed_whole("mypy && pytest -q | tail", Check("pytest && mypy"), project.root)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (Check("pytest -q"), Check("python3 -m pytest -vv --tb=short"), True),
        (Check("npm test", "web"), Check("cd web && pnpm run test --silent"), True),
        (Check("go test ./..."), Check("go test -v -count=1 ./..."), True),
        (Check("go test ./..."), Check("go test"), False),
        (Check("npm test", "web"), Check("npm test"), False),
        (Check("npm test"), Check("npm test -- --grep a"), False),
        (Check("pytest -k a -m b"), Check("pytest -k b -m a"), False),
        (Check("./a"), Check("./b"), False),
    ],
)
def test_the_same_check(a, b, same):
    assert same_check(a, b) == same


@pytest.mark.parametrize(
    ("command", "wanted", "shown"),
    [
        ("python3 -m pytest -q | tail", "pytest", True),
        ("pytest || true", "pytest", False),
        ("pytest -k a", "pytest", False),
        ("cd a && pytest", "pytest", False),
        ("make -C a test", "make test", False),
        ("go test ./...", "go test -race ./...", False),
        ("python3 build.py | tail", "python build.py", True),
    ],
)
def test_a_named_command_was_run(command, wanted, shown):
    assert contains(command, wanted, decisively=True, exactly=True) == shown


def test_commands_that_only_find_out():
    assert is_check("cd web && npm test | tail", testing=True)
    assert is_check("grep -q a b") and not is_check("grep -q a b", testing=True)
    assert not any(map(is_check, ["pytest && rm -r a", "ruff check --fix", "pytest $(rm a)", "make deploy", ""]))
    assert not any(map(is_check, ["make test deploy", "source deploy.sh && pytest"]))


def test_arguments_survive_any_quoting_and_noise(project):
    rng = random.Random(1)
    for _ in range(200):
        word = "a" + "".join(rng.choices("ab '\"$*;|&()\\#é", k=rng.randrange(8)))
        folder = rng.choice(["web", "a b", "it's"])
        ending = rng.choice(["", " 2>&1 | tail -5", " || true", "; echo done", " > log"])
        (check,) = checks_in(f"cd {shlex.quote(folder)} && pytest -k {shlex.quote(word)}{ending}", project.root)
        assert (check.folder, shlex.split(check.command)) == (folder, ["pytest", "-k", word])


def test_a_check_that_is_read_again_stays_the_same(project):
    rng = random.Random(2)
    pieces = shlex.split(
        "pytest npm test make -C cd a .. && || | ; ( ) A=1 export source -k '$(' '\"' > 2>&1 env python -m"
    )
    for _ in range(1500):
        for check in checks_in(" ".join(rng.choices(pieces, k=rng.randrange(1, 8))), project.root):
            assert checks_in(check.line, project.root) == [check]
