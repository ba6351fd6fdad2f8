"""What a run and all the runs below it share."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tillerman.core.config import Config
from tillerman.core.events import Event, Notice, NoticeKind, Traced
from tillerman.core.messages import new_id
from tillerman.core.outcome import Halt
from tillerman.core.records import TOKENS_PER_DOLLAR, Scope, Span
from tillerman.providers.protocol import Provider
from tillerman.runs.budget import Budget
from tillerman.runs.journal import Journal
from tillerman.runs.output import Output
from tillerman.runs.telemetry import SpanResult, exported
from tillerman.store.protocols import ConversationStore
from tillerman.system.cancellation import CancellationToken
from tillerman.system.clock import Clock
from tillerman.tools.access import FolderAccess
from tillerman.tools.tool import Approval, Approve, Elicit

MOST_HELPERS = 4
"""How many delegated tasks run at once."""
log = logging.getLogger("tillerman")
SpanKind = Literal["run", "stage", "model", "retry", "tool", "compaction"]
_open_span: ContextVar[tuple[str, str] | None] = ContextVar("span", default=None)


@dataclass(kw_only=True)
class Tree:
    """The journal, clock, limits and trace that a run shares with all the runs below it."""

    root: str
    scope: Scope
    store: ConversationStore
    journal: Journal
    config: Config
    emit: Callable[[Event], None]
    clock: Clock
    approve: Approve | Literal["later"] | None
    elicit: Elicit | None
    workspace: Path | None
    off_limits: Sequence[Path]
    variables: Mapping[str, Any]
    shared_state: Sequence[Mapping[str, Any]]
    earlier_cost: float
    """The cost of the session's other runs."""
    tokens: dict[str, CancellationToken] = field(default_factory=dict)
    """The cancellation tokens of the runs and calls under way, by run id or call key."""
    access: FolderAccess | None = None
    upcoming: dict[str, Callable[[float], Awaitable[list[Approval]]]] = field(default_factory=dict)
    """For each call that waits for approval: what the later calls of its reply would ask."""
    must_ask: set[str] = field(default_factory=set)
    """The keys of calls that go to `approve` even if they need no approval by their turn."""
    reversals: Mapping[str, str] = field(default_factory=dict)
    """What the model is told of each run whose changes the user has undone or redone."""
    provider: Provider | None = None
    output: Output | None = None
    budget: Budget | None = None
    is_abandoned: bool = False
    """Whether the caller's task was cancelled, which leaves pending approvals as they are."""
    pausing: bool = False
    helper_places: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(MOST_HELPERS)
    )
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held by the helper whose call is changing the folder."""
    _noticed: set[str] = field(default_factory=set)

    def check_pause(self) -> None:
        if self.pausing:
            raise Halt("paused", "Paused.")

    def check_cost(self) -> None:
        if self.budget and self.budget.is_spent:
            raise Halt("cost_limit", self.budget.reason)
        root = self.journal.conversation.runs[self.root]
        cap = self.config.max_cost
        session_cap = self.config.max_session_cost
        if cap is not None and root.spent - root.forgiven.get("cost", 0) >= cap:
            limit = f"cost cap of ${cap:g}" if root.spent == root.cost else _token_budget(cap)
            raise Halt("cost_limit", f"The run has reached its {limit}.")
        if session_cap is not None and self.earlier_cost + root.spent >= session_cap:
            runs = [run for run in self.journal.conversation.runs.values() if run.parent is None]
            tokens = sum(run.input_tokens + run.output_tokens for run in runs)
            used = f"cost ${sum(run.cost for run in runs):.2f} so far"
            if any(run.spent != run.cost for run in runs):
                used = f"used {tokens:,} tokens so far, at a price that is unknown"
            raise Halt("cost_limit", f"This conversation has {used}.")

    def warn_of_unknown_price(self) -> None:
        """Say what stands in for a cost limit: once in a run, or for the session's once in all."""
        cap = self.config.max_cost
        runs = self.journal.conversation.runs
        if cap is None and not any(run.unpriced for run in runs.values()):
            cap = self.config.max_session_cost
        if cap is not None:
            budget = _token_budget(cap)
            why = "The model's price is unknown, so the cost cap cannot hold."
            self.notice(f"{why} A {budget} stands in.", "unknown_price")

    def notice(self, text: str, kind: NoticeKind = "general") -> None:
        """Emit a `Notice`, unless the same text was emitted before."""
        if text not in self._noticed:
            self._noticed.add(text)
            self.emit(Notice(text, kind, run=self.root))

    @contextmanager
    def cancellable(self, key: str, token: CancellationToken) -> Iterator[None]:
        self.tokens[key] = token
        try:
            yield
        finally:
            del self.tokens[key]

    @contextmanager
    def span(self, kind: SpanKind, name: str) -> Iterator[SpanResult]:
        measure = SpanResult()
        with exported(kind, name, self.scope, measure), self._stored_span(kind, name, measure):
            yield measure

    @contextmanager
    def _stored_span(self, kind: SpanKind, name: str, measure: SpanResult) -> Iterator[None]:
        if not self.config.trace:
            yield
            return
        outer = _open_span.get()
        began = time.perf_counter()
        # A tool may start a run of its own, whose spans are no part of this tree.
        parent = outer[1] if outer and outer[0] == self.root else None
        opened = new_id(), self.root, parent, kind, name, round(time.time(), 4)
        self.emit(Traced(Span(*opened), run=self.root))
        reset = _open_span.set((self.root, opened[0]))
        try:
            yield
        except BaseException:
            measure.failed = True
            raise
        finally:
            _open_span.reset(reset)
            usage = measure.usage
            tokens = None
            cost = None
            if usage:
                tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
                cost = usage.cost
            seconds = round(time.perf_counter() - began, 5)
            span = Span(*opened, seconds, tokens, cost, measure.failed)
            self.journal.add(span)
            self.emit(Traced(span, run=self.root))


def _token_budget(dollars: float) -> str:
    return f"budget of {round(dollars * TOKENS_PER_DOLLAR):,} tokens"
