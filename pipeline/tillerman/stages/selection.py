"""Which messages of a thread the model is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tillerman.core import citations
from tillerman.core.loaded_skills import loaded_skills
from tillerman.core.messages import Message, Text, turns
from tillerman.stages.turn import Turn
from tillerman.store.conversation import Conversation

STOPPED = "(The user stopped this request, and no longer wants it.)"
Block = list[Message]
"""A user's message, or a reply with its results. Never split."""


@dataclass(slots=True)
class Selection:
    """The messages for a request: the latest summary, blocks kept despite it, and later blocks."""

    summary: Message | None
    kept: list[Block]
    """The blocks that the summary covers but that must still be sent."""
    live: list[Block]
    protected: set[str]

    def is_protected(self, block: Block) -> bool:
        return any(message.pinned or message.id in self.protected for message in block)

    def messages(self) -> Iterator[Message]:
        if self.summary:
            text, *notes = (part.text for part in self.summary.parts if isinstance(part, Text))
            pieces = [f"A summary of the conversation so far:\n{text}"]
            pieces += [f"Your notes at that point:\n{note}" for note in notes]
            if self.summary.sources:
                pieces.append(f"Its sources:\n{citations.listed(self.summary.sources)}")
            skills = loaded_skills([self.summary])
            sent = loaded_skills(m for b in (*self.kept, *self.live) for m in b) if skills else {}
            bodies = (body for name, body in skills.items() if name not in sent)
            yield replace(self.summary, role="user", parts=(Text("\n\n".join(pieces)), *bodies))
        for block in (*self.kept, *self.live):
            yield from block


async def select(turn: Turn) -> Selection:
    """Each summarised message is looked at once in a turn, so a step's cost does not grow."""
    if turn.recalled is None:
        own = len(turn.run.own_messages)
        conversation = turn.tree.journal.conversation
        recalled = await _recall(turn, own)
        turn.recalled = list(_with_stops(recalled, conversation))
        turn.refused = conversation.refused(recalled)
        turn.first = len(turn.messages) - own
    start = max(turn.covered - 1, 0)  # With the message that the last summary names.
    own_recent = turn.messages[turn.first + max(start - len(turn.recalled), 0) :]
    recent = [*turn.recalled[start:], *own_recent]
    summary, cut = _latest_summary(recent)
    if turn.covered and not summary:
        turn.covered = 0
        turn.kept = []
        return await select(turn)
    protected = {m.id for m in own_recent if m.role == "user" and m.via != "loop"}
    selection = Selection(summary, [], _blocks(recent[cut:], turn.refused), protected)
    newly_covered = _blocks(recent[turn.covered - start : cut], turn.refused)
    selection.kept = turn.kept = [*turn.kept, *filter(selection.is_protected, newly_covered)]
    turn.covered = start + cut
    return selection


async def _recall(turn: Turn, own: int) -> list[Message]:
    *_, root = turn.run.lineage()
    in_this_turn = own if root is turn.run else len(root.own_messages)
    earlier = root.thread[: len(root.thread) - in_this_turn]
    if turn.setup.memory is None:
        return earlier if root is turn.run else []
    recalled = await turn.setup.memory.recall(turn, turns(earlier))
    return [message for each in recalled for message in each]


def _with_stops(earlier: Sequence[Message], conversation: Conversation) -> Iterator[Message]:
    """Earlier turns, with a note at the end of each that the user stopped."""
    runs = conversation.runs.values()
    heads = {run.head for run in runs if run.status == "cancelled" and run.parent is None}
    if not heads:
        yield from earlier
        return
    for *before, last in turns(earlier):
        yield from before
        # The calls that a stop left open get their results later, after the run's head.
        ids = set()
        for message in (last, *reversed(before)):
            ids.add(message.id)
            if message.role != "tool":
                break
        if heads.isdisjoint(ids):
            yield last
        elif last.role == "assistant":
            yield replace(last, parts=(*last.parts, Text(f"\n\n{STOPPED}")))
        else:
            yield from (last, Message("assistant", (Text(STOPPED),), id=f"{last.id}:stopped"))


def _latest_summary(history: Sequence[Message]) -> tuple[Message | None, int]:
    summary = None
    for position in range(len(history) - 1, -1, -1):
        message = history[position]
        if summary and message.id == summary.covers:
            return summary, position + 1
        if summary is None and message.role == "summary":
            summary = message
    return None, 0  # A memory's window may have moved past what a summary covers.


def _blocks(messages: Sequence[Message], refused: set[str]) -> list[Block]:
    blocks: list[Block] = []
    for message in messages:
        if message.role == "tool" and blocks:
            blocks[-1].append(message)
        elif message.role in ("user", "assistant") and message.id not in refused:
            if message.role == "assistant":
                _drop_abandoned(blocks)
            blocks.append([message])
    _drop_abandoned(blocks)
    return blocks


def _drop_abandoned(blocks: list[Block]) -> None:
    """Drop the last block if it is a stopped reply, which then stays in the transcript only."""
    if blocks and blocks[-1][0].ending in ("stopped", "streaming"):
        blocks.pop()
