"""The window says what a command has made a document lose."""

from tests.support.folders import fill
from tests.support.script import call
from tests.support.versions import sales
from tests.support.waiting import until

LOST = "sales.xlsx lost 1 text box, 1 sparkline and the saved values of 5 formulas."


async def test_a_loss_is_shown_until_it_is_undone(ui, server, workspace):
    fill(workspace, {"sales.xlsx": sales()})
    code = "import openpyxl\nopenpyxl.load_workbook('sales.xlsx').save('sales.xlsx')"
    server.script(call("python", code=code), "I have added the month.")
    await ui.chat.pick_workspace(str(workspace))
    await ui.send("Add April to the sales")
    await ui.click("Allow")
    await ui.idle()
    await ui.sees(LOST)
    await ui.shot("loss")
    await ui.click("Undo")
    await until(lambda: LOST not in ui.text)
