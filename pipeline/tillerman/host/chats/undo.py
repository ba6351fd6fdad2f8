"""Undoing and redoing what a chat's turns have changed, and finishing what a crash cut short."""

import json
import os
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.core.records import FileChange, RunRecord, Scope
from tillerman.host.host import Host
from tillerman.system.cancellation import CancellationToken, Cancelled, uninterrupted
from tillerman.system.files import write_atomically
from tillerman.system.threads import in_thread
from tillerman.undo.changed_files import changed_files
from tillerman.undo.kinds import git_folder_of
from tillerman.undo.marker import Marker
from tillerman.undo.order import ends_of
from tillerman.undo.paths import printable
from tillerman.undo.registry import Registry
from tillerman.undo.restore import GONE, discard_temporaries, never_made
from tillerman.undo.reversal import Reversal, require_closed, reverse
from tillerman.undo.snapshot import Snapshot
from tillerman.undo.tracker import FolderTask, FolderTracker

LOCK_SECONDS = 2
OUTSIDE = "Undo covers nothing outside the folder."
BUSY = "Another chat is working in this folder. Try again when its step has ended."


async def changes_of(host: Host, scope: Scope, runs: Iterable[str]) -> list[FileChange]:
    return [change for run in runs for change in await host.store.changes(scope, run)]


async def reverse_runs(
    host: Host, scope: Scope, runs: Sequence[str], redo: bool, chosen: Collection[str] | None = None
) -> Reversal:
    """Reverse the changes of these runs, given oldest first: all, or those with the `chosen` ids.

    The caller has the session's lock.
    """
    changes = await changes_of(host, scope, runs)
    own = [change for change in changes if chosen is None or change.id in chosen]
    roots = list(dict.fromkeys(change.workspace for change in own if not change.gap))
    gone = await in_thread(lambda: [root for root in roots if not os.path.isdir(root)])
    if gone:
        raise ConfigError(
            f"The folder {gone[0]} has been moved or deleted, so nothing was changed. "
            "Put it back, and try again."
        )
    if len(roots) == 1:
        return await _reverse_in(roots[0], host, scope, runs, redo, chosen)
    # One folder at a time, since two can have paths of the same name, or lie in each other.
    due = [change for change in own if change.undone == redo and not change.gap]
    await _require_free(host, scope, {change.workspace for change in due})
    await in_thread(require_closed, changes, not redo, chosen)
    reversal = Reversal(gaps={change.path: change.gap for change in own if change.gap})
    for root, part in groupby(due if redo else reversed(due), lambda change: change.workspace):
        ids = {change.id for change in part}
        try:
            reversal = reversal.then(await _reverse_in(root, host, scope, runs, redo, ids))
        except ConfigError as error:
            if reversal.changed:
                raise ConfigError(f"Only part of it was done. {error}") from error
            raise
    return reversal


async def _require_free(host: Host, scope: Scope, roots: Iterable[str]) -> None:
    """Raise `ConfigError` if another chat is working in any of these folders."""
    for root in roots:
        tracker = await in_thread(host.undo.trackers.at, root)
        async with tracker.held(_brief_task(scope, CancellationToken())):
            pass


async def _reverse_in(
    root: str,
    host: Host,
    scope: Scope,
    runs: Sequence[str],
    redo: bool,
    chosen: Collection[str] | None,
) -> Reversal:
    """Lock the folder and reverse changes in it, with a note on disk until they are stored."""
    tracker = await in_thread(host.undo.trackers.at, root)
    intent = {"scope": asdict(scope), "runs": list(runs), "redo": redo}
    intent["chosen"] = None if chosen is None else sorted(chosen)
    done = list[FileChange]()

    def work(changes: Sequence[FileChange]) -> Reversal:
        earlier = _intent(tracker) or {}
        is_resumed = earlier | intent == earlier
        begun = earlier["groups"] if is_resumed else []

        def note(*groups: str) -> None:
            begun.extend(groups)
            tracker.files.add_chat(scope)
            write_atomically(tracker.files.undo, json.dumps(intent | {"groups": begun}).encode())

        discard_temporaries([each for each in changes if is_resumed or each.made is None])
        note()
        resumed = begun if is_resumed else None
        return reverse(changes, not redo, host.store.copies, resumed, note, chosen)

    async def finish(changes: Sequence[FileChange]) -> Reversal:
        reversal = await in_thread(work, changes)
        done.extend(reversal.changed)
        others = [*reversal.already, *reversal.withdrawn, *reversal.beside]
        await host.store.commit(scope, [*done, *others])
        await in_thread(tracker.files.undo.unlink, missing_ok=True)
        return reversal

    async with tracker.alone(_brief_task(scope, CancellationToken()), done):
        if await in_thread(_is_marked, tracker, scope, runs):
            raise ConfigError("A command of that turn is still running in another window.")
        # Taking a folder stores what was still missing of it.
        changes = await changes_of(host, scope, runs)
        await in_thread(require_closed, changes, not redo, chosen)
        try:
            return await uninterrupted(finish(changes))
        except OSError as error:
            raise ConfigError(
                f"It was cut short: {error.strerror}. Try again to finish it."
            ) from error


async def recover(host: Host, scope: Scope, with_undo: bool = True) -> bool:
    """Store what a killed call of this chat had changed, and finish an undo that was cut short.

    Returns whether there was either. What cannot be done now is left for the next time.
    """

    def find() -> list[FolderTracker]:
        folders = [f for f in Registry(host.store.copies).all() if f.chat(scope).exists()]
        due = (each.root() for each in folders if each.markers() or each.undo.exists())
        return [host.undo.trackers.at(root) for root in due]

    was_due = False
    with suppress(TillermanError, OSError, Cancelled):
        for tracker in await in_thread(find):
            was_due = True
            async with tracker.alone(_brief_task(scope, host.undo.trackers.token.child())):
                pass  # Taking the folder stores the changes of its open calls.
            intent = await in_thread(_intent, tracker)
            if with_undo and intent and intent["scope"] == asdict(scope):
                async with host.store.lock(scope):
                    await reverse_runs(
                        host, scope, intent["runs"], intent["redo"], intent["chosen"]
                    )
    return was_due


async def discard_half_written(host: Host, scope: Scope, runs: Iterable[RunRecord]) -> list[str]:
    """Clear up after file tools that were killed while they wrote.

    Their temporary files go, and so do the records of changes that they never came to make.
    Returns the runs that had such records.
    """
    corrected = []
    with suppress(TillermanError):  # Such as that the run is alive, in another process.
        for run in [each for each in runs if each.status == "running"]:
            if all(each.made is not None for each in await host.store.changes(scope, run.id)):
                continue
            async with host.store.lock(scope):
                changes = await host.store.changes(scope, run.id)
                await in_thread(discard_temporaries, [c for c in changes if c.made is None])
                unmade = await in_thread(never_made, changes)
                if unmade:
                    withdrawn = [replace(each, made=False) for each in changes if each.id in unmade]
                    await host.store.commit(scope, withdrawn)
                    corrected.append(run.id)
    return corrected


async def limits_of_working_freely(host: Host, scope: Scope, folder: str) -> str:
    """Return the warning to show before the agent works freely in a folder, or ""."""
    await host.sandbox.test()
    trackers = host.undo.trackers
    token = host.undo.trackers.token.child()
    obstacle = await in_thread(host.sandbox.obstacle, Path(folder), trackers.off_limits)
    if obstacle:
        return f"Each command will ask first. {obstacle}"
    try:
        about = partial(Snapshot.gaps_warning, is_confined=True)
        return await trackers.warning(folder, FolderTask(scope, "", token), about)
    finally:
        token.cancel()


def paths_of(changes: Sequence[FileChange]) -> list[str]:
    """List the changed paths to show. A `.git` counts as one, and parent folders are left out."""
    paths = dict.fromkeys(git_folder_of(each.path) or each.path for each in changes)
    parents = {path.rpartition("/")[0] for path in paths}
    return [printable(path) for path in paths if path not in parents]


def count_changed(reversal: Reversal, redo: bool) -> int:
    """The number of files that were undone or redone, each once whatever its names. It blocks."""
    oldest_first = reversal.changed if redo else reversal.changed[::-1]
    in_force = [replace(change, undone=False) for change in oldest_first]
    return len(changed_files(in_force)) or len(paths_of(in_force))


def needless(reversal: Reversal, redo: bool) -> dict[str, str]:
    """Map each file that an undo or a redo did not need to touch to the reason."""
    accounted = {*paths_of(reversal.changed), *map(printable, reversal.left)}
    gone = {printable(each.path) for each in reversal.already if not ends_of(each, not redo)[1]}
    moment = "after" if redo else "before"
    unchanged = f"it was as {moment} the turn already"
    paths = (path for path in paths_of(reversal.already) if path not in accounted)
    return {path: GONE if path in gone else unchanged for path in paths}


def _brief_task(scope: Scope, token: CancellationToken) -> FolderTask:
    """A task that gives up on a folder rather than wait for another chat's whole step."""
    give_up = time.monotonic() + LOCK_SECONDS

    def check_patience() -> None:
        if time.monotonic() > give_up:
            raise ConfigError(BUSY)

    return FolderTask(scope, f"undo {scope}", token, waits=check_patience)


def _is_marked(tracker: FolderTracker, scope: Scope, runs: Sequence[str]) -> bool:
    markers = (w for w in map(Marker.read, tracker.files.markers()) if w.process != os.getpid())
    return any(
        each.scope == scope and each.run in runs and not each.is_abandoned() for each in markers
    )


def _intent(tracker: FolderTracker) -> dict[str, Any] | None:
    with suppress(FileNotFoundError):
        return {"chosen": None} | dict(json.loads(tracker.files.undo.read_text()))
    return None
