"""Printing. What a model, a tool or a file says never reaches the terminal as an escape."""

import json
import re
import sys
from typing import Any

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda sign: "" if sign[0] == "\r" else repr(sign[0])[1:-1], text)


def write(text: str) -> None:
    sys.stdout.write(harmless(text))
    sys.stdout.flush()


def say(text: str, end: str = "\n") -> None:
    """For the person, and not for a pipe."""
    print(harmless(text), end=end, file=sys.stderr, flush=True)


def write_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()
