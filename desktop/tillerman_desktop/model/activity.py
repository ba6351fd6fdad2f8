"""What is known about a run only while it is under way."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tillerman import events
from tillerman.cancellation import CancellationToken
from tillerman.host.chat import Verdict
from tillerman.messages import Message, Part
from tillerman.records import Span
from tillerman.runs.handle import Handle
from tillerman.tools.tool import Approval
from tillerman_desktop.text.fragments import Splitter

LIVE_CHARACTERS = 3000


@dataclass(slots=True)
class Stream:
    """A reply that is arriving."""

    message: str
    text: Splitter = field(default_factory=Splitter)
    reasoning: Splitter = field(default_factory=Splitter)


class Activity:
    """`asked` is told when an approval starts or stops waiting."""

    def __init__(self, parts: Sequence[Part] | None, asked: Callable[[], object]) -> None:
        self.token = CancellationToken()
        self.handle: Handle | None = None
        self.unsaved = parts
        """The message, until it is in the store."""
        self.opened, self.ended = asyncio.Event(), asyncio.Event()
        self.root = ""
        self.outcome: events.Outcome | None = None
        self.step: events.StepStarted | None = None
        self.streams: dict[str, Stream] = {}
        """By run."""
        self.outputs: dict[str, str] = {}
        """The latest output of each call that has started, by key."""
        self.approvals: dict[str, tuple[Approval, asyncio.Future[Verdict]]] = {}
        self.retry: tuple[events.Retrying, float] | None = None
        """With the time at which it is due."""
        self.compacting = False
        self.pausing = False
        self.notices: list[str] = []
        self.spans: dict[str, Span] = {}
        self._asked = asked
        self._starts: dict[str, float] = {}
        self._counted, self._since = 0.0, time.monotonic()

    @property
    def seconds(self) -> float:
        """Without the time spent waiting for the user."""
        return self._counted + (0 if self.approvals else time.monotonic() - self._since)

    def running_for(self, run: str) -> float:
        return (time.monotonic() - self._starts[run]) // 1 if run in self._starts else 0

    async def ask(self, approval: Approval) -> Verdict:
        answer: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._counted, self._since = self.seconds, time.monotonic()
        self.approvals[approval.key] = approval, answer
        self._asked()
        try:
            return await answer
        finally:
            self._counted, self._since = self.seconds, time.monotonic()
            del self.approvals[approval.key]
            self._asked()

    def answer(self, key: str, verdict: Verdict) -> None:
        if key in self.approvals and not (answer := self.approvals[key][1]).done():
            answer.set_result(verdict)

    def count_from(self, seconds: float) -> None:
        self._counted, self._since = seconds, time.monotonic()

    def hear(self, event: events.Event) -> None:
        match event:
            case events.TextDelta():
                self.streams[event.run].text.feed(event.text)
                self.retry = None
            case events.ReasoningDelta():
                self.streams[event.run].reasoning.feed(event.text)
                self.retry = None
            case events.Traced():
                self.spans[event.span.id] = event.span
            case events.TextReset():
                self.streams[event.run] = Stream(self.streams[event.run].message)
            case events.RunStarted(parent=None):
                self.root = event.run
            case events.RunStarted():
                self._starts[event.run] = time.monotonic()
            case events.StepStarted():
                self.streams[event.run] = Stream(event.message)
                self.step = event if event.run == self.root else self.step
                self.compacting, self.retry = False, None
            case events.Saved():
                self.unsaved = None
                for record in event.records:
                    if isinstance(record, Message) and record.ending != "streaming":
                        stream = self.streams.get(record.run or "")
                        if stream and stream.message == record.id:
                            del self.streams[record.run or ""]
            case events.RunEnded():
                self.streams.pop(event.run, None)
            case events.Retrying():
                self.retry = event, time.monotonic() + event.delay
            case events.Replied():
                self.retry = None
            case events.ToolStarted():
                self.outputs[event.key] = ""
            case events.ToolProgress():
                self.outputs[event.key] = (self.outputs.get(event.key, "") + event.text)[
                    -LIVE_CHARACTERS:
                ]
            case events.Compacting():
                self.compacting = True
            case events.Notice():
                self.notices.append(event.text)
