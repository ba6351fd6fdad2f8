"""An agent or a workflow as a tool."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from tillerman.core.errors import ToolError
from tillerman.core.messages import Text, valid_tool_name
from tillerman.core.outcome import SUSPENSIONS
from tillerman.core.schemas import object_schema
from tillerman.core.state import State
from tillerman.runs.run import Result, Run
from tillerman.runs.runner import Runner
from tillerman.stages.call_context import CallContext
from tillerman.tools.tool import Tool, ToolContext


@dataclass(frozen=True, slots=True, kw_only=True)
class SubAgentPolicy:
    """Limits on delegation for a sub-agent and all below it. The sub-agent itself is at depth 1."""

    allow_sub_agents: bool = True
    deny: Collection[str] = ()
    max_depth: int | None = None


def as_tool(
    runner: Runner,
    policy: SubAgentPolicy | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
) -> Tool:
    """Wrap an agent or a workflow as a tool that takes one string, `input`."""
    rules = policy or SubAgentPolicy()

    async def delegate(context: ToolContext, /, input: str) -> str:
        result = await run_below(call_in_run(context), runner, input, context.state, rules)
        return answer_of(result, runner, context)

    return Tool(
        name or valid_tool_name(runner.name),
        description or runner.description or f"Hand a task to {runner.name} and get its answer.",
        object_schema(
            {"input": {"type": "string", "minLength": 1, "description": "The task, in full"}}
        ),
        delegate,
        timeout=math.inf,
        source="agent",
        resumable=True,
    )


def call_in_run(context: ToolContext) -> CallContext:
    if not isinstance(context, CallContext):
        raise ToolError("A sub-agent can be called only within a run.")
    return context


async def run_below(
    context: CallContext, runner: Runner, task: str, state: State, policy: SubAgentPolicy
) -> Result:
    """Carry out a call as a child run, or take up the one that it had started."""
    caller = context.call.turn.run
    _check_delegation(caller, runner, policy)
    result = await caller.child(
        runner, context.call.key, [Text(task)], token=context.token, state=state, policy=policy
    )
    context.token.check()
    return result


def answer_of(result: Result, runner: Runner, context: ToolContext) -> str:
    """Return a child run's answer as its call's result. Raises if the run has not completed."""
    if result.status in SUSPENSIONS:
        raise result.halt(runner.name)
    if result.status != "completed":
        raise ToolError(f"{runner.name} did not finish. {result.reason}\n{result.text}".strip())
    context.state.merge(result.change)
    if result.reason:
        return f"{result.text}\n\n[{result.reason}]".lstrip()
    return result.text


def _check_delegation(caller: Run, runner: Runner, own: SubAgentPolicy) -> None:
    above = list(caller.lineage())
    if any(run.driver is runner for run in above):
        path = " → ".join([*(run.driver.name for run in reversed(above)), runner.name])
        raise ToolError(f"Refused: this call would be circular ({path}).")
    policies = [own, *(run.policy for run in above if isinstance(run.policy, SubAgentPolicy))]
    # With its steps, or a workflow could smuggle in a denied agent.
    names = {member.name for member in members(runner)}
    for depth, policy in enumerate(policies, 1):
        if depth > 1 and not policy.allow_sub_agents:
            raise ToolError("Refused: this agent is not allowed to call sub-agents.")
        if denied := names.intersection(policy.deny):
            raise ToolError(f"Refused: the agent {min(denied)} is denied here.")
        if policy.max_depth is not None and depth > policy.max_depth:
            raise ToolError(f"Refused: sub-agents may be nested only to depth {policy.max_depth}.")


def members(runner: Runner) -> set[Runner]:
    """Return the runner and its workflow steps, at any depth."""
    found = {runner}
    waiting = [runner]
    while waiting:
        fresh = set(getattr(waiting.pop(), "steps", ())) - found
        found |= fresh
        waiting += fresh
    return found
