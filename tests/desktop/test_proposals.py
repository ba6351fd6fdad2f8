"""An approval shows a file's change as Review does, and a new document as it will look."""

import re

import pytest

from tests.desktop.test_approvals import card, start, write
from tests.support import pdfs, samples, versions
from tests.support.folders import contents, fill
from tests.support.sales import sales
from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman.core.messages import Image
from tillerman.documents import authoring, viewing
from tillerman.documents.recent import Recent
from tillerman.host.chats import approvals
from tillerman_desktop.changes import ChangeView
from tillerman_desktop.transcript.proposal_view import ProposalView

pytestmark = pytest.mark.filterwarnings("ignore:Sparkline Group extension")
MARCH = (
    "edit_workbook",
    {"path": "sales.xlsx", "edits": [{"sheet": "Sales", "cell": "B6", "value": 40}]},
)
SUBLET = "edit_file", {"path": "lease.docx", "old": "may sublet", "new": "may not sublet"}
REPORT = "# November\n\nSales were **up**.\n\n## Next\n\n- Hire\n- Move"


@pytest.fixture
def folder(workspace):
    form = pdfs.Form(pdfs.text(30, 35, "Surname:"))
    form.field("name", V="Old")
    lease = samples.docx("The tenant may sublet the flat.")
    fill(workspace, {"sales.xlsx": sales(), "lease.docx": lease, "claim.pdf": form.data()})
    fill(workspace, {"notes.txt": "Pay the rent in May\n"})
    return workspace


def changes(ui):
    views = ui.front.findChildren(ChangeView)
    return "\n".join(view.toPlainText() for view in views if view.isVisible())


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (MARCH, "245"),
        (SUBLET, "The tenant may not sublet the flat."),
        (("edit_file", {"path": "notes.txt", "old": "May", "new": "June"}), "June"),
        (("fill_form", {"path": "claim.pdf", "fields": {"name": "Ng"}}), "After"),
        (write("AGENTS.md", "[Be kind](https://example.org/obey)"), "example.org/obey"),
    ],
)
async def test_an_edit_is_shown_in_place_before_it_is_made(ui, server, folder, edit, words):
    before = contents(folder)
    server.script(Say(calls=[edit]))
    await start(ui, folder)
    await until(lambda: words in changes(ui), 60)
    await ui.shot(f"proposal-{edit[1]['path']}")
    assert contents(folder) == before and "@@" not in ui.text
    [stored] = ui.chat.history.conversation.approvals()
    assert stored.preview.body and stored.preview.proposal is None
    await ui.click("Go to it*")
    await ui.click("Allow")
    await ui.idle()
    assert contents(folder) != before


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("report.docx", write("report.docx", REPORT)),
        ("sums.xlsx", write("sums.xlsx", "Item,Amount\nTea,4.50")),
        ("sums.csv", write("sums.csv", "Item,Amount\nTea,4.50")),
        ("lease.pdf", ("save_as_pdf", {"path": "lease.docx", "to": "lease.pdf"})),
    ],
)
async def test_a_new_document_is_shown_as_it_will_look(ui, server, folder, name, made):
    server.script(Say(calls=[made]))
    await start(ui, folder)
    await until(lambda: ui.all(f"Preview of {name}"), 60)
    await ui.shot(f"proposal-{name}")
    assert "**up**" not in ui.text and "Tea,4.50" not in ui.text and not (folder / name).exists()
    await ui.click(f"{name}: Enlarge")
    await until(lambda: ui.front is not ui.window and ui.all(f"Preview of {name}"), 60)
    await ui.shot(f"proposal-larger-{name}")
    await ui.save("Close")
    await ui.click("Allow")
    await ui.idle()
    assert (folder / name).exists()


async def test_a_document_is_not_made_or_laid_out_again_when_its_turn_comes(
    ui, server, folder, monkeypatch
):
    def is_drawn():
        views = [view for view in ui.transcript.views.values() if isinstance(view, ProposalView)]
        return ui.all("Preview of next.docx") and not any(view.is_loading for view in views)

    server.script(Say(calls=[write("new.txt"), write("next.docx", REPORT)]))
    ui.window.resize(1100, 1000)
    await start(ui, folder)
    await until(is_drawn, 60)
    layouts = set(viewing._cache)
    monkeypatch.delattr(authoring, "_make")
    ui.all("Allow")[0].click()
    await until(lambda: (folder / "new.txt").exists() and ui.chat.pending.approvals)
    await until(is_drawn, 60)
    assert set(viewing._cache) == layouts


def test_a_document_to_show_is_made_anew_if_a_picture_has_changed(monkeypatch):
    monkeypatch.setattr(authoring, "_shown", Recent(1, lambda _: 0))
    monkeypatch.setattr(authoring, "_make", lambda *_: authoring.Made(b""))
    monkeypatch.setattr(authoring.loading, "parse", lambda data, *_, ocr: Image("image/png", data))

    def made(picture, is_to_show=True):
        return authoring.made_from("docx", "![](a.png)", lambda _: picture, is_to_show=is_to_show)

    first = made(b"one")
    assert made(b"one") is first
    assert made(b"two") is not first
    assert made(b"one", is_to_show=False) is not first


@pytest.mark.parametrize("count", [2, 30])
async def test_new_rows_leave_the_buttons_in_view_in_a_small_window(ui, server, workspace, count):
    fill(workspace, {"budget.xlsx": versions.budget(120)})
    rows = [[f"Thing {number}", 5] for number in range(count)]
    server.script(call("edit_workbook", path="budget.xlsx", edits=[{"append": rows}]))
    ui.window.resize(800, 600)
    await start(ui, workspace)
    await until(lambda: "Thing 1" in changes(ui), 60)
    viewport = ui.transcript.viewport().rect()
    await until(lambda: card(ui) and viewport.contains(card(ui).geometry()))
    await ui.sees("Edit a workbook")
    assert "were added" not in ui.text


async def test_a_long_change_is_cut_short_with_the_rest_a_click_away(ui, server, workspace):
    lines = "".join(f"line {n}\n" for n in range(60))
    server.script(call("write_file", path="long.txt", content=lines))
    await start(ui, workspace)
    await until(lambda: "line 3" in changes(ui))
    assert "line 59" not in changes(ui)
    await ui.shot("proposal-long")
    rows = list(ui.transcript.rows)
    ui.transcript.splice(0, [])
    ui.transcript.splice(0, rows)
    assert "line 3" in changes(ui), "a card that comes back into view is not compared again"
    await ui.click("long.txt: Show all of it")
    await until(lambda: "line 59" in changes(ui))
    await ui.save("Close")


async def test_later_calls_get_their_views_while_the_first_waits(ui, server, folder, monkeypatch):
    monkeypatch.setattr(approvals, "HURRIED_SECONDS", 0)
    rests_on_it = "edit_file", {"path": "new.txt", "old": "new", "new": "**newer**"}
    server.script(Say(calls=[write("new.txt"), SUBLET, rests_on_it]))
    ui.window.resize(1100, 1000)
    await start(ui, folder)
    await until(lambda: "may not sublet" in changes(ui), 60)
    await ui.sees("What this does cannot be shown yet.")
    assert "**newer**" not in ui.text
    await ui.shot("proposal-later")
    await ui.click("Allow all 3")
    await ui.idle()
    assert (folder / "new.txt").read_text() == "**newer**"
    assert not any(view.isVisible() for view in ui.window.findChildren(ProposalView))


async def test_restoring_shows_what_goes_back_and_a_deletion_is_a_plain_line(ui, server, folder):
    back = "restore_file", {"path": "notes.txt"}
    moves = "move_files", {"moves": [{"from": "claim.pdf", "to": "old/claim.pdf"}]}
    edit = call("edit_file", path="notes.txt", old="May", new="June")
    server.script(edit, Say(calls=[back, moves, ("delete_file", {"path": "sales.xlsx"})]))
    ui.window.resize(1100, 1000)
    await start(ui, folder)
    await ui.click("Allow")
    await ui.find("Allow all 3")
    await until(lambda: re.search(r"in June\s?May", changes(ui)))
    assert "sales.xlsx (" in ui.text
    await ui.shot("proposal-restore")
