"""Agents and workflows, one after another or side by side."""

import asyncio
import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Literal

from tillerman.core.config import Config
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Message, Part, Text
from tillerman.core.outcome import SUSPENSIONS
from tillerman.runs.run import Result, Run
from tillerman.runs.runner import Runner
from tillerman.store.protocols import ConversationStore
from tillerman.system.cancellation import CancellationToken, mark_retrieved, wait_for_all

Graph = dict[str, tuple[str, Sequence[str]]]
"""For each step's key: its name, and the keys of the steps that it waits for."""


class Workflow(Runner):
    """The base of runners that combine the results of other agents and workflows."""

    def __init__(
        self,
        steps: Sequence[Runner],
        name: str,
        description: str,
        config: Config | None,
        store: ConversationStore | None,
    ) -> None:
        if not steps or not all(isinstance(step, Runner) for step in steps):
            raise ConfigError(f"The workflow {name} needs one or more agents or workflows.")
        super().__init__(name, description, config, store)
        self.steps = tuple(steps)

    @abstractmethod
    def graph(self) -> Graph: ...

    @abstractmethod
    async def combine(self, run: Run) -> str:
        """Run the steps, merge their state, and give the result."""

    def plan(self) -> dict[str, Any]:
        return {"steps": [[key, name, list(after)] for key, (name, after) in self.graph().items()]}

    async def drive(self, run: Run) -> None:
        if any(message.role == "assistant" for message in run.own_messages):
            return
        text = await self.combine(run)
        run.append(Message("assistant", (Text(text),), ending="end"))


class Sequential(Workflow):
    """A workflow that runs its steps one after another.

    Each step gets the original input, or with `pass_output` the result before it.
    """

    def __init__(
        self,
        steps: Sequence[Runner],
        *,
        pass_output: bool = False,
        name: str = "sequence",
        description: str = "",
        config: Config | None = None,
        store: ConversationStore | None = None,
    ) -> None:
        super().__init__(steps, name, description, config, store)
        self.pass_output = pass_output

    def graph(self) -> Graph:
        graph: Graph = {}
        before: list[str] = []
        for index, step in enumerate(self.steps):
            key = step_key(index, step)
            graph[key] = step.name, before
            before = [key]
        return graph

    async def combine(self, run: Run) -> str:
        parts: Sequence[Part] = run.request.parts
        for index, step in enumerate(self.steps):
            result = await run.child(step, step_key(index, step), parts)
            run.token.check()
            if result.status != "completed":
                raise result.halt(step.name)
            adopt(run, step.name, result)
            if self.pass_output:
                parts = [Text(result.text or "(The step before this one gave no text.)")]
        return result.text


class Parallel(Workflow):
    """A workflow that runs its steps concurrently on the same input.

    The strategy `collect_all` returns a JSON array of the replies, and `first` the first success.
    """

    def __init__(
        self,
        steps: Sequence[Runner],
        *,
        merge_strategy: Literal["collect_all", "first"] = "collect_all",
        name: str = "parallel",
        description: str = "",
        config: Config | None = None,
        store: ConversationStore | None = None,
    ) -> None:
        if merge_strategy not in ("collect_all", "first"):
            raise ConfigError(f"merge_strategy is collect_all or first, not {merge_strategy!r}.")
        super().__init__(steps, name, description, config, store)
        self.merge_strategy = merge_strategy

    def graph(self) -> Graph:
        return {step_key(index, step): (step.name, ()) for index, step in enumerate(self.steps)}

    async def combine(self, run: Run) -> str:
        first = self.merge_strategy == "first"
        ended = dict[int, Result]()
        async with group(run) as (token, tasks):
            for index, step in enumerate(self.steps):
                work = run.child(step, step_key(index, step), run.request.parts, token=token)
                tasks[asyncio.create_task(work)] = index
            while tasks:
                for index, result in await next_ended(run, tasks):
                    ended[index] = result
                    if first and result.status == "completed" and not result.reason:
                        adopt(run, self.steps[index].name, result)
                        return result.text
                    if not first and result.status in ("failed", "aborted"):
                        raise result.halt(self.steps[index].name)
        results = [(self.steps[index].name, ended[index]) for index in sorted(ended)]
        if first and not any(result.status in SUSPENSIONS for _, result in results):
            for name, result in results:  # A cut or refused reply, for want of a better one.
                if result.status == "completed":
                    adopt(run, name, result)
                    return result.text
        raise_unfinished(results)
        for name, result in results:
            adopt(run, name, result)
        return json.dumps([result.text for _, result in results], ensure_ascii=False)


Tasks = dict["asyncio.Task[Result]", int]


def step_key(index: int, step: Runner) -> str:
    return f"{index}:{step.name}"


def adopt(run: Run, step: str, result: Result) -> None:
    """Take over a completed step's state, and its remark if its reply was cut, refused or empty."""
    run.state.merge(result.change)
    if result.reason:
        run.remark = f"{run.remark} {step}: {result.reason}".strip()[:1000]


@asynccontextmanager
async def group(run: Run) -> AsyncIterator[tuple[CancellationToken, Tasks]]:
    """Yield a child token and a dict of tasks. On exit, cancel and await those still running."""
    token = run.token.child()
    tasks = Tasks()
    try:
        yield token, tasks
    finally:
        token.cancel("No longer needed.")
        await wait_for_all(tasks)
        for task in tasks:
            mark_retrieved(task)


async def next_ended(run: Run, tasks: Tasks) -> list[tuple[int, Result]]:
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    run.token.check()
    return [(tasks.pop(task), task.result()) for task in sorted(done, key=tasks.__getitem__)]


def raise_unfinished(results: Sequence[tuple[str, Result]]) -> None:
    """Raise the `Halt` of a step that did not complete, preferring one the user can act on."""
    unfinished = [(name, result) for name, result in results if result.status != "completed"]
    if unfinished:
        name, result = min(
            unfinished,
            key=lambda each: (each[1].status != "needs_input", each[1].status not in SUSPENSIONS),
        )
        raise result.halt(name)
