"""Waits for pytest or unittest to be imported, so that other Python programs pay nothing."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_HERE = __file__.rpartition("/")[0]


def _patch(module: ModuleType) -> None:
    # The program may have replaced its path by now.
    sys.path.append(_HERE)
    try:
        if module.__name__ == "unittest":
            from _aries_unittest import install  # type: ignore[import-not-found]
        else:
            from _aries_pytest import install  # type: ignore[import-not-found]
    finally:
        sys.path.pop()
    install(module)


class _Finder:
    def __init__(self) -> None:
        self._waiting = {"unittest", "_pytest.config"}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._waiting:
            return None
        from importlib.util import find_spec

        self._waiting.remove(name)
        try:
            spec = find_spec(name)
        finally:
            self._waiting.add(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = self._loader
        module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _patch(module)


sys.meta_path.insert(0, _Finder())
