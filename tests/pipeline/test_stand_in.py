"""The recommended model on the real engine, with a stand-in for its file."""

import sys
from dataclasses import replace

import psutil
import pytest

from tests.support.stand_in import KERNEL, REAL_SIZE, THOUGHT, Shape, write_stand_in
from tillerman import Config, ModelOptions, Pipeline, builtin_tools
from tillerman.core.config import EFFORTS
from tillerman.core.messages import Message, Request, Text
from tillerman.providers.local import catalogue, server
from tillerman.providers.local.engine import Engine
from tillerman.providers.local.models import LocalProvider

QWEN = catalogue.find("qwen3.5-4b")
HELLO = Request([Message("user", (Text("Hello"),))])
TOTAL = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
CALL = "\n<function=calculator>\n<parameter=expression>\n17 * 23\n</parameter>\n</function>\n"


@pytest.fixture
def qwen(host):
    """Writes the stand-in where the download would be, and returns a maker of providers."""

    def install(**how):
        host.local.folder.mkdir(exist_ok=True)
        write_stand_in(host.local.path(QWEN), **how)
        return lambda **options: provider_of(host, **options)

    return install


def provider_of(host, model=QWEN, context_window=2048, **options):
    return LocalProvider(host.local, model, ModelOptions(context_window=context_window, **options))


async def body_of(provider):
    return (await provider.preview(HELLO))[1]


def engine_process():
    children = psutil.Process().children(recursive=True)
    ours = [each for each in children if "local.server" in str(each.cmdline())]
    return next(each for each in ours if set(each.children()).isdisjoint(ours))


async def test_thinking_is_off_for_no_effort_and_bounded_otherwise(qwen):
    make = qwen()
    for options, most in (
        ({"reasoning_effort": "none"}, 0),
        ({"thinking_budget": 0}, 0),
        ({}, 128),
        ({"reasoning_effort": "high"}, 512),
        ({"reasoning_effort": "high", "max_output_tokens": 200}, 100),
        ({"reasoning_effort": "high", "thinking_budget": 20}, 20),
    ):
        events = [event async for event in Pipeline(make(**options)).start("Hello")]
        (reply,) = (event for event in events if event.type == "reply")
        assert most - 2 <= reply.reasoning.count(THOUGHT) <= most, options
        assert bool(reply.reasoning) == bool(most)
        assert (events[-1].status, events[-1].text) == ("completed", "Done.")

    outcome = await Pipeline(make(thinking_budget=500, max_output_tokens=30)).run("Hello")
    assert outcome.status == "failed" and "lower effort" in outcome.reason


async def test_more_effort_never_gets_less_thinking_and_always_leaves_room(host):
    for context in (4096, 32768):
        providers = [provider_of(host, QWEN, context, reasoning_effort=e) for e in EFFORTS[1:]]
        budgets = [(await body_of(each))["reasoning_budget_tokens"] for each in providers]
        assert budgets == sorted(budgets) and 0 < budgets[0] < budgets[-1] <= context // 4


async def test_effort_bounds_the_thinking_on_a_llama_cpp_server_of_ones_own(provider):
    options = ModelOptions(reasoning_effort="low", top_k=5, min_p=0.1)
    body = await body_of(provider("llamacpp", options=options))
    assert (body["reasoning_budget_tokens"], body["top_k"], body["min_p"]) == (512, 5, 0.1)
    assert "reasoning_budget_tokens" not in await body_of(provider("llamacpp"))
    other = await body_of(provider("openai", options=options))
    assert not other.keys() & {"reasoning_budget_tokens", "top_k", "min_p"}


async def test_the_engine_samples_as_the_card_asks_unless_the_user_says_otherwise(host, qwen):
    qwen()
    names = "temperature", "top_p", "top_k", "min_p", "presence_penalty"
    for model, options, expected in (
        (QWEN, {}, [1.0, 0.95, 20, 0, 1.5]),
        (QWEN, {"reasoning_effort": "none"}, [0.7, 0.8, 20, 0, 1.5]),
        (QWEN, {"temperature": 0, "top_k": 5, "presence_penalty": 0}, [0, 0.95, 5, 0, 0]),
        (catalogue.find("qwen3-4b"), {}, [0.6, 0.95, 20, 0, 1.5]),
    ):
        body = await body_of(provider_of(host, model, max_output_tokens=1, **options))
        del body["stream_options"]
        async with host.local.engine(QWEN, 2048) as engine:
            answer = await engine.post(
                "chat/completions", body | {"stream": False, "verbose": True}
            )
        used = answer["__verbose"]["generation_settings"]
        assert [used[name] for name in names] == pytest.approx(expected)


def state_bytes(shape):
    values = shape.state * shape.value_heads
    channels = values + 2 * shape.state * shape.key_groups
    return shape.layers * 3 // 4 * (shape.state * values + (KERNEL - 1) * channels) * 4


async def test_a_long_chat_keeps_no_more_states_than_are_planned(host, qwen):
    assert QWEN.state_bytes == state_bytes(REAL_SIZE)
    without_states = replace(QWEN, state_bytes=0)
    planned = (QWEN.memory(2048) - without_states.memory(2048)) // QWEN.state_bytes
    assert planned == server.CHECKPOINTS + 1

    shape = Shape(state=128, value_heads=16)
    agent = Pipeline(qwen(shape=shape)(reasoning_effort="none"))
    await agent.run("Hello")
    before = engine_process().memory_info().rss
    for turn in range(10):
        events = [event async for event in agent.start(f"Question {turn}")]
    assert engine_process().memory_info().rss - before < 2 * planned * state_bytes(shape)
    (usage,) = (event.usage for event in events if event.type == "reply")
    assert usage.cached_tokens > 0.75 * usage.input_tokens


async def test_a_schema_does_not_keep_the_model_from_its_tools(qwen):
    model = qwen(says=("<tool_call>", CALL, "</tool_call>"))(thinking_budget=4)
    agent = Pipeline(model, tools=[builtin_tools()["calculator"]], config=Config(max_iterations=2))
    events = [event async for event in agent.start("What is 17 * 23?", output=TOTAL)]
    assert [event.content for event in events if event.type == "tool_result"] == ["391", "391"]


@pytest.mark.parametrize("tools", [[], ["calculator"]])
async def test_a_typed_answer_comes_with_and_without_tools(qwen, tools):
    model = qwen(says=('{"total": 391}',))(thinking_budget=4)
    agent = Pipeline(model, tools=[builtin_tools()[name] for name in tools])
    outcome = await agent.run("What is 17 * 23?", output=TOTAL)
    assert outcome.value == {"total": 391}, outcome.reason


@pytest.mark.skipif(sys.platform != "linux", reason="Only the OpenMP of Linux says how it waits.")
async def test_the_engines_threads_sleep_while_they_wait(host, qwen, monkeypatch):
    qwen()
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    said = []
    read = Engine._read_line
    monkeypatch.setattr(Engine, "_read_line", lambda e, line: (said.append(line), read(e, line)))
    async with host.local.engine(QWEN, 2048) as engine:
        await engine.ready()
    assert any(line.endswith("GOMP_SPINCOUNT = '0'") for line in said)
