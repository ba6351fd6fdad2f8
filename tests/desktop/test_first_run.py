import threading

import pytest

from tests.support.script import Raw
from tests.support.waiting import until
from tests.support.web import Web
from tillerman import ConfigError
from tillerman.providers.local.models import LocalModels


async def test_an_api_key_is_the_way_in(driver, server):
    ui = await driver.open()
    await ui.sees("Neither Ollama nor LM Studio is running.")
    await ui.sees("Run a built-in model")
    await ui.shot("welcome")
    await ui.ask("Too early")
    await ui.sees("No model is chosen")
    server.key = "sk-correct"
    await ui.click("Add a key")
    await ui.fill("Address", server.url)
    await ui.fill("API key", "sk-wrong")
    await ui.click("Test the connection")
    await ui.sees("Incorrect API key")
    await ui.shot("provider-form")
    await ui.fill("API key", server.key)
    await ui.click("Test the connection")
    await ui.sees("Models found: 2")
    await ui.fill("Model", "other")
    await ui.save()
    await ui.click("Send")
    await ui.sees("Fine.")
    assert [(s.model, s.last) for s in server.requests] == [("other", "Hi"), ("other", "Too early")]


async def test_a_server_on_this_machine_is_found(driver, server):
    driver.local_servers = {"ollama": server.url}
    ui = await driver.open()
    await ui.click("Use Ollama")
    await ui.find("Model: m")
    await ui.ask("Hi")
    assert server.requests[0].dialect == "ollama"


async def test_the_real_model_streams_and_its_answer_outlasts_a_restart(driver, tiny):
    ui = await driver.open()
    await ui.click("Others")
    await ui.click("SmolLM2 135M: Use")
    await ui.find("Remove SmolLM2 135M")
    await ui.click("Back to the chat")
    await ui.find("Model: SmolLM2 135M")
    await ui.host.settings.change(
        ["models", "local/tiny"], {"temperature": 0, "max_output_tokens": 60}
    )
    lengths = set()
    ui.wiring.view.updated.connect(lambda: lengths.add(len(ui.text)))
    await ui.ask("What is the capital of France? Tell me about it.")
    assert len(lengths) > 5
    await ui.restart()
    await ui.sees("Paris")


async def test_a_download_shows_its_progress_and_a_refusal_offers_the_others(driver):
    with Web() as hub:
        ui = await driver.open()
        ui.host.local.hub = hub.url
        await ui.command("Settings: Models")
        await ui.shot("settings-models")
        assert not hub.asked
        await ui.click("Qwen3 4B: Download")
        await ui.find("Get Granite 4.0 350M instead (712 MB)")
        await ui.click("Back to the chat")
        await ui.shot("download-refused")
        await ui.click("Dismiss")

        def slow(exchange):
            exchange.begin(200, {"content-length": 9_000_000})
            exchange.wfile.write(b"GGUF" + bytes(3_000_000))
            exchange.wait(threading.Event())

        hub.pages["/some/one/resolve/main/m.gguf"] = slow
        await ui.command("Settings: Models")
        await ui.click("From Hugging Face…")
        await ui.fill("GGUF file", "some/one/m.gguf")
        await ui.save("Download")
        await ui.click("Back to the chat")
        await ui.sees("of 9.0 MB")
        await ui.send("Kept for later")
        await ui.sees("Waiting for the download")
        await ui.shot("downloading")
        await ui.click("Download: Cancel")
        await until(lambda: ui.field.toPlainText() == "Kept for later")


async def test_a_download_replaces_the_default_only_once_it_has_arrived(ui):
    with Web() as hub:
        ui.host.local.hub = hub.url
        await ui.command("Settings: Models")
        await ui.click("Qwen3 4B: Download")
        await ui.find("Try again")
        assert ui.host.settings.now.model == ui.chat.plan().label == "test/m"
        release = threading.Event()

        def late(exchange):
            exchange.begin(200, {"content-length": 1000})
            exchange.wait(release)
            exchange.wfile.write(b"GGUF" + bytes(996))

        hub.pages["/some/one/resolve/main/m.gguf"] = late
        await ui.click("From Hugging Face…")
        await ui.fill("GGUF file", "some/one/m.gguf")
        await ui.save("Download")
        await ui.find("Download: Cancel")
        assert ui.host.settings.now.model == "test/m"
        release.set()
        await until(lambda: ui.host.settings.now.model == "local/some/one/m.gguf")


async def test_a_file_that_is_no_gguf_is_refused(ui, workspace):
    (workspace / "fake.gguf").write_text("hello")
    await ui.command("Settings: Models")
    await ui.click("From a GGUF file…")
    await ui.choose(workspace / "fake.gguf")
    await ui.sees("fake.gguf is not a GGUF file")


@pytest.mark.parametrize(
    ("name", "cause"), [("settings.toml", "Correct the file"), ("conversations.db", "damaged")]
)
async def test_a_broken_file_is_named_and_left_alone(driver, configured, home, name, cause):
    (home / name).write_bytes(broken := b"[this is not what it should be" * 99)
    ui = await driver.open()
    await ui.sees(cause)
    await ui.ask("My message")
    await until(lambda: ui.field.toPlainText() == "My message")
    await ui.shot(f"broken-{name}")
    await ui.close()
    assert (home / name).read_bytes() == broken


async def test_an_unknown_model_says_what_to_do(ui, server):
    server.script(Raw(404, {"error": {"message": "The model `m` does not exist"}}))
    await ui.ask("Hi")
    await ui.sees("does not exist")
    await ui.click("Choose a model")
    await ui.pick("other")
    await ui.sees("Fine.")


async def test_a_refused_download_says_why_and_offers_the_next_model(driver, monkeypatch):
    monkeypatch.setattr(LocalModels, "available_memory", 16e9)
    with Web() as hub:
        ui = await driver.open()
        ui.host.local.hub = hub.url
        await ui.click("Download 2.7 GB")
        await ui.sees("Qwen3.5 4B: 127.0.0.1 refused the download: there is no such file")
        await ui.click("Get Qwen3 4B instead*")
        await ui.find("Get Granite 4.0 350M instead*")
        await ui.shot("first-run-refused")
        await ui.click("Dismiss")
        await ui.sees("Granite 4.0 350M fits this computer")


async def test_the_small_model_does_a_sum_with_the_calculator(driver, small):
    ui = await driver.open(provider="local", model="small")
    await ui.ask("What is 4817 times 293?")
    results = [r for m in await ui.host.store.messages(ui.chat.scope) for r in m.results]
    assert [(each.name, each.content) for each in results] == [("calculator", "1411381")]


async def test_without_the_engine_no_download_is_offered_or_made(driver, monkeypatch):
    monkeypatch.setattr(LocalModels, "has_engine", False)
    ui = await driver.open()
    await ui.sees("Built-in models cannot run here")
    assert ui.all("Add a key") and not ui.all("Download*")
    with pytest.raises(ConfigError, match="cannot run here"):
        await ui.host.downloads.ensure("tiny")
    assert not ui.host.downloads.all


async def test_the_small_model_loads_during_typing_and_finishes_what_is_suggested(
    driver, small, workspace
):
    ui = await driver.open(provider="local", model="small", mode="auto")
    await ui.click("What is 18%*")
    await until(lambda: ui.host.local.engines)
    await ui.shot("first-errands")
    await ui.ask(ui.field.toPlainText())
    await ui.sees("= 225")
    for suggestion, answer in (
        ("Translate*", "lundi"),
        ("Make a file*", "I made"),
        ("Which files*", "errands.txt ("),
    ):
        await ui.press("Ctrl+N")
        await ui.chat.pick_workspace(None if answer == "lundi" else str(workspace))
        await ui.click(suggestion)
        if answer == "I made":
            await ui.send(ui.field.toPlainText())
            await until(lambda: ui.chat.pending.approvals, seconds=120)
            await ui.sees("This small model can misunderstand you")
            await ui.click("Allow")
            await ui.idle()
        else:
            await ui.ask(ui.field.toPlainText())
        await ui.sees(answer)
        await ui.shot(f"small-model-{suggestion.split()[0].strip('*').lower()}")
    assert all(
        each in (workspace / "errands.txt").read_text().lower() for each in ("stamps", "soap")
    )


@pytest.mark.parametrize(
    ("memory", "offer"),
    [(16e9, "Get a stronger one (2.7 GB)"), (2e9, "Add a key for a stronger one")],
)
async def test_a_quiet_line_says_what_the_small_model_is(driver, small, monkeypatch, memory, offer):
    monkeypatch.setattr(LocalModels, "available_memory", memory)
    ui = await driver.open(provider="local", model="small")
    ui.window.resize(800, 600)
    await ui.sees("A very small model, for trying the app.")
    await ui.find(offer)
    await ui.shot(f"small-model-{offer.split()[0].lower()}")


async def test_the_quiet_line_downloads_a_stronger_model_for_this_chat(driver, small, monkeypatch):
    monkeypatch.setattr(LocalModels, "available_memory", 16e9)
    with Web() as hub:
        ui = await driver.open(provider="local", model="small")
        ui.host.local.hub = hub.url
        await ui.click("Get a stronger one*")
        await ui.sees("Qwen3.5 4B: 127.0.0.1 refused the download")
        await until(lambda: ui.chat.plan().label == "local/qwen3.5-4b")


async def test_the_quiet_line_offers_a_provider_and_goes_with_the_small_model(ui, small):
    assert "A very small model" not in ui.text
    await ui.chat.pick_model("local/small")
    await ui.click("Choose a stronger model")
    await ui.pick("test/m")
    await until(lambda: "A very small model" not in ui.text)
