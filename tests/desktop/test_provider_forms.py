"""The workspace ID, extra headers, Bedrock's regions and OpenRouter's sign-in, in the window."""

from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest
from PySide6.QtWidgets import QApplication

from tests.support.accounts import WORKSPACE, OpenRouter
from tests.support.script import Raw
from tests.support.waiting import until
from tillerman.host.settings import ProviderSettings
from tillerman.providers.vendors import VENDORS


@pytest.fixture
def site(server, monkeypatch):
    """OpenRouter, at the scripted server. `opened` has what the browser was given."""
    made = OpenRouter(server)
    made.opened = []
    vendor = replace(VENDORS["openrouter"], base_url=f"{server.url}/api/v1")
    monkeypatch.setitem(VENDORS, "openrouter", vendor)
    opening = "PySide6.QtGui.QDesktopServices.openUrl"
    monkeypatch.setattr(opening, lambda url: made.opened.append(url.toString()) or True)
    return made


async def browse(site):
    await until(lambda: site.opened)
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        await browser.get(site.opened.pop())


async def test_signing_in_on_the_first_screen_leads_to_an_answer(driver, server, site, vault):
    ui = await driver.open()
    await ui.sees("Neither Ollama nor LM Studio is running.")
    await ui.shot("welcome")
    await ui.click("OpenRouter: Sign in")
    await ui.sees("Waiting for your browser")
    await ui.shot("sign-in-waiting")
    site.allows = False
    await browse(site)
    await ui.sees("The sign-in was declined")
    await ui.shot("sign-in-declined")
    site.allows = True
    await ui.click("Try again")
    await browse(site)
    await ui.sees("You are signed in")
    assert list(vault.values()) == [site.key]
    models = await ui.find("Model")
    await until(lambda: models.count() == 2)
    await ui.shot("sign-in-model")
    await ui.fill("Model", "unheard-of")
    await ui.click("Use this model")
    await ui.sees("lists no model called “unheard-of”")
    await ui.shot("unlisted")
    await ui.click("Cancel")
    await ui.sees("Choose a model from the list.")
    assert not ui.host.settings.now.model
    await ui.fill("Model", "OTH")
    await ui.save("Use this model")
    await ui.find("Model: other")
    await ui.ask("Hello")
    seen = server.requests[-1]
    assert (seen.last, seen.headers["authorization"]) == ("Hello", f"Bearer {site.key}")


async def test_a_sign_in_can_be_cancelled_and_another_replaces_the_key(ui, site, vault):
    await ui.host.providers.save(ProviderSettings("work", "openrouter", model="m"), "sk-or-old")
    await ui.command("Settings: Providers")
    await ui.sees("OpenRouter is set up")
    await ui.shot("providers")
    await ui.click("OpenRouter: Sign in again")
    await ui.sees("Waiting for your browser")
    await ui.click("Copy the link")
    link = QApplication.clipboard().text()
    assert parse_qs(urlsplit(link).query) == parse_qs(urlsplit(site.opened[0]).query)
    await ui.save("Cancel")
    with pytest.raises(httpx2.ConnectError):
        await browse(site)
    assert list(vault.values()) == ["sk-or-old"]
    await ui.click("OpenRouter: Sign in again")
    await browse(site)
    await ui.sees("You are signed in to OpenRouter.")
    settings = ui.host.settings.now
    assert list(vault.values()) == [site.key]
    assert (list(settings.providers), settings.model) == (["test", "work"], "test/m")


async def test_the_check_asks_for_the_workspace_id(ui, server, vault):
    server.workspace = WORKSPACE
    await ui.command("Settings: Providers")
    await ui.click("Anthropic: Add")
    await ui.fill("Address", server.url)
    await ui.fill("API key", "sk-ant-key")
    assert not ui.all("Workspace ID")
    await ui.click("Test the connection")
    await ui.sees("Anthropic needs a workspace ID")
    assert ui.front.focusWidget().accessibleName() == "Workspace ID"
    await ui.shot("workspace-check")
    await ui.fill("Workspace ID", WORKSPACE)
    await ui.click("Save")
    await ui.sees("Connected. Now choose a model")
    await ui.shot("connected")
    await ui.fill("Model", "m")
    await ui.save()
    assert ui.host.settings.now.providers["anthropic"].headers == {
        "anthropic-workspace-id": WORKSPACE
    }


async def test_a_message_that_fails_for_the_workspace_id_goes_on_once_it_is_entered(ui, server):
    server.workspace = WORKSPACE
    await ui.host.providers.save(ProviderSettings("anthropic", base_url=server.url))
    await ui.chat.pick_model("anthropic/m")
    await ui.ask("Hello")
    await ui.shot("workspace-message")
    await ui.click("Enter the ID")
    field = await ui.find("Workspace ID")
    assert ui.front.focusWidget() is field
    await ui.fill("Workspace ID", WORKSPACE)
    await ui.save()
    await ui.sees("Fine.")
    assert server.requests[-1].last == "Hello"


async def test_extra_headers_go_to_the_keyring_and_are_not_shown_again(ui, server, vault, home):
    await ui.command("Settings: Providers")
    await ui.click("test: Edit")
    await ui.click("Add extra headers")
    await ui.fill("Extra headers", "X-Gate t0ken-value")
    await ui.click("Save")
    await ui.sees("as Name: value.")
    await ui.fill("Extra headers", "X-Gate: t0ken-value\nX-Team: sales-team")
    await ui.save()
    assert "t0ken" not in (home / "settings.toml").read_text(encoding="utf-8")
    await ui.click("test: Edit")
    shown = (await ui.find("Extra headers")).toPlainText()
    assert shown == "X-Gate: ••••••••\nX-Team: ••••••••"
    await ui.shot("headers")
    await ui.fill("Extra headers", shown.splitlines()[0])
    await ui.save()
    assert list(vault.values()) == ["t0ken-value"]
    await ui.click("Back to the chat")
    await ui.ask("Hello")
    sent = server.requests[-1].headers
    assert sent["x-gate"] == "t0ken-value" and "x-team" not in sent


async def test_another_kind_at_a_regions_address_keeps_that_address(ui):
    address = "https://bedrock-mantle.eu-west-1.api.aws/anthropic"
    await ui.host.providers.save(ProviderSettings("aws", "anthropic", address))
    await ui.command("Settings: Providers")
    await ui.click("aws: Edit")
    assert (await ui.find("Address")).text() == address
    await ui.save("Cancel")


async def test_bedrock_is_added_by_its_region(ui, server, proxies, vault):
    proxies(all_proxy=server.url)
    model = "anthropic.claude-sonnet-5"
    server.pages["/v1/models"] = Raw(body={"data": [{"id": model}]})
    await ui.command("Settings: Providers")
    await ui.click("Amazon Bedrock: Add")
    await ui.fill("API key", "bedrock-key")
    await ui.click("Save")
    await ui.sees("Choose a region.")
    await ui.fill("Region", "Europe (Ireland), eu-west-1")
    address = (await ui.find("Address")).text()
    assert address == "https://bedrock-mantle.eu-west-1.api.aws/anthropic"
    await ui.shot("bedrock")
    await ui.fill("Address", address.replace("https:", "http:"))  # The proxy has no certificate.
    await ui.save()
    await until(lambda: ui.host.settings.now.model == f"bedrock/{model}")
    assert server.requests[-1].headers["host"] == "bedrock-mantle.eu-west-1.api.aws"


async def test_a_compatible_server_needs_an_address_and_is_named_after_its_host(ui, server, vault):
    await ui.command("Settings: Providers")
    await ui.click("Another OpenAI-compatible server: Add")
    await ui.click("Save")
    await ui.sees("Type the address of your server.")
    await ui.fill("Address", server.url)
    await ui.fill("Model", "m")
    await ui.save()
    await until(lambda: ui.host.settings.now.model == "127.0.0.1/m")


async def test_a_provider_that_is_added_from_the_picker_answers_in_that_chat(ui, server, vault):
    await ui.ask("Hello")
    await ui.click("Model: m")
    await ui.pick("Add a provider")
    await ui.fill("Address", server.url)
    await ui.fill("Model", "other")
    await ui.save()
    await until(lambda: ui.chat.plan().label == "127.0.0.1/other")
