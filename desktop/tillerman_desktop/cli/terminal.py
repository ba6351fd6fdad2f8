"""Printing. What a model, a tool or a file says never reaches the terminal as an escape."""

import json
import sys
from argparse import Namespace
from typing import Any

from tillerman_desktop.plain_text import escape_controls


def write(text: str) -> None:
    sys.stdout.write(escape_controls(text))
    sys.stdout.flush()


def say(text: str, end: str = "\n") -> None:
    """Print a line to standard error, where a pipe does not take it."""
    print(escape_controls(text), end=end, file=sys.stderr, flush=True)


def write_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def report(arguments: Namespace, fields: object, text: str) -> None:
    """Print one result: its fields with --json, and else its text."""
    write_json(fields) if arguments.json else write(f"{text}\n")
