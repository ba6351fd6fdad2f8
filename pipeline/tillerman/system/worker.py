"""Having a child do work that has no bound or may crash, and that Stop must end. It blocks.

A request and its answer are each a line of JSON, followed by bytes.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.system import platforms, spawn
from tillerman.system.cancellation import CancellationToken

MEMORY = 900_000_000
MOST_MEMORY = 2_000_000_000
"""For the systems where the child cannot limit itself, and for work that raises its own limit."""
POLL_SECONDS = 0.02
Fields = dict[str, Any]


class WorkerError(ConfigError):
    """The child has crashed, or passed a limit."""


def ask(
    module: str, fields: Fields, data: bytes, token: CancellationToken | None, seconds: float
) -> tuple[Fields, bytes]:
    """Run the `main` of a module that calls `serve`. Its `ConfigError` is raised here."""
    request = json.dumps(fields).encode() + b"\n" + data
    command = spawn.under_supervisor(spawn.helper_command(module))
    options: Fields = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, **platforms.DETACHED}
    variables = spawn.environment_for_commands() | {"OPENBLAS_NUM_THREADS": "1"}
    child: subprocess.Popen[Any] = subprocess.Popen(command, env=variables, **options)
    with child:
        answers: list[bytes] = []
        talking = threading.Thread(
            target=lambda: answers.append(child.communicate(request)[0]), daemon=True
        )
        talking.start()
        try:
            _watch(child.pid, talking, token or CancellationToken(), seconds)
        finally:
            child.terminate()
            talking.join()
    head, _, body = answers[0].partition(b"\n")
    if child.returncode or not head:  # A native library aborts when it is refused memory.
        raise WorkerError("is damaged, or too large or too complex")
    answer = json.loads(head)
    if "error" in answer:
        raise ConfigError(answer["error"])
    return answer, body


def serve(work: Callable[[Fields, bytes], tuple[Fields, bytes]]) -> None:
    """In the child: answer the one request, and exit."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print.
    fields = json.loads(sys.stdin.buffer.readline())
    data = sys.stdin.buffer.read()
    platforms.limit_memory(MEMORY)
    try:
        answer, body = work(fields, data)
    except ConfigError as error:
        answer = {"error": str(error)}
        body = b""
    answers.write(json.dumps(answer).encode() + b"\n" + body)
    answers.flush()
    os._exit(0)


def _watch(pid: int, talking: threading.Thread, token: CancellationToken, seconds: float) -> None:
    import psutil

    for count in range(round(seconds / POLL_SECONDS)):
        talking.join(POLL_SECONDS)
        token.check()
        if not talking.is_alive():
            return
        if count % 10 != 9:  # Measuring the memory is slow.
            continue
        with suppress(psutil.Error):
            workers = psutil.Process(pid).children(recursive=True)
            if any(each.memory_info().rss > MOST_MEMORY for each in workers):
                raise WorkerError("is too large or too complex")
    raise WorkerError(f"takes more than {seconds:g} s")
