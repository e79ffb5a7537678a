"""`aries prove`: the receipt on stdout, progress on stderr."""

import asyncio
import os
from pathlib import Path
from typing import Literal

from ....agents.config import load_config
from ....agents.proof.repository import Repository
from ....agents.proof.work_tree import Options, prove_work_tree
from ....agents.views.receipt import as_markdown, as_text
from ...output import print_json, print_text, tell
from ...signals import cancel_on_stop

Form = Literal["text", "json", "markdown"]

NOT_PROVED = 3


async def prove_here(folder: Path, base: str, options: Options, form: Form, *, strict: bool) -> int:
    cancel_on_stop()
    repository = await Repository.around(folder, os.environ)
    difference = await repository.since(base)
    config = await asyncio.to_thread(load_config, repository.root, project=repository.root)
    for warning in config.warnings:
        tell(f"warning: {warning}")
    receipt = await prove_work_tree(config, difference, options, lambda text: tell(f"· {text}"))
    if form == "json":
        print_json(receipt.as_json())
    else:
        print_text(as_markdown(receipt) if form == "markdown" else as_text(receipt))
    return NOT_PROVED if receipt.status == "unverified" or (strict and receipt.status != "verified") else 0
