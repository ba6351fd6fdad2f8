"""The tools as a chat's mode offers them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tillerman.tools.access import FolderAccess, Mode
from tillerman.tools.commands.confinement import REQUESTS, RULES
from tillerman.tools.tool import Tool

_BACKGROUND = {"type": "boolean", "description": "For a server, or a job of many minutes"}


def is_withheld(tool: Tool, mode: Mode) -> bool:
    return mode == "read-only" and tool.needs_workspace and not tool.read_only


def in_mode(tools: Iterable[Tool], access: FolderAccess) -> Iterator[Tool]:
    """Without those that the mode withholds, and with the arguments that it adds to commands."""
    mode = access.mode()
    is_confining = not access.sandbox.problem  # In Ask first, the first command has it tested.
    for tool in tools:
        if is_withheld(tool, mode):
            continue
        if tool.source == "built-in" and tool.changes_folder:
            more = {"background": _BACKGROUND} if tool.name == "shell" else {}
            properties = {**tool.schema["properties"], **more, **(REQUESTS if is_confining else {})}
            schema = {**tool.schema, "properties": properties}
            tool = replace(tool, description=tool.description + RULES * is_confining, schema=schema)
        yield tool
        if tool.name == "shell" and access.jobs.all:
            yield access.jobs.tool()
