"""Tools that run programs: the shell, and commands that the user defines."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.records import Preview
from tillerman.core.schemas import object_schema
from tillerman.system import platforms
from tillerman.tools.access import folder_context
from tillerman.tools.commands import confinement
from tillerman.tools.commands.confinement import UNCONFINED, ExtraReach
from tillerman.tools.commands.programs import Program, run_program, start_program
from tillerman.tools.tool import Tool, ToolContext

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_EXACT = "this exact command"


async def _shell(
    context: ToolContext,
    /,
    command: str,
    background: bool = False,
    purpose: str = "",
    **request: Any,
) -> str:
    program = Program(platforms.shell_command(command), ExtraReach(**request), has_python=True)
    within = folder_context(context)
    if background:
        return await start_program(within, program, command)
    return await run_program(within, program)


async def _preview(
    context: ToolContext,
    /,
    command: str,
    background: bool = False,
    purpose: str = "",
    **request: Any,
) -> Preview:
    grant = f"command:{context.workspace}:{command}"
    preview = await confinement.preview(
        folder_context(context), command, ExtraReach(**request), grant, _EXACT
    )
    return confinement.with_intent(preview, purpose, background)


SHELL = Tool(
    "shell",
    f"Run a {platforms.SHELL_NAME} command in the workspace. It gets no input, and whatever it "
    "leaves running is ended with it. Its python is the python tool's, unless the workspace has a "
    "venv.",
    object_schema({"command": {"type": "string"}}, confinement.PURPOSE),
    _shell,
    policy="ask",
    preview=_preview,
    source="built-in",
    needs_workspace=True,
    changes_folder=True,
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
    slots = {slot for argument in command for slot in _PLACEHOLDER.findall(argument)}
    if unused := names - slots:
        raise ConfigError(f"The command of {name} has no {{{unused.pop()}}} in it.")

    def filled(values: dict[str, Any]) -> list[str]:
        def value(slot: re.Match[str]) -> str:
            given = values.get(slot[1], slot[0])
            if isinstance(given, str):
                return given
            return json.dumps(given)

        arguments = [_PLACEHOLDER.sub(value, argument) for argument in command]
        for position, (template, argument) in enumerate(zip(command, arguments, strict=True)):
            is_option = re.match(r"-\D", argument) and not template.startswith("-")
            if is_option and "--" not in command[:position]:
                raise ToolError(f"{argument!r} would be read as an option, so nothing was run.")
        return arguments

    async def handler(context: ToolContext, /, **values: Any) -> str:
        return await run_program(folder_context(context), Program(filled(values)))

    def preview(context: ToolContext, /, **values: Any) -> Preview:
        line = shlex.join(filled(values))
        grant = f"command:{context.workspace}:{line}"
        return Preview(line, warning=UNCONFINED, grant=grant, grant_label=_EXACT)

    schema = object_schema(
        {p.name: {"type": p.type, "description": p.description} for p in parameters}
    )
    return Tool(
        name,
        description or name,
        schema,
        handler,
        policy="ask",
        preview=preview,
        source="command",
        changes_folder=True,
    )
