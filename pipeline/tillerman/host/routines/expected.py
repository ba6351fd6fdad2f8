"""What a completed run has to show: the files that its routine names, or any at all. It blocks."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace

from tillerman.core.errors import ConfigError
from tillerman.core.messages import Message
from tillerman.host.routines.patterns import Pattern, find
from tillerman.store.routine_runs import RunState
from tillerman.store.routines import Receipt, Routine
from tillerman.undo.changed_files import ChangedFile, shown_and_hidden
from tillerman.undo.listing import MODIFIED
from tillerman.undo.marker import TICK_SECONDS

DENIED = "A step that it asked for was denied."
_EMPTY = hashlib.sha256().hexdigest()


def judged(
    routine: Routine, receipt: Receipt, state: RunState, results: Sequence[Message]
) -> Receipt:
    """The receipt of a completed run, whose calls have these results."""
    reason = ""
    if routine.expect:
        reason = _shortfall(routine, receipt, state, results)
        if not reason:
            return receipt
        receipt = replace(receipt, status="failed")
    elif any(change.gap for change in state.changes):
        return receipt
    else:
        receipt = replace(receipt, is_fruitless=True)
    if any(each.ending == "denied" for message in results for each in message.results):
        reason = f"{DENIED} {reason}".strip()
    return replace(receipt, reason=reason)


def _shortfall(
    routine: Routine, receipt: Receipt, state: RunState, results: Sequence[Message]
) -> str:
    """Say which globs no file of the run fits. Empty if each has one.

    What the user has undone since still counts, as the run did produce it.
    """
    shown, hidden = shown_and_hidden([replace(change, undone=False) for change in state.changes])
    rewritten = [file for file in hidden if not all(each.moved_from for each in file.changes)]
    produced = [file.path for file in (*shown, *rewritten) if _is_produced(file)]
    if state.run is None:  # Names are all that is left of an erased chat.
        produced = list(receipt.changed)
    missing = [glob for glob in routine.expect if not any(map(Pattern(glob).matches, produced))]
    missing = [glob for glob in missing if not _was_written(routine.folder, glob, results)]
    if not missing:
        return ""
    named = ", ".join(missing)
    if any(file.gap and not file.path for file in shown):
        return f"Not all of the run's changes could be recorded, and none of the rest is {named}."
    return f"The run did not make or change {named}."


def _is_produced(file: ChangedFile) -> bool:
    if file.kind == "uncovered":  # Such as one that is too large to keep a copy of.
        whole = os.path.join(file.root, file.path)
        return os.path.isfile(whole) and os.path.getsize(whole) > 0
    return file.new is not None and file.new.kind == "file" and file.new.content != _EMPTY


def _was_written(folder: str, glob: str, results: Sequence[Message]) -> bool:
    """True if a file is dated within a call. Undo has no record of a script's same bytes."""
    done = [each for each in results if not any(result.is_error for result in each.results)]
    if not done:
        return False
    try:
        files = find(folder, Pattern(glob)).files
    except ConfigError:
        return False
    dates = [entry[MODIFIED] / 1e9 for entry in files.values()]
    spans = [(each.created - each.seconds - TICK_SECONDS, each.created) for each in done]
    return any(start <= date <= end for date in dates for start, end in spans)
