"""Tools that run programs: the shell, and commands that the user defines."""

import asyncio
import codecs
import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any, Literal

from tillerman.errors import ConfigError, ToolError
from tillerman.processes import spawn, system
from tillerman.records import Preview
from tillerman.schemas import object_schema
from tillerman.threads import in_thread
from tillerman.tools.tool import Tool, ToolContext

KEPT_CHARACTERS = 100_000
"""How many characters are kept from each end of a program's output."""
LIVE_CHARACTERS = 8000
LIVE_SECONDS = 0.05
UNCONFINED = (
    "This is not confined to the workspace: it can do whatever you can, and undo does not cover it."
)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


async def run_program(context: ToolContext, command: Sequence[str]) -> str:
    environment = await in_thread(spawn.environment_without_secrets)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    head, tail, unshown, size = "", "", "", 0
    timer: asyncio.TimerHandle | None = None

    def show() -> None:
        nonlocal unshown, timer
        context.progress(unshown)
        unshown, timer = "", None

    folder = context.workspace or Path.home()
    options = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT, "env": environment}
    try:
        async with spawn.supervised(command, cwd=folder, **options) as process:
            assert process.stdout
            while chunk := await process.stdout.read(1 << 16):
                text = decoder.decode(chunk)
                room, size = KEPT_CHARACTERS - len(head), size + len(text)
                head, tail = head + text[:room], (tail + text[room:])[-KEPT_CHARACTERS:]
                unshown = (unshown + text)[-LIVE_CHARACTERS:]
                timer = timer or asyncio.get_running_loop().call_later(LIVE_SECONDS, show)
            code = await process.wait()
    finally:
        if timer:
            timer.cancel()
    missing = size - len(head) - len(tail)
    output = head + (f"\n[{missing:,} characters were dropped here.]\n" if missing else "") + tail
    if code:
        raise ToolError(f"{output.rstrip()}\n[Exit code {code}]".lstrip())
    return output or "(No output.)"


async def _shell(context: ToolContext, /, command: str) -> str:
    return await run_program(context, system.shell_command(command))


def _preview(context: ToolContext, /, command: str) -> Preview:
    grant = f"command:{context.workspace}:{command}"
    return Preview(command, warning=UNCONFINED, grant=grant, grant_label="this exact command")


SHELL = Tool(
    "shell",
    f"Run a {system.SHELL_NAME} command in the workspace. It gets no input, and whatever it "
    "leaves running in the background is ended with it.",
    object_schema({"command": {"type": "string"}}),
    _shell,
    policy="ask",
    preview=_preview,
    source="built-in",
    needs_workspace=True,
)


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: str = ""


def command_tool(
    name: str, description: str, command: Sequence[str], parameters: Sequence[Parameter]
) -> Tool:
    """Make a tool that runs a fixed command.

    Each `{parameter}` in the arguments is filled in. No shell ever sees a value.
    """
    names = {parameter.name for parameter in parameters}
    if not command or _PLACEHOLDER.search(command[0]):
        raise ConfigError(f"The command of {name} must start with a fixed program.")
    if unused := names - {slot for argument in command for slot in _PLACEHOLDER.findall(argument)}:
        raise ConfigError(f"The command of {name} has no {{{unused.pop()}}} in it.")

    def filled(values: dict[str, Any]) -> list[str]:
        def value(slot: re.Match[str]) -> str:
            given = values.get(slot[1], slot[0])
            return given if isinstance(given, str) else json.dumps(given)

        arguments = [_PLACEHOLDER.sub(value, argument) for argument in command]
        for position, (template, argument) in enumerate(zip(command, arguments, strict=True)):
            is_option = re.match(r"-\D", argument) and not template.startswith("-")
            if is_option and "--" not in command[:position]:
                raise ToolError(f"{argument!r} would be read as an option, so nothing was run.")
        return arguments

    async def handler(context: ToolContext, /, **values: Any) -> str:
        return await run_program(context, filled(values))

    def preview(context: ToolContext, /, **values: Any) -> Preview:
        return _preview(context, shlex.join(filled(values)))

    schema = object_schema(
        {p.name: {"type": p.type, "description": p.description} for p in parameters}
    )
    return Tool(
        name, description or name, schema, handler, policy="ask", preview=preview, source="command"
    )
