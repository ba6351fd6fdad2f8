"""The earlier versions of the files that a chat has changed, which can be saved as copies."""

import os
from collections.abc import Sequence

from tillerman.core.errors import ConfigError
from tillerman.core.records import Scope
from tillerman.host.chats.undo import changes_of
from tillerman.host.host import Host
from tillerman.system.threads import in_thread
from tillerman.undo.paths import printable
from tillerman.undo.restore import reason_of
from tillerman.undo.versions import Version, save_beside, versions_of


async def of_runs(host: Host, scope: Scope, runs: Sequence[str]) -> dict[str, list[Version]]:
    """The versions of each file that these runs have changed. The runs are given oldest first."""
    changes = await changes_of(host, scope, runs)
    return await in_thread(versions_of, changes, host.store.copies)


async def save(host: Host, scope: Scope, version: Version) -> str:
    """Save a version beside its file, and return the path of the copy. The model is told."""
    if not await in_thread(os.path.isdir, version.root):
        raise ConfigError(f"The folder {version.root} has been moved or deleted.")
    place = version.root, version.path
    try:
        saved = await in_thread(
            save_beside, *place, version.entry, "earlier version", host.store.copies
        )
    except OSError as error:
        name = printable(version.path)
        raise ConfigError(f"No copy of {name} was saved: {reason_of(error)}.") from error
    await host.store.note_copy(scope, version.change, saved)
    return saved
