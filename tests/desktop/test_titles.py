"""Titles that the chat's own model writes."""

import asyncio

import pytest

from tests.support import command
from tests.support.script import Say
from tests.support.server import KINDS
from tests.support.waiting import until
from tillerman.core.messages import Reply, Text
from tillerman.host.chats.titles import title_in
from tillerman.host.settings import ProviderSettings


async def settled(ui):
    def is_writing(task):
        return task.get_coro().__name__ == "_write_title"

    await until(lambda: not any(map(is_writing, ui.app.tasks.running)))


async def test_the_first_reply_is_followed_by_one_small_request_that_is_paid_for(ui, server):
    await ui.host.settings.change(["models", "test/m"], {"input_price": 1e3, "output_price": 1e3})
    server.title = Say("**<b>Letter</b> to the landlord**", tokens=(15, 5))
    server.script(Say("Dear Sir. " * 300, chunk=3000, tokens=(60, 40)))
    await ui.ask("Can you help me write to my landlord?")
    await until(lambda: ui.listed == ["<b>Letter</b> to the landlord"])
    await ui.sees("<b>Letter</b> to the landlord\n")
    await ui.sees("$0.12")
    (seen,) = server.title_requests
    assert (seen.model, seen.tools) == ("m", [])
    assert "my landlord" in seen.last and "Dear Sir" in seen.last and len(seen.last) < 1100
    await ui.restart()
    await ui.ask("Shorter")
    await settled(ui)
    assert len(server.title_requests) == 1 and "Letter" not in server.requests[-1].text


async def test_every_dialect_takes_the_request_and_reasons_little_for_it(ui, server):
    for kind in KINDS:
        entry = ProviderSettings(f"own-{kind}", kind, server.url)
        await ui.host.providers.save(entry, "key")
        await ui.host.settings.change(["models", f"{entry.name}/m"], {"reasoning_effort": "high"})
        server.title = f"By {kind}"
        await ui.wiring.show()
        await ui.chat.pick_model(f"{entry.name}/m")
        await ui.ask("Hello")
        await until(lambda: ui.chat.stored.title == server.title)
        assert "high" not in str(server.title_requests[-1].body).lower()


async def test_a_title_that_the_user_gives_meanwhile_stays(ui, server):
    server.title = Say("The model's title", hold_at=1)
    await ui.ask("Hello")
    await until(lambda: server.title_requests)
    await ui.ask("The next message need not wait")
    await ui.command("Rename…")
    await ui.fill("Title", "Mine")
    await ui.save()
    server.title.release.set()
    await settled(ui)
    assert ui.chat.stored.title == "Mine"


async def test_a_failure_keeps_the_first_words_and_is_not_tried_again(ui, server):
    await ui.ask("Hello")
    await until(lambda: server.title_requests)
    await ui.ask("Again")
    await settled(ui)
    assert ui.listed == ["Hello"] and len(server.title_requests) == 1
    assert not ui.window.toasts.shown and not ui.chat.notices


async def test_no_title_is_asked_for_where_it_is_not_wanted(ui, server):
    server.title = "Unwanted"
    await asyncio.to_thread(command.run, "ask", "From a shell", *command.flags(server, "shell"))
    await ui.press("Ctrl+Shift+N")
    await until(lambda: ui.chat.is_temporary)
    await ui.ask("In passing")
    await ui.command("Settings: Models")
    await ui.click("Write titles for chats")
    await until(lambda: not ui.host.settings.now.write_titles)
    await ui.wiring.show()
    await ui.ask("Turned off")
    await settled(ui)
    assert len(server.requests) == 3 and not server.title_requests


@pytest.mark.parametrize(
    ("said", "title"),
    [
        ('Title: "Rent for March".\n', "Rent for March"),
        ("## Rent\tfor \x1b\u202eMarch", "Rent for March"),
        ("「三月の家賃」", "三月の家賃"),
        ("Learning C#", "Learning C#"),
        ("Here are some:\n1. Rent\n2. March", ""),
        ("Words " * 30, ""),
        ("", ""),
    ],
)
def test_only_one_short_line_of_plain_text_is_a_title(said, title):
    assert title_in(Reply((Text(said),))) == title
    assert not title_in(Reply((Text(said),), "length"))
