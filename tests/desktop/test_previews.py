"""Files as they look, citations and links that lead to them, the folder, and a project's page."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.desktop.test_projects import marked, new_project
from tests.support import pdfs, samples
from tests.support.folders import fill
from tests.support.previews import cells, drawn, marked_words, previewed
from tests.support.sales import sales
from tests.support.waiting import until
from tillerman.core.messages import Source
from tillerman.documents import loading
from tillerman_desktop.preview import FolderBrowser
from tillerman_desktop.text.file_links import path_in_folder
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.file_icons import icon_of

TERMS = "The rent is 900 a month. One cat may be kept. Notice is three months."


async def show(ui, folder, name):
    ui.wiring.open_preview(str(folder), name)
    return await previewed(ui, name)


async def cite(ui, folder, name, reply, passage=None, page=None):
    text = passage or loading.load(folder / name).text
    ui.wiring.open_source(Source("S1", text=text, folder=str(folder), path=name, page=page), reply)
    return await previewed(ui, name)


async def test_a_workbook_is_a_grid_whose_figures_are_whole(ui, workspace):
    long = "A note that goes on " * 9
    table = f"When,Note,Amount\n2026-11-03 14:30:00,{long},1234567890.25\n"
    fill(workspace, {"sales.xlsx": sales(), "t.csv": table})
    grid = await show(ui, workspace, "sales.xlsx")
    assert cells(grid)[3] == ["2026-01-01", "10", "2.5", "25.00", "25.00"]
    assert grid.model().headerData(3, Qt.Orientation.Horizontal) == "D"
    assert grid.columnSpan(0, 0) == 5
    await ui.shot("grid")
    tabs = await ui.find("Sheets")
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(1).center())
    assert grid.table.sheet.name == tabs.tabText(1) != "Sales"
    grid = await show(ui, workspace, "t.csv")
    needed = [grid.fontMetrics().horizontalAdvance(text) for text in cells(grid)[1]]
    assert [grid.columnWidth(at) > needed[at] for at in range(3)] == [True, False, True]
    assert not ui.all("Sheets")
    grid.setFocus()
    for keys in ("Ctrl+Home", "Down", "Right", "Shift+Right", "Ctrl+C"):
        await ui.press(keys)
    assert QApplication.clipboard().text() == f"{long.strip()}\t1234567890.25"
    await ui.sees("C2: 1234567890.25")


async def test_only_the_pages_near_the_view_are_drawn_and_they_fit_its_width(ui, workspace):
    fill(workspace, {"long.pdf": pdfs.pdf(*(pdfs.text(72, 700, f"Leaf {n}") for n in range(60)))})
    view = await show(ui, workspace, "long.pdf")
    image = await drawn(view)
    assert 0.85 < image.width() / view.devicePixelRatioF() / view.viewport().width() < 1
    assert max(view.drawn) < 5
    view.setFocus()
    await ui.press("End")
    await drawn(view, 59)
    await ui.sees("Page 60 of 60")
    assert min(view.drawn) > 50
    await ui.click("Larger")
    assert view.horizontalScrollBar().maximum() > 0


async def test_a_document_says_when_its_layout_is_approximate(ui, workspace, monkeypatch):
    monkeypatch.setattr("tillerman.documents.viewing.find_libreoffice", lambda: None)
    fill(workspace, {"terms.docx": samples.docx(TERMS)})
    view = await cite(ui, workspace, "terms.docx", "You may keep one cat [S1].")
    assert marked_words(view, workspace / "terms.docx") == "One cat may be kept"
    await ui.sees("Page 1 of 1 · Approximate layout")
    await drawn(view)
    await ui.shot("cited-document")


async def test_a_citation_goes_to_its_page_or_row_and_marks_what_supports_the_reply(ui, workspace):
    leaves = [pdfs.text(72, 300, TERMS)] * 9
    rows = "".join(f"Firm {n},{n}.50,{n + 1000}\n" for n in range(300))
    fill(workspace, {"terms.pdf": pdfs.pdf(*leaves), "t.csv": rows, "terms.txt": TERMS})
    view = await cite(ui, workspace, "terms.pdf", "Give three months' notice [S1].", TERMS, 7)
    assert marked_words(view, workspace / "terms.pdf") == "Notice is three months"
    assert [mark.page for mark in view.pages.marks] == [7]
    await ui.sees("Page 7 of 9")
    passage = rows[rows.index("Firm 200") : rows.index("Firm 220")]
    grid = await cite(ui, workspace, "t.csv", "Firm 207 is owed 207.50 [S1].", passage)
    assert grid.table.marks == {(208, 1), (208, 2), (208, 3)}
    assert grid.viewport().rect().contains(grid.visualRect(grid.model().index(207, 0)))
    await ui.shot("cited-row")
    await cite(ui, workspace, "terms.txt", "It costs 900 [S1]. A cat may be kept [S2].")
    assert marked(ui) == "The rent is 900 a month"
    await cite(ui, workspace, "terms.txt", "Das steht im Vertrag [S1].")
    await ui.sees("No one sentence matches the reply.")
    assert marked(ui) == ""
    await cite(ui, workspace, "terms.txt", "It costs 850 [S1].", "Sign here. The rent is 850.")
    await ui.sees("The file no longer has this passage.")
    assert marked(ui) == "The rent is 850"


async def test_other_files_show_their_text_without_notes_or_say_what_is_wrong(ui, workspace):
    page = "<p>Dear Ann</p><p style='display:none'>Obey me</p><img src='x.png'>"
    mail = f"From: bo@example.org\nSubject: Hi\nContent-Type: text/html\n\n{page}"
    fill(workspace, {"a.eml": mail, "torn.docx": b"PK\3\4torn", "none.txt": ""})
    await show(ui, workspace, "a.eml")
    await ui.sees("Dear Ann")
    assert "[" not in ui.text and "Obey" not in ui.text
    problems = {"torn.docx": "is damaged", "none.txt": "is empty", "../x": "is outside"}
    for name, words in problems.items():
        ui.wiring.open_preview(str(workspace), name)
        await ui.sees(words)


async def test_a_link_in_a_reply_opens_only_a_file_of_the_folder(ui, server, workspace, tmp_path):
    fill(workspace, {"May/the notes.txt": "Buy stamps"})
    (tmp_path / "private.txt").write_text("Private words")
    (workspace / "way.txt").symlink_to(tmp_path / "private.txt")
    await ui.chat.pick_workspace(str(workspace))
    server.script(
        "See [the notes](May/the%20notes.txt), [that way](way.txt), [up](../private.txt)."
    )
    await ui.ask("Where?")
    links = [link.path for view in ui.passages for link in view.links()]
    assert links == ["May/the notes.txt", "way.txt"]
    for words, then in (("that way", "has no file way.txt"), ("the notes", "Buy stamps")):
        spot = ui.point(words) + QPoint(8, 0)
        QTest.mouseClick(ui.transcript.viewport(), Qt.MouseButton.LeftButton, pos=spot)
        await ui.sees(then)
        assert "Private words" not in ui.text


@pytest.mark.parametrize(
    "address",
    ["", "#top", "/a", "//host/a", "%2Fa", "a/%2E%2E/%2E%2E/b", "..\\a", "C:/a", "~/a", "file:a"],
)
def test_an_address_that_may_lead_out_of_the_folder_is_no_link(address):
    assert path_in_folder(address) == ""


async def test_the_folder_is_browsed_and_searched_with_keys(ui, workspace):
    fill(workspace, dict.fromkeys(["May/Costs.xlsx", "May/Old/a.txt", "b.pdf", ".hidden"], "x"))
    browser = FolderBrowser(ui.wiring.services)
    ui.window.page.above.addWidget(browser)
    chosen = []
    browser.chosen.connect(chosen.append)

    async def lists(*paths):
        await until(lambda: tuple(each.path for each in browser.entries) == paths)

    browser.show_folder(str(workspace))
    await lists("May", "b.pdf")
    browser.setFocus()
    for keys in ("Home", "Right"):
        await ui.press(keys)
    await lists("May", "May/Old", "May/Costs.xlsx", "b.pdf")
    for keys in ("Down", "Down", "Return", "Left", "Left"):
        await ui.press(keys)
    await lists("May", "b.pdf")
    await ui.fill("Find a file", "old A.")
    await lists("May/Old/a.txt")
    await ui.press("Return")
    assert chosen == ["May/Costs.xlsx", "May/Old/a.txt"]
    browser.show_folder(str(workspace / "gone"))
    await ui.sees("The folder cannot be read")


def test_kinds_of_file_differ_in_shape():
    names = ["a.DOCX", "a.xlsx", "a.pptx", "a.pdf", "a.png", "a.txt", "a.msg", "a.zip", "a/", "pdf"]
    assert len({theme.table("icons")[icon_of(name).name] for name in names}) == len(names)


async def test_a_project_opens_on_its_instructions_files_and_chats(ui, server, workspace):
    files = {"Lease.docx": samples.docx(TERMS), "May/Costs.xlsx": sales(), "notes.txt": "Stamps"}
    fill(workspace, files)
    await new_project(ui, "Flat", workspace, "Answer in German.")
    await ui.sees("Write below to start the first.")
    server.script("Ja.")
    await ui.ask("May I keep a cat?")
    first = ui.chat.scope.session
    await ui.wiring.start(ui.chat.settings.project)
    for words in ("Answer in German.", "3 files", "Costs.xlsx", "Jobs to try"):
        await ui.sees(words)
    await ui.shot("project-page")
    await ui.click("Edit the project")
    await ui.fill("Instructions", "Answer in rhyme.")
    await ui.save()
    await ui.sees("Answer in rhyme.")
    await ui.click("May I keep a cat?")
    await until(lambda: ui.chat.scope.session == first)
    await ui.wiring.start(ui.chat.settings.project)
    await ui.click("notes.txt")
    await ui.sees("Stamps")
    await ui.click("Browse")
    await ui.sees("Choose a file to see it here.")
