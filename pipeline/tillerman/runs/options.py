"""The options of a run, and its outcome."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict

from tillerman.core.events import Event, Outcome
from tillerman.core.messages import Usage
from tillerman.core.records import RunRecord, Scope
from tillerman.providers.protocol import Provider
from tillerman.runs.budget import Budget
from tillerman.store.protocols import ConversationStore
from tillerman.system.cancellation import CancellationToken
from tillerman.tools.access import FolderAccess
from tillerman.tools.tool import Approve, Denial, Elicit


class FolderOption(Protocol):
    def _options(self) -> "RunOptions": ...


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `Runner.run`, `resume` and `start`."""

    session: str | None
    """Without it, runs share the session "default". None makes a new one for this run alone."""
    user: str
    app: str
    store: ConversationStore
    token: CancellationToken
    on_event: Callable[[Event], object]
    provider: Provider
    """For this run, in place of the provider of the agent and of all those below it."""
    approve: Approve | Literal["later"]
    """The function that approves calls whose policy is "ask". Without it they are denied.

    With "later" the run ends as `needs_approval`, and `answers` takes it up again.
    """
    answers: Mapping[str, bool | Denial]
    """The answers to pending approvals, by key. Other calls wait, unless `approve` is given."""
    elicit: Elicit
    """The function that answers an MCP server's `Elicitation`. Without it they are declined."""
    workspace: str | os.PathLike[str] | None
    folder: FolderOption
    """A `Folder`, which is the workspace and the store, and gives modes and Undo."""
    off_limits: Sequence[Path]
    variables: Mapping[str, Any]
    again: str | None
    """The id of a user's message: answer it anew, or with a message, replace it. Both branch."""
    metadata: Mapping[str, Any]
    """JSON that is stored with the run."""
    _access: FolderAccess
    """What `folder` brings along: the mode, Undo and confinement. No caller gives it."""
    _budget: tuple[Budget, float]
    """A batch's own: its budget, and what that already counts of this session."""


def scope_of(options: RunOptions) -> Scope:
    session = options.get("session", "default")
    return Scope(options.get("app", "tillerman"), options.get("user", "default"), session or "")


def outcome_of(record: RunRecord, session: str, text: str) -> Outcome:
    """The outcome of a run that has ended."""
    assert record.status != "running" and record.status != "interrupted"
    cost = None if record.unpriced else record.cost
    if record.status == "needs_input":
        text = record.reason
    return Outcome(
        record.status,
        session,
        text,
        record.error,
        record.reason,
        record.steps,
        Usage(record.input_tokens, record.output_tokens, cost=cost),
        run=record.id,
    )
