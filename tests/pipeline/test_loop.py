import asyncio
import contextlib
import threading
import time
from dataclasses import replace

import pytest

from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman import (
    CancellationToken,
    Config,
    ConfigError,
    Message,
    Pipeline,
    Reply,
    Scope,
    SessionBusyError,
    Stages,
    StoreError,
    Text,
    Tool,
    ToolCall,
    ToolContext,
    ToolStarted,
    Usage,
    builtin_tools,
    tool,
)
from tillerman.system.clock import awake_timeout

CALCULATOR = builtin_tools()["calculator"]


class Echo:
    """A provider as a user would write one."""

    def __init__(self, cost=None, calls=False):
        self.cost, self.calls, self.count = cost, calls, 0

    async def stream(self, request):
        self.count += 1
        yield (text := Text(f"{request.system}{request.messages[-1].text}"))
        calls = [ToolCall("same", "calculator", {"expression": str(self.count)})] * self.calls
        yield Reply((text, *calls), usage=Usage(1, 1, cost=self.cost))


class Notebook:
    """A store as a user would write one."""

    def __init__(self):
        self.records, self.is_full = {}, lambda records: False

    async def load(self, scope):
        return self.records.get(scope, {}).values()

    async def commit(self, scope, records):
        if self.is_full(records):
            raise StoreError("The disk is full.")
        self.records.setdefault(scope, {}).update({(type(r), r.id): r for r in records})

    def lock(self, scope):
        return contextlib.nullcontext()


async def test_it_runs_on_a_users_provider_store_and_stages():
    async def context(turn):
        return replace(await Stages().context(turn), system=f"{len(turn.messages)}:")

    agent = Pipeline(Echo(), store=Notebook(), stages=Stages(context=context))
    assert [(await agent.run(text)).text for text in "ab"] == ["1:a", "3:b"]


async def test_the_other_three_stages_can_be_replaced():
    seen = []

    async def provider(turn, request):
        return Message(
            "assistant",
            (Text("Mine"),) if turn.step else (ToolCall("1", "calculator", {"expression": "2"}),),
        )

    async def tools(turn, reply, calls):
        seen.append(calls[0].name)
        await Stages().tools(turn, reply, calls)

    async def response(turn, reply):
        seen.append(reply.text)
        return True

    await Pipeline(
        Echo(), tools=[CALCULATOR], stages=Stages(provider=provider, tools=tools, response=response)
    ).run("Go")
    assert seen == ["calculator", "Mine"]


async def test_a_bad_call_is_an_error_result_and_reaches_no_tool(server, pipeline):
    ran = []

    def half(n: int) -> float:
        ran.append(n)
        return 1 / n

    server.script(
        Say(calls=[("half", {"n": 0}), ("half", {"n": "x"}), ("half", '{"n": 4'), ("other", {})]),
        Say(calls=[("half", {"n": 2})], stop="length"),
    )
    assert (await pipeline(half).run("Go")).text == "Fine."
    assert ran == [0]
    for result, word in zip(
        server.requests[-1].results,
        ["ZeroDivision", "integer", "JSON", "no tool", "cut"],
        strict=True,
    ):
        assert word in result


async def test_read_only_calls_run_at_once_and_the_others_in_order(server, pipeline):
    barrier, log = asyncio.Barrier(2), []

    async def look() -> int:
        return await barrier.wait()

    async def change(n: int) -> None:
        log.append(n)
        await asyncio.sleep(0.01)
        log.append(n)

    server.script(
        Say(calls=[("look", {}), ("look", {}), ("change", {"n": 1}), ("change", {"n": 2})])
    )
    await pipeline(tool(look, read_only=True), change).run("Go")
    assert log == [1, 1, 2, 2]


async def test_a_deaf_tool_is_abandoned(server, pipeline):
    release = threading.Event()
    server.script(call("deaf"))
    async for event in (
        handle := pipeline(Tool("deaf", "", {"type": "object"}, lambda: release.wait(100))).start(
            "Go"
        )
    ):
        if isinstance(event, ToolStarted):
            handle.stop()
    assert event.status == "cancelled"
    release.set()


async def test_a_tool_that_times_out_is_told_and_the_run_goes_on(server, pipeline):
    told = []

    def slow(context: ToolContext) -> None:
        told.append(context.token.wait(100))

    server.script(call("slow"))
    assert (await pipeline(slow, tool_timeout=0.05).run("Go")).status == "completed"
    assert "timed out" in server.requests[1].last and await until(lambda: told) == [True]


def test_tokens_cancel_downwards_only():
    (middle := (root := CancellationToken()).child()).cancel()
    assert middle.child().cancelled and not root.cancelled and not root.child().cancelled


@pytest.mark.parametrize(
    ("limits", "status", "steps"),
    [({"max_iterations": 3}, "max_iterations", 3), ({"max_cost": 0.25}, "cost_limit", 3)],
)
async def test_a_limit_ends_in_its_outcome_and_continuing_starts_it_afresh(limits, status, steps):
    agent = Pipeline(Echo(0.1, calls=True), tools=[CALCULATOR], config=Config(**limits))
    assert [(o.status, o.steps) for o in (await agent.run("Go"), await agent.resume())] == [
        (status, steps),
        (status, 2 * steps),
    ]


async def test_a_cap_says_when_it_cannot_hold():
    agent = Pipeline(
        Echo(calls=True), tools=[CALCULATOR], config=Config(max_cost=1, max_iterations=2)
    )
    events = [event async for event in agent.start("Go")]
    assert ["cannot hold" in event.text for event in events if event.type == "notice"] == [True]
    assert events[-1].usage.cost is None


async def test_a_known_model_is_priced(server, provider):
    server.script(Say("Hi", tokens=(1_000_000, 0)))
    assert (await Pipeline(provider(model="gpt-4o")).run("Hi")).usage.cost == 2.5


async def test_repeating_is_noticed(server, pipeline):
    server.otherwise = call("calculator", expression="1")
    outcome = await pipeline(CALCULATOR).run("Go")
    assert (outcome.status, outcome.steps) == ("stuck", 5)


async def test_the_timeout_ends_a_stream_but_does_not_count_the_users_time(server, pipeline):
    server.script(Say("Slow reply", hold_at=2))
    assert (await pipeline(timeout=0.3).run("Go")).status == "timed_out"

    async def approve(_):
        await asyncio.sleep(2.2)
        return True

    server.script(call("calculator", expression="1"))
    assert (
        await pipeline(replace(CALCULATOR, policy="ask"), timeout=2).run("Go", approve=approve)
    ).status == "completed"


def test_presets_and_wrong_limits():
    assert [
        (c.max_iterations, c.timeout)
        for c in map(Config.preset, ("default", "Interactive", "long-running"))
    ] == [(25, 600), (10, 120), (100, 3600)]
    with pytest.raises(ConfigError, match="max_iterations"):
        Config(max_iterations=0)


async def test_streaming_text_is_stored_and_a_second_writer_is_refused(server, pipeline, store):
    server.script(Say("Half of it", hold_at=2))
    handle = pipeline().start("Go")
    await until(lambda: server.requests)
    while [message.text for message in await store.messages(Scope())] != ["Go", "Half of"]:
        await asyncio.sleep(0.05)
    for attempt in (pipeline().run("Me"), store.delete(Scope()), store.rewind(Scope(), None)):
        with pytest.raises(SessionBusyError):
            await attempt
    handle.stop()
    await handle


async def test_a_full_disk_stops_the_run_before_the_side_effect(server, provider):
    store, ran = Notebook(), []
    store.is_full = lambda records: any(
        getattr(record, "status", "") == "started" for record in records
    )
    server.script(call("act"))
    outcome = await Pipeline(
        provider(), tools=[Tool("act", "", {"type": "object"}, lambda: ran.append(1))], store=store
    ).run("Go")
    assert (outcome.error.kind, ran) == ("storage", [])


async def test_sqlite_running_out_of_room_is_a_clear_error(server, pipeline, store):
    await pipeline().run("Go")
    await store.database.maintain(lambda db: db.pragma("max_page_count", db.pragma("page_count")))
    server.script(Say("x" * 200_000, chunk=50_000))
    assert "disk is full" in (await pipeline().run("More")).reason


async def test_checkpoints_restore_state_and_branch(server, pipeline, store):
    def count(context: ToolContext) -> int:
        context.state["n"] = context.state.get("n", 0) + 1
        return context.state["n"]

    server.script(*[call("count")] * 5)
    await (agent := pipeline(count, checkpoint_every=2)).run("Go")
    checkpoints = await store.checkpoints(Scope())
    assert [each.name for each in checkpoints] == ["Before “Go”", "After step 2", "After step 4"]
    await store.rewind(Scope(), checkpoints[1].message)
    assert await store.load_session_state(Scope()) == {"n": 2}
    await agent.run("Other way")
    assert server.requests[-1].results == ["1", "2"]


@pytest.mark.parametrize("trace", [True, False])
async def test_spans_nest_and_can_be_turned_off(server, pipeline, store, trace):
    server.script(Say("Breaks off", break_at=1), call("calculator", expression="1"))
    spans = await store.spans(Scope(), (await pipeline(CALCULATOR, trace=trace).run("Go")).run)
    kinds = {span.id: span.kind for span in spans}
    nested = {
        ("run", None),
        ("stage", "run"),
        ("model", "stage"),
        ("retry", "stage"),
        ("tool", "stage"),
    }
    assert {(span.kind, kinds.get(span.parent)) for span in spans} == (nested if trace else set())


async def test_a_machine_that_sleeps_during_a_call_wakes_to_no_timeout(
    server, pipeline, monkeypatch
):
    slept, monotonic = [0], time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + slept[0])

    async def work():
        async with awake_timeout(60):
            await asyncio.sleep(0.01)
            slept[0] = 3600
            await asyncio.sleep(0.05)
        return "Done."

    server.script(call("work"))
    assert (await pipeline(work).run("Go")).status == "completed"
    assert server.requests[-1].results == ["Done."]
    with pytest.raises(TimeoutError):
        async with awake_timeout(0.01):
            await asyncio.Future()
