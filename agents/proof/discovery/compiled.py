"""Go modules and Rust crates, whose toolchains leave little to choose."""

import re
from functools import partial

from ..model import Check
from .layout import Package, ProjectLayout, Suite, is_sample


def is_module(layout: ProjectLayout, folder: str) -> bool:
    return layout.has(folder, "go.mod") and not is_sample(folder)


def module(layout: ProjectLayout, folder: str) -> Package:
    text = layout.text(folder, "go.mod")
    name = re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)
    # Without a workspace or a `replace`, it is built against a published version.
    line = r"(\S+) v\d" if layout.has("", "go.work") else r"(\S+)(?: v\S+)? +=> +\."
    return Package(name[1] if name else "", frozenset(re.findall(line, text)))


def go_suite(layout: ProjectLayout, folder: str) -> Suite | None:
    tests = layout.tests(folder, "go", partial(is_module, layout), limit=1)
    return Suite("go", (Check("go test ./...", folder),)) if tests else None


def is_crate(layout: ProjectLayout, folder: str) -> bool:
    return layout.has(folder, "Cargo.toml") and not is_sample(folder)


def crate(layout: ProjectLayout, folder: str) -> Package:
    kinds = ("dependencies", "dev-dependencies", "build-dependencies")
    needs = {
        str(entry.get("package", name))
        for kind in kinds
        for name, entry in layout.table(folder, "Cargo.toml", kind).items()
        if isinstance(entry, dict) and ("path" in entry or "workspace" in entry)
    }
    return Package(str(layout.table(folder, "Cargo.toml", "package").get("name", "")), frozenset(needs))


def rust_suite(layout: ProjectLayout, folder: str) -> Suite:
    manifest = layout.table(folder, "Cargo.toml")
    if "workspace" in manifest and "package" not in manifest:
        return Suite("rust", (Check("cargo test --workspace", folder),), has_own_tests=False, delegates=True)
    return Suite("rust", (Check("cargo test", folder),))
