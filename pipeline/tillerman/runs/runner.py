"""The one interface of agents and workflows: a message in, events along the way, an outcome."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from tillerman.cancellation import CancellationToken
from tillerman.clock import Clock
from tillerman.config import Config
from tillerman.errors import ConfigError
from tillerman.events import Event, Outcome
from tillerman.messages import Part, Text, Usage, as_parts
from tillerman.records import RunRecord, Scope
from tillerman.runs import opening
from tillerman.runs.handle import Handle
from tillerman.runs.journal import Journal
from tillerman.runs.run import Run, new_record
from tillerman.runs.tree import Tree
from tillerman.state import State, net_change
from tillerman.store.conversation import Conversation
from tillerman.store.protocols import AppStateStore, ConversationStore, UserStateStore
from tillerman.store.sqlite import SqliteStore
from tillerman.tools.access import FolderAccess
from tillerman.tools.tool import Approve, Elicit


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `Runner.run`, `resume` and `start`."""

    session: str
    user: str
    app: str
    store: ConversationStore
    token: CancellationToken
    on_event: Callable[[Event], object]
    approve: Approve
    """The function that approves calls whose policy is "ask". Without it they are denied."""
    elicit: Elicit
    """The function that answers an MCP server's `Elicitation`. Without it they are declined."""
    workspace: str | os.PathLike[str] | None
    off_limits: Sequence[Path]
    variables: Mapping[str, Any]
    again: str | None
    """The id of a user's message: answer it anew, or with a message, replace it. Both branch."""
    metadata: Mapping[str, Any]
    """JSON that is stored with the run."""
    _access: FolderAccess
    """The app's own: a chat's mode, undo and confinement. It is no part of the public API."""


class Runner(ABC):
    """The base of agents and workflows, with the methods that run, start and resume them."""

    def __init__(
        self, name: str, description: str, config: Config | None, store: ConversationStore | None
    ) -> None:
        self.name = name
        self.description = description
        self.config = config or Config()
        self._store = store

    @property
    def store(self) -> ConversationStore:
        if self._store is None:
            self._store = SqliteStore()
        return self._store

    @abstractmethod
    async def drive(self, run: Run) -> None:
        """Work until the run's thread ends in its reply. Any other ending is a raised `Halt`."""

    def plan(self) -> dict[str, Any]:
        """Return details of the runner that are stored with each run, to be shown later."""
        return {}

    async def run(self, message: str | Sequence[Part], **options: Unpack[RunOptions]) -> Outcome:
        return await self.start(message, **options)

    async def resume(self, **options: Unpack[RunOptions]) -> Outcome:
        """Continue the session's unfinished run."""
        return await self.start(None, **options)

    def start(self, message: str | Sequence[Part] | None, **options: Unpack[RunOptions]) -> Handle:
        """Like `run`, or with no message like `resume`, but returns at once."""
        if unknown := options.keys() - RunOptions.__optional_keys__:
            raise TypeError(f"Unknown options: {', '.join(sorted(unknown))}")
        parts = () if message is None else as_parts(message)
        if message is not None and not any(
            not isinstance(p, Text) or p.text.strip() for p in parts
        ):
            raise ConfigError("The message is empty.")
        token = options.get("token", CancellationToken()).child()
        return Handle(lambda h: self._work(h, parts, options), token, options.get("on_event"))

    async def _work(self, handle: Handle, parts: Sequence[Part], options: RunOptions) -> Outcome:
        scope, again = scope_of(options), options.get("again")
        store = self.store if options.get("store") is None else options["store"]
        async with store.lock(scope):
            conversation = Conversation(await store.load(scope))
            journal = Journal(store, scope, conversation, handle._emit)
            opening.mark_interrupted(journal)
            earlier = opening.run_to_resume(conversation, parts, again)
            record = earlier or new_record(self)
            if earlier is None and "metadata" in options:
                record = replace(record, config=record.config | {"metadata": options["metadata"]})
            thread = opening.starting_thread(conversation, bool(parts), again)
            tree = await make_tree(self, record, journal, handle._emit, options | {"store": store})
            state = State(net_change(thread).values, *tree.shared_state)
            run = Run(tree, self, record, thread, state, handle.token)
            if earlier is None:
                opening.begin_turn(run, parts, again)
            else:
                if parts:
                    opening.answer(run, parts)
                run.reopen()
            await journal.commit()  # If this fails, the caller still has the message.
            handle._attach(tree)
            limit = tree.config.timeout
            deadline = limit and limit + run.record.forgiven.get("seconds", 0)
            why = f"The run has reached its time limit of {limit or 0:g} s."
            with tree.clock.running(deadline, lambda: run.token.cancel(why, status="timed_out")):
                result = await run.carry_out()
            await journal.close()
        record = run.record
        cost = None if record.unpriced else record.cost
        outcome = Outcome(
            result.status,
            scope.session,
            result.reason if result.status == "needs_input" else result.text,
            result.error,
            result.reason,
            record.steps,
            Usage(record.input_tokens, record.output_tokens, cost=cost),
            run=run.id,
        )
        handle._emit(outcome)
        return outcome


def scope_of(options: RunOptions) -> Scope:
    return Scope(
        options.get("app", "tillerman"),
        options.get("user", "default"),
        options.get("session", "default"),
    )


async def make_tree(
    runner: Runner,
    record: RunRecord,
    journal: Journal,
    emit: Callable[[Event], None],
    options: RunOptions,
) -> Tree:
    scope, store, folder = scope_of(options), options["store"], options.get("workspace")
    shared = []
    if isinstance(store, UserStateStore):
        shared.append(await store.load_user_state(scope.app, scope.user))
    if isinstance(store, AppStateStore):
        shared.append(await store.load_app_state(scope.app))
    return Tree(
        root=record.id,
        scope=scope,
        store=store,
        journal=journal,
        config=runner.config,
        emit=emit,
        clock=Clock(record.seconds),
        approve=options.get("approve"),
        elicit=options.get("elicit"),
        workspace=Path(folder).expanduser().absolute() if folder else None,
        off_limits=options.get("off_limits", ()),
        access=options.get("_access"),
        variables=options.get("variables", {}),
        shared_state=shared,
        earlier_cost=journal.conversation.spent() - record.spent,
    )
