"""The records of one session, indexed in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tillerman.core import citations
from tillerman.core.messages import Message, Source, ToolCall
from tillerman.core.records import (
    CallRecord,
    Checkpoint,
    Leaf,
    Queued,
    Record,
    RunRecord,
    call_key,
    reply_of,
)

_REFUSALS = ("context_overflow", "invalid_request")


class Conversation:
    """A session's records by id. If it holds only the newest ones, threads start there."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.leaf: str | None = None
        self.messages: dict[str, Message] = {}
        self.runs: dict[str, RunRecord] = {}
        self.calls: dict[str, CallRecord] = {}
        self.queued: dict[str, Queued] = {}
        self.checkpoints: dict[str, Checkpoint] = {}
        self._children: dict[tuple[str, str], str] = {}
        self._with_sources: dict[str, Message] = {}
        self._labels: dict[Source, str] = {}
        self._last_label = 0
        self.apply(records)

    def apply(self, records: Iterable[Record]) -> None:
        for record in records:
            match record:
                case Message():
                    self.messages[record.id] = record
                    if record.sources:
                        self._note_sources(record)
                case Leaf():
                    self.leaf = record.message
                case RunRecord():
                    self.runs[record.id] = record
                    if record.parent:
                        self._children[record.parent, record.key] = record.id
                case CallRecord():
                    self.calls[record.id] = record
                case Queued() if record.parts:
                    self.queued[record.id] = record
                case Queued():
                    self.queued.pop(record.id, None)
                case Checkpoint():
                    self.checkpoints[record.id] = record

    def thread(self, head: str | None) -> list[Message]:
        """The message and its ancestors, oldest first."""
        thread: list[Message] = []
        while head in self.messages and len(thread) < len(self.messages):
            thread.append(self.messages[head])
            head = thread[-1].parent
        return thread[::-1]

    def branch(self) -> list[Message]:
        return self.thread(self.leaf)

    def child(self, parent: str, key: str) -> RunRecord | None:
        return self.runs.get(self._children.get((parent, key), ""))

    def current_run(self) -> RunRecord | None:
        """Return the run that wrote the branch's last message, ignoring summaries and notes."""
        heads = set()
        head = self.leaf
        while head in self.messages and head not in heads:
            heads.add(head)
            if self.messages[head].role in ("summary", "note"):
                head = self.messages[head].parent
        ours = (run for run in self.runs.values() if run.parent is None and run.head in heads)
        return max(ours, key=lambda run: run.created, default=None)

    def run_of(self, turn: Sequence[Message]) -> RunRecord | None:
        """Find the run that answered a turn. Its request names only the first run that did."""
        if len(turn) == 1:
            ours = (run for run in self.runs.values() if run.head == turn[0].id and not run.parent)
            return max(ours, key=lambda run: run.created, default=None)
        return next((self.runs[m.run] for m in reversed(turn) if m.run in self.runs), None)

    def resumable_run(self) -> RunRecord | None:
        """The current run, if it is unfinished or its reply was cut short or empty."""
        run = self.current_run()
        if run is None or run.status != "completed":
            return run
        replies = (m for m in reversed(self.thread(run.head)) if m.role == "assistant")
        reply = next(replies, None)
        if reply and (reply.ending == "length" or not reply.text.strip()):
            return run
        return None

    def questions(self) -> list[CallRecord]:
        """Return the open questions of the current run and those below it, the shown one first."""
        current = self.current_run()
        asked = [
            call
            for call in self.calls.values()
            if call.status == "asking" and call.answer is None and self._root(call.run) == current
        ]
        return sorted(asked, key=lambda call: call.question != self._root(call.run).reason)

    def approvals(self) -> list[CallRecord]:
        """The calls of the current run, and of those below it, that wait for approval."""
        current = self.current_run()
        waiting = (call for call in self.calls.values() if call.status == "approving")
        return [call for call in waiting if self._root(call.run) == current]

    def call_of(self, record: CallRecord) -> ToolCall:
        reply = self.messages[reply_of(record.id)]
        return next(call for call in reply.calls if call_key(reply, call.id) == record.id)

    def refused(self, thread: Iterable[Message]) -> set[str]:
        """The ids of the user's messages that a provider refused, and no reply has followed."""
        refused = set[str]()
        unanswered = list[str]()
        for message in thread:
            if message.opens_turn:
                refused.update(unanswered)
            if message.opens_turn or message.role == "assistant":
                unanswered = []
            if message.role == "user":
                run = self.runs.get(message.run or "")
                if run and run.error and run.error.kind in _REFUSALS:
                    unanswered.append(message.id)
        return refused.union(unanswered)

    def labelled(self, source: Source) -> Source:
        """Give the source its citation label, reusing an earlier one if it has one."""
        if source not in self._labels:
            self._last_label += 1
            self._labels[source] = citations.label(self._last_label)
        return replace(source, label=self._labels[source])

    def sources_on(self, branch: Sequence[Message]) -> dict[str, Source]:
        """The sources that a branch was given, also through its sub-agents, by label."""
        ids = {each.id for each in branch}
        runs = {each.run for each in branch}

        def is_below(message: Message) -> bool:
            run = self.runs.get(message.run or "")
            return bool(run and run.parent and self._root(run.id).id in runs)

        given = (each for each in self._with_sources.values() if each.id in ids or is_below(each))
        return {source.label: source for message in given for source in message.sources}

    def cost(self) -> float:
        return sum(run.cost for run in self.runs.values() if run.parent is None)

    def spent(self) -> float:
        return sum(run.spent for run in self.runs.values() if run.parent is None)

    def _note_sources(self, message: Message) -> None:
        self._with_sources[message.id] = message
        for source in message.sources:
            self._labels[replace(source, label="")] = source.label
            self._last_label = max(self._last_label, citations.number_of(source.label))

    def _root(self, run_id: str) -> RunRecord:
        run = self.runs[run_id]
        while run.parent:
            run = self.runs[run.parent]
        return run
