"""No item in a history fails every later message, and a chat's prefix stays still."""

import json
import random
from dataclasses import replace
from datetime import date, timedelta

import pytest

from tests.support.samples import PNG, picture
from tests.support.script import Say, refusal
from tests.support.server import KINDS
from tillerman import Image, Pipeline, Scope, StateChange, Text, Tool
from tillerman.host.chats import prompt
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.inspection import compact_now
from tillerman.host.chats.session import ChatSession
from tillerman.host.import_export import native
from tillerman.host.settings import ProviderSettings

SUM = [("calculator", {"expression": "1+1"})]


def refusing(server, is_bad, answer):
    """Returns the list of the requests that were refused."""
    refused = []

    def step(seen):
        if not is_bad(seen):
            return Say("Fine.", reasoning="Hm.")
        refused.append(seen)
        return answer

    server.otherwise = step
    return refused


async def turn(agent, message):
    events = [event async for event in agent.start(message)]
    assert events[-1].text == "Fine.", events[-1].reason
    return " ".join(event.text for event in events if event.type == "notice")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("words", ["Could not process image", "Bad request"])
async def test_a_refused_image_is_left_out_once_and_for_all(server, pipeline, kind, words):
    refused = refusing(server, lambda seen: seen.images > 1, refusal(400, words))
    assert not await turn(pipeline(kind=kind), [Image("image/png", PNG, "good.png")])
    told = await turn(pipeline(kind=kind), [Image("image/png", PNG, "bad.png"), Text("And this?")])
    assert "the image bad.png" in told and words in told and "good" not in told
    assert not await turn(pipeline(kind=kind), "Thanks")
    assert (len(refused), server.requests[-1].images) == (1, 1)
    assert "And this?" in server.requests[-1].text and "refused" in server.requests[-1].text


async def test_another_model_is_still_sent_what_one_refused(server, provider, store):
    refusing(server, lambda seen: seen.images and seen.model == "m", refusal(400, "No images"))
    await turn(Pipeline(provider(), store=store), [Image("image/png", PNG)])
    await turn(Pipeline(provider(model="other"), store=store), "And you?")
    assert server.requests[-1].images == 1


async def test_a_request_of_too_many_bytes_loses_the_older_images_first(server, pipeline):
    refusing(server, lambda seen: seen.images > 1, refusal(413, "Entity too large"))
    await turn(pipeline(), [Image("image/png", PNG, "old.png")])
    assert "the image old.png" in await turn(pipeline(), [Image("image/png", PNG, "new.png")])


@pytest.mark.parametrize(
    ("kind", "mark", "words"),
    [
        ("anthropic", "signature", "The block is bound to a different conversation"),
        ("openai-responses", '"encrypted_content"', "The encrypted content could not be verified."),
        ("openai-responses", '"encrypted_content"', "Bad request"),
    ],
)
async def test_refused_reasoning_is_left_out(server, pipeline, kind, mark, words):
    refused = refusing(server, lambda seen: mark in json.dumps(seen.body), refusal(400, words))
    await turn(pipeline(kind=kind), "One")
    assert "earlier reasoning" in await turn(pipeline(kind=kind), "Two")
    server.otherwise = "Fine."
    await turn(pipeline(kind=kind), "Three")
    assert len(refused) == 1 == json.dumps(server.requests[-1].body).count(mark)


async def test_refused_reasoning_is_left_out_where_the_address_names_a_deployment(server, hosted):
    words = "The encrypted content could not be verified."
    refusing(
        server, lambda seen: '"encrypted_content"' in json.dumps(seen.body), refusal(400, words)
    )
    address = "http://mine.openai.azure.com/openai/deployments/gpt-6-eu"
    agent = Pipeline(hosted("azure", "gpt-6-astra", address, api_key="k3y"))
    await turn(agent, "One")
    assert "earlier reasoning" in await turn(agent, "Two")


@pytest.mark.parametrize(
    ("words", "left"),
    [
        ("tools.1.custom.input_schema: JSON schema is invalid", ["own", "c"]),
        ("Invalid schema for function 'b': array schema missing items", ["own", "c"]),
        ("* GenerateContentRequest.tools[0].function_declarations[1].parameters: no", ["own", "c"]),
        ("Bad request", ["own"]),
    ],
)
async def test_a_refused_tool_is_left_out_until_it_changes(server, pipeline, words, left):
    refused = refusing(server, lambda seen: "odd" in json.dumps(seen.body), refusal(400, words))
    own, b, c = (
        Tool(n, "", {"type": "object"}, print, on_demand=n != "own") for n in ("own", *"bc")
    )
    odd = replace(b, schema={"type": "object", "title": "odd"})
    assert ("the tool b" if "c" in left else "2 tools (b, c)") in await turn(
        pipeline(own, odd, c), "1"
    )
    await turn(pipeline(own, odd, c), "2")
    assert (len(refused), server.requests[-1].tools) == (1, left)
    await turn(pipeline(own, b, c), "3")
    assert "b" in server.requests[-1].tools


async def test_nothing_is_given_up_for_a_refusal_that_it_did_not_cause(server, pipeline):
    await turn(pipeline(), [Image("image/png", PNG)])
    refused = refusing(server, lambda seen: "Rude" in seen.last, refusal(400, "Flagged."))
    assert "Flagged." in (await pipeline().run("Rude")).reason and len(refused) == 2
    assert not await turn(pipeline(), "Polite") and server.requests[-1].images == 1


class Calendar:
    day = date(2027, 1, 1)

    def today(self):
        return self.day


@pytest.fixture
def calendar(monkeypatch):
    monkeypatch.setattr(prompt, "date", made := Calendar())
    return made


async def open_chat(host, server, kind, model="m"):
    await host.providers.save(ProviderSettings("p", kind, server.url))
    await (chat := ChatSession(host, Scope())).pick_model(f"p/{model}")
    return chat


async def remember(host, **change):
    await host.store.change_user_state("tillerman", "default", StateChange(**change))


@pytest.mark.parametrize("kind", KINDS)
async def test_what_changes_goes_into_later_messages(server, host, calendar, tmp_path, kind):
    server.otherwise = Say("Fine.", reasoning="Hm.")
    (tmp_path / "second").mkdir()
    await (chat := await open_chat(host, server, kind)).pick_workspace(str(tmp_path))
    await chat.send(Draft("One"))
    calendar.day += timedelta(1)
    await remember(host, values={"town": "Ghent"})
    await chat.pick_workspace(str(tmp_path / "second"))
    await chat.send(Draft("Two"))
    await (chat := ChatSession(host, Scope())).refresh()
    await chat.send(Draft("Three"))
    first, second, third = server.requests
    assert first.system == second.system == third.system and "2027-01-01" in first.system
    assert third.turns[: len(second.turns)] == second.turns and third.last == "Three"
    assert all(third.text.count(each) == 1 for each in ("2027-01-02", "Ghent", "'second'"))
    assert second.text.endswith("Two")
    assert json.dumps(third.body).count('"signature"') == 2 * (kind == "anthropic")
    await remember(host, removed=("town",))
    await chat.send(Draft("Four"))
    assert "Ghent" not in server.requests[-1].text


async def test_an_export_holds_no_memories(server, host):
    await remember(host, values={"town": "Ghent"})
    await (await open_chat(host, server, "vllm")).send(Draft("Hi"))
    assert "Ghent" in server.requests[0].system
    assert "Ghent" not in json.dumps(native.write(await host.store.read_chat(Scope())))


@pytest.mark.parametrize(
    ("model", "kept"), [("claude-opus-5-5", 0), ("claude-sonnet-5", 0), ("claude-opus-4-7", 1)]
)
async def test_thinking_is_left_out_only_where_it_is_bound(server, host, workspace, model, kept):
    server.otherwise = Say("Fine.", reasoning="Hm.")
    await (chat := await open_chat(host, server, "anthropic", model)).send(Draft("One"))
    await chat.pick_workspace(str(workspace))  # It brings the file tools.
    await chat.send(Draft("Two"))
    await chat.send(Draft("Three"))
    assert [json.dumps(s.body).count('"signature"') for s in server.requests] == [0, kept, kept + 1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
async def test_no_change_between_turns_ends_a_chat(server, host, calendar, workspace, kind, seed):
    chance, chat = random.Random(seed), await open_chat(host, server, kind)
    others = [each for each in KINDS if each != kind]
    await host.providers.save(ProviderSettings("q", chance.choice(others), server.url))
    models = "p/m", "p/m", "p/claude-opus-5-5", "p/blind", "q/m"

    def answer(seen):
        if seen.images and seen.model == "blind":
            return refusal(400, "unknown variant `image_url`")
        calls = SUM * ("calculator" in seen.tools and chance.random() < 0.4)
        return Say("Fine.", calls, "Hm." * chance.randrange(3))

    async def summarise():
        if len(chat.history.conversation.branch()) > 6:
            await chat.send(Draft("Fill"))
            await chat.send(Draft("Fill"))
            await compact_now(chat)

    async def next_day():
        calendar.day += timedelta(1)

    changes = [
        lambda: chat.pick_workspace(chance.choice([None, str(workspace), str(workspace.parent)])),
        lambda: host.settings.amend_tools(["calculator"], enabled=chance.random() < 0.5),
        lambda: remember(host, values={chance.choice("ab"): chance.random()}),
        lambda: remember(host, removed=(chance.choice("ab"),)),
        lambda: chat.pick_model(chance.choice(models)),
        lambda: host.settings.change(["system_prompt"], f"Be {chance.random()}."),
        summarise,
        next_day,
    ]
    server.otherwise = answer
    for _ in range(20):
        for change in chance.sample(changes, chance.randrange(3)):
            await change()
        shot = Image("image/png", chance.choice([PNG, picture(20, 9000), picture(9, 9, "GIF")]))
        outcome = await chat.send(Draft("Go on", (shot,) * (chance.random() < 0.2)))
        assert (outcome.status, outcome.text) == ("completed", "Fine."), outcome.reason
        assert f"{calendar.day}" in server.requests[-1].text
