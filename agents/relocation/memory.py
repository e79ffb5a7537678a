"""One project's memory folder becomes another's, or a folder in it, with its history."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import text

from ...tools.common.files import locked, make_private
from ..memory.folder import DREAMS
from ..memory.index import MemoryDatabase


def move_memory(old: Path, scope: Path, backup: Path) -> None:
    root = old.parent.parent
    with locked(root / ".lock"), closing(MemoryDatabase(root / "index.db")) as database:
        target = scope / old.name if scope.exists() else scope
        database.open()
        if not (copy := backup / "index.db").exists():
            database.back_up(copy)
        names = {"old": old, "target": target, "scope": scope}
        values = {key: str(path.relative_to(root)) for key, path in names.items()}
        moved = "scope = :scope, path = :target || substr(path, length(:old) + 1) WHERE scope = :old"
        with database.writing() as connection:
            connection.execute(text(f"UPDATE revisions SET {moved}"), values)
            connection.execute(text(f"UPDATE memories SET {moved}"), values)
            # With no stamp each file is read again, which renews the path inside its memories.
            connection.execute(text(f"UPDATE files SET stamp = '', {moved}"), values)
            for dream in old.glob(f"{DREAMS}/*") if target != scope else ():
                make_private(scope / DREAMS)
                dream.rename(scope / DREAMS / dream.name)
            old.rename(target)
