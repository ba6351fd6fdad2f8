"""Running one agent over many inputs, each in a session of its own."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence

from tillerman.core.codec import encode, to_json
from tillerman.core.errors import ConfigError
from tillerman.core.events import Outcome
from tillerman.core.messages import Part, final_text, new_id
from tillerman.runs.budget import Budget
from tillerman.runs.options import RunOptions, outcome_of, scope_of
from tillerman.runs.output import Output
from tillerman.store.conversation import Conversation
from tillerman.system.cancellation import CancellationToken, mark_retrieved, wait_for_all

Start = Callable[[Sequence[Part], Output | None, RunOptions], Awaitable[Outcome]]


async def run_batch(
    start: Start,
    inputs: Sequence[Sequence[Part]],
    output: Output | None,
    concurrency: int,
    budget: Budget,
    options: RunOptions,
) -> list[Outcome]:
    if concurrency < 1:
        raise ConfigError("The concurrency must be 1 or more.")
    store = options["store"]
    token = options.get("token", CancellationToken()).child()
    sessions = _sessions(options.get("session") or new_id(), inputs)
    outcomes = dict[int, Outcome]()
    begun = dict[int, tuple[float, bool]]()
    for at, session in enumerate(sessions):
        conversation = Conversation(await store.load(scope_of(options | {"session": session})))
        budget.settled += conversation.spent()
        if run := conversation.current_run():
            text = final_text(conversation.branch())
            if run.status == "completed" and not (output and output.problem(text)):
                outcomes[at] = outcome_of(run, session, text)
            else:
                begun[at] = conversation.spent(), conversation.resumable_run() is not None
    waiting = iter([at for at in range(len(inputs)) if at not in outcomes])

    async def run_one(at: int) -> Outcome:
        if token.cancelled:
            return Outcome("cancelled", sessions[at], "", reason="Stopped.")
        if budget.is_spent:
            return Outcome("cost_limit", sessions[at], "", reason=budget.reason)
        spent, is_resumable = begun.get(at, (0, False))
        own = options | {"session": sessions[at], "token": token, "_budget": (budget, spent)}
        parts = () if is_resumable else inputs[at]
        try:
            return await start(parts, output, own)
        finally:
            if conversation := budget.running.pop(sessions[at], None):
                budget.settled += conversation.spent()

    async def work() -> None:
        for at in waiting:
            outcomes[at] = await run_one(at)

    workers = [asyncio.create_task(work()) for _ in range(min(concurrency, len(inputs)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await wait_for_all(workers)
        for worker in workers:
            mark_retrieved(worker)
    in_order = [outcomes[at] for at in range(len(inputs))]
    if output:
        return [output.typed(each) for each in in_order]
    return in_order


def _sessions(batch: str, inputs: Sequence[Sequence[Part]]) -> list[str]:
    """Named by content, so that a finished input is known again wherever it stands in the list."""
    names = []
    seen = dict[str, int]()
    for parts in inputs:
        fields = [encode(part, lambda data: hashlib.sha256(data).hexdigest()) for part in parts]
        digest = hashlib.sha256(to_json(fields).encode(errors="replace")).hexdigest()[:16]
        seen[digest] = seen.get(digest, 0) + 1
        names.append(f"{batch}/{digest}-{seen[digest]}")
    return names
