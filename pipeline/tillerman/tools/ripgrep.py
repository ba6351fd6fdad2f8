"""Narrowing a search with ripgrep, where it is installed, to the files that are worth reading."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tillerman.folder import kinds
from tillerman.processes import spawn
from tillerman.threads import in_thread

_OPTIONS = """
    --no-config --hidden --no-require-git --no-ignore-global --no-ignore-dot --no-ignore-exclude
    --no-ignore-parent --no-ignore-messages --glob=!.git --text --crlf --ignore-case --null
    --with-filename --count --include-zero --max-count=1 --path-separator=/
"""
_OURS_TO_JUDGE = (r"\x00", "%PDF-", *kinds.SECRET_MARKS)
"""Marks of documents, other binary files and secrets, none of which ripgrep can judge."""
_NOT_UTF_8 = r"(?-u:[\xC2-\xF4](?:[^\x80-\xBF]|$)|(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0\xC1\xF5-\xFF])"
_PLAIN = re.compile(r"[\w |,:;=/'\"<>@#%&!~-]*", re.ASCII)
"""A pattern of only these matches the same bytes in nearly every encoding."""
_SECRET_ENDS = re.compile(
    rb"\.(?:env|pem|key|p12|pfx|kdbx|netrc|npmrc|pypirc|pgpass|git-cred|ssh/|aws/|gnupg/)"
)


@dataclass(frozen=True, slots=True)
class Candidates:
    files: list[str]
    """Relative to the start: all that may match, and all that have a secret's name."""
    errors: list[str]


async def candidates(start: Path, pattern: str) -> Candidates | None:
    """None if there is no ripgrep, or if it does not take the pattern."""
    program = await in_thread(lambda: shutil.which("rg", path=spawn.search_path()))
    if program is None or "\0" in pattern:
        return None
    patterns = [pattern, *_OURS_TO_JUDGE, *[_NOT_UTF_8] * (not _PLAIN.fullmatch(pattern))]
    command = [program, *_OPTIONS.split(), *(f"--regexp={each}" for each in patterns), "."]
    async with spawn.supervised(
        command, cwd=start, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    ) as process:
        listed, said = await process.communicate()
    if process.returncode not in (0, 1) and not listed:
        return None
    errors = [
        re.sub(r"^(rg: )?\./", "", line) for line in said.decode(errors="replace").splitlines()
    ]
    return Candidates(await in_thread(_wanted, b"\n" + listed), errors)


def _wanted(listed: bytes) -> list[str]:
    """Pick from lines of a path, a null and a count. Splitting them all would take too long."""
    ends = {found.start() for found in re.finditer(rb"\x001\r?\n", listed)}
    lowered = listed.lower()
    for marks in (_SECRET_ENDS, re.compile(rb"/id_")):
        ends.update(listed.find(b"\0", found.start()) for found in marks.finditer(lowered))
    names = (listed[listed.rfind(b"\0", 0, end) + 1 : end].partition(b"\n./")[2] for end in ends)
    return sorted(map(os.fsdecode, names), key=lambda name: (name.count("/"), name))
