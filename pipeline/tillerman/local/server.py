"""The engine's own process. It reads its settings from standard input, and prints its address.

The API key comes on standard input because other users can read a command line.
"""

import json
import sys
import threading


def main(arguments: list[str]) -> None:
    import xllamacpp

    settings = json.loads(sys.stdin.readline())
    parameters = xllamacpp.CommonParams()
    parameters.model.path = settings["path"]
    parameters.n_ctx = settings["context"]
    parameters.api_keys = [settings["key"]]
    parameters.n_parallel = 1  # Slots would share the context, and overflow it together.
    parameters.cache_ram_mib = 512
    parameters.endpoint_slots = parameters.ui = parameters.warmup = False
    parameters.verbosity = 1
    if settings["embeds"]:
        parameters.embedding, parameters.cache_ram_mib = True, 0
        parameters.n_batch = parameters.n_ubatch = settings["context"]
    server = xllamacpp.Server(parameters)
    print(f"\nready {server.listening_address}", flush=True)
    threading.Event().wait()
