"""Tasks that start as soon as those they depend on have ended."""

import asyncio
import json
import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from tillerman.agents.criteria import json_in
from tillerman.agents.workflows import Graph, Workflow, adopt, group, next_ended, raise_unfinished
from tillerman.core.config import Config
from tillerman.core.errors import ConfigError
from tillerman.core.events import TaskChanged
from tillerman.core.messages import Part, Text
from tillerman.core.outcome import SUSPENSIONS
from tillerman.runs.run import Result, Run
from tillerman.runs.runner import Runner
from tillerman.store.protocols import ConversationStore
from tillerman.system.cancellation import CancellationToken

_PLACEHOLDER = re.compile(r"\$?\{([^{}\s]{1,200})\}")
_WORTH_RETRYING = ("rate_limit", "server", "network", "internal")


@dataclass(frozen=True, slots=True)
class Task:
    """One node of a `Dag`: an agent, its prompt, and the ids of the tasks that it waits for.

    `${name}` or `{name}` in the prompt is filled from the dependencies' JSON replies, then the
    run's variables, then a dependency's id or `input`. Any other stays as written.
    """

    id: str
    agent: Runner
    prompt: str
    dependencies: Sequence[str] = ()
    max_retries: int = 3


class CircularDependency(ConfigError):
    def __init__(self, cycle: Sequence[str]) -> None:
        shown = cycle if len(cycle) < 30 else [*cycle[:20], "…", *cycle[-3:]]
        super().__init__(f"circular dependency: {' → '.join(shown)}")
        self.cycle = cycle


def in_order(dependencies: Mapping[str, Iterable[str]]) -> list[str]:
    try:
        return list(TopologicalSorter(dependencies).static_order())
    except CycleError as error:
        raise CircularDependency(error.args[1][::-1]) from None


class Dag(Workflow):
    """A workflow that starts each task as soon as its dependencies have completed.

    The result is the reply of the last declared task that nothing depends on.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        *,
        concurrency: int = 4,
        name: str = "dag",
        description: str = "",
        config: Config | None = None,
        store: ConversationStore | None = None,
    ) -> None:
        super().__init__([task.agent for task in tasks], name, description, config, store)
        by_id: dict[str, Task] = {}
        for task in tasks:
            if by_id.setdefault(task.id, task) is not task:
                raise ConfigError(f"There are two tasks named {task.id!r}.")
        needed = {dependency for task in tasks for dependency in task.dependencies}
        if missing := needed - by_id.keys():
            raise ConfigError(f"The dependency {min(missing)!r} is not a task of {name}.")
        if concurrency < 1:
            raise ConfigError("concurrency must be 1 or more.")
        self.tasks = [by_id[id] for id in in_order({task.id: task.dependencies for task in tasks})]
        self.concurrency = concurrency
        self._last = [task.id for task in tasks if task.id not in needed][-1]

    def graph(self) -> Graph:
        return {task.id: (task.id, task.dependencies) for task in self.tasks}

    async def combine(self, run: Run) -> str:
        positions = {task.id: position for position, task in enumerate(self.tasks)}
        order = TopologicalSorter({task.id: task.dependencies for task in self.tasks})
        order.prepare()
        ready = deque(order.get_ready())
        results = dict[str, Result]()
        async with group(run) as (token, running):
            while ready or running:
                while ready and len(running) < self.concurrency:
                    task = self.tasks[positions[ready.popleft()]]
                    work = _run_task(run, task, _task_input(run, task, results), token)
                    running[asyncio.create_task(work)] = positions[task.id]
                for position, result in await next_ended(run, running):
                    results[self.tasks[position].id] = result
                    if result.status == "completed":
                        adopt(run, self.tasks[position].id, result)
                        order.done(self.tasks[position].id)
                ready += order.get_ready()
        self._report_skipped(run, results)
        raise_unfinished(list(results.items()))
        return results[self._last].text

    def _report_skipped(self, run: Run, results: Mapping[str, Result]) -> None:
        """Report the tasks that will never start, because one that they need has failed."""
        may_go_on = ("completed", *SUSPENSIONS)
        lost = {id for id, result in results.items() if result.status not in may_go_on}
        for task in self.tasks:
            if lost.intersection(task.dependencies):
                lost.add(task.id)
                run.tree.emit(TaskChanged(task.id, "skipped", run=run.id))


async def _run_task(
    run: Run, task: Task, parts: Sequence[Part], token: CancellationToken
) -> Result:
    run.tree.emit(TaskChanged(task.id, "running", run=run.id))
    for _ in range(task.max_retries + 1):
        result = await run.child(task.agent, task.id, parts, token=token)
        if result.error is None or result.error.kind not in _WORTH_RETRYING or token.cancelled:
            break
    if result.status == "completed" or result.status == "cancelled":
        run.tree.emit(TaskChanged(task.id, result.status, run=run.id))
    elif result.status in SUSPENSIONS:
        run.tree.emit(TaskChanged(task.id, "pending", run=run.id))
    else:
        run.tree.emit(TaskChanged(task.id, "failed", run=run.id))
    return result


def _task_input(run: Run, task: Task, results: Mapping[str, Result]) -> list[Part]:
    replies = {id: results[id].text for id in task.dependencies}
    values: dict[str, Any] = {"input": run.request.text, **replies, **run.tree.variables}
    for reply in replies.values():
        with suppress(ValueError):
            found = json_in(reply)
            if isinstance(found, dict):
                values |= found

    def fill(slot: re.Match[str]) -> str:
        value = values.get(slot[1], slot[0])
        if isinstance(value, str):
            return value
        return json.dumps(value, ensure_ascii=False)

    used = set(_PLACEHOLDER.findall(task.prompt))
    texts = []
    for id, reply in replies.items():
        is_in_prompt = id in used and values[id] is reply
        if not is_in_prompt:
            texts.append(f"The result of the task {id}:\n{reply}")
    texts.append(_PLACEHOLDER.sub(fill, task.prompt))
    attached = []
    if "input" in used:
        attached = [part for part in run.request.parts if not isinstance(part, Text)]
    return [*attached, Text("\n\n".join(texts))]
