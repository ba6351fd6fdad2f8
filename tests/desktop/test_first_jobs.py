"""The jobs that an empty chat suggests."""

import pytest

from tests.support.folders import fill
from tillerman_desktop.chat.first_jobs import first_jobs, jobs_for


async def test_an_empty_chat_suggests_jobs_for_its_own_files_mode_and_model(ui, server, workspace):
    fill(workspace, {"Smith & Co lease.docx": "", "rent.xlsx": "", ".hidden.pptx": ""})
    await ui.chat.pick_workspace(str(workspace))
    report = "Write a short report with a chart from rent.xlsx"
    await ui.find(report)
    await ui.shot("first-jobs")
    await ui.click("Point out the risks in Smith & Co lease.docx")
    assert ui.field.toPlainText() == "Point out the risks in Smith & Co lease.docx"
    await ui.chat.pick_mode("read-only")
    await ui.find("Summarise Smith & Co lease.docx")
    assert not ui.all(report) and not server.requests


async def test_the_small_model_is_offered_only_what_it_can_do(ui, workspace):
    fill(workspace, {"lease.docx": ""})
    await ui.chat.pick_workspace(str(workspace))
    await ui.chat.pick_model("local/small")
    assert await first_jobs(ui.chat) == ["Which files are in this folder?"]


@pytest.mark.parametrize(
    ("paths", "first"),
    [
        ([f"scans/INV{n}.pdf" for n in range(3)], "Put the invoices and receipts into one table"),
        (["bank_05.csv", "Ledger.xlsx"], "Reconcile bank_05.csv with Ledger.xlsx"),
        (
            [f"Leases/{n}.pdf" for n in "abc"],
            "List the deadlines and notice periods in each contract",
        ),
        (["nda_v2.docx", "nda_v1.docx"], "Compare nda_v1.docx with nda_v2.docx"),
        (["release.pdf", "platform.pdf", "agenda.pdf"], "Summarise release.pdf"),
        ([f"{n}.x{n % 5}" for n in range(30)], "Sort the loose files here into subfolders"),
        (["x" * 80 + ".pdf"], "Give me an overview of this folder"),
        ([], "Make a workbook for a monthly budget"),
    ],
)
def test_the_most_telling_job_comes_first(paths, first):
    assert jobs_for(paths, may_write=True)[0] == first
