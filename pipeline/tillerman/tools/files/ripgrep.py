"""Narrowing a search with ripgrep, where it is installed, to the files that are worth reading."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tillerman.system import spawn
from tillerman.system.threads import in_thread

_WALKING = """
    --no-config --hidden --no-require-git --no-ignore-global --no-ignore-dot --no-ignore-exclude
    --no-ignore-parent --no-ignore-messages --glob=!.git --null --path-separator=/
"""
_MATCHING = "--text --crlf --ignore-case --files-with-matches"
_OURS_TO_JUDGE = r"(?-i:PK\x03\x04|%PDF-|\\rtf1|MIME-V|\x00\x00\x00)"
"""Marks of documents and other binary files. A shorter one would slow the search."""
_NOT_UTF_8 = (
    r"(?-iu:[\xC2-\xF4](?:[^\x80-\xBF]|$)|(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0\xC1\xF5-\xFF])"
)
_PLAIN = re.compile(r"[\w |,:;=/'\"<>@#%&!~-]*", re.ASCII)
"""A pattern of only these matches the same bytes in nearly every encoding."""
_MAYBE_SECRET = re.compile(
    rb"\.(?:env|pem|key|p12|pfx|ppk|kdbx|netrc|npmrc|pypirc|pgpass|git-cred|gitign)"
    rb"|\.(?:ssh|aws|gnupg|kube)/|/id_|credentials"
)


@dataclass(frozen=True, slots=True)
class Candidates:
    files: list[str]
    """Relative to the start, those nearest to it first."""
    errors: list[str]


async def candidates(start: Path, pattern: str) -> Candidates | None:
    """The files that may match. None if there is no ripgrep, or it does not take the pattern."""
    if "\0" in pattern:
        return None
    patterns = [pattern, _OURS_TO_JUDGE]
    if not _PLAIN.fullmatch(pattern):
        patterns.append(_NOT_UTF_8)
    options = [*_MATCHING.split(), *(f"--regexp={each}" for each in patterns)]
    found = await _run(start, options)
    if found is None:
        return None
    listed, said = found
    lines = said.decode(errors="replace").splitlines()
    errors = [re.sub(r"^(rg: )?\.[/\\]", "", line) for line in lines]
    return Candidates(await in_thread(_names, listed.split(b"\0")[:-1]), errors)


async def named_like_secrets(start: Path) -> list[str]:
    """The files whose names may be those of secrets, whatever is in them, and each `.gitignore`."""
    listed, _ = await _run(start, ["--files"]) or (b"", b"")

    def pick() -> list[str]:  # Splitting the whole list would take too long.
        paths = set()
        for found in _MAYBE_SECRET.finditer(listed.lower()):
            first = listed.rfind(b"\0", 0, found.start()) + 1
            end = listed.find(b"\0", found.start())
            paths.add(listed[first:end])
        return _names(paths)

    return await in_thread(pick)


async def _run(start: Path, options: list[str]) -> tuple[bytes, bytes] | None:
    program = await in_thread(spawn.which, "rg")
    if not program:
        return None
    command = [program, *_WALKING.split(), *options, "."]
    async with spawn.supervised(
        command, cwd=start, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    ) as process:
        listed, said = await process.communicate()
    if process.returncode in (0, 1) or listed:
        return listed, said
    return None


def _names(paths: Iterable[bytes]) -> list[str]:
    names = (os.fsdecode(path).removeprefix("./") for path in paths)
    return sorted(names, key=lambda name: (name.count("/"), name))
