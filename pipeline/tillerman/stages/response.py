"""Stage four: whether a reply without calls ends the run."""

from tillerman import threads
from tillerman.messages import Message, Text, final_text
from tillerman.stages.turn import Turn

_REMARKS = {
    "length": "The reply was cut off at the output limit.",
    "refusal": "The model declined to answer.",
}


async def deliver_response(turn: Turn, reply: Message) -> bool:
    """Return True if the reply ends the run, or False if the loop must take another step."""
    run, setup = turn.run, turn.setup
    if run.parent is None and turn.tree.journal.conversation.queued:
        return False
    text = final_text(run.thread)
    if missing := await _unmet_criteria(turn, text):
        await turn.append(Message("user", (Text(missing),), via="loop"))
        return False
    empty = "" if text.strip() else "The model's reply was empty."
    run.remark = _REMARKS.get(reply.ending or "", empty)
    if setup.memory:
        await setup.memory.keep(turn, run.own_messages)
    return True


async def _unmet_criteria(turn: Turn, text: str) -> str:
    verdicts = [await threads.call(criterion, turn, text) for criterion in turn.setup.criteria]
    missing = [
        verdict if isinstance(verdict, str) else getattr(verdict, "reason", "")
        for verdict in verdicts
        if isinstance(verdict, str) or not verdict
    ]
    if turn.setup.criteria_mode == "any" and len(missing) < len(verdicts):
        return ""
    return "\n".join(reason or "The answer is not complete yet." for reason in missing)
