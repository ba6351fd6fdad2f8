"""Extra headers, Anthropic's workspace ID, Azure Foundry, Bedrock and OpenRouter's sign-in."""

import asyncio
import logging
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest

from tests.support.accounts import WORKSPACE, OpenRouter
from tests.support.script import Raw, call, refusal
from tests.support.waiting import until
from tests.support.web import Web
from tillerman import ConfigError, HttpProvider, Pipeline, builtin_tools
from tillerman.core.messages import Message, Request, Text
from tillerman.host import sign_in
from tillerman.host.provider_check import CheckFailed, check_provider
from tillerman.host.providers import ModelRef
from tillerman.host.settings import ProviderSettings
from tillerman.providers import bedrock, vendors

CALCULATOR = builtin_tools()["calculator"]
FOUNDRY = "http://mine.services.ai.azure.com"
TOKEN = "gateway-t0ken"


def files_with(folder, secret):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if secret.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (None, "needs a workspace ID"),
        ("Default", "did not accept the workspace ID"),
        ("wrkspc_other", "did not accept the workspace ID"),
    ],
)
async def test_a_key_without_a_workspace_needs_its_id(server, provider, sent, words):
    server.workspace = WORKSPACE
    headers = {"anthropic-workspace-id": sent} if sent else {}
    failed = await Pipeline(provider("anthropic", headers=headers)).run("Hi")
    assert failed.error.kind == "workspace_id" and words in failed.reason
    mended = provider("anthropic", headers={"Anthropic-Workspace-Id": WORKSPACE})
    assert (await Pipeline(mended).run("Hi")).text == "Fine."


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Team": f"{TOKEN}\r\nX-Other: 1"},
        {"X-Team": f"{TOKEN}é"},
        {"X-Team": " "},
        {f"Bearer {TOKEN}": "1"},
        {"Host": TOKEN},
        {"X-Team": TOKEN, "x-team": TOKEN},
    ],
)
def test_a_header_that_is_not_one_is_refused_without_being_quoted(headers):
    for make in (HttpProvider, ProviderSettings):
        with pytest.raises(ConfigError) as caught:
            make("vllm", headers=headers)
        assert TOKEN not in str(caught.value)


async def test_the_key_replaces_an_extra_header_of_its_name(server, provider):
    made = provider(api_key="k3y", headers={"authorization": "Basic other"})
    await Pipeline(made).run("Hi")
    assert server.requests[0].headers["authorization"] == "Bearer k3y"


async def test_a_secret_header_is_only_in_the_keyring_and_goes_only_to_its_address(
    host, home, server, vault, store, caplog
):
    caplog.set_level(logging.DEBUG)
    providers = host.providers
    entry = ProviderSettings(
        "p", "vllm", server.url, headers={"X-Team": "sales"}, secret_headers=("X-Gate",)
    )
    assert await providers.save(entry, "", {"X-Gate": f"Bearer {TOKEN}"})
    assert list(vault.values()) == [f"Bearer {TOKEN}"]
    host.secrets.forget(*vault)
    host.settings.read()
    agent = Pipeline(await providers.get(ModelRef("p", "m")), store=store)
    with Web() as other:
        moved = Raw(307, headers={"location": f"{other.url}/v1/chat/completions"})
        server.script(refusal(402, f"No credit on {TOKEN}"), moved)
        assert "No credit on ***" in (await agent.run("Hi")).reason
        sent = server.requests[0].headers
        assert (sent["x-gate"], sent["x-team"]) == (f"Bearer {TOKEN}", "sales")
        assert (await agent.run("Hi")).status == "failed" and not other.asked
        await Pipeline(await providers.get(ModelRef("p", "m", other.url))).run("Hi")
        assert other.asked
        assert not any("x-gate" in sent or "x-team" in sent for _, sent, _ in other.asked)
        elsewhere = replace(entry, base_url=other.url)
        with pytest.raises(CheckFailed, match="X-Gate") as caught:
            await check_provider(providers, elsewhere, "")
    assert caught.value.setting == "headers"
    assert not files_with(home, TOKEN) and TOKEN not in caplog.text
    await providers.save(elsewhere)
    assert not vault
    await providers.save(entry, "", {"X-Gate": TOKEN})
    await providers.remove(entry)
    assert not vault


@pytest.mark.parametrize(
    ("kind", "typed", "path", "key_header"),
    [
        ("azure", "", "/openai/v1/responses", "api-key"),
        ("openai", "/openai/v1/", "/openai/v1/responses", "api-key"),
        ("azure", "/api/projects/sales", "/openai/v1/responses", "api-key"),
        ("azure", "/api/projects/sales/openai/v1/responses", "/openai/v1/responses", "api-key"),
        ("azure", "/anthropic/v1/messages", "/anthropic/v1/messages", "x-api-key"),
        ("anthropic", "/anthropic/", "/anthropic/v1/messages", "x-api-key"),
        ("azure", "/models?api-version=1", "/models/chat/completions?api-version=1", "api-key"),
    ],
)
async def test_each_address_of_azure_foundry_gets_its_api(
    server, hosted, kind, typed, path, key_header
):
    model = "gpt-6-astra" if "responses" in path else "m"
    server.script(call("calculator", expression="2+2"))
    agent = Pipeline(hosted(kind, model, FOUNDRY + typed, api_key="k3y"), tools=[CALCULATOR])
    assert (await agent.run("Hi")).text == "Fine."
    seen = server.requests[-1]
    assert (seen.path, seen.last, seen.headers[key_header]) == (path, "4", "k3y")


@pytest.mark.parametrize("kind", ["bedrock", "anthropic"])
async def test_bedrock_lists_and_runs_claude_in_a_region(server, hosted, kind):
    model = "anthropic.claude-sonnet-5"
    server.pages["/v1/models"] = Raw(body={"data": [{"id": "openai.gpt-oss"}, {"id": model}]})
    address = bedrock.address("eu-west-1").replace("https:", "http:")
    made = hosted(kind, model, address, api_key="k3y")
    assert [each.id for each in await made.models()] == [model]
    server.script(call("calculator", expression="2+2"))
    outcome = await Pipeline(made, tools=[CALCULATOR]).run("Hi")
    assert outcome.text == "Fine." and outcome.usage.cost > 0
    assert server.requests[-1].headers["authorization"] == "Bearer k3y"
    request = Request([Message("user", (Text("Hi"),))], response_schema={"type": "object"})
    assert [piece async for piece in made.stream(request)][-1].text == "Fine."


@pytest.mark.parametrize("end", ["", "/anthropic", "/anthropic/v1", "/anthropic/v1/messages"])
def test_bedrocks_address_is_completed_and_takes_its_variable(end):
    host = "https://bedrock-mantle.us-east-1.api.aws"
    vendor = vendors.resolve("bedrock", host + end)
    assert vendor.base_url == f"{host}/anthropic/v1" and vendors.is_home("bedrock", vendor)
    assert not vendors.is_home("anthropic", vendors.resolve("anthropic", host + end))


async def visit(url):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        return await browser.get(url)


async def begin_sign_in(host, server):
    """Returns the task, the address for the browser, and the one that it comes back to."""
    opened = []
    entry = ProviderSettings("openrouter", base_url=f"{server.url}/api/v1")
    task = asyncio.create_task(sign_in.sign_in(host.providers, entry, opened.append))
    await until(lambda: opened)
    return task, opened[0], parse_qs(urlsplit(opened[0]).query)["callback_url"][0]


async def test_signing_in_puts_the_key_in_the_keyring(host, home, server, vault):
    site = OpenRouter(server)
    task, url, back = await begin_sign_in(host, server)
    port = urlsplit(back).port
    spare, writer = await asyncio.open_connection("127.0.0.1", port)
    assert (await visit(f"http://127.0.0.1:{port}/?code=stray")).status_code == 404
    assert "go back to Tillerman" in (await visit(url)).text
    assert await task and list(vault.values()) == [site.key]
    assert await host.providers.key(host.settings.now.providers["openrouter"]) == site.key
    assert not files_with(home, site.key)
    assert await spare.read() == b""
    writer.close()
    with pytest.raises(httpx2.ConnectError):
        await visit(back)


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("cancel", ""),
        ("time", "not finished in time"),
        ("decline", "declined"),
        ("old code", "did not accept the sign-in"),
        ("no key", "sent no key"),
    ],
)
async def test_a_sign_in_that_fails_saves_nothing_and_closes_its_port(
    host, server, vault, monkeypatch, ending, words
):
    OpenRouter(server).allows = ending != "decline"
    if ending == "time":
        monkeypatch.setattr(sign_in, "WAIT_SECONDS", 0.05)
    if ending == "no key":
        server.pages["/api/v1/auth/keys"] = Raw(body=[])
    task, url, back = await begin_sign_in(host, server)
    if ending == "cancel":
        task.cancel()
    elif ending == "old code":
        await visit(f"{back}?code=old")
    elif ending != "time":
        await visit(url)
    with pytest.raises((sign_in.SignInFailed, asyncio.CancelledError)) as caught:
        await task
    assert words in str(caught.value) and not vault and not host.settings.now.providers
    with pytest.raises(httpx2.ConnectError):
        await visit(back)
