"""The process that reads one file, so that a hostile one can harm only this.

It takes a line of JSON and then the file on standard input, and answers in the same way.
"""

import json
import os
import sys
from typing import Any

from tillerman import images
from tillerman.errors import ConfigError
from tillerman.messages import Image
from tillerman.processes import system
from tillerman.readers.any_file import Options, read
from tillerman.readers.archive import member_of
from tillerman.readers.kinds import kind_of
from tillerman.readers.reading import TOO_LARGE, Unreadable

MEMORY = 900_000_000


def main(arguments: list[str]) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print.
    request, data = json.loads(sys.stdin.buffer.readline()), sys.stdin.buffer.read()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each further thread reserves memory.
    system.limit_memory(MEMORY)
    name, member, body = request.pop("name"), request.pop("member"), b""
    answer: dict[str, Any]
    try:
        if member:
            data, name = member_of(data, member), f"{name}/{member}"
        if kind_of(data, name) == "image" and not request.pop("as_text"):
            image = images.fitted(Image("", data, name))
            answer, body = {"media_type": image.media_type}, image.data
        else:
            reading = read(data, name, Options(request["charset"], request["base"], request["ocr"]))
            answer = {"left_out": reading.left_out}
            body = reading.text.encode(errors="surrogatepass")
    except ConfigError as error:
        answer = {"error": str(error)}
    except (Unreadable, MemoryError) as error:
        answer = {"error": f"{name} {error if isinstance(error, Unreadable) else TOO_LARGE}."}
    answers.write(json.dumps(answer).encode() + b"\n" + body)
    answers.flush()
    os._exit(0)
