"""llama.cpp's own server and Ollama, each on a free loopback port."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from .harness import wait_until
from .servers import free_port, running


def _program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@contextmanager
def llama_server(weights, template, *options):
    """Gives its address, once the model is loaded."""
    port = free_port()
    model = ["--model", weights, "--jinja", "--chat-template-file", template, "--no-warmup", "--offline"]
    place = ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--parallel", "1"]
    with running([_program("llama-server"), *model, *place, *options], port, HOME=str(weights.parent)):
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: httpx.get(f"{url}/health", trust_env=False).is_success)
        yield url


@contextmanager
def ollama_server(folder, **modelfiles):
    """Gives its address, once it has a model of each name."""
    program, port = _program("ollama"), free_port()
    settings = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    with running([program, "serve"], port, **settings):
        for name, text in modelfiles.items():
            (file := folder / f"{name}.modelfile").write_text(f"{text}\nPARAMETER num_thread 1\n")
            command = [program, "create", name, "--file", file]
            subprocess.run(command, env={"PATH": os.defpath} | settings, check=True, capture_output=True, timeout=60)
        yield f"http://127.0.0.1:{port}"
