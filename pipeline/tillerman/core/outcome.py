"""How a run ends."""

from dataclasses import dataclass
from typing import Literal

from tillerman.core.errors import ErrorKind

Status = Literal[
    "completed",
    "failed",
    "cancelled",
    "max_iterations",
    "timed_out",
    "cost_limit",
    "stuck",
    "aborted",
    "paused",
    "needs_input",
    "needs_approval",
]

SUSPENSIONS = ("paused", "needs_input", "needs_approval", "cost_limit", "timed_out")
"""The statuses that suspend the whole tree of runs, wherever in it they arise."""


@dataclass(frozen=True, slots=True)
class Failure:
    """The kind of error that failed a run or a model call, and its message for the user."""

    kind: ErrorKind
    message: str


class Halt(Exception):
    """Unwinds a run to its outcome. It never reaches the caller."""

    def __init__(self, status: Status, reason: str, error: Failure | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.error = error


class Abort(Halt):
    """Raise this in a callback or a tool to end the run as `aborted`."""

    def __init__(self, reason: str) -> None:
        super().__init__("aborted", reason)
