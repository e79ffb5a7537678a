"""Makes docs/screenshot.svg: the real app, on the tests' scripted model. Run it as `python docs/screenshot.py`."""

import asyncio
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).resolve().parent
SIZE = (132, 34)


async def main() -> None:
    sys.path.insert(0, str(DOCS.parent / "tests"))
    harness, scenes, screens, scripted = (
        import_module(f"support.{name}") for name in ("harness", "scenes", "screen", "scripted_model")
    )
    with tempfile.TemporaryDirectory() as scratch, scripted.ScriptedModel() as model:
        project = harness.Project(Path(scratch) / "project")
        project.root.mkdir()
        own = {"ARIES_HOME": f"{scratch}/home", "ARIES_MODEL": "ollama/scripted", "OLLAMA_HOST": model.url}
        kept = {name: os.environ[name] for name in ("PATH", "HOME")}
        os.environ.clear()
        os.environ.update(kept | own)
        async with screens.open_screen(project, SIZE, verify=harness.CHECK) as screen:
            await scenes.verified(screen, project, model)
            picture = screen.app.export_screenshot(simplify=True)
    await asyncio.to_thread((DOCS / "screenshot.svg").write_text, picture)


if __name__ == "__main__":
    asyncio.run(main())
