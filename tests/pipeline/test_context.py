import re
from dataclasses import replace

import pytest

from tests.support.script import Raw, Say, call, refusal
from tillerman import ModelOptions, Scope, builtin_tools
from tillerman.stages import selection


def is_summary(seen):
    return seen.system.startswith("Summarise")


def fetch(n: int) -> str:
    return f"Result {n}. " + "word " * 800


@pytest.mark.parametrize("told", [8000, None])
@pytest.mark.parametrize("kind", ["openai", "anthropic"])
async def test_a_hundred_large_results_fit_a_small_window(server, pipeline, store, told, kind):
    def model(seen):
        if is_summary(seen):
            return "Still counting."
        assert "Count to a hundred" in seen.text and (
            "The plan" in seen.text or "Saved." in seen.results
        )
        done = int(re.findall(r"Result (\d+)", "Result 0" + seen.text)[-1])
        return call("fetch", n=done + 1) if done < 100 else "Reached 100."

    server.window, server.otherwise = 8000, model
    server.script(call("notes", action="write", text="The plan"))
    agent = pipeline(
        fetch,
        builtin_tools()["notes"],
        kind=kind,
        options=ModelOptions(context_window=told),
        max_iterations=110,
    )
    outcome = await agent.run("Count to a hundred")
    assert (outcome.status, outcome.text, outcome.steps) == ("completed", "Reached 100.", 102)
    assert sum(message.role == "tool" for message in await store.messages(Scope())) == 101


async def test_the_message_threshold_keeps_the_latest_and_the_pinned(server, pipeline, store):
    server.otherwise = lambda seen: "Summary" if is_summary(seen) else "Fine."
    agent = pipeline(compact_above_messages=12, keep_messages=3)
    await agent.run("Pinned")
    await store.commit(Scope(), [replace((await store.messages(Scope()))[0], pinned=True)])
    for number in range(6):
        await agent.run(f"Turn {number}")
    assert re.findall(r"Pinned|Summary|Turn \d", server.requests[-1].text) == [
        "Summary",
        "Pinned",
        "Turn 4",
        "Turn 5",
    ]


async def test_a_huge_history_is_summarised_in_parts(server, pipeline):
    for number in range(12):
        await pipeline().run(f"Topic{number} " + "word " * 900)
    server.window, server.otherwise = (
        4000,
        lambda seen: " ".join(re.findall(r"Topic\d+", seen.text)) or "None",
    )
    outcome = await pipeline(options=ModelOptions(context_window=4000)).run("All topics?")
    assert sum(map(is_summary, server.requests)) > 2 and len(set(outcome.text.split())) == 12


@pytest.mark.parametrize("summary", [Say(""), Raw(400, "no")])
async def test_a_failed_summary_loses_nothing_and_is_reported(server, pipeline, summary):
    server.otherwise = lambda seen: summary if is_summary(seen) else "Fine."
    agent = pipeline(compact_above_messages=4, keep_messages=1)
    events = [event for number in range(3) async for event in agent.start(f"Turn {number}")]
    assert any(
        "could not be summarised" in event.text for event in events if event.type == "notice"
    )
    assert "Turn 0" in server.requests[-1].text and events[-1].status == "completed"


async def test_an_oversized_result_is_stored_whole_and_can_be_read_on(server, pipeline, store):
    def big() -> str:
        return "a" * 5000 + "NEEDLE" + "b" * 5000

    server.script(
        call("big"),
        lambda seen: call("read_result", id=re.search(r'id "(\w+)"', seen.last)[1], offset=4990),
    )
    await pipeline(big, max_result_tokens=500).run("Go")
    assert "NEEDLE" not in server.requests[1].last and "NEEDLE" in server.requests[2].last
    assert (await store.messages(Scope()))[2].results[0].content == big()


async def test_a_page_of_a_long_result_comes_whole_in_any_script(server, pipeline):
    def big() -> str:
        return "語" * 5000

    server.script(
        call("big"),
        lambda seen: call("read_result", id=re.search(r'id "(\w+)"', seen.last)[1], offset=1000),
    )
    await pipeline(big, max_result_tokens=500).run("Go")
    page = server.requests[2].results[-1]
    assert page == "語" * 500 + "\n[More follows from offset 1500 of 5000.]"


@pytest.mark.parametrize("told", [1000, None])
async def test_what_cannot_fit_is_an_error_and_no_loop(server, pipeline, told):
    server.window = 1000
    outcome = await pipeline(options=ModelOptions(context_window=told)).run("word " * 2000)
    assert outcome.error.kind == "context_overflow" and "Send less" in outcome.reason


async def test_reported_usage_corrects_the_estimate(server, pipeline):
    server.otherwise = lambda seen: Say("Fine.", tokens=(seen.size * 3, 1))
    agent = pipeline(options=ModelOptions(context_window=8000))
    for _ in range(4):
        await agent.run("word " * 500)
    assert any(map(is_summary, server.requests))


async def test_a_window_far_smaller_than_the_request_is_found(server, pipeline):
    def page() -> str:
        return "word " * 6000

    server.window = 1500
    server.otherwise = lambda seen: "Read." if seen.results else call("page")
    assert (await pipeline(page).run("Go")).text == "Read."


@pytest.mark.parametrize("told", [8000, None])
async def test_a_message_that_is_too_long_is_never_sent_or_summarised(server, pipeline, told):
    server.window, agent = 8000, pipeline(options=ModelOptions(context_window=told))
    await agent.run("First")
    assert (await agent.run("word " * 1_000_000)).error.kind == "context_overflow"
    assert len(server.requests) == (1 if told else 2)
    server.requests.clear()
    await agent.run("hi")
    (seen,) = server.requests
    assert "word" not in seen.text and seen.last.endswith("hi")


@pytest.mark.parametrize("retry", ["", "resume", "again"])
async def test_a_refused_message_is_sent_again_only_on_request(server, pipeline, store, retry):
    server.script(refusal(400, "Flagged"))
    await (agent := pipeline()).run("Risky")
    if retry:
        again = (await store.messages(Scope()))[0].id if retry == "again" else None
        await agent.resume(again=again)
    await agent.run("hi")
    assert ("Risky" in server.requests[-1].text) == bool(retry)


async def test_a_message_that_only_met_an_outage_stays_in_the_history(server, pipeline):
    server.script(refusal(503))
    await (agent := pipeline(max_retries=0)).run("First")
    await agent.run("hi")
    assert "First" in server.requests[-1].text


async def test_a_step_does_not_go_through_what_is_summarised(server, pipeline, monkeypatch):
    def model(seen):
        assert is_summary(seen) or "Count on" in seen.text
        return "Summary" if is_summary(seen) else call("count", n=len(server.requests))

    def count(n: int) -> int:
        return n

    sizes, blocks, server.otherwise = [], selection._blocks, model
    monkeypatch.setattr(selection, "_blocks", lambda m, r: sizes.append(len(m)) or blocks(m, r))
    limits = {"max_iterations": 60, "compact_above_messages": 8, "keep_messages": 2}
    assert (await pipeline(count, **limits).run("Count on")).steps == 60
    assert max(sizes) < 15
