import logging

import pytest

from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman import (
    Abort,
    AgentBuilder,
    Callback,
    ConfigError,
    Denial,
    Keyword,
    LoggingCallback,
    MaxIterations,
    PersistentMemory,
    Scope,
    Sequential,
    State,
    StateChange,
    StructuredOutput,
    SubAgentPolicy,
    ToolContext,
    UnboundedMemory,
    WindowedMemory,
    as_tool,
    builtin_tools,
)

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.fixture
def agent(provider, store):
    return lambda name="agent": (
        AgentBuilder(name).provider(provider()).store(store).system_prompt(name)
    )


@pytest.mark.parametrize(
    ("builder", "reason"),
    [
        (lambda: AgentBuilder(), "no provider"),
        (lambda: AgentBuilder().provider("openai"), "no model"),
        (lambda: AgentBuilder().provider("ollama").model("m").limits(steps=3), "no limit"),
        (lambda: AgentBuilder().provider("ollama").model("m").callbacks(object()), "callback"),
        (
            lambda: (
                AgentBuilder().provider("ollama").model("m").tools(*[builtin_tools()["notes"]] * 2)
            ),
            "notes",
        ),
    ],
)
def test_a_wrong_combination_fails_at_build(builder, reason):
    with pytest.raises(ConfigError, match=reason):
        builder().build()


@pytest.mark.parametrize(("mode", "steps"), [("all", 3), ("any", 2)])
async def test_criteria_vote_and_the_model_is_told_what_is_missing(agent, server, mode, steps):
    async def is_long(turn, text):
        return len(text) > 8 or "Say more."

    server.script("done", "DONE", "DONE at last")
    outcome = (
        await agent()
        .criteria(Keyword("DONE"), is_long, MaxIterations(5), mode=mode)
        .build()
        .run("Go")
    )
    assert (outcome.status, outcome.steps) == ("completed", steps)
    assert "DONE" in server.requests[1].last and "Say more." in server.requests[1].last


async def test_the_cap_with_criteria_unmet_keeps_the_last_text(agent):
    outcome = await agent().criteria(Keyword("DONE"), MaxIterations(2)).build().run("Go")
    assert (outcome.status, outcome.text, outcome.steps) == ("max_iterations", "Fine.", 2)


async def test_structured_output_is_fenced_or_bare_and_the_provider_gets_the_schema(agent, server):
    server.script("Prose", '{"n": "x"}', '```json\n{"n": 1}\n```')
    assert (await agent().criteria(StructuredOutput(SCHEMA)).build().run("Go")).steps == 3
    assert server.requests[0].body["response_format"]["json_schema"]["schema"] == SCHEMA


async def test_callbacks_fire_in_order_and_the_log_has_no_content(agent, server, caplog):
    fired = []

    class Note(Callback):
        def after_tool_call(self, turn, call, result):
            fired.append(result.is_error)

        async def after_model_call(self, turn, reply):
            fired.append(len(caplog.records))
            return None if reply.calls else "Replaced"

    caplog.set_level(logging.INFO, "tillerman.agent")
    server.script(call("calculator", expression="private/0"))
    outcome = (
        await agent()
        .tools(builtin_tools()["calculator"])
        .callbacks(LoggingCallback(), Note())
        .build()
        .run("private")
    )
    hooks = [message.split()[0] for message in caplog.messages]
    assert hooks == [
        "before_model_call",
        "after_model_call",
        "before_tool_call",
        "after_tool_call",
        "before_model_call",
        "after_model_call",
    ]
    assert (outcome.text, fired) == ("Replaced", [2, True, 6]) and "private" not in caplog.text


async def test_a_callback_can_abort(agent, server):
    class Guard:
        def before_model_call(self, turn, request):
            raise Abort("Not today")

    outcome = await agent().callbacks(Guard()).build().run("Go")
    assert (outcome.status, outcome.reason, server.requests) == ("aborted", "Not today", [])


@pytest.mark.parametrize(
    ("memory", "direct", "as_step"),
    [(None, "abc", "c"), (UnboundedMemory(), "abc", "abc"), (WindowedMemory(1), "bc", "bc")],
)
async def test_memory_counts_turns_and_deletes_nothing(
    agent, server, store, memory, direct, as_step
):
    built = agent().memory(memory).tools(builtin_tools()["calculator"]).build()
    for session, runner, wanted in (
        ("1", built, direct),
        ("2", Sequential([built], store=store), as_step),
    ):
        for text in "abc":
            server.script(call("calculator", expression="1"))
            await runner.run(text, session=session)
        assert "".join(text for role, text in server.requests[-1].turns if role == "user") == wanted
        assert len(await store.load_turns(Scope(session=session))) == 3


async def test_persistent_memory_outlasts_the_agent(provider, server, store):
    for text in "abc":
        await (
            AgentBuilder()
            .provider(provider())
            .memory(PersistentMemory(store, window=1))
            .build()
            .run(text)
        )
    assert [text for role, text in server.requests[-1].turns if role == "user"] == ["b", "c"]
    assert [message.text for message in await store.messages(Scope())][::2] == ["a", "b", "c"]


async def test_state_is_shared_across_runs_and_reads_fall_through(agent, server, store):
    def bump(context: ToolContext) -> str:
        context.state["n"] = context.state.get("n", 0) + context.state["step"]
        return f"{context.state['n']} {context.state['unit']}"

    await store.change_app_state("tillerman", StateChange({"step": 1, "unit": "kg"}))
    await store.change_user_state("tillerman", "default", StateChange({"step": 5}))
    for _ in range(2):
        server.script(call("bump"))
        await agent().tools(bump).build().run("Go")
    assert server.requests[-1].last == "10 kg" and await store.load_session_state(Scope()) == {
        "n": 10
    }


def test_a_snapshot_is_deep_and_a_merge_leaves_private_keys():
    state = State({"list": [1]})
    state.snapshot()["list"].append(2)
    state.merge({"a": 1, "__own": 2})
    assert state.snapshot() == {"list": [1], "a": 1}


@pytest.mark.parametrize(
    ("policy", "wanted"),
    [
        (None, "Fine."),
        (SubAgentPolicy(allow_sub_agents=False), "not allowed"),
        (SubAgentPolicy(deny=["low"]), "denied"),
        (SubAgentPolicy(max_depth=1), "depth 1"),
    ],
)
async def test_a_policy_binds_all_below_and_refusals_go_to_the_model(agent, server, policy, wanted):
    middle = agent("middle").sub_agent(agent("low").build()).build()
    server.script(call("middle", input="a"), call("low", input="b"))
    assert (await agent("top").sub_agent(middle, policy).build().run("Go")).status == "completed"
    assert wanted in [seen for seen in server.requests if seen.system == "middle"][-1].last


async def test_a_circular_call_is_refused(agent, server):
    top = agent("top").sub_agent(low := agent("low").build()).build()
    low.tools.add(as_tool(top))
    server.script(call("low", input="a"), call("top", input="b"))
    await top.run("Go")
    assert "top → low → top" in server.requests[2].last


async def test_a_question_from_deep_down_suspends_and_later_steps_follow(agent, server, store):
    boss = (
        agent("boss").sub_agent(agent("clerk").tools(builtin_tools()["ask_user"]).build()).build()
    )
    flow = Sequential([boss, agent("last").build()], store=store)
    server.script(call("clerk", input="a"), call("ask_user", question="Colour?"))
    outcome = await flow.run("Go")
    assert (outcome.status, outcome.text) == ("needs_input", "Colour?")
    assert (await flow.run("blue")).status == "completed"
    assert [(seen.system, seen.last) for seen in server.requests[2:]] == [
        ("clerk", "blue"),
        ("boss", "Fine."),
        ("last", "Go"),
    ]


async def test_stop_pause_and_the_cost_cap_reach_through_nesting(provider, server, store):
    low = (
        AgentBuilder("low")
        .provider(provider(model="gpt-4o"))
        .tools(builtin_tools()["calculator"])
        .build()
    )
    top = (
        AgentBuilder("top")
        .provider(provider(model="gpt-4o"))
        .store(store)
        .sub_agent(Sequential([low], name="flow"))
        .limits(max_cost=1)
        .build()
    )
    server.script(
        call("flow", input="a"),
        Say(hold_at=0),
        held := Say(calls=[("calculator", {"expression": "1"})], hold_at=1),
    )
    server.script(Say(calls=[("calculator", {"expression": "2"})], tokens=(500_000, 0)))
    handle = top.start("Go")
    await until(lambda: len(server.requests) == 2)
    handle.stop()
    assert (await handle).status == "cancelled" and await until(lambda: server.requests[1].hung_up)
    handle = top.start(None)
    await until(lambda: len(server.requests) == 3)
    handle.pause()
    held.release.set()
    assert [(await handle).status, (await top.resume()).status] == ["paused", "cost_limit"]


@pytest.mark.parametrize(
    ("hook", "status", "calls"),
    [
        ("before_model_call", "aborted", 0),
        ("after_model_call", "aborted", 0),
        ("before_tool_call", "completed", 0),
        ("after_tool_call", "aborted", 1),
    ],
)
async def test_a_denial_from_any_hook_is_obeyed(server, provider, hook, status, calls):
    ran = []

    def erase():
        ran.append(1)

    guard = type("Guard", (), {hook: lambda *_: Denial("Not today.")})()
    server.script(call("erase"))
    agent = AgentBuilder("a").provider(provider()).tools(erase).callbacks(guard).build()
    outcome = await agent.run("Go")
    assert (outcome.status, len(ran)) == (status, calls)
    assert "Not today." in (outcome.reason or server.requests[-1].last)


async def test_each_question_of_one_call_gets_its_own_answer(server, pipeline):
    async def interview(context: ToolContext):
        return [await context.ask(question) for question in ("Name?", "Town?", "Town?")]

    server.script(call("interview"), lambda seen: seen.last)
    said = [(await pipeline(interview).run(text)).text for text in ("Go", "A", "B", "C")]
    assert said == ["Name?", "Town?", "Town?", '["A", "B", "C"]']
