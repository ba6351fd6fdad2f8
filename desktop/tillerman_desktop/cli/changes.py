"""`undo`, `changes` and `versions`."""

from argparse import Namespace
from datetime import datetime
from pathlib import PurePath

from tillerman.core.errors import ConfigError
from tillerman.core.records import Scope
from tillerman.host.chats import edits, versions as file_versions
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE, needless, paths_of, recover
from tillerman.host.host import Host
from tillerman.system.files import size_label
from tillerman.system.threads import in_thread
from tillerman.undo.diffs import describe, kind_of, net_changes
from tillerman.undo.paths import printable
from tillerman.undo.reversal import Reversal
from tillerman.undo.snapshot import gaps_text
from tillerman_desktop.cli.terminal import report, say


async def undo(host: Host, scope: Scope, arguments: Namespace) -> None:
    await recover(host, scope, with_undo=False)
    redo = arguments.redo
    chat = ChatSession(host, scope)
    runs = await host.store.changing_runs(scope, undone=redo, with_gaps=not redo)
    if not redo:
        runs = runs[::-1]
    runs = runs[arguments.skip :]
    reversal = await edits.undo(chat, runs[:1], redo)
    while reversal.withdrawn and reversal == Reversal(withdrawn=reversal.withdrawn):
        runs = runs[1:]  # That turn had changed nothing.
        reversal = await edits.undo(chat, runs[:1], redo)
    done = paths_of(reversal.changed)
    already = needless(reversal, redo)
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
    if (left or not (done or already)) and runs[1:]:
        lines.append(f"To go on to the next turn, add --skip {arguments.skip + 1}.")
    if runs:
        text = "\n".join([*lines, OUTSIDE])
    elif redo:
        text = "There is nothing to redo."
    else:
        text = "There is nothing to undo."
    gaps = {printable(path): why for path, why in reversal.gaps.items()}
    fields = {"reverted": done, "left": list(left), "reasons": left, "not_covered": gaps}
    fields |= {"already": already, "moved_from": origins}
    report(arguments, fields, text)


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
    for change in await in_thread(net_changes, found):
        fields = {"path": printable(change.path), "change": kind_of(change)}
        if change.moved_from:
            fields["from"] = printable(change.moved_from)
        text = ""
        if not arguments.json:
            text = await in_thread(describe, change, host.store.copies)
        report(arguments, fields, text)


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
        saved = printable(await file_versions.save(host, found[arguments.save - 1]))
        report(arguments, {"path": saved}, f"Saved as {saved}")
