"""Finding the secrets among the files of a scan. It blocks."""

import os
import stat

from tillerman.folder import kinds
from tillerman.folder.listing import INODE, MODE, SIZE, stamp_of
from tillerman.folder.snapshot import Snapshot

MOST_SECRETS = 2000


def find_secrets(root: str, now: Snapshot, last: Snapshot, paths: set[str]) -> None:
    """Note the secrets: by name, by a link's name, or as what was a secret before."""
    stamps = {stamp_of(last.stats[path]) for path in last.secrets}
    known, digests = set(last.secrets.values()), set(last.secret_contents)
    for path, found in now.stats.items():
        is_new = path not in last.stats or last.stats[path][MODE] != found[MODE]
        was_secret = path in last.secrets or (found[INODE] in known and stamp_of(found) in stamps)
        is_copy = now.contents.get(path) in digests and not kinds.is_sample(path)
        if was_secret or is_copy or (is_new and kinds.has_secret_name(path)):
            paths.add(path)
    for path in [path for path in now.contents if stat.S_ISLNK(now.stats[path][MODE])]:
        if kinds.has_secret_name(path):
            real = os.path.realpath(os.path.join(root, path))
            target = os.path.relpath(real, root).replace(os.sep, "/")
            paths.update(p for p in now.stats if p == target or p.startswith(f"{target}/"))
    files = (p for p in paths if stat.S_ISREG(now.stats[p][MODE]) and not kinds.is_in_library(p))
    inodes = {now.stats[path][INODE] for path in files}
    now.secrets = {p: found[INODE] for p, found in now.stats.items() if found[INODE] in inodes}
    own = (now.contents.get(path, "") for path in now.secrets if now.stats[path][SIZE] > 3)
    now.secret_contents = [*filter(None, dict.fromkeys([*last.secret_contents, *own]))][
        -MOST_SECRETS:
    ]
