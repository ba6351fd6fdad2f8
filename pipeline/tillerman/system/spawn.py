"""Starting programs under the supervisor."""

import asyncio
import glob
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.system import platforms
from tillerman.system.cancellation import uninterrupted

SECRET_NAME = re.compile(
    r"API_?KEY|TOKEN|SECRET|PASSW(OR)?D|CREDENTIAL|AUTHORIZATION|COOKIE|(^|[_-])(KEY|PAT)($|_)",
    re.IGNORECASE,
)
_CONNECTION_NAME = re.compile(
    r"(DATABASE|DB|REDIS|MONGO(DB)?|POSTGRES(QL)?|MYSQL|AMQP|BROKER|WEBHOOK)\w*_UR[LI]$|(^|_)DSN$"
    r"|CONN(ECTION)?_?STR|(^|_)(PASS|PASSPHRASE|AUTH)$|_PWD$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(
    r"://[^/\s@]*:[^/\s]*@|\b(passw(or)?d|pwd|token|secret|\w*key|sig)=|PRIVATE KEY-----",
    re.IGNORECASE,
)


def helper_command(module: str) -> list[str]:
    """Return a command that runs `main(arguments)` of our module, in any folder or environment."""
    path = [str(Path(__file__).parents[2]), *filter(os.path.isabs, sys.path)]
    code = f"import sys; sys.path[:] = {path!r}; from {module} import main; main(sys.argv[1:])"
    return [sys.executable, "-I", "-S", "-c", code]


def under_supervisor(command: Sequence[str], dated: str = "") -> list[str]:
    """Return the command line that runs a command under the supervisor.

    If the app is killed, the supervisor dates the file `dated` to when the command ended.
    """
    return [*helper_command("tillerman.system.supervisor"), str(os.getpid()), dated, *command]


@asynccontextmanager
async def supervised(
    command: Sequence[str], dated: str = "", **options: Any
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run a command under the supervisor. Its whole process tree ends before the block is left."""
    program, *arguments = under_supervisor(command, dated)
    starting = asyncio.ensure_future(
        asyncio.create_subprocess_exec(program, *arguments, **platforms.DETACHED, **options)
    )
    try:
        yield await asyncio.shield(starting)
    finally:
        await uninterrupted(_end(starting))


async def _end(starting: "asyncio.Future[asyncio.subprocess.Process]") -> None:
    process = await starting
    with suppress(ProcessLookupError):
        process.terminate()
    if process.stdin:
        process.stdin.close()
    with suppress(TimeoutError):
        async with asyncio.timeout(6):
            while process.stdout and await process.stdout.read(1 << 16):
                pass  # A full pipe would keep the process from being seen to end.
            await process.wait()


def search_path() -> str:
    folders = os.get_exec_path()
    for pattern in platforms.PROGRAM_FOLDERS:
        folders += sorted(glob.glob(os.path.expanduser(pattern)), reverse=True)
    return os.pathsep.join(dict.fromkeys(filter(os.path.isabs, folders)))


def which(name: str, path: str | None = None) -> str:
    """A program's path, or "". Windows also looks in the current folder, which does not count."""
    if path is None:
        path = search_path()
    found = shutil.which(os.path.expanduser(name), path=path) or ""
    if os.path.dirname(name) or os.path.isabs(found):
        return found
    return ""


def find_program(name: str, path: str) -> str:
    if found := which(name, path):
        return found
    message = f"The program {name!r} was not found. Install it, or give its full path."
    if not os.path.dirname(name):
        message += f" Looked in: {path.replace(os.pathsep, ', ')}."
    raise ConfigError(message)


def environment_without_secrets() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not SECRET_NAME.search(name)}
    return kept | {"PATH": search_path()}


def environment_for_commands() -> dict[str, str]:
    """The variables for a model's commands: no secrets, connection strings or passwords."""
    return {
        name: value
        for name, value in environment_without_secrets().items()
        if not (_CONNECTION_NAME.search(name) or _SECRET_VALUE.search(value))
    }
