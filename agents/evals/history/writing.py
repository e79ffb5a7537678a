"""Writing a commit's two tasks. Everything here blocks."""

import hashlib
import os
import shutil
from pathlib import Path

import tomli_w

from ...proof.model import File
from ..task import TASK_FILE, Terms, Tests
from .commits import Commit, Files

FORMS = ("test", "described")


class TaskWriter:
    """Tasks are drafted in `drafts`, and appear whole. Files with one content are hard links to one read-only file."""

    def __init__(self, folder: Path, drafts: Path, project_name: str) -> None:
        self._folder = folder
        self._drafts = drafts
        self._project_name = project_name

    def name(self, commit: str) -> str:
        return f"{self._project_name}-{commit[:10]}"

    def has(self, commit: str) -> bool:
        return all((self._folder / f"{self.name(commit)}-{form}").exists() for form in FORMS)

    def draft(self, files: Files) -> Path:
        """A folder with these files, which lasts until the next call."""
        folder = self._drafts / "project"
        shutil.rmtree(folder, ignore_errors=True)
        self._write_files(folder, files)
        return folder

    def write(self, commit: Commit, tests: Tests) -> None:
        forms = {
            "test": (f"Tests in {', '.join(tests.files)} fail. Fix the bug.", commit.old_with_tests),
            "described": (commit.message, commit.old),
        }
        for form, (request, repo) in forms.items():
            name = f"{self.name(commit.id)}-{form}"
            if (self._folder / name).exists():
                continue
            draft = self._drafts / name
            self._write_files(draft / "repo", repo)
            self._write_files(draft / "hidden", {path: file for path, file in commit.tests.items() if file})
            self._write_files(draft / "solution", commit.solution)
            terms = Terms(kind="bug", request=request, commit=commit.id, functions=commit.functions, tests=tests)
            (draft / TASK_FILE).write_text(tomli_w.dumps(terms.model_dump(exclude_defaults=True)), "utf-8")
            draft.rename(self._folder / name)

    def _write_files(self, folder: Path, files: Files) -> None:
        # Folders come first, so that nothing is written through a link.
        for parent in {(folder / path).parent for path in files}:
            parent.mkdir(parents=True, exist_ok=True)
        for path, file in files.items():
            if file.mode == "link":
                (folder / path).symlink_to(os.fsdecode(file.content))
            else:
                (folder / path).hardlink_to(self._stored(file))

    def _stored(self, file: File) -> Path:
        path = self._drafts / f"{hashlib.sha256(file.content).hexdigest()}-{file.mode}"
        if not path.exists():
            path.write_bytes(file.content)
            path.chmod(0o555 if file.mode == "executable" else 0o444)
        return path
