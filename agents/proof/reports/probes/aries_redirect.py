"""Makes Python import the project's modules from a copy, although an editable install names the original.

It runs in the project's own Python, 3.8 or later, and does nothing unless its variables are set.
"""

from __future__ import annotations

import os
import sys

# Importing `typing` would slow the start of every Python process.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_ORIGINALS = os.environ.get("ARIES_REDIRECT_FROM", "").splitlines()
_COPY = os.environ.get("ARIES_REDIRECT_TO", "")
_ENVIRONMENTS = os.environ.get("ARIES_REDIRECT_EXCEPT", "").splitlines()


def _is_in(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def _moved(path: Any) -> Any:
    """Where the copy has `path`; or `path` itself, if it is not the project's own."""
    if not isinstance(path, str) or not path.startswith(os.sep) or _is_in(path, _COPY):
        return path
    real = os.path.realpath(path)
    original = next((each for each in _ORIGINALS if _is_in(real, each)), None)
    if not original or any(_is_in(real, each) for each in _ENVIRONMENTS):
        return path
    return _COPY + real[len(original) :]


def _path_hook(path: str) -> Any:
    """For folders that join `sys.path` or a package's `__path__` later on."""
    moved = _moved(path)
    if moved == path:
        raise ImportError("not in the project")
    from importlib import machinery

    return machinery.FileFinder(
        moved,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def _moved_spec(spec: ModuleSpec | None) -> ModuleSpec | None:
    if spec is None:
        return None
    folders = spec.submodule_search_locations
    if isinstance(folders, list):
        folders[:] = map(_moved, folders)
    origin = _moved(spec.origin)
    if origin == spec.origin:
        return spec
    if not os.path.exists(origin):  # noqa: PTH110 (pathlib is slow to import)
        return None
    from importlib.util import spec_from_file_location

    return spec_from_file_location(spec.name, origin, submodule_search_locations=folders)


def _redirect_finder(finder: Any) -> None:
    """In place, since its owner may look for it in `sys.meta_path`."""
    find_spec = finder.find_spec

    def find_in_copy(*arguments: Any, **options: Any) -> ModuleSpec | None:
        return _moved_spec(find_spec(*arguments, **options))

    finder.find_spec = staticmethod(find_in_copy) if isinstance(finder, type) else find_in_copy
    # The finder of setuptools gives up on a module that only the copy has.
    mapping = getattr(sys.modules.get(finder.__module__), "MAPPING", None)
    if finder.__module__.startswith("__editable__") and isinstance(mapping, dict):
        mapping.update({name: _moved(path) for name, path in mapping.items()})


def _install() -> None:
    sys.path[:] = map(_moved, sys.path)
    sys.path_hooks.insert(0, _path_hook)
    for path in list(sys.path_importer_cache):
        if _moved(path) != path:
            del sys.path_importer_cache[path]
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec") and not finder.__module__.startswith("_frozen_importlib"):
            try:  # noqa: SIM105 (contextlib is slow to import)
                _redirect_finder(finder)
            except (AttributeError, TypeError):
                pass


if _ORIGINALS and _COPY:
    _install()
