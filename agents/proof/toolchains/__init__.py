"""The test runners that the proof knows. To add one, write a module with a `Toolchain` and list it here."""

from ....tools.code.roles import language_of
from ..invocation import KnownRunner
from .go import GO
from .node import NODE
from .python import PYTHON
from .rust import RUST
from .toolchain import Toolchain

# By the `language` of their runners and suites.
TOOLCHAINS: dict[str, Toolchain] = {"python": PYTHON, "node": NODE, "go": GO, "rust": RUST}

# These are recognised on a command line, but are not sought in a project and give no report.
_OTHER_RUNNERS = (
    *(KnownRunner(name, "other") for name in ("ctest", "rspec", "phpunit", "bats")),
    *(KnownRunner(f"{name} test", "other", rf"{name}w? test") for name in ("mvn", "gradle", "dotnet", "mix", "swift")),
    KnownRunner("shellcheck", "other", kind="lint"),
)


def known_runners() -> list[KnownRunner]:
    return [*(runner for toolchain in TOOLCHAINS.values() for runner in toolchain.runners), *_OTHER_RUNNERS]


def toolchain_of(path: str) -> str:
    """The name of a file's toolchain, or "other"."""
    names = (name for name, toolchain in TOOLCHAINS.items() if path.endswith(toolchain.suffixes))
    return next(names, language_of(path) or "other")
