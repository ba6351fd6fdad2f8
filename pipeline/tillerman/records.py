"""What a store keeps. A record replaces the earlier one of the same type and id."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from tillerman.errors import ConfigError
from tillerman.messages import Message, Part, new_id
from tillerman.outcome import Failure, Status

MAX_NAME_LENGTH = 200


@dataclass(frozen=True, slots=True)
class Scope:
    """Names one conversation."""

    app: str = "tillerman"
    user: str = "default"
    session: str = "default"

    def __post_init__(self) -> None:
        for kind, name in (("app", self.app), ("user", self.user), ("session", self.session)):
            if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
                raise ConfigError(
                    f"The {kind} name must be 1 to {MAX_NAME_LENGTH} printable characters."
                )


@dataclass(frozen=True, slots=True)
class Leaf:
    """The end of the branch that the conversation is on."""

    message: str | None
    id: str = "leaf"


@dataclass(frozen=True, slots=True)
class RunRecord:
    """Tokens and cost include those of the runs below."""

    id: str
    name: str
    parent: str | None = None
    key: str = ""
    """The step or the call of the parent that this run carries out."""
    attempt: int = 0
    status: Status | Literal["running", "interrupted"] = "running"
    request: str | None = None
    head: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    created: float = field(default_factory=time.time)
    steps: int = 0
    seconds: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: bool = False
    """Some model call had no known price, so `cost` is too low."""
    forgiven: dict[str, float] = field(default_factory=dict)
    """Steps, seconds and cost that limits no longer count, because the user continued."""
    reason: str = ""
    error: Failure | None = None


@dataclass(frozen=True, slots=True)
class Preview:
    """What a call will do, as the user is shown it."""

    body: str
    kind: Literal["text", "diff"] = "text"
    warning: str = ""
    grant: str = ""
    """Identifies the calls that "always" would cover. Empty where that is not offered."""
    grant_label: str = ""
    sensitive: bool = False
    """Ask even if the tool is allowed."""
    fingerprint: str = ""
    """Changes when anything changes that the preview rests on."""


@dataclass(frozen=True, slots=True)
class CallRecord:
    id: str
    run: str
    status: Literal["requested", "approving", "asking", "started", "finished"] = "requested"
    question: str = ""
    answer: str | None = None
    earlier_answers: tuple[str, ...] = ()
    """The answers to the questions that the call asked before `question`."""


def call_key(reply: Message, call_id: str) -> str:
    """Providers reuse call ids, so a call is known by its reply as well."""
    return f"{reply.id}:{call_id}"


@dataclass(frozen=True, slots=True)
class Queued:
    """A message typed during a run. Its parts are emptied once it is delivered or withdrawn."""

    parts: tuple[Part, ...] = ()
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    name: str
    message: str | None
    id: str = field(default_factory=new_id)
    created: float = field(default_factory=time.time)


@dataclass(frozen=True, slots=True)
class Span:
    id: str
    run: str
    """The outermost run."""
    parent: str | None
    kind: Literal["run", "stage", "model", "retry", "tool", "compaction"]
    name: str
    start: float
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None
    failed: bool = False


@dataclass(frozen=True, slots=True)
class FileChange:
    """One change to one file, recorded before it is made. None is a file that does not exist."""

    workspace: str
    path: str
    before: bytes | None = field(default=None, repr=False)
    after: bytes | None = field(default=None, repr=False)
    moved_from: str | None = None
    """A move keeps no content: `before` and `after` are then both None."""
    digest: str = ""
    """The SHA-256 of a moved file."""
    folders: tuple[str, ...] = ()
    """Folders that were made for it, outermost first."""
    mode: int | None = None
    run: str = ""
    """The outermost run."""
    undone: bool = False
    id: str = field(default_factory=new_id)
    made: bool | None = True
    """None until its call has ended, and after a crash. False withdraws the record."""


Record = Message | Leaf | RunRecord | CallRecord | Queued | Checkpoint | Span | FileChange
