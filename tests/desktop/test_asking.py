"""Questions with options, plans in Look only, and the rows of helpers."""

import pytest

from tests.pipeline.test_helpers import play, write
from tests.support.script import Say, call
from tests.support.waiting import until

PLAN = "I will:\n\n1. Write **a.txt** with the totals.\n2. Leave the rest as it is."


async def test_options_are_buttons_and_other_words_are_taken_too(ui, server):
    long = "Use the bank's figure, and note the difference in a comment beside the cell"
    server.script(
        call("ask_user", question="Which month?", options=["/July", "August & September"]),
        call("ask_user", question="Which figure?", options=[long, "Mine"]),
        call("ask_user", question="Sure?", options=["Yes"]),
    )
    await ui.ask("Add it up")
    await ui.shot("options")
    await ui.click("/July")
    await ui.sees(long)
    await ui.shot("long-options")
    await ui.click(f"{long}: Choose")
    await ui.find("Yes")
    await ui.ask("Not quite")
    assert server.requests[-1].results == ["/July", long, "Not quite"]
    assert not ui.all("Yes")


@pytest.mark.parametrize(("button", "mode"), [("Ask first", "ask"), ("Work freely", "auto")])
async def test_only_a_click_on_a_plan_leaves_look_only(ui, server, workspace, button, mode):
    await ui.chat.pick_workspace(str(workspace))
    await ui.chat.pick_mode("read-only")
    plan = call("propose_plan", plan=PLAN)
    server.script(plan, plan, write("a.txt"), "Written.")
    await ui.ask("Add it up")
    await ui.shot("plan")
    await ui.ask(f"Start in {button}")
    assert ui.chat.mode == "read-only"
    assert server.requests[0].tools == server.requests[1].tools
    await ui.click(f"Start in {button}")
    if mode == "ask":
        await ui.click("Allow")
    await ui.sees("Written.")
    await ui.idle()
    assert ui.chat.mode == mode and (workspace / "a.txt").exists()
    assert server.requests[2].results == [f"Start in {button}"] * 2
    assert "propose_plan" not in server.requests[2].tools
    await ui.shot("plan-done")


async def test_each_helper_is_a_row_that_opens_stops_and_shows_its_approval(ui, server, workspace):
    await ui.chat.pick_workspace(str(workspace))
    held = Say("Reading on.", hold_at=0)
    tasks = {f"Read the leases of floor {n}, and list their rents": [held] for n in range(1, 4)}
    play(server, **{"Write the summary": [call("list_files"), write("a.txt")]}, **tasks)
    await ui.send("Go through the leases")
    await ui.find("Allow")
    assert "List files" not in ui.text
    await ui.shot("helpers")
    await ui.click("Cancel Helper 2")
    await ui.sees("Cancelled")
    await ui.click("Allow")
    await until((workspace / "a.txt").exists)
    held.release.set()
    await ui.idle()
    await ui.click("Used 3 helpers*")
    await ui.click("Helper 1*")
    await ui.sees("List files")
    await ui.shot("helpers-done")
