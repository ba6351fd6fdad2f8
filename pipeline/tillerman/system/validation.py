"""Checking a value against a JSON Schema within a time limit, whatever the schema holds."""

import json
import re
import sys
from collections.abc import Mapping
from subprocess import DEVNULL, PIPE
from typing import Any

from tillerman.core.errors import ToolError
from tillerman.core.schemas import violations
from tillerman.system import spawn, threads
from tillerman.system.clock import awake_timeout

CHECK_SECONDS = 10
_ALWAYS_UNBOUNDED = re.compile(r'"patternProperties":')
_UNBOUNDED = re.compile(r'"(pattern(Properties)?|\$\w*[rR]ef|uniqueItems|unevaluated\w+)":')


async def bounded_violations(value: Any, schema: Mapping[str, Any], is_foreign: bool) -> list[str]:
    """Like `violations`, but in a child process if a keyword could make the check run for ever.

    `is_foreign` marks a schema from outside, whose references and patterns are not trusted either.
    """
    written = json.dumps(dict(schema), default=str)
    unbounded = _UNBOUNDED if is_foreign else _ALWAYS_UNBOUNDED
    if not unbounded.search(written):
        await threads.import_in_thread("jsonschema")
        return violations(value, schema)
    command = spawn.helper_command(__name__)
    try:
        async with (
            awake_timeout(CHECK_SECONDS),
            spawn.supervised(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child,
        ):
            output, _ = await child.communicate(f"[{json.dumps(value)},{written}]".encode())
    except TimeoutError:
        why = f"took more than {CHECK_SECONDS} s"
        raise ToolError(
            f"Checking the arguments against the schema {why}, so nothing was run."
        ) from None
    answer = json.loads(output or '"The check ended early."')
    if isinstance(answer, str):
        raise ToolError(f"The schema cannot be checked, so nothing was run. {answer}")
    return list(answer)


def main(arguments: list[str]) -> None:
    """Read a value and a schema, and print the list of violations, or an error's text."""
    try:
        print(json.dumps(violations(*json.load(sys.stdin))))
    except Exception as error:
        print(json.dumps(f"{type(error).__name__}: {error}"[:300]))
