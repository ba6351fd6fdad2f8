import asyncio
import json
import threading

import pytest

from tests.support.script import Say, call, refusal
from tests.support.waiting import until
from tillerman import (
    AgentBuilder,
    ConfigError,
    Dag,
    Parallel,
    Scope,
    Sequential,
    Task,
    TaskChanged,
    ToolContext,
    as_tool,
    builtin_tools,
)


@pytest.fixture
def agent(provider, server):
    """By default it answers with its name around its input."""
    server.otherwise = lambda seen: f"{seen.system}({seen.last})"
    return lambda name, *tools: (
        AgentBuilder(name)
        .provider(provider())
        .system_prompt(name)
        .tools(*tools)
        .limits(max_retries=0)
        .build()
    )


@pytest.mark.parametrize(("passing", "result"), [(False, "b(x)"), (True, "b(a(x))")])
async def test_a_sequence_passes_the_input_or_the_output(agent, passing, result):
    assert (await Sequential([agent("a"), agent("b")], pass_output=passing).run("x")).text == result


async def test_parallel_collects_in_declared_order_and_nests(agent):
    flow = Parallel([Sequential([agent("a"), agent("b")], pass_output=True), agent("c")])
    assert json.loads((await flow.run("x")).text) == ["b(a(x))", "c(x)"]


async def test_parallel_merges_only_changed_public_keys_in_declared_order(agent, server, store):
    def put(context: ToolContext, name: str) -> None:
        context.state.update({name: context.state.get("both"), "both": name, "__own": name})

    server.otherwise = lambda seen: (
        "Done"
        if seen.results
        else Say(calls=[("put", {"name": seen.system})], pace=0.02 * (seen.system == "a"))
    )
    await Parallel([agent("a", put), agent("b", put)], store=store).run("x")
    assert await store.load_session_state(Scope()) == {"a": None, "b": None, "both": "b"}


@pytest.mark.parametrize(
    ("strategy", "status"), [("first", "completed"), ("collect_all", "failed")]
)
async def test_the_first_success_or_failure_cancels_the_rest(agent, server, strategy, status):
    slow_is_asked = threading.Event()

    def model(seen):
        if seen.system == "slow":
            slow_is_asked.set()
            return Say(hold_at=0)
        slow_is_asked.wait(30)
        return "Won" if strategy == "first" else refusal(400)

    server.otherwise = model
    assert (
        await Parallel([agent("slow"), agent("quick")], merge_strategy=strategy).run("x")
    ).status == status
    await until(lambda: any(seen.hung_up for seen in server.requests))


async def test_a_dag_fills_its_prompts_and_gives_the_last_sink(agent, server):
    server.script('{"city": "Oslo", "who": "json"}')
    tasks = [
        Task("end", agent("e"), "${city} {who} ${tone} ${input} ${other} {first}", ["first"]),
        Task("first", agent("f"), "Go"),
    ]
    outcome = await Dag(tasks).run("x", variables={"tone": "dry", "who": "variable"})
    assert outcome.text == 'e(Oslo json dry x ${other} {"city": "Oslo", "who": "json"})'


async def test_a_dag_starts_tasks_early_within_its_limit(agent, server):
    held, worker = Say("Held", hold_at=0), agent("w")
    server.otherwise = lambda seen: held if "slow" in seen.last else "Quick"
    tasks = [
        Task("a", worker, "slow"),
        Task("b", worker, "b"),
        *(Task(id, worker, "slow", ["b"]) for id in "cd"),
    ]
    handle = Dag(tasks, concurrency=2).start("x")
    await until(lambda: len(server.requests) == 3)
    await asyncio.sleep(0.1)
    assert len(server.requests) == 3 and "Quick" in server.requests[2].last
    held.release.set()
    assert (await handle).status == "completed"


async def test_a_task_is_retried_from_its_journal(agent, server):
    effects = []

    def act() -> None:
        effects.append(1)

    server.script(call("act"), refusal(500), refusal(500), "Done")
    assert (await Dag([Task("a", agent("a", act), "Go")]).run("x")).text == "Done" and effects == [
        1
    ]


@pytest.mark.parametrize(("status", "attempts"), [(500, 3), (401, 1)])
async def test_a_failed_task_fails_the_run_and_skips_its_dependents(
    agent, server, status, attempts
):
    server.otherwise = refusal(status)
    flow = Dag([Task("a", agent("a"), "Go", max_retries=2), Task("b", agent("b"), "Go", ["a"])])
    events = [event async for event in flow.start("x")]
    assert [(e.id, e.status) for e in events if isinstance(e, TaskChanged)] == [
        ("a", "running"),
        ("a", "failed"),
        ("b", "skipped"),
    ]
    assert (events[-1].status, len(server.requests)) == ("failed", attempts)


async def test_a_cycle_is_printed(agent):
    with pytest.raises(ConfigError, match="circular dependency: a → b → a"):
        Dag([Task("a", agent("a"), "", ["b"]), Task("b", agent("b"), "", ["a"])])


async def test_an_answer_goes_to_the_question_that_was_shown(agent, server, store):
    ask = builtin_tools()["ask_user"]
    server.otherwise = lambda seen: (
        f"{seen.system}={seen.last}"
        if seen.results
        else Say(
            "Hm. " * 3,
            calls=[("ask_user", {"question": seen.system})],
            pace=0.03 * (seen.system == "a"),
        )
    )
    flow = Parallel([agent("a", ask), agent("b", ask)], store=store)
    outcome = await flow.run("x")
    while outcome.status == "needs_input":
        outcome = await flow.run(f"for {outcome.reason}")
    assert json.loads(outcome.text) == ["a=for a", "b=for b"]


@pytest.mark.parametrize(
    "flow",
    [Sequential, Parallel, lambda steps: Dag([Task(s.name, s, "x") for s in steps])],
)
async def test_a_step_with_an_empty_reply_is_reported(agent, server, flow):
    server.otherwise = lambda seen: Say("") if seen.system == "a" else "Fine."
    outcome = await flow([agent("a"), agent("b")]).run("x")
    assert (outcome.status, outcome.reason) == ("completed", "a: The model's reply was empty.")


async def test_an_empty_reply_does_not_win_a_race_and_a_caller_is_told_of_one(agent, server):
    server.otherwise = lambda seen: (
        Say("") if seen.system == "a" else Say("Slow and sure.", pace=0.03)
    )
    race = Parallel([agent("a"), agent("b")], merge_strategy="first")
    assert (await race.run("x")).text == "Slow and sure."
    server.script(call("a", input="x"))
    await agent("boss", as_tool(agent("a"))).run("x")
    assert server.requests[-1].last == "[The model's reply was empty.]"


async def test_agents_without_names_or_with_names_in_any_script_are_distinct(
    pipeline, agent, server
):
    helpers = as_tool(agent("翻訳")), as_tool(agent("要約")), as_tool(pipeline(), name="inner")
    server.script(call("inner", input="x"), "From within.")
    await pipeline(*helpers).run("x")
    assert server.requests[-1].last == "From within."
