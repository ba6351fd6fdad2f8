"""Does the job of docs/first-job.md in the real window, and saves the manual's pictures.

Run it by name when the window's look has changed, then look at each picture:

    python3 packaging/bootstrap.py test tests/desktop/manual_pictures.py
"""

import asyncio

from PIL import Image
from PySide6.QtCore import QRect

from tests.conftest import ROOT
from tests.support import month_end, samples
from tests.support.folders import fill, tree
from tests.support.script import Say, call

PICTURES = ROOT / "docs" / "pictures"
HEIGHT = 600
RECEIPTS = {
    "scan001.pdf": ("2026-05-02", "Hill Hardware", "23.29"),
    "scan002.pdf": ("2026-05-09", "Corner Cafe", "11.75"),
    "scan003.pdf": ("2026-05-14", "Oak Flooring", "84.00"),
}
REQUEST = "Rename these receipts by date and shop, and list them in a spreadsheet."


def the_models_part():
    reads = []
    moves = []
    rows = ["Date,Shop,Amount"]
    for name, (date, shop, amount) in RECEIPTS.items():
        reads.append(("read_file", {"path": name}))
        moves.append({"from": name, "to": f"{date} {shop}.pdf"})
        rows.append(f"{date},{shop},{amount}")
    return [
        call("list_files"),
        Say(calls=reads),
        call("move_files", moves=moves),
        call("write_file", path="Expenses.xlsx", content="\n".join(rows)),
        "I renamed the three receipts and listed them in Expenses.xlsx. They come to **119.04**.",
    ]


async def save_picture(ui, name, top=0, height=HEIGHT):
    await asyncio.sleep(1)  # Thumbnails are drawn in the background.
    path = PICTURES / f"{name}.png"
    assert ui.window.grab(QRect(0, top, ui.window.width(), height)).save(str(path))
    with Image.open(path) as picture:
        smaller = picture.convert("RGB").quantize(256, dither=Image.Dither.NONE)
    smaller.save(path, optimize=True)


async def test_the_first_job(ui, server, tmp_path):
    PICTURES.mkdir(exist_ok=True)
    folder = tmp_path / "Receipts"
    fill(folder, {name: samples.pdf(" ".join(words)) for name, words in RECEIPTS.items()})
    before = tree(folder)
    server.script(*the_models_part())
    await ui.chat.pick_model("test/scripted")
    ui.app.theme.apply("light")
    ui.window.resize(860, HEIGHT)
    await ui.press("Ctrl+B")

    await ui.click("Workspace: Folder")
    await ui.choose(folder)
    await ui.find("Mode: Ask first")
    await ui.fill("Message", REQUEST)
    await save_picture(ui, "ask", top=474, height=126)

    await ui.send(REQUEST)
    await ui.find("Allow")
    await save_picture(ui, "approve")
    await ui.click("Allow")
    await ui.find("Preview of Expenses.xlsx")
    await ui.press("Ctrl+J")
    await ui.click("Allow")
    await ui.idle()

    ui.window.resize(1100, HEIGHT)
    await ui.click("Review")
    await ui.review("Moved or renamed")
    await save_picture(ui, "changes")
    await ui.press("Ctrl+R")
    ui.window.resize(860, HEIGHT)

    await ui.click("Undo")
    await ui.sees("Undone: 4 files.")
    await ui.click("Dismiss")
    await save_picture(ui, "undo", height=300)
    assert tree(folder) == before


async def test_the_month_end(ui, server, tmp_path):
    folder = tmp_path / "Accounts"
    month_end.fill_folder(folder)
    server.script(*month_end.the_models_part())
    await ui.chat.pick_model("test/scripted")
    await ui.chat.pick_workspace(str(folder))
    await ui.chat.pick_mode("auto")
    ui.app.theme.apply("light")
    ui.window.resize(1280, 740)
    await ui.ask(month_end.REQUEST)
    await ui.click("Review")
    await ui.review("Expenses 2026.xlsx")
    await ui.sees("5 rows added")
    await save_picture(ui, "review", height=740)
