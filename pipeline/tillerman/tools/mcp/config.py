"""MCP servers as they are configured, here and in other apps' JSON."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.system.files import read_config
from tillerman.system.platforms import split_command
from tillerman.system.spawn import SECRET_NAME, search_path

MAX_CONFIG_BYTES = 500_000
_URL_KEYS = ("httpurl", "url", "serverurl")
_VARIABLE = re.compile(r"\$\{([^{}]+)\}")
_SECRET_IN_URL = re.compile(r"(://[^/:@\s]*:)([^/@\s]+)(?=@)|([?&]([\w-]+)=)([^&#\s]+)")


@dataclass(frozen=True, slots=True)
class McpServer:
    """The configuration of one MCP server, which has either a `command` or a `url`.

    Values may hold `${env:NAME}` and `${secret:NAME}`.
    """

    name: str
    command: tuple[str, ...] = ()
    url: str = ""
    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    oauth: bool = False
    sse: bool = False
    enabled: bool = True

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ConfigError("An MCP server needs a name.")
        if bool(self.command) == bool(self.url):
            raise ConfigError(f"The MCP server {self.name!r} needs either a command or a url.")

    def mapped(self, change: Callable[[str], str]) -> "McpServer":
        return replace(
            self,
            command=tuple(map(change, self.command)),
            url=change(self.url),
            env={name: change(value) for name, value in self.env.items()},
            headers={name: change(value) for name, value in self.headers.items()},
            cwd=change(self.cwd),
        )

    def secret_names(self) -> list[str]:
        return re.findall(r"\$\{secret:([^{}]+)\}", repr(self))

    def expanded(self, secrets: Mapping[str, str | None]) -> "McpServer":
        def value(match: re.Match[str]) -> str:
            name, has_default, default = match[1].partition(":-")
            known = {"userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}
            if name.startswith("secret:"):
                found = secrets.get(name.removeprefix("secret:"))
            else:
                found = known.get(name) or os.environ.get(name.removeprefix("env:"))
            if not found and has_default:
                return default
            if found is None:
                raise ConfigError(f"{match[0]} has no value. Edit the server and fill it in.")
            return found

        return self.mapped(lambda text: _VARIABLE.sub(value, text))

    def without_secrets(self) -> tuple["McpServer", dict[str, str]]:
        """Replace likely secrets with references. Return that server, and the secrets by name."""
        found: dict[str, str] = {}

        def hide(name: str, value: str) -> str:
            if not value or _VARIABLE.search(value):
                return value
            name = re.sub(r"[^\w-]", "", name)
            while name in found or name in self.secret_names():
                name += "_"
            found[name] = value
            return f"${{secret:{name}}}"

        def in_address(match: re.Match[str]) -> str:
            if match[1]:
                return match[1] + hide("password", match[2])
            if SECRET_NAME.search(match[4]):
                return match[3] + hide(match[4], match[5])
            return match[0]

        def named(values: Mapping[str, str]) -> dict[str, str]:
            hidden = dict(values)
            for name, value in values.items():
                if SECRET_NAME.search(name):
                    hidden[name] = hide(name, value)
            return hidden

        command = list(self.command)
        for position in range(1, len(command)):
            before = self.command[position - 1]
            argument = self.command[position]
            assigned = re.fullmatch(r"([\w-]+)(=|: ?)(?!//)(.+)", argument)
            follows_secret_option = re.fullmatch(r"--[\w-]+", before) and SECRET_NAME.search(before)
            if assigned and SECRET_NAME.search(assigned[1]):
                command[position] = assigned[1] + assigned[2] + hide(assigned[1], assigned[3])
            elif follows_secret_option and not argument.startswith("-"):
                command[position] = hide(before.lstrip("-"), argument)
        hidden = replace(
            self, command=tuple(command), env=named(self.env), headers=named(self.headers)
        )
        return hidden.mapped(lambda text: _SECRET_IN_URL.sub(in_address, text)), found


def read_servers(path: Path) -> list[McpServer]:
    folder = path.absolute().parent
    project = folder.parent if folder.name in (".vscode", ".cursor") else folder
    try:
        servers = parse_servers(read_config(path, MAX_CONFIG_BYTES), project)
    except ConfigError as error:
        message = str(error)
        if path.name not in message:
            message = f"{path}: {message}"
        raise ConfigError(message) from error
    return servers


def parse_servers(text: str, project: Path | None = None) -> list[McpServer]:
    """Parse the MCP JSON of Claude Desktop, Cursor or VS Code. Their approvals are ignored."""
    import json5

    text = text.strip().removeprefix("\ufeff")
    text = text.removeprefix("```json").removesuffix("```").strip()  # As copied from a README.
    if len(text) > MAX_CONFIG_BYTES:
        raise ConfigError(f"An MCP configuration may have {MAX_CONFIG_BYTES:,} characters.")
    if text.startswith('"'):  # People also paste one `"name": {…}` from the middle of a file.
        text = f"{{{text}\n}}"
    try:
        data = json5.loads(text, allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            f"This is not valid JSON: {error}".replace("<string>:", "line ")
        ) from error
    root = _fields(data, "The configuration")
    inner = root.get("mcp", data)
    root = _fields(inner, "mcp")
    if root.keys() & {"command", *_URL_KEYS}:
        entries = {str(root.get("name", "server")): data}
    else:
        entries = root.get("mcpservers", root.get("servers", inner))
    if not _fields(entries, "The list of servers"):
        raise ConfigError("There are no servers in this configuration.")
    servers = [
        _server(name, _fields(entry, f"The server {name!r}")) for name, entry in entries.items()
    ]
    if project is None:
        return servers
    return [
        s.mapped(lambda text: text.replace("${workspaceFolder}", str(project))) for s in servers
    ]


def _fields(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConfigError(f"{what} must be a JSON object, under mcpServers or servers.")
    return {name.lower(): item for name, item in value.items()}


def _server(name: str, entry: dict[str, Any]) -> McpServer:
    def texts(key: str) -> dict[str, str]:
        values = entry.get(key) or {}
        _fields(values, f"{key} of {name!r}")
        found = {}
        for field_name, value in values.items():
            if isinstance(value, bool):
                found[well_formed(field_name)] = str(value).lower()
            elif value is not None:
                found[well_formed(field_name)] = str(value)
        return found

    program = entry.get("command") or ""
    arguments = entry.get("args") or []
    if not (isinstance(program, str | list) and isinstance(arguments, list)):
        raise ConfigError(f"For {name!r}, command must be text or a list, and args a list.")
    command: tuple[str, ...] = ()
    if program:
        words = [program.strip()] if isinstance(program, str) else program
        command = as_arguments([well_formed(str(each)) for each in (*words, *arguments)])
    if entry.get("envfile") and not entry.get("disabled"):
        raise ConfigError(f"{name!r} has an envFile, which is not read. Put its values under env.")
    url = str(next(filter(None, map(entry.get, _URL_KEYS)), "")).strip()
    headers = texts("headers")
    return McpServer(
        well_formed(name),
        command,
        url,
        texts("env") or texts("environment"),
        headers,
        str(entry.get("cwd") or ""),
        oauth=bool(url) and not any(map(SECRET_NAME.search, headers)),
        sse=str(entry.get("type") or entry.get("transporttype")).lower() == "sse",
        enabled=not entry.get("disabled") and entry.get("enabled") is not False,
    ).mapped(well_formed)


def as_arguments(command: Sequence[str]) -> tuple[str, ...]:
    """Split a first word that is a whole command line. A program's path with spaces stays whole."""
    first = command[0]
    rest = command[1:]
    if not re.search(r"\s", first):
        return tuple(command)
    path = search_path()
    ends = [space.start() for space in re.finditer(r"\s+", first)]
    for end in (len(first), *ends[:20]):
        if shutil.which(os.path.expanduser(first[:end]), path=path):
            return first[:end], *split_command(first[end:]), *rest
    is_path = first[0] not in "\"'" and re.search(r"[/\\]|\$\{", first[: ends[0]])
    if is_path:
        return tuple(command)
    return (*split_command(first), *rest)
