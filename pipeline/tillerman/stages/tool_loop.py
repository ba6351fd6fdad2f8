"""Stage three: a result for each call of the latest reply."""

import asyncio
from collections.abc import Mapping, Sequence

from tillerman.core.messages import Message, ToolCall
from tillerman.core.outcome import Halt
from tillerman.stages import offer
from tillerman.stages.tool_call import Call
from tillerman.stages.turn import Turn
from tillerman.system.cancellation import wait_for_all
from tillerman.tools.titles import title_of
from tillerman.tools.tool import Tool

MOST_AT_ONCE = 16
LONGEST_CYCLE = 3


async def run_tools(turn: Turn, reply: Message, calls: Sequence[ToolCall]) -> None:
    """Run a reply's calls: neighbours that read or that delegate concurrently, others in order."""
    tools = offer.usable(turn)
    waiting = [Call(turn, reply, call) for call in calls]
    for position, each in enumerate(waiting, 1):
        each.later = waiting[position:]
    batches = _batches(waiting, tools)
    for batch in batches:
        if _delegates(batch[0], tools):  # One helper's question does not call off the others.
            for each in batch:
                each.later = batch[-1].later
    try:
        for batch in batches:
            unanswered = [call for call in batch if not call.signature]
            if unanswered:
                await _run_concurrently(unanswered)
            turn.token.check()
    finally:
        is_kept = turn.tree.is_abandoned and any(c.record.status == "approving" for c in waiting)
        if turn.token.cancelled and not is_kept:
            for call in waiting:
                call.withdraw()
    _check_progress(turn, waiting)


def _batches(calls: Sequence[Call], tools: Mapping[str, Tool]) -> list[list[Call]]:
    """Group the calls that run at the same time. A call that asks is the last of its group."""
    batches: list[list[Call]] = []
    has_room = False
    for call in calls:
        tool = tools.get(call.name)
        if batches and _delegates(call, tools) and _delegates(batches[-1][0], tools):
            batches[-1].append(call)
            continue
        if tool is None or not tool.read_only:
            batches.append([call])
            has_room = False
            continue
        if not has_room:
            batches.append([])
        batches[-1].append(call)
        has_room = len(batches[-1]) < MOST_AT_ONCE and not (tool.asks or call.has_asked)
    return batches


def _delegates(call: Call, tools: Mapping[str, Tool]) -> bool:
    return call.name in tools and tools[call.name].delegates


async def _run_concurrently(calls: Sequence[Call]) -> None:
    tasks = [asyncio.create_task(call.answer()) for call in calls]
    try:
        await asyncio.wait(tasks)
    except asyncio.CancelledError:
        for call in calls:
            call.token.cancel()
        raise
    finally:
        await wait_for_all(tasks)
        errors = [task.exception() for task in tasks if not task.cancelled()]
    if error := min(filter(None, errors), key=_is_pause, default=None):
        raise error


def _is_pause(error: BaseException) -> bool:
    """True for a pause, which says less than the question that may have caused it."""
    return isinstance(error, Halt) and error.status == "paused"


def _check_progress(turn: Turn, calls: Sequence[Call]) -> None:
    """Halt the run as `stuck` if one step, or a short cycle of steps, keeps repeating."""
    steps = turn.recent_steps
    most = turn.config.max_repeats
    steps.append(hash(tuple(call.signature for call in calls)))
    if not most:
        return
    for period in range(1, LONGEST_CYCLE + 1):
        if steps[-period * most :] == steps[-period:] * max(most, 2):
            raise Halt(
                "stuck",
                f"The model has repeated “{title_of(calls[0].name)}” {most} times, "
                "with the same result.",
            )
