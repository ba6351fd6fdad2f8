"""The card of a routine that the assistant proposes."""

from PySide6.QtWidgets import QLabel

from tests.support.script import Say, call
from tillerman.host.routines.routines import Routines
from tillerman_desktop.transcript.control_views import icon_picture

PROMPT = "Add each new <b>receipt</b> to Bills.xlsx as a row: date, shop and amount.\nThen move it."
PROPOSAL = {"name": "Receipts", "prompt": PROMPT, "on_files": "*.pdf", "expect": "Bills.xlsx"}


async def test_a_proposal_becomes_a_routine_only_in_the_form(ui, server, workspace):
    await ui.chat.pick_workspace(str(workspace))
    looking = Say(calls=[("list_files", {"depth": depth}) for depth in (1, 2, 3)])
    server.script(looking, call("propose_routine", **PROPOSAL), "It starts once you set it up.")
    await ui.ask("Whenever a receipt lands here, add it to my bills")
    await ui.sees("<b>receipt</b>")
    await ui.sees("When PDFs arrive or change. A run has failed unless it writes Bills.xlsx.")
    await ui.shot("routine-proposal")
    routines = Routines(ui.host, "default")
    await ui.click("Receipts: Set it up…")
    await ui.find("Create")
    await ui.shot("routine-proposal-form")
    await ui.click("Cancel")
    assert await routines.listing() == []
    await ui.click("Receipts: Set it up…")
    await ui.save("Create")
    [made] = await routines.listing()
    assert (made.name, made.prompt, made.on_files) == ("Receipts", PROMPT, "*.pdf")
    assert (made.folder, made.mode, made.allow) == (str(workspace), "ask", [])
    assert made.expect == ["Bills.xlsx"]
    await ui.sees("You have made a routine of this.")
    card = (await ui.find("Receipts: Show the routine")).parentWidget()
    tick = card.findChildren(QLabel)[0]
    assert tick.pixmap().toImage() == icon_picture(card, "check", "good").toImage()
    await ui.click("Receipts: Show the routine")
    await ui.find("Receipts: Run now")
    await ui.sees("A run has failed unless it writes Bills.xlsx.")
