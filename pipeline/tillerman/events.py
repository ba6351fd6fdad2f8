"""What a run reports as it goes. `run` is the id of the run that it happened in."""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal

from tillerman.messages import StopReason, ToolCall, Usage
from tillerman.outcome import Failure, Status
from tillerman.records import Record, Span


@dataclass(frozen=True, slots=True)
class Event:
    type: ClassVar[str]
    run: str = field(default="", kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """The event as `--json` prints it."""
        return {"type": self.type, **asdict(self)}


@dataclass(frozen=True, slots=True)
class RunStarted(Event):
    type = "run_started"
    name: str
    parent: str | None


@dataclass(frozen=True, slots=True)
class RunEnded(Event):
    """A sub-agent or a workflow step has ended. The outermost run ends with `Outcome`."""

    type = "run_ended"
    name: str
    status: Status


@dataclass(frozen=True, slots=True)
class TaskChanged(Event):
    """A task of a DAG has a new status. Until its first, it is pending."""

    type = "task"
    id: str
    status: Literal["pending", "running", "completed", "failed", "skipped", "cancelled"]


@dataclass(frozen=True, slots=True)
class StepStarted(Event):
    """A model call begins. Its reply will be stored as `message`."""

    type = "step_started"
    step: int
    max_steps: int
    message: str


@dataclass(frozen=True, slots=True)
class TextDelta(Event):
    type = "text_delta"
    text: str


@dataclass(frozen=True, slots=True)
class ReasoningDelta(Event):
    type = "reasoning_delta"
    text: str


@dataclass(frozen=True, slots=True)
class TextReset(Event):
    """Forget this step's deltas so far."""

    type = "text_reset"


@dataclass(frozen=True, slots=True)
class Retrying(Event):
    type = "retrying"
    attempt: int
    max_retries: int
    delay: float
    error: Failure


@dataclass(frozen=True, slots=True)
class Replied(Event):
    type = "reply"
    text: str
    reasoning: str
    tool_calls: tuple[ToolCall, ...]
    usage: Usage
    stop_reason: StopReason

    def to_dict(self) -> dict[str, Any]:
        calls = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in self.tool_calls]
        return Event.to_dict(self) | {"tool_calls": calls}


@dataclass(frozen=True, slots=True)
class ToolStarted(Event):
    """`key` is what `Handle.cancel` takes."""

    type = "tool_started"
    id: str
    name: str
    arguments: dict[str, Any]
    key: str


@dataclass(frozen=True, slots=True)
class ToolProgress(Event):
    """More output from a running tool."""

    type = "tool_progress"
    id: str
    text: str
    key: str


@dataclass(frozen=True, slots=True)
class ToolFinished(Event):
    type = "tool_result"
    id: str
    name: str
    content: str
    is_error: bool


@dataclass(frozen=True, slots=True)
class Compacting(Event):
    type = "compacting"
    messages: int


@dataclass(frozen=True, slots=True)
class Notice(Event):
    """Something that the user should know, although the run goes on."""

    type = "notice"
    text: str


@dataclass(frozen=True, slots=True)
class Saved(Event):
    """These records are now in the store."""

    type = "saved"
    records: tuple[Record, ...]


@dataclass(frozen=True, slots=True)
class Traced(Event):
    """A span has opened, or closed and so has its `seconds`."""

    type = "traced"
    span: Span


@dataclass(frozen=True, slots=True)
class Outcome(Event):
    """The last event. `reason` says why a run ended as it did; it is empty after a plain reply."""

    type = "outcome"
    status: Status
    session: str
    text: str
    error: Failure | None = None
    reason: str = ""
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
