"""Tool calls in plain words."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from tillerman.core.events import CallArriving
from tillerman.core.messages import Blocked, CallEnding, Document
from tillerman.host.host import Host
from tillerman.system.files import size_label
from tillerman.tools.commands.confinement import purpose_line
from tillerman.tools.titles import DEEPEST, server_of, subject_of, title_of
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.ui.words import dotted, one_line, tr

PROGRAMS = ("shell", "python")
_QUOTES = re.compile('[“”„‟"＂]')
_PATH = re.compile(r'"path"\s*:\s*("(?:[^"\\]|\\.)*")')
_DIFF_HEADER = re.compile(r"(?:(?P<mode>.*: mode .*)\n)?--- (?P<old>.*)\n\+\+\+ (?P<new>.*)\n?")
_HUNK = re.compile(r"^@@ line (\d+) @@$", re.MULTILINE)


def tool_title(host: Host, name: str) -> str:
    """The title of a tool, which an MCP server may have given it."""
    if "__" in name:
        for tool in host.toolbox.everything():
            if tool.name == name:
                return one_line(title_of(tool))
    return one_line(title_of(name))


def call_subject(name: str, arguments: Mapping[str, Any]) -> str:
    """What a call is about, in one line, with the server that it goes to."""
    purpose = purpose_line(arguments.get("purpose"))
    if purpose and name in PROGRAMS:
        return quoted(purpose)
    text = subject_of(name, arguments)
    return dotted(escape_controls(one_line(text)), from_server(name))


def quoted(claim: str) -> str:
    """Put the model's own words in quotation marks, which they cannot close."""
    return "“{}”".format(_QUOTES.sub("'", claim))


def from_server(name: str) -> str:
    server = server_of(name)
    if not server:
        return ""
    return tr("from {}").format(server)


def arguments_text(arguments: Mapping[str, Any]) -> str:
    """A call's arguments in full, one to a line."""
    return "\n".join(_lines(arguments, 0)) or tr("No arguments.")


def left_out_text(part: Document) -> str:
    text = tr("Left out of {}: {}.").format(part.name, part.left_out)
    return one_line(escape_controls(text), 300)


def hidden_text(part: Document) -> str:
    text = tr("{} holds text that you would not see, but the assistant reads: {}.")
    return one_line(escape_controls(text.format(part.name, part.hidden)), 300)


def ending_word(ending: CallEnding) -> str:
    """The word for a call that has not succeeded."""
    words = {
        "failed": tr("Failed"),
        "denied": tr("Denied"),
        "cancelled": tr("Cancelled"),
        "not run": tr("Not run"),
        "unknown": tr("Outcome unknown"),
    }
    return words.get(ending, "")


def blocked_text(blocked: Blocked) -> str:
    """Say which boundary a command has met. One that is not certain is given as the rule."""
    texts = {
        "host": tr("It tried to reach {}, which was not allowed."),
        "instructions": tr("It tried to write {}, which assistants take orders from."),
        "uncovered": tr("It tried to change or delete {}, which Undo could not bring back."),
        "secret": tr("Commands cannot open {}, which may hold secrets."),
        "read-only": tr("Commands cannot change {} unless you allow it."),
        "outside": tr("Commands cannot reach outside the folder unless you allow it."),
        "network": tr("Commands cannot reach the internet unless you allow it."),
    }
    return texts[blocked.boundary].format(one_line(escape_controls(blocked.names), 120))


def file_name(arguments: Mapping[str, Any]) -> str:
    """The last part of a call's path, if it has one."""
    path = arguments.get("path")
    if not isinstance(path, str):
        return ""
    return PureWindowsPath(path[-1000:]).name  # It takes both kinds of slash.


def diff_text(diff: str) -> str:
    """Replace a diff's header and its line markers with words."""
    header = _DIFF_HEADER.match(diff)
    if not header:
        return diff
    is_new = header["old"] == "(new file)"
    is_gone = header["new"] == "(deleted)"
    title = header["old"] if is_gone else header["new"]
    if is_new:
        title = dotted(title, tr("New file"))
    elif is_gone:
        title = dotted(title, tr("Deleted"))
    rest = diff[header.end() :]
    if is_new or is_gone:
        rest = rest.removeprefix("@@ line 1 @@\n")
    rest = _HUNK.sub(lambda hunk: tr("From line {}").format(hunk[1]), rest)
    return "\n".join(filter(None, (header["mode"], title, rest))) or diff


def arriving_text(call: CallArriving, title: str) -> str:
    """What the model is writing, and how much of it has come."""
    text = tr("Preparing: {}").format(title)
    if call.name in ("write_file", "edit_file", "append_file", "edit_workbook", "fill_form"):
        path = _PATH.search(call.start)
        if path:
            with suppress(ValueError):
                text = tr("Writing {}").format(one_line(json.loads(path[1]), 60))
    return dotted(escape_controls(text), size_label(call.size))


def _lines(value: Mapping[str, Any] | list[Any], depth: int) -> Iterator[str]:
    """Yield the lines that show each value whole. Text is indented, so it cannot pose as a key."""
    indent = "  " * depth
    pairs = value.items() if isinstance(value, Mapping) else enumerate(value, 1)
    for key, item in pairs:
        label = f"{indent}{one_line(str(key), 1000)}:"
        if item and isinstance(item, Mapping | list) and depth < DEEPEST:
            yield label
            yield from _lines(item, depth + 1)
        elif item and isinstance(item, str):
            lines = item.splitlines()
            if len(lines) > 1:
                yield label
                yield from (f"{indent}  │ {line}" for line in lines)
            else:
                yield f"{label} {item}"
        else:
            yield f"{label} {json.dumps(item, ensure_ascii=False)}"
