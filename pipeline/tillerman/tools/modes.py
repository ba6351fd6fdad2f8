"""The tools as a chat's mode offers them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tillerman.tools.access import FolderAccess, Mode
from tillerman.tools.commands.confinement import REQUESTS
from tillerman.tools.tool import Tool

_BACKGROUND = {"type": "boolean", "description": "For a server, or a job of many minutes"}


def is_withheld(tool: Tool, mode: Mode) -> bool:
    if mode == "read-only":
        return tool.writes_in_folder
    return tool.proposes


def in_mode(tools: Iterable[Tool], access: FolderAccess) -> Iterator[Tool]:
    """Yield the tools that the mode allows, with the arguments that it adds to commands."""
    mode = access.mode()
    is_confining = not access.sandbox.problem  # In Ask first, the first command has it tested.
    has_commands = False
    for tool in tools:
        if is_withheld(tool, mode):
            continue
        if tool.source == "built-in" and tool.changes_folder:
            has_commands = True
            properties = dict(tool.schema["properties"])
            properties["background"] = _BACKGROUND
            if is_confining:
                properties.update(REQUESTS)
            schema = {**tool.schema, "properties": properties}
            tool = replace(tool, schema=schema)
        yield tool
    if has_commands:
        yield access.jobs.tool()
