"""Where in a conversation the outermost run starts: a new turn, a branch, or where one stopped."""

from collections.abc import Sequence
from dataclasses import replace

from tillerman.core.errors import ConfigError
from tillerman.core.messages import Document, Message, Part, Text, ToolResult, unanswered
from tillerman.core.records import CallRecord, Checkpoint, Leaf, Queued, RunRecord, call_key
from tillerman.runs.journal import Journal
from tillerman.runs.run import Run
from tillerman.store.conversation import Conversation

NOT_RUN = "The run was stopped before this call began, so it was not run."
UNKNOWN = (
    "The run was interrupted during this call, so its outcome is unknown. "
    "Check whether it took effect before you repeat it."
)


def run_to_resume(
    conversation: Conversation, parts: Sequence[Part], again: str | None
) -> RunRecord | None:
    """Return the run to continue, or None for a new turn.

    A message to a run that has asked a question is the answer, and so continues that run.
    """
    run = conversation.resumable_run()
    # A run that was stopped before it could show a helper's question has not asked it.
    has_asked = run and run.status == "needs_input" and conversation.questions()
    if again or (parts and not has_asked):
        return None
    if run is None and not conversation.queued:
        raise ConfigError("There is nothing to resume in this session.")
    return run


def starting_thread(conversation: Conversation, edited: bool, again: str | None) -> list[Message]:
    if again is None:
        return conversation.branch()
    request = conversation.messages.get(again)
    if request is None or request.role != "user":
        raise ConfigError(f"This session has no message {again!r} from the user.")
    end = request.parent if edited else request.id
    return conversation.thread(end)


def mark_interrupted(journal: Journal) -> None:
    """Mark runs still stored as running as interrupted, and their streaming replies as stopped.

    The caller holds the session's lock, so those runs died with their process.
    """
    conversation = journal.conversation
    for run in [run for run in conversation.runs.values() if run.status == "running"]:
        journal.add(replace(run, status="interrupted"))
        head = conversation.messages.get(run.head or "")
        if head and head.ending == "streaming":
            journal.add(replace(head, ending="stopped"))


def answer(run: Run, parts: Sequence[Part]) -> None:
    journal = run.tree.journal
    text = "".join(part.text for part in parts if isinstance(part, Text))
    journal.add(replace(journal.conversation.questions()[0], answer=text))
    attached = tuple(part for part in parts if not isinstance(part, Text))
    if attached:
        journal.add(Queued(attached))


def begin_turn(run: Run, parts: Sequence[Part], again: str | None) -> None:
    journal = run.tree.journal
    if again and not parts:
        journal.add(Leaf(again))
        run.update(request=again, head=again)
        return
    _close_calls(run)
    waiting: list[Part] = []
    if not again:
        for queued in list(journal.conversation.queued.values()):
            for part in queued.parts:
                if isinstance(part, Text):
                    part = Text(f"{part.text}\n\n")
                waiting.append(part)
            journal.add(Queued(id=queued.id))
    request = run.append(Message("user", (*waiting, *parts)))
    run.update(request=request.id)
    names = (part.name for part in parts if isinstance(part, Document))
    title = " ".join((request.text[:200] or next(names, "")).split())[:60]
    journal.add(Checkpoint(f"Before “{title}”", request.parent))


def _close_calls(run: Run) -> None:
    """Give an error result to each unanswered call of the run that a new message leaves behind."""
    journal = run.tree.journal
    calls = journal.conversation.calls
    if waiting := unanswered(run.thread):
        reply, left = waiting
        for call in left:
            record = calls.get(call_key(reply, call.id))
            if record and record.status == "started":
                result = ToolResult(call.id, call.name, UNKNOWN, True, ending="unknown")
            else:
                result = ToolResult(call.id, call.name, NOT_RUN, True, ending="not run")
            run.append(Message("tool", (result,)))
            journal.add(CallRecord(call_key(reply, call.id), reply.run or run.id, "finished"))
