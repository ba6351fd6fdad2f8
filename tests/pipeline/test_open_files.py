"""A file that is open in Excel or Word is named, and nothing is changed until it is closed."""

import os
import sys
from argparse import Namespace

import pytest

from tests.support.folders import contents, fill
from tests.support.open_files import locked, open_in_office
from tillerman.core.errors import ConfigError
from tillerman.host.chats import edits
from tillerman.system import files, open_files
from tillerman.undo.choosing import named
from tillerman_desktop.cli import changes

OPEN = "Books/Budget.csv is open in Excel, so nothing was changed."
BUDGET = "Books/Budget.csv"
only_on_windows = pytest.mark.skipif(sys.platform != "win32", reason="Only Windows locks files")
without_locks = pytest.mark.skipif(sys.platform == "win32", reason="On Windows the lock decides")


@pytest.fixture
def budget(workspace):
    fill(workspace, {BUDGET: "Rent,500\n", "notes.txt": "one"})
    return workspace / BUDGET


async def test_each_tool_refuses_whole_without_asking_and_then_works(worker, workspace, budget):
    await worker.open(workspace)
    await worker.call("append_file", path=BUDGET, content="Food,90")
    worker.asked.clear()
    before = contents(workspace)
    moves = [{"from": "notes.txt", "to": "n.txt"}, {"from": BUDGET, "to": "b.csv"}]
    with open_in_office(budget):
        assert "Rent,500" in await worker.call("read_file", path=BUDGET)
        assert "Rent,500" in await worker.call("search_files", pattern="rent")
        for name, arguments in [
            ("write_file", {"path": BUDGET, "content": "x"}),
            ("edit_file", {"path": BUDGET, "old": "500", "new": "600"}),
            ("append_file", {"path": BUDGET, "content": "x"}),
            ("move_files", {"moves": moves}),
            ("move_files", {"moves": [{"from": "Books", "to": "Old"}]}),
            ("delete_file", {"paths": ["notes.txt", BUDGET]}),
            ("restore_file", {"path": BUDGET}),
        ]:
            assert f"{OPEN} Ask the user to close it" in await worker.call(name, **arguments), name
    assert contents(workspace) == before
    assert not worker.asked
    assert "Edited" in await worker.call("edit_file", path=BUDGET, old="500", new="600")


@pytest.mark.short_wine
async def test_undo_and_redo_wait_for_the_file_to_be_closed(worker, workspace, budget):
    before = contents(workspace)
    await (await worker.open(workspace)).calls(
        ("append_file", {"path": BUDGET, "content": "Food,90"}),
        ("append_file", {"path": "notes.txt", "content": "two"}),
    )
    after = contents(workspace)
    for redo, unchanged, changed in [(False, after, before), (True, before, after)]:
        with open_in_office(budget), pytest.raises(ConfigError, match=f"{OPEN} Close it"):
            await worker.undo(redo=redo)
        assert contents(workspace) == unchanged
        await worker.undo(redo=redo)
        assert contents(workspace) == changed
    with open_in_office(budget):
        await edits.undo(worker.chat, [worker.outcome.run], choose=named(["notes.txt"]))
    assert (workspace / "notes.txt").read_bytes() == b"one"


async def test_undo_of_paths_from_two_turns_changes_neither(worker, workspace, budget):
    await (await worker.open(workspace)).call("append_file", path=BUDGET, content="Food,90")
    await worker.call("append_file", path="notes.txt", content="two")
    after = contents(workspace)
    arguments = Namespace(paths=[BUDGET, "notes.txt"], redo=False, skip=0)
    with open_in_office(budget), pytest.raises(ConfigError, match=OPEN):
        await changes.undo(worker.host, worker.chat.scope, arguments)
    assert contents(workspace) == after


async def test_a_scan_copies_an_open_file_and_passes_over_its_owner_file(worker, workspace, budget):
    await worker.open(workspace)
    with open_in_office(budget):
        result = await worker.call("python", code="a = open('~$New.docx', 'w'), open('a.txt', 'w')")
    assert result == "[In the folder: created a.txt.]"
    assert not worker.chat.notices
    assert "Undo does not cover" not in worker.asked[0].preview.warning


@without_locks
async def test_the_model_hears_that_a_script_has_changed_an_open_file(worker, workspace, budget):
    await worker.open(workspace)
    with open_in_office(budget):
        result = await worker.call("python", code=f"open({BUDGET!r}, 'w')")
    assert f"[{BUDGET} is open in Excel. Tell the user" in result


@pytest.mark.parametrize(
    ("name", "owner", "program"),
    [
        ("Letter.docx", "~$Letter.docx", "Word"),
        ("Letters.docx", "~$etters.docx", "Word"),
        ("Annual report.docx", "~$nual report.docx", "Word"),
        ("Annual report.pptx", "~$Annual report.pptx", "PowerPoint"),
        ("Plan.odt", ".~lock.Plan.odt#", "LibreOffice"),
    ],
)
def test_the_owner_file_names_the_program(tmp_path, name, owner, program):
    fill(tmp_path, {name: "x"})
    refused = pytest.raises(ConfigError, match=f"{name} is open in {program}")
    with open_in_office(tmp_path / name, owner), refused:
        files.save(tmp_path / name, b"new")
    assert open_files.holder_of(str(tmp_path / name)) is None


def test_an_owner_file_from_before_the_last_start_up_is_ignored(tmp_path):
    fill(tmp_path, {"a.xlsx": "x", "~$a.xlsx": "Ann"})
    os.utime(tmp_path / "~$a.xlsx", (10**9, 10**9))
    assert open_files.holder_of(str(tmp_path / "a.xlsx")) is None


@only_on_windows
@pytest.mark.short_wine
async def test_a_file_that_cannot_even_be_read_fails_no_turn(worker, workspace, budget):
    await worker.open(workspace)
    with locked(budget, sharing=0):
        said = "is open in another program"
        assert said in await worker.call("read_file", path=BUDGET)
        assert said in await worker.call("move_files", moves=[{"from": BUDGET, "to": "b.csv"}])
        assert (await worker.call("python", code="1 + 1")).strip() == "2"
        assert said in worker.chat.notices[0].text
        assert worker.outcome.status == "completed"
