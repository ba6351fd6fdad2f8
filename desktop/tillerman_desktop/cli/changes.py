"""`undo`, `changes` and `versions`."""

import textwrap
from argparse import Namespace
from datetime import datetime
from pathlib import PurePath

from tillerman.core.errors import ConfigError
from tillerman.core.records import FileChange, Scope
from tillerman.documents.comparison import Comparison
from tillerman.documents.readers.kinds import is_comparable
from tillerman.documents.versions import compared
from tillerman.host.chats import edits, review, versions as file_versions
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE, changes_of, needless, paths_of, recover
from tillerman.host.host import Host
from tillerman.system.files import size_label
from tillerman.system.threads import in_thread
from tillerman.undo.choosing import chosen_changes, named, turns_with
from tillerman.undo.contents import content_of
from tillerman.undo.copies import Copies
from tillerman.undo.diffs import describe, kind_of, net_changes
from tillerman.undo.paths import printable
from tillerman.undo.reversal import Reversal, require_closed
from tillerman.undo.snapshot import gaps_text
from tillerman_desktop.cli.terminal import report, say

LONGEST_DETAILS = 200_000


async def undo(host: Host, scope: Scope, arguments: Namespace) -> None:
    await recover(host, scope, with_undo=False)
    redo = arguments.redo
    chat = ChatSession(host, scope)
    if arguments.paths:
        reversal, idle, has_more = await _undo_paths(chat, arguments)
        has_turn = True
    else:
        reversal, runs = await _undo_turn(chat, arguments)
        idle = {}
        has_more = len(runs) > 1
        has_turn = bool(runs)
    done = paths_of(reversal.changed)
    already = needless(reversal, redo) | idle
    left = {printable(path): why for path, why in reversal.left.items()}
    moves = (each for each in reversal.changed if each.moved_from)
    origins = {printable(each.path): printable(each.moved_from or "") for each in moves}
    lines = [_done_line(path, origins.get(path), redo) for path in done]
    lines += [f"Nothing to do for {path}: {why}." for path, why in already.items()]
    lines += [f"Left {path} alone: {why}." for path, why in left.items()]
    if uncovered := gaps_text(reversal.gaps, len(reversal.gaps)):
        lines.append(uncovered)
    if left:
        lines.append("`tillerman versions` lists a file's earlier versions, and saves a copy.")
    if (left or not (done or already)) and has_more:
        lines.append(f"To go on to the next turn, add --skip {arguments.skip + 1}.")
    if has_turn:
        text = "\n".join([*lines, OUTSIDE])
    elif redo:
        text = "There is nothing to redo."
    else:
        text = "There is nothing to undo."
    gaps = {printable(path): why for path, why in reversal.gaps.items()}
    fields = {"reverted": done, "left": list(left), "reasons": left, "not_covered": gaps}
    fields |= {"already": already, "moved_from": origins}
    report(arguments, fields, text)


async def _undo_turn(chat: ChatSession, arguments: Namespace) -> tuple[Reversal, list[str]]:
    """Reverse the next turn. Also returns that turn's run, and the runs after it."""
    redo = arguments.redo
    runs = await chat.host.store.changing_runs(chat.scope, undone=redo, with_gaps=not redo)
    if not redo:
        runs = runs[::-1]
    runs = runs[arguments.skip :]
    reversal = await edits.undo(chat, runs[:1], redo)
    while reversal.withdrawn and reversal == Reversal(withdrawn=reversal.withdrawn):
        runs = runs[1:]  # That turn had changed nothing.
        reversal = await edits.undo(chat, runs[:1], redo)
    return reversal, runs


async def _undo_paths(
    chat: ChatSession, arguments: Namespace
) -> tuple[Reversal, dict[str, str], bool]:
    """Reverse each path in its own next turn.

    Also returns why there was no such turn for a path, and whether any has a further turn.
    """
    redo = arguments.redo
    runs = await review.turns(chat)
    changes = await changes_of(chat.host, chat.scope, runs)
    found = await in_thread(turns_with, changes, arguments.paths, redo)
    for path in arguments.paths:
        if path not in found:
            raise ConfigError(
                f"No turn has changed {printable(path)}, so nothing was done. "
                "Give its path within the folder."
            )
    due = {path: own[arguments.skip :] for path, own in found.items()}
    choices = {}
    ids = set[str]()
    for run in runs if redo else runs[::-1]:
        if paths := [path for path, own in due.items() if own[:1] == [run]]:
            choices[run] = named(paths)
            turn = [change for change in changes if change.run == run]
            ids |= (await in_thread(chosen_changes, turn, choices[run], redo)).ids
    await in_thread(require_closed, changes, not redo, ids)  # Before any turn is touched.
    reversal = Reversal()
    for run, choose in choices.items():
        reversal = reversal.then(await edits.undo(chat, [run], redo, choose))
    why = "no change of it is left to redo" if redo else "no change of it is left to undo"
    idle = {printable(path): why for path, own in due.items() if not own}
    return reversal, idle, any(own[1:] for own in due.values())


def _done_line(path: str, origin: str | None, redo: bool) -> str:
    if redo and origin:
        return f"Redid {path} (moved from {origin})"
    if redo:
        return f"Redid {path}"
    if origin:
        return f"Reverted {path} (moved back to {origin})"
    return f"Reverted {path}"


async def changes(host: Host, scope: Scope, arguments: Namespace) -> None:
    await recover(host, scope)
    runs = await host.store.changing_runs(scope, undone=None)
    if not runs:
        say("No turn has changed a file.")
        return
    found = await host.store.changes(scope, runs[-1])
    if any(change.undone for change in found):
        say("These changes have been undone, in whole or in part.")
    net = await in_thread(net_changes, found)
    if not net:
        say("The latest turn that changed files has left them all as they were.")
    is_partly_undone = not all(change.undone or change.gap for change in net)
    for change in net:
        fields: dict[str, object] = {"path": printable(change.path), "change": kind_of(change)}
        if change.moved_from:
            fields["from"] = printable(change.moved_from)
        fields["undone"] = change.undone
        lines = []
        if not arguments.json:
            lines.append(await in_thread(describe, change, host.store.copies))
        inside = await in_thread(_compared, change, host.store.copies)
        if isinstance(inside, Comparison):
            details = inside.text(LONGEST_DETAILS)
            fields |= {"details": details, "lost": inside.lost}
            lines.append(textwrap.indent(details, "  "))
        elif inside:
            fields["details"] = inside
            lines.append(f"  {inside}")
        if change.undone and is_partly_undone:
            lines.append("  (undone)")
        report(arguments, fields, "\n".join(lines))


def _compared(change: FileChange, copies: Copies) -> Comparison | str:
    """What differs in an edited Office file, or why that is not known. Empty for other changes."""
    old = change.old
    new = change.new
    if change.moved_from or not (old and new and is_comparable(change.path)):
        return ""
    if old.kind != "file" or old.content == new.content:
        return ""
    before = content_of(old, copies)
    after = content_of(new, copies)
    if before is None or after is None:
        return "Its versions are no longer kept, so they were not compared."
    try:
        return compared(before, after, printable(change.path))
    except ConfigError as error:
        return str(error)


async def versions(host: Host, scope: Scope, arguments: Namespace) -> None:
    await recover(host, scope)
    runs = await host.store.changing_runs(scope, undone=None)
    by_path = await file_versions.of_runs(host, scope, runs)
    wanted = PurePath(arguments.path).as_posix()
    found = next((each for path, each in by_path.items() if wanted in (path, printable(path))), [])
    if not found:
        raise ConfigError(f"No version of {wanted} is kept. Give its path within the folder.")
    if arguments.save is None:
        for number, version in enumerate(found, 1):
            entry = version.entry
            date = ""
            if entry.modified:
                date = f"{datetime.fromtimestamp(entry.modified / 1e9):%F %T}"
            fields = {"version": number, "size": entry.size, "modified": date or None}
            report(arguments, fields, f"{number}  {size_label(entry.size)}  {date}".rstrip())
    elif arguments.save > len(found):
        raise ConfigError(f"The versions of {wanted} are numbered 1 to {len(found)}.")
    else:
        saved = printable(await file_versions.save(host, scope, found[arguments.save - 1]))
        report(arguments, {"path": saved}, f"Saved as {saved}")
