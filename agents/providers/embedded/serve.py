"""The child's program. It reads its orders from stdin, prints its address, and serves until stdin is closed.

It is run as a script, and imports nothing of Aries.
"""

import json
import os
import signal
import sys
import threading

_ERRORS_ONLY = 1


def _end_with_parent() -> None:
    """However the parent ends, its end of stdin closes. A thread could not watch that: loading holds Python's lock."""
    group = os.getpid()
    if os.fork() == 0:
        try:
            os.closerange(1, 3)
            os.read(0, 1)
            os.killpg(group, signal.SIGKILL)
        finally:
            os._exit(0)


def main() -> None:
    orders = json.loads(sys.stdin.buffer.readline())
    _end_with_parent()
    # Whatever llama.cpp prints belongs with its log.
    answer = os.dup(1)
    os.dup2(2, 1)

    import xllamacpp  # type: ignore[import-untyped, import-not-found, unused-ignore]

    options = xllamacpp.CommonParams()
    options.model.path = orders["path"]
    options.n_ctx = orders["window"]
    options.api_keys = [orders["key"]]
    options.hostnames, options.port = ["127.0.0.1"], 0
    options.ui = options.endpoint_slots = options.warmup = False
    options.verbosity = _ERRORS_ONLY
    # With one slot, each request finds the last one's prompt in the cache.
    options.n_parallel = 1
    options.cache_ram_mib = 1024
    # An interrupted request is dropped only between batches.
    options.n_batch = options.n_ubatch = 256
    options.slot_save_path = orders["prefixes"] and f"{orders['prefixes']}/"
    server = xllamacpp.Server(options)
    os.write(answer, f"{server.listening_address}\n".encode())
    threading.Event().wait()


if __name__ == "__main__":
    main()
