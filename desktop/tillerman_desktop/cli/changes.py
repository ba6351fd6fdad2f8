"""`undo` and `changes`."""

from argparse import Namespace

from tillerman.folder.diffs import describe, kind_of, net_changes
from tillerman.folder.paths import printable
from tillerman.folder.reversal import Reversal
from tillerman.folder.snapshot import gaps_text
from tillerman.host.chats import edits
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE, paths_of, recover
from tillerman.host.host import Host
from tillerman.records import Scope
from tillerman.threads import in_thread
from tillerman_desktop.cli.terminal import report, say


async def undo(host: Host, scope: Scope, arguments: Namespace) -> None:
    await recover(host, scope, with_undo=False)
    redo, chat = arguments.redo, ChatSession(host, scope)
    runs = await host.store.changing_runs(scope, undone=redo, with_gaps=not redo)
    runs = (runs if redo else runs[::-1])[arguments.skip :]
    reversal = await edits.undo(chat, runs[:1], redo)
    while reversal.withdrawn and reversal == Reversal(withdrawn=reversal.withdrawn):
        reversal = await edits.undo(chat, (runs := runs[1:])[:1], redo)  # It had changed nothing.
    done = paths_of(reversal.changed)
    already = sorted(set(paths_of(reversal.already)).difference(done))
    left = {printable(path): why for path, why in reversal.left.items()}
    lines = [f"{'Redid' if redo else 'Reverted'} {path}" for path in done]
    lines += [
        f"{path} was as {'after' if redo else 'before'} the turn already." for path in already
    ]
    lines += [f"Left {path} alone: {why}." for path, why in left.items()]
    lines += filter(None, [gaps_text(reversal.gaps, 50)])
    if (left or not (done or already)) and runs[1:]:
        lines.append(f"To go on to the next turn, add --skip {arguments.skip + 1}.")
    nothing = f"There is nothing to {'redo' if redo else 'undo'}."
    gaps = {printable(path): why for path, why in reversal.gaps.items()}
    fields = {"reverted": done, "left": list(left), "reasons": left, "not_covered": gaps}
    report(arguments, fields, "\n".join([*lines, OUTSIDE]) if runs else nothing)


async def changes(host: Host, scope: Scope, arguments: Namespace) -> None:
    await recover(host, scope)
    if not (runs := await host.store.changing_runs(scope, undone=None)):
        say("No turn has changed a file.")
        return
    found = await host.store.changes(scope, runs[-1])
    if any(change.undone for change in found):
        say("These changes have been undone, in whole or in part.")
    for change in await in_thread(net_changes, found):
        fields = {"path": printable(change.path), "change": kind_of(change)}
        fields |= {"from": printable(change.moved_from)} if change.moved_from else {}
        text = "" if arguments.json else await in_thread(describe, change, host.store.copies)
        report(arguments, fields, text)
