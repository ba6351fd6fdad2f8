"""The process that reads a script's files for `tillerman_files`, one after another.

A request is a line of JSON followed by the file's bytes, and its answer is a line of JSON.
"""

import faulthandler
import json
import os
import sys

from tillerman.core.errors import ConfigError
from tillerman.documents import loading
from tillerman.system import platforms, worker


def main(arguments: list[str]) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Libraries print.
    platforms.limit_memory(worker.MEMORY)
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        data = sys.stdin.buffer.read(request.pop("size"))
        faulthandler.dump_traceback_later(loading.SECONDS, exit=True)  # It ends native code too.
        try:
            answer = {"text": loading.text_in_this_process(data, **request)}
        except ConfigError as error:
            answer = {"error": str(error)}
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), file=answers, flush=True)
