"""Judging whether a file is a secret, and finding the secrets among those of a scan. It blocks."""

import os
import stat
from contextlib import suppress
from enum import Enum, auto
from io import BufferedReader

from tillerman.system import disk
from tillerman.undo import kinds, secret_forms
from tillerman.undo.listing import INODE, MODE, SIZE, stamp_of
from tillerman.undo.paths import Place
from tillerman.undo.snapshot import Snapshot

MOST_SECRETS = 2000
LARGEST_KEY_FILE = 2_000_000
RULES = "rules 3"
"""A snapshot has this in its `secret_contents` once the present rules have judged its files."""


class Verdict(Enum):
    """What a file's own name and content say of it."""

    SECRET = auto()
    HARMLESS = auto()
    """It is a presentation, a certificate or git's plain settings, whatever it was taken for."""
    OPEN = auto()
    """It may still be a secret's copy, or one under another name."""


def judge(path: str, file: BufferedReader) -> Verdict:
    """Judge an open file by its path and its start. One that may hold a key is read whole."""
    if kinds.has_secret_name(path):
        return Verdict.SECRET
    if kinds.is_sample(path):
        return Verdict.OPEN
    if not kinds.is_judged_whole(path):
        if secret_forms.is_secret_form(file.read(secret_forms.SNIFFED_BYTES)):
            return Verdict.SECRET
        return Verdict.OPEN
    if kinds.has_key_name(path) and file.peek(4).startswith(b"PK\3\4"):
        return Verdict.HARMLESS
    data = file.read(LARGEST_KEY_FILE)
    if kinds.is_git_config(path):
        if secret_forms.without_git_credentials(data) != data:
            return Verdict.SECRET
        if b"repositoryformatversion" in data:
            return Verdict.HARMLESS
    if len(data) < LARGEST_KEY_FILE and secret_forms.is_public_pem(data):
        return Verdict.HARMLESS
    has_key = secret_forms.has_key(data.decode(errors="replace"))
    if has_key or kinds.has_key_name(path) or secret_forms.is_secret_form(data):
        return Verdict.SECRET
    return Verdict.OPEN


def judge_at(root: str, path: str) -> Verdict:
    """Judge a file by its path in a folder. One that is not at hand goes by its name."""
    whole = disk.joined(root, path)
    if not disk.is_in_cloud(whole):
        with suppress(OSError), Place(whole).open() as file:
            return judge(path, file)
    if kinds.may_be_secret_name(path):
        return Verdict.SECRET
    return Verdict.OPEN


def find_secrets(root: str, now: Snapshot, last: Snapshot, paths: set[str]) -> None:
    """Note the secrets in `now`. `paths` are the files that the scan saw start like a secret."""
    verdicts = {path: judge_at(root, path) for path in _unjudged(root, now, last)}
    harmless = {path for path, verdict in verdicts.items() if verdict is Verdict.HARMLESS}
    paths.update(path for path, verdict in verdicts.items() if verdict is Verdict.SECRET)
    paths.update(_named_or_known(now, last), _linked(root, now))
    files = _plain_files(now, paths - harmless)
    own = [now.contents.get(path, "") for path in sorted(files) if now.stats[path][SIZE] > 3]
    digests = dict.fromkeys(filter(None, [*last.secret_contents, *own]))
    digests.pop(RULES, None)
    copies = set()
    for path, digest in now.contents.items():
        if digest in digests and not kinds.is_sample(path):
            copies.add(path)
    inodes = {now.stats[path][INODE] for path in files | _plain_files(now, copies - harmless)}
    now.secrets = {p: found[INODE] for p, found in now.stats.items() if found[INODE] in inodes}
    now.secret_contents = [RULES, *list(digests)[-MOST_SECRETS:]]


def bring_up_to_date(root: str, snapshot: Snapshot) -> None:
    """Judge the files again, if it was an earlier release that found the snapshot's secrets."""
    if RULES not in snapshot.secret_contents:
        find_secrets(root, snapshot, snapshot, set())


def _unjudged(root: str, now: Snapshot, last: Snapshot) -> list[str]:
    """The files to judge in full: those the scan did not read, or whose start is not enough."""
    is_outdated = bool(last.stats) and RULES not in last.secret_contents
    found = []
    for path, status in now.stats.items():
        if not stat.S_ISREG(status[MODE]) or kinds.is_in_library(path):
            continue
        was_read = path in now.contents
        is_changed = last.stats.get(path) != status
        is_unread = is_outdated or (is_changed and not was_read)
        if not (is_unread or kinds.is_judged_whole(path)):
            continue
        if was_read or _is_on_disk(disk.joined(root, path)):
            found.append(path)
    return found


def _is_on_disk(path: str) -> bool:
    """False for a file that is only in the cloud, which reading it would download."""
    with suppress(OSError):
        found = os.lstat(path)
        return getattr(found, "st_blocks", 1) > 0 and not disk.is_placeholder(found)
    return False


def _named_or_known(now: Snapshot, last: Snapshot) -> list[str]:
    """The paths with a secret's name, and those of the last scan's secrets wherever they are."""
    stamps = {stamp_of(last.stats[path]) for path in last.secrets}
    inodes = set(last.secrets.values())
    found = []
    for path, status in now.stats.items():
        is_new = path not in last.stats or last.stats[path][MODE] != status[MODE]
        is_moved = status[INODE] in inodes and stamp_of(status) in stamps
        if path in last.secrets or is_moved or (is_new and kinds.has_secret_name(path)):
            found.append(path)
    return found


def _linked(root: str, now: Snapshot) -> list[str]:
    """The paths that links with a secret's name lead to."""
    found: list[str] = []
    for path in now.contents:
        if stat.S_ISLNK(now.stats[path][MODE]) and kinds.may_be_secret_name(path):
            real = os.path.realpath(os.path.join(root, path))
            target = os.path.relpath(real, root).replace(os.sep, "/")
            found += (p for p in now.stats if p == target or p.startswith(f"{target}/"))
    return found


def _plain_files(now: Snapshot, paths: set[str]) -> set[str]:
    return {p for p in paths if stat.S_ISREG(now.stats[p][MODE]) and not kinds.is_in_library(p)}
