"""The records that a store keeps. A record replaces the earlier one of the same type and id."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tillerman.core.errors import ConfigError
from tillerman.core.messages import Message, Part, Usage, new_id
from tillerman.core.outcome import Failure, Status

MAX_NAME_LENGTH = 200
TOKENS_PER_DOLLAR = 200_000
"""What a dollar of a cost limit allows of a model whose price is unknown."""


@dataclass(frozen=True, slots=True)
class Scope:
    """The app, user and session names that identify one conversation."""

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
    """The stored status and totals of a run. Tokens and cost include those of the runs below."""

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
    """Whether some model call had no known price, so that `cost` is too low."""
    forgiven: dict[str, float] = field(default_factory=dict)
    """Steps, seconds and cost that limits no longer count, because the user continued."""
    reason: str = ""
    error: Failure | None = None

    @property
    def spent(self) -> float:
        """The dollars that count towards cost limits. An unknown cost is estimated from tokens."""
        tokens = 0
        if self.unpriced:
            tokens = self.input_tokens + self.output_tokens
        return max(self.cost, tokens / TOKENS_PER_DOLLAR)

    def spending(self, usage: Usage) -> "RunRecord":
        """This record, with one more model call in its totals."""
        return replace(
            self,
            input_tokens=self.input_tokens + (usage.input_tokens or 0),
            output_tokens=self.output_tokens + (usage.output_tokens or 0),
            cost=self.cost + (usage.cost or 0),
            unpriced=self.unpriced or usage.cost is None,
        )


@dataclass(frozen=True, eq=False)
class Proposal:
    """A file as it is, and as a call would leave it, for a front end that can draw that."""

    path: str
    before: bytes | None = field(repr=False)
    after: Callable[[], bytes] = field(repr=False)
    """Gives the new content. It may have to make that first, so it blocks and can raise."""
    is_made: bool = False
    """True for a document that is made whole, and so is better looked at than compared."""
    remark: str = ""
    """What the app has to say beyond what the two contents show."""


@dataclass(frozen=True, slots=True)
class Preview:
    """A description of what a tool call will do, shown to the user for approval."""

    body: str
    kind: Literal["text", "diff"] = "text"
    warning: str = ""
    grant: str = ""
    """Identifies the calls that "always" would cover. Empty where that is not offered."""
    grant_label: str = ""
    sensitive: bool = False
    """Whether to ask for approval even if the tool is allowed."""
    fingerprint: str = ""
    """A digest that changes whenever anything that the preview rests on changes."""
    contained: bool = False
    """Whether the call stays in the folder and can be undone, so that Work freely need not ask."""
    confined: bool = False
    """Whether the call is a command that will run confined to the folder."""
    purpose: str = ""
    """What the model says that a command or a script is for. Nothing has checked that."""
    is_provisional: bool = False
    """True if a later call's own preview is not to be had yet, so that `body` is its arguments."""
    proposal: Proposal | None = field(default=None, compare=False)
    """The one file that the call writes. It is never stored, and `body` says the same in text."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """The user's stored answer to an approval or a form."""

    allow: bool
    text: str = ""
    """The reason for a refusal."""
    values: dict[str, Any] | None = None
    """What was entered in a form."""


@dataclass(frozen=True, slots=True)
class CallRecord:
    """The stored progress of a tool call, with whatever it waits for from the user."""

    id: str
    run: str
    status: Literal["requested", "approving", "asking", "started", "finished"] = "requested"
    question: str = ""
    answer: str | None = None
    earlier_answers: tuple[str, ...] = ()
    """The answers to the questions that the call asked before `question`."""
    preview: Preview | None = None
    """What its approval shows, until the call starts."""
    form: dict[str, Any] | None = None
    """The `server`, `message` and `schema` of a form, while the call waits for that."""
    verdict: Verdict | None = None
    """The answer to `preview` or `form`, if it was given by way of the store."""


def call_key(reply: Message, call_id: str) -> str:
    """Return a call's unique key. It includes the reply's id, since providers reuse call ids."""
    return f"{reply.id}:{call_id}"


def reply_of(key: str) -> str:
    """Return the id of the reply that made the call with this key."""
    return key.partition(":")[0]


@dataclass(frozen=True, slots=True)
class Queued:
    """A message typed during a run. Its parts are emptied once it is delivered or withdrawn."""

    parts: tuple[Part, ...] = ()
    id: str = field(default_factory=new_id)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A named point in a conversation that can be rewound to."""

    name: str
    message: str | None
    id: str = field(default_factory=new_id)
    created: float = field(default_factory=time.time)


@dataclass(frozen=True, slots=True)
class Span:
    """One timed piece of work in a run's trace."""

    id: str
    run: str
    """The id of the outermost run."""
    parent: str | None
    kind: Literal["run", "stage", "model", "retry", "tool", "compaction"]
    name: str
    start: float
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    """What is at a path: a file, a folder, a link, or something else such as a socket."""

    kind: Literal["file", "folder", "link", "other"]
    mode: int | None = None
    content: str = ""
    """A file's SHA-256, a link's target, or a digest of all that is in a `.git` folder."""
    size: int = 0
    modified: int = 0
    """The time of the last change of content, in nanoseconds."""


@dataclass(frozen=True, slots=True)
class FileChange:
    """One change at one path. None is a file that does not exist.

    A tool gives the contents as `before` and `after`. A store may keep them apart from the record,
    which then names them in `old` and `new`.
    """

    workspace: str
    path: str
    before: bytes | None = field(default=None, repr=False)
    after: bytes | None = field(default=None, repr=False)
    moved_from: str | None = None
    """The old path of a moved file. A move keeps no content: `before` and `after` are None."""
    digest: str = ""
    """The SHA-256 of a moved file."""
    folders: tuple[str, ...] = ()
    """The folders that were created for the file, outermost first."""
    mode: int | None = None
    run: str = ""
    """The id of the outermost run."""
    undone: bool = False
    id: str = field(default_factory=new_id)
    made: bool | None = True
    """Whether the change was made. False withdraws the record.

    It is None until the tool call has ended, and after a crash.
    """
    old: Entry | None = None
    new: Entry | None = None
    group: str = ""
    """Changes that share this, as those in one `.git` folder do, are undone all or none."""
    gap: str = ""
    """Why undo does not cover this change."""
    unsure: bool = False
    """Whether the user may have made it, while a command ran in the background."""
    redone: bool = False
    expired: bool = False
    """Whether its contents were dropped to make room."""
    lasting: bool = False
    """Whether its contents are kept whatever the size cap, as those of release 1 are."""
    asked: bool = False
    """Whether the call that made it had an approval which the user could not have skipped."""
    lost: bool = False
    """Whether it may have destroyed a file of which Undo has no copy. Only a gap can."""
    beside: tuple[str, ...] = ()
    """The copies of its contents that Undo, Redo or the user has saved beside the file."""


Record = Message | Leaf | RunRecord | CallRecord | Queued | Checkpoint | Span | FileChange
