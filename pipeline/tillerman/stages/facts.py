"""What a model is told besides its instructions, such as the date, without moving the prefix.

The facts at a conversation's first reply go into the system prompt, and each later change into a
message at the point where it happened. So a provider's prompt cache and signed reasoning stay
valid. A fact that no longer holds at all, such as a forgotten memory, is sent nowhere.
"""

from collections.abc import Mapping, Sequence

from tillerman.core.messages import Message, Text
from tillerman.core.state import FACTS
from tillerman.stages.briefing import briefing
from tillerman.stages.turn import Turn
from tillerman.tools.tool import Tool

Facts = Mapping[str, str]
"""Sentences, each under a name that stays the same when the sentence changes."""


def current(turn: Turn, offered: Mapping[str, Tool]) -> Facts:
    """Return the facts of the next request. Those that most chats share come first."""
    instructions = {t.source: t.instructions for t in offered.values() if t.instructions}
    return {**briefing(turn, offered), **instructions, **turn.setup.facts, **_reversals(turn)}


def _reversals(turn: Turn) -> Facts:
    """Return a fact for each turn on this branch that the user has undone or redone."""
    reversals = turn.tree.reversals
    return {f"undo {run}": text for run, text in reversals.items() if run in turn.branch_runs}


def record(turn: Turn) -> None:
    """Have the facts of the last request stored with its reply, if they have changed."""
    if turn.facts != turn.state.get(FACTS, {}):
        turn.state[FACTS] = dict(turn.facts)


def told(turn: Turn, messages: Sequence[Message], now: Facts) -> tuple[str, list[Message]]:
    """Return the facts for the system prompt, and the messages with updates where facts changed."""
    if not now:
        return "", list(messages)
    turn.told.read(turn.messages)
    at_reply = turn.told.facts
    first = known = next((at_reply[m.id] for m in messages if m.id in at_reply), now)
    placed: list[Message] = []

    def tell(facts: Facts) -> Facts:
        new = [text for key, text in facts.items() if key in now and known.get(key) != text]
        if new:
            at = len(placed)  # Before the user's own words, which are what the model must answer.
            while at and placed[at - 1].role == "user":
                at -= 1
            text = "\n".join(["(An update from the app, not from the user.", *new]) + ")"
            placed.insert(at, Message("user", (Text(text),), id=f"facts:{at}", created=0))
        return facts

    for message in messages:
        facts = at_reply.get(message.id, known)
        if facts is not known:
            known = tell(facts)
        placed.append(message)
    tell(now)
    return "\n".join(text for name, text in first.items() if name in now), placed
