"""The secrets in the folders of programs that a confined command may read. It blocks.

This runs before every command. So it goes only through the top of a large folder, and opens a
file again only when that has changed.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from tillerman.system import spawn
from tillerman.system.sandbox import bounds
from tillerman.system.sandbox.bounds import is_within
from tillerman.undo import kinds
from tillerman.undo.secrets import Verdict, judge_at

MOST_ENTRIES = 3000
"""Of one folder of programs, with all that is below it."""
_THE_SYSTEMS_OWN = {"/bin", "/sbin", "/usr/bin", "/usr/sbin"}
_PACKAGES = (kinds.REBUILT_FOLDER, "site-packages", "dist-packages", "__pycache__", "objects")
_INSTALLED = ("lib", "lib64", "libexec", "include", "share", "pkgs", "conda-meta", "man")
"""Beside a `bin`, these hold what an installer has put there."""


def toolchain_secrets(left_out: Sequence[str]) -> list[str]:
    """The secrets' paths, by each way that they are mounted. `left_out` are real folders."""
    tops = bounds.toolchains(spawn.search_path())
    real_tops = {top: os.path.realpath(top) for top in tops}
    found: set[str] = set()
    for real in set(real_tops.values()) - _THE_SYSTEMS_OWN:
        found.update(_secrets_below(real, left_out))
    paths: list[str] = []
    for top, real in real_tops.items():
        paths += (top + each[len(real) :] for each in sorted(found) if is_within(each, real))
    return paths


def _secrets_below(top: str, left_out: Sequence[str]) -> Iterator[str]:
    for entry in _entries(top, left_out):
        with suppress(OSError):
            if entry.is_symlink():
                if kinds.has_secret_name(entry.name) and entry.is_file():
                    yield os.path.realpath(entry.path)
            elif entry.is_file():
                status = entry.stat()
                if _is_secret(entry.path, status.st_size, status.st_ctime_ns):
                    yield entry.path


def _entries(top: str, left_out: Sequence[str]) -> Iterator[os.DirEntry[str]]:
    """Yield the files directly in the folder, then those below it, nearest first, up to a limit."""
    queue = [top]
    room = MOST_ENTRIES
    for folder in queue:
        if room <= 0 or any(is_within(folder, each) for each in left_out):
            continue
        most = None if folder == top else room
        try:
            with os.scandir(folder) as scan:
                entries = list(islice(scan, most))
        except OSError:
            continue
        room -= len(entries)
        skipped = set(_PACKAGES)
        if any(entry.name == "bin" for entry in entries):
            skipped.update(_INSTALLED)
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif entry.name not in skipped:
                queue.append(entry.path)


@lru_cache(50_000)
def _is_secret(path: str, size: int, changed: int) -> bool:
    return judge_at("/", path) is Verdict.SECRET
