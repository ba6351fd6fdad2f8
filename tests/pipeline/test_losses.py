"""The model and the user are told what a command has made a document lose."""

import asyncio
import threading

import pytest

from tests.support.folders import fill
from tests.support.script import call
from tests.support.systems import modes
from tests.support.versions import sales
from tests.support.waiting import until
from tillerman import Notice
from tillerman.documents import versions
from tillerman.tools import losses

CHARTLESS = "cp plain.bin sales.xlsx"
LOST_CHART = "sales.xlsx lost 1 chart."

CHANGED = "[In the folder: changed sales.xlsx.]"


@pytest.fixture
def folder(workspace):
    fill(workspace, {"sales.xlsx": sales(), "plain.bin": sales(chart=False)})
    return workspace


def told(worker):
    return [notice.text for notice in worker.chat.notices if notice.kind == "lost"]


async def test_a_script_that_saves_with_openpyxl_is_found_out_and_can_be_undone(worker, folder):
    before = (folder / "sales.xlsx").read_bytes()
    await worker.open(folder)
    code = "import openpyxl; openpyxl.load_workbook('sales.xlsx').save('sales.xlsx')"
    result = await worker.call("python", code=code)
    lost = "sales.xlsx lost 1 text box, 1 sparkline and the saved values of 5 formulas."
    assert result.endswith(f"[{lost} {losses.FOR_THE_MODEL} {losses.BETTER_TOOLS}]\n{CHANGED}")
    assert told(worker) == [f"{lost} {losses.FOR_THE_USER}"]
    await worker.undo()
    assert (folder / "sales.xlsx").read_bytes() == before


async def test_a_command_that_fails_afterwards_is_checked_too(worker, folder):
    await worker.open(folder)
    result = await worker.shell("echo x > sales.xlsx; exit 3")
    assert result.startswith("[Exit code 3]\n[sales.xlsx is now damaged")
    assert told(worker)[0].startswith("sales.xlsx is now damaged")


async def test_a_change_that_loses_nothing_is_not_remarked_on(worker, folder):
    fill(folder, {"other.bin": sales((10, 25, 30))})
    await worker.open(folder)
    assert await worker.shell("cp other.bin sales.xlsx") == CHANGED
    assert not told(worker)


@modes
async def test_nothing_is_compared_unless_a_document_was_rewritten(worker, folder, monkeypatch):
    monkeypatch.setattr(losses, "_losses", None)
    await worker.open(folder)
    command = "cp sales.xlsx copy.xlsx; mv sales.xlsx moved.xlsx; echo x > plain.bin"
    assert (await worker.shell(command)).startswith("[In the folder: created copy.xlsx")
    result = await worker.shell("chmod 600 copy.xlsx; rm moved.xlsx")
    assert result == "[In the folder: changed copy.xlsx; deleted moved.xlsx.]"


async def test_only_the_model_is_told_of_a_file_that_this_turn_has_made(worker, folder):
    await worker.open(folder)
    result = await worker.say(
        call("shell", command="cp sales.xlsx new.xlsx"),
        call("move_files", moves=[{"from": "new.xlsx", "to": "draft.xlsx"}]),
        call("shell", command="cp plain.bin draft.xlsx"),
    )
    changed = "[In the folder: changed draft.xlsx.]"
    assert result == f"[draft.xlsx lost 1 chart. {losses.BETTER_TOOLS}]\n{changed}"
    assert not told(worker)


async def test_many_files_are_summed_up_and_those_past_the_limit_named(worker, folder, monkeypatch):
    monkeypatch.setattr(losses, "MOST_FILES", 8)
    fill(folder, {f"{number}.xlsx": sales() for number in range(9)})
    await worker.open(folder)
    await worker.shell("; ".join(f"cp plain.bin {each.name}" for each in folder.glob("*.xlsx")))
    [text] = told(worker)
    assert text.count("lost 1 chart") == losses.MOST_NAMED
    assert "3 more files were harmed too." in text
    assert "Whether 8.xlsx and sales.xlsx lost anything could not be checked." in text


async def test_stop_ends_the_check_and_keeps_the_result(worker, folder, monkeypatch):
    has_begun = threading.Event()

    def wait(contents, token):
        has_begun.set()
        token.wait()
        token.check()

    monkeypatch.setattr(versions, "losses", wait)
    await worker.open(folder)
    running = asyncio.create_task(worker.shell(f"{CHARTLESS}; echo copied"))
    await until(has_begun.is_set)
    assert worker.chat.access.activity == losses.CHECKING
    worker.chat.live.token.cancel()
    await running
    messages = await worker.host.store.messages(worker.chat.scope)
    [result] = [result for message in messages for result in message.results]
    assert (worker.outcome.status, result.ending, result.content) == (
        "cancelled",
        "done",
        f"copied\n{CHANGED}",
    )
    assert list(worker.changes.files) == ["sales.xlsx"]


async def test_a_background_commands_loss_is_in_the_result_that_sees_its_end(worker, folder):
    await worker.open(folder)
    result = await worker.say(
        call("shell", command=f"sleep 1.5; {CHARTLESS}", background=True),
        call("check_command", number=1, wait=60),
    )
    assert losses.IN_THE_BACKGROUND + LOST_CHART in result
    assert len(told(worker)) == 1


async def test_a_background_commands_loss_after_its_turn_is_told_once_to_each(worker, folder):
    heard = []
    worker.chat.subscribers.add(heard.append)
    await worker.open(folder)
    await worker.shell(f"until [ -e go ]; do sleep 0.05; done; {CHARTLESS}", background=True)
    (folder / "go").touch()
    await until(lambda: told(worker))
    assert LOST_CHART in await worker.call("list_files")
    assert LOST_CHART not in await worker.call("list_files")
    assert len([each for each in heard if isinstance(each, Notice) and each.kind == "lost"]) == 1


async def test_a_background_commands_loss_is_found_while_it_goes_on(worker, folder):
    await worker.open(folder)
    command = f"until [ -e go ]; do sleep 0.05; done; {CHARTLESS}; touch done; sleep 60"
    await worker.shell(command, background=True)
    (folder / "go").touch()
    await until((folder / "done").exists)
    assert LOST_CHART in await worker.shell("true")
    await worker.chat.stop_everything()
