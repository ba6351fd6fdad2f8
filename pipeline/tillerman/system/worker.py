"""Having a child do work that has no bound or may crash, and that Stop must end. It blocks.

A request and its answer are each a line of JSON, followed by bytes.
"""

import json
import logging
import subprocess
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.system import platforms, spawn
from tillerman.system.cancellation import CancellationToken
from tillerman.system.serving import MOST_MEMORY, Fields as Fields
from tillerman.system.supervisor import NOT_STARTED

POLL_SECONDS = 0.02
NO_PROCESS = "needs a helper process that the system could not start"


class WorkerError(ConfigError):
    """The child has crashed, has passed a limit, or was never started."""


def ask(
    module: str, fields: Fields, data: bytes, token: CancellationToken | None, seconds: float
) -> tuple[Fields, bytes]:
    """Run the `main` of a module that calls `serve`. Its `ConfigError` is raised here."""
    request = json.dumps(fields).encode() + b"\n" + data
    command = spawn.under_supervisor(spawn.helper_command(module))
    options: Fields = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, **platforms.DETACHED}
    variables = spawn.environment_for_commands() | {"OPENBLAS_NUM_THREADS": "1"}
    try:
        child: subprocess.Popen[Any] = subprocess.Popen(command, env=variables, **options)
    except OSError as error:
        raise WorkerError(NO_PROCESS) from error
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
    if child.returncode == NOT_STARTED:
        raise WorkerError(NO_PROCESS)
    head, _, body = answers[0].partition(b"\n")
    if child.returncode or not head:  # A native library aborts when it is refused memory.
        logging.getLogger("tillerman").warning("%s exited with %s.", module, child.returncode)
        raise WorkerError("is damaged, or too large or too complex")
    answer = json.loads(head)
    if "error" in answer:
        raise ConfigError(answer["error"])
    return answer, body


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
