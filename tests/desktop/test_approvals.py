"""Approvals are answered only on purpose, and say what they are for."""

import asyncio
import json
import random

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QDialog

from tests.desktop.test_agents import start_with
from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman_desktop.transcript.call_text import diff_text
from tillerman_desktop.transcript.input_views import ApprovalView
from tillerman_desktop.ui.picker import Picker
from tillerman_desktop.ui.widgets import Label


async def start(ui, workspace):
    await ui.chat.pick_workspace(str(workspace))
    await ui.send("Go")


def write(path, content="new"):
    return "write_file", {"path": path, "content": content}


def card(ui):
    return next((each for each in ui.window.findChildren(ApprovalView) if each.isVisible()), None)


def palette(ui):
    return next((each for each in ui.window.findChildren(Picker) if each.isVisible()), None)


async def type_in_palette(ui, words):
    await ui.press("Ctrl+K")
    picker = await until(lambda: palette(ui))
    picker.field.setText(words)
    await until(lambda: not picker.is_incomplete)
    return picker


@pytest.mark.parametrize("words", ["", "edit", "allow", "always", "deny", "approval"])
async def test_the_palette_never_answers_an_approval(ui, server, workspace, words):
    server.script(Say(calls=[write("a.txt")]))
    await start(ui, workspace)
    await ui.find("Allow")
    chat = ui.chat
    await type_in_palette(ui, words)
    await ui.press("Return")
    await asyncio.sleep(0.1)
    assert chat.pending.approvals and not chat.settings.grants and not list(workspace.iterdir())


async def test_the_palette_puts_an_exact_name_first(ui):
    await ui.ask("Hi")
    picker = await type_in_palette(ui, "Export as Markdown")
    assert picker.list.item(0).text().startswith("Export as Markdown")
    picker.field.setText("no such thing")
    await ui.sees("Nothing matches.")


async def test_keys_right_after_the_palettes_are_its_own(ui, server, workspace):
    server.script(Say(calls=[write("a.txt")]))
    await start(ui, workspace)
    (await ui.find("Allow")).setFocus()
    QTest.keyClick(ui.window.focusWidget(), Qt.Key.Key_K, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(ui.window.focusWidget(), "Rename\r")
    await ui.find("Title")
    assert ui.chat.pending.approvals


async def test_a_long_diff_has_its_subject_beside_the_buttons(ui, server, workspace):
    (workspace / "essay.md").write_text("old\n" * 3)
    server.script(Say(calls=[write("essay.md", "line\n" * 400)], chunk=500))
    await start(ui, workspace)
    await ui.find("essay.md: Show all of it")
    ui.transcript.go_to(0)
    await ui.command("Go to the approval")
    await until(lambda: ui.window.focusWidget().accessibleName() == "Allow")
    assert "Write a file" in ui.text and "essay.md" in ui.text and ui.chat.pending.approvals
    await ui.shot("approval-long")


async def test_each_call_is_answered_on_its_own_card_in_any_order(ui, server, workspace):
    server.script(Say(calls=[write(name) for name in "abcd"]))
    ui.window.resize(1100, 1000)
    await start(ui, workspace)
    await ui.click("Write a file · b · New file: Allow")
    await ui.click("Write a file · b · New file: Change")
    await ui.click("Write a file · b · New file: Deny")
    await ui.click("Write a file · c · New file: Allow")
    await ui.find("Allow the other 2")
    await ui.shot("approval-cards")
    assert not list(workspace.iterdir()), "nothing runs before its turn"
    await ui.click("Allow")
    await until(lambda: [a.arguments["path"] for a in ui.chat.pending.approvals.values()] == ["d"])
    await ui.click("Deny")
    await ui.idle()
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "c"]


@pytest.mark.parametrize("wider", ["Always in this chat*", "Allow the other 2", "Work freely"])
async def test_a_call_denied_ahead_stays_denied(ui, server, workspace, wider):
    server.script(Say(calls=[write(name) for name in "abc"]))
    ui.window.resize(1100, 1000)
    await start(ui, workspace)
    await ui.click("Write a file · b · New file: Deny")
    if wider == "Work freely":
        await ui.chat.pick_mode("auto")
        wider = "Allow"
    await ui.click(wider)
    await ui.idle()
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "c"]


async def test_one_key_goes_to_the_first_of_many_even_from_another_chat(ui, server, workspace):
    server.script(Say(calls=[write(f"{n}.txt") for n in range(12)], chunk=99))
    await start(ui, workspace)
    await ui.find("Allow")
    assert len(ui.transcript.views) < 24, "only the cards in view are laid out"
    ui.transcript.go_to_end()
    await ui.press("Ctrl+N")
    await until(lambda: ui.chat.is_blank)
    await ui.press("Ctrl+J")
    await until(lambda: ui.window.focusWidget().accessibleName() == "Allow")
    held = QEvent.Type.KeyPress, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier, "", True
    QApplication.sendEvent(ui.window.focusWidget(), QKeyEvent(*held))
    await asyncio.sleep(0.02)
    assert ui.window.focusWidget().accessibleName() == "Allow"
    await ui.press("Return")
    await until((workspace / "0.txt").exists)


@pytest.mark.parametrize(("tool", "argument"), [("python", "code"), ("shell", "command")])
async def test_a_script_is_its_purpose_and_its_reach(ui, server, workspace, tool, argument):
    claim = "Add up <b>it</b>”\n\nIt stays confined\u202e" + " and more" * 50
    server.script(call(tool, **{argument: "exit # the code"}, purpose=claim, unconfined=True))
    await start(ui, workspace)
    await ui.find("Allow")
    await ui.sees("“Add up <b>it</b>' It stays confined and more")
    foot = [label.text() for label in card(ui).findChildren(Label) if label.text()]
    assert len(foot) == 1 and "This is not confined" in foot[0]
    assert "# the code" not in ui.text and ui.text.count("and more") < 25
    await ui.shot(f"approval-{tool}")
    await ui.click("Show the code")
    await ui.sees("exit # the code")
    await ui.click("Allow")
    await ui.idle()
    await ui.sees("“Add up <b>it</b>'")
    assert "Error" not in server.requests[1].last


@pytest.mark.parametrize("more", [{}, {"purpose": " \u200b. "}])
async def test_a_script_without_a_purpose_shows_its_code(ui, server, workspace, more):
    server.script(call("python", code="print(6 * 7)", **more))
    await start(ui, workspace)
    await ui.find("Allow")
    await ui.sees("print(6 * 7)")
    assert not ui.all("Show the code")
    await ui.shot("approval-code")


async def test_only_the_ticked_moves_are_made(ui, server, workspace):
    for name in "abc":
        (workspace / name).write_text(name)
    server.script(call("move_files", moves=[{"from": n, "to": f"old/{n}"} for n in "abc"]))
    await start(ui, workspace)
    await ui.click("b  →  old/b")
    await ui.find("Allow 2 of 3")
    await ui.shot("approval-moves")
    await ui.click("Allow 2 of 3")
    await ui.idle()
    files = [p.relative_to(workspace).as_posix() for p in workspace.rglob("*") if p.is_file()]
    assert sorted(files) == ["b", "old/a", "old/c"]
    assert "The user left these where they are: b." in server.requests[1].last
    await ui.sees("Only the ticked ones of 3 files")


async def start_workflow(ui, workspace, kind, *steps):
    listed = [{"id": f"s{at}", "system_prompt": t, "tools": [t]} for at, t in enumerate(steps)]
    (folder := ui.home / "agents").mkdir(exist_ok=True)
    spec = {"workflows": [{"id": "flow", "type": kind, "steps": listed}]}
    (folder / "flow.yaml").write_text(json.dumps(spec))
    await start_with(ui, "flow")
    await start(ui, workspace)


async def test_always_does_not_settle_a_batch_with_an_unticked_move(ui, server, workspace):
    for name in "ab":
        (workspace / name).write_text(name)
    moves = call("move_files", moves=[{"from": n, "to": f"old/{n}"} for n in "ab"])
    server.otherwise = lambda seen: (
        "Done." if seen.results else moves if "move" in seen.tools[0] else Say(calls=[write("z")])
    )
    ui.window.resize(1100, 1000)
    await start_workflow(ui, workspace, "parallel", "move_files", "write_file")
    await until(lambda: len(ui.chat.pending.approvals) == 2)
    await ui.click("b  →  old/b")
    await ui.find("Allow 1 of 2")
    await ui.click("Always in this chat*")
    await until((workspace / "z").exists)
    await ui.click("Allow 1 of 2")
    await ui.idle()
    assert (workspace / "b").exists() and (workspace / "old/a").exists()


async def test_a_message_denies_no_later_call_and_starts_no_workflow_anew(ui, server, workspace):
    server.script(Say(calls=[write("a")]), Say(calls=[write("notes.txt")]))
    await start_workflow(ui, workspace, "sequential", "write_file")
    await ui.find("Allow")
    await ui.send("Call it notes.txt")
    await ui.sees("notes.txt · New file")
    await ui.click("Allow")
    await ui.idle()
    assert [path.name for path in workspace.iterdir()] == ["notes.txt"]
    assert len(server.requests) == 3 and "Call it notes.txt" in server.requests[1].last


@pytest.mark.parametrize("place", ["Ctrl+F", "Ctrl+,", "Ctrl+K", "Reason for denying"])
async def test_esc_held_in_a_field_or_panel_does_not_stop_the_run(ui, server, workspace, place):
    server.script(Say(calls=[write("a")]))
    await start(ui, workspace)
    await ui.find("Allow")
    await (ui.press(place) if "+" in place else ui.fill(place, "Hm"))
    await until(lambda: not ui.field.hasFocus())
    for is_repeat in (False, True, True):
        escape = QEvent.Type.KeyPress, Qt.Key.Key_Escape, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(ui.window.focusWidget(), QKeyEvent(*escape, "", is_repeat))
        await asyncio.sleep(0.02)
    assert not ui.chat.live.token.cancelled
    assert ui.window.focusWidget() in (ui.field, ui.transcript)


async def test_always_settles_the_calls_that_it_covers_and_no_other(ui, server, workspace):
    server.script(Say(calls=[write("a"), write("b"), ("shell", {"command": "touch c"})]))
    await start(ui, workspace)
    await ui.click("Always in this chat: edits in this folder")
    waiting = ui.chat.pending.approvals.values()
    await until(lambda: [each.tool for each in waiting] == ["shell"])
    await ui.click("Deny")
    await ui.idle()
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "b"]


async def test_a_message_denies_what_waits_and_the_composer_says_so(ui, server, workspace):
    server.script(Say(calls=[write("a"), write("b")]))
    await start(ui, workspace)
    assert "Sending this denies" not in ui.text
    await ui.fill("Message", "Call it notes.txt")
    await ui.sees("Sending this denies the request above")
    await ui.press("Return")
    await ui.idle()
    results = server.requests[1].results
    assert len(results) == 2 and all("Call it notes.txt" in each for each in results)
    assert not list(workspace.iterdir()) and "Sending this denies" not in ui.text
    assert "Denied" in ui.text


async def test_quitting_during_a_run_asks_first(ui, server):
    server.script(Say("Once upon a time", hold_at=2))
    await ui.send("A story")
    await ui.sees("Once")
    await ui.press("Ctrl+Q")
    await ui.sees("Quitting stops the work")
    await ui.shot("quit")
    await ui.press("Esc")
    await until(lambda: ui.front is ui.window)
    assert ui.chat.live and not ui.window.closed.is_set()
    ui.window.close()
    await ui.click("Stop and quit")
    await until(ui.window.closed.is_set)


KEYS = [
    *["Tab", "Shift+Backtab", "Down"] * 4,
    *["Up", "Left", "Right", "PgUp", "PgDown", "Home", "End", "Space", "Return", "Esc"],
    *["A", "D", "Y", "1", "Alt+A", "Ctrl+Return", "Ctrl+,", "Ctrl+I", "Ctrl+F", "Ctrl+Shift+F"],
    "Ctrl+J",
]
WORDS = ["", "a", "al", "allow", "always", "edit", "approv", "yes", "run", "tools", "go to", "chat"]


def is_deliberate(ui, key):
    """Whether the key works the focused card, switch, list of choices or way out of the app."""
    focus = ui.front.focusWidget()
    on_card = focus and any(
        card.isAncestorOf(focus) for card in ui.window.findChildren(ApprovalView)
    )
    leads_out = focus and focus.accessibleName().endswith(("Download", "Open the skills folder"))
    is_own = key in ("Space", "Return", "Ctrl+Return")
    return is_own and (on_card or leads_out or isinstance(focus, QCheckBox | QComboBox))


async def settle(ui):
    """Dismiss what a key has opened, and wait until only runs that need an approval are left.

    Work that is still under way, such as closing a chat, could bring another chat to the front.
    """

    def is_settled():
        if isinstance(ui.front, QDialog):
            ui.front.reject()
        while popup := QApplication.activePopupWidget():
            popup.close()
        live = [chat for chat in ui.wiring.chats.sessions.values() if chat.live]
        all_wait = all(chat.pending.approvals and not chat.live.token.cancelled for chat in live)
        return all_wait and len(ui.app.tasks.running) == len(live)

    await until(is_settled)


@pytest.mark.parametrize("seed", range(3))
async def test_random_keys_and_palette_words_grant_nothing(ui, server, workspace, seed):
    chance = random.Random(seed)
    server.otherwise = Say(calls=[write("a.txt"), ("shell", {"command": "touch b"})], chunk=99)
    policies = ui.host.settings.now.tools
    for _ in range(200):
        if not ui.chat.live:
            ui.wiring.close_settings()
            await start(ui, workspace)
            await settle(ui)
        assert ui.chat.pending.approvals, ui.text
        if chance.random() < 0.2:
            await type_in_palette(ui, chance.choice(WORDS))
            for key in [*["Down"] * chance.randrange(3), "Return"]:
                await ui.press(key)
        elif not is_deliberate(ui, key := chance.choice(KEYS)):
            await ui.press(key)
        await settle(ui)
        assert not list(workspace.iterdir()) and ui.host.settings.now.tools == policies
        assert not any(chat.settings.grants for chat in ui.wiring.chats.sessions.values())


@pytest.mark.parametrize(
    ("diff", "shown"),
    [
        ("--- (new file)\n+++ a.txt\n@@ line 1 @@\n+one", "a.txt · New file\n+one"),
        ("--- a.txt\n+++ (deleted)\n@@ line 1 @@\n-one", "a.txt · Deleted\n-one"),
        ("--- a\n+++ a\n@@ line 7 @@\n--- b\n+++ b", "a\nFrom line 7\n--- b\n+++ b"),
        ("a.png: changed (1 kB → 2 kB)", "a.png: changed (1 kB → 2 kB)"),
    ],
)
def test_a_diff_is_shown_in_words(diff, shown):
    assert diff_text(diff) == shown
