"""The configuration of an MCP server."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from tillerman.core.errors import ConfigError
from tillerman.system.platforms import split_command
from tillerman.system.spawn import SECRET_NAME, search_path, which

REDIRECT_URL = "http://localhost:18764/callback"
"""Where a registered client's sign-in returns. Users register it, so it must never change."""
EVERY_TOOL = ("*",)
_LOCAL_URL = re.compile(r"http://(?:localhost|127\.0\.0\.1|\[::1\]):([0-9]{1,5})(/[^\s{}#]*)?")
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
    client_id: str = ""
    """The OAuth client that is registered with the service. Without one, the app registers."""
    client_secret: str = ""
    scopes: tuple[str, ...] = ()
    redirect_url: str = ""
    include_tools: tuple[str, ...] = EVERY_TOOL
    """Names or patterns of the tools to offer, as the server names them."""
    exclude_tools: tuple[str, ...] = ()
    timeout: float | None = None
    """Seconds that a call may take."""
    ignored: tuple[str, ...] = field(default=(), compare=False)
    """The keys of another app's configuration that have no effect here."""

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ConfigError("An MCP server needs a name.")
        if bool(self.command) == bool(self.url):
            raise ConfigError(f"The MCP server {self.name!r} needs either a command or a url.")
        if self.timeout is not None and not 0 < self.timeout < math.inf:
            raise ConfigError(f"The time limit of {self.name!r} must be a number above 0.")
        if self.redirect_url and not can_listen_at(self.redirect_url):
            raise ConfigError(
                f"The redirect address of {self.name!r} must be on this computer and have a port, "
                f"as {REDIRECT_URL} does."
            )

    def offers(self, tool: str) -> bool:
        """True if the configuration leaves on the tool that the server names so."""

        def is_in(patterns: Sequence[str]) -> bool:
            return any(each == tool or fnmatchcase(tool.lower(), each.lower()) for each in patterns)

        return is_in(self.include_tools) and not is_in(self.exclude_tools)

    def mapped(self, change: Callable[[str], str]) -> "McpServer":
        return replace(
            self,
            command=tuple(map(change, self.command)),
            url=change(self.url),
            env={name: change(value) for name, value in self.env.items()},
            headers={name: change(value) for name, value in self.headers.items()},
            cwd=change(self.cwd),
            client_id=change(self.client_id),
            client_secret=change(self.client_secret),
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
            self,
            command=tuple(command),
            env=named(self.env),
            headers=named(self.headers),
            client_secret=hide("client_secret", self.client_secret),
        )
        return hidden.mapped(lambda text: _SECRET_IN_URL.sub(in_address, text)), found


def can_listen_at(url: str) -> bool:
    """True if the app can receive a sign-in's redirect at this address."""
    match = _LOCAL_URL.fullmatch(url)
    return bool(match and 0 < int(match[1]) < 65536)


def as_arguments(command: Sequence[str]) -> tuple[str, ...]:
    """Split a first word that is a whole command line. A program's path with spaces stays whole."""
    first = command[0]
    rest = command[1:]
    if not re.search(r"\s", first):
        return tuple(command)
    path = search_path()
    ends = [space.start() for space in re.finditer(r"\s+", first)]
    for end in (len(first), *ends[:20]):
        if which(first[:end], path):
            return first[:end], *split_command(first[end:]), *rest
    is_path = first[0] not in "\"'" and re.search(r"[/\\]|\$\{", first[: ends[0]])
    if is_path:
        return tuple(command)
    return (*split_command(first), *rest)
