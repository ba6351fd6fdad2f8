"""Undo of several turns at once, in a chat that has moved from one folder to another."""

import pytest

from tests.support.folders import contents, fill
from tests.support.open_files import open_in_office
from tillerman.core.errors import ConfigError
from tillerman.host.chats import edits, undo
from tillerman.undo.registry import Registry


async def call_in(worker, folder, name, **arguments):
    await worker.chat.pick_workspace(str(folder))
    await worker.call(name, **arguments)
    return worker.outcome.run


async def test_turns_in_a_folder_and_in_one_inside_it_are_undone_and_redone(worker, workspace):
    fill(workspace, {"Bills/a.txt": "old", "b.txt": "b"})
    before = contents(workspace)
    await worker.open(workspace)
    runs = [
        await call_in(worker, workspace, "delete_file", path="Bills/a.txt"),
        await call_in(worker, workspace / "Bills", "write_file", path="a.txt", content="new"),
        await call_in(worker, workspace, "append_file", path="Bills/a.txt", content="more"),
    ]
    after = contents(workspace)
    for redo, wanted in [(False, before), (True, after)]:
        reversal = await edits.undo(worker.chat, runs, redo)
        assert (len(reversal.changed), reversal.left) == (3, {})
        assert contents(workspace) == wanted


async def write_in_two_folders(worker, workspace):
    """The runs that have written `a.csv` in the folder One, and then in Two."""
    fill(workspace, {"One/a.csv": "1", "Two/a.csv": "2"})
    await worker.open(workspace)
    return [
        await call_in(worker, workspace / name, "write_file", path="a.csv", content="new")
        for name in ("One", "Two")
    ]


async def test_a_file_that_is_left_does_not_hold_up_its_namesake(worker, workspace):
    runs = await write_in_two_folders(worker, workspace)
    fill(workspace, {"Two/a.csv": "mine"})
    reversal = await edits.undo(worker.chat, runs)
    assert reversal.left == {"a.csv": "it has been changed since"}
    assert contents(workspace) == {"One/a.csv": b"1", "Two/a.csv": b"mine"}


async def test_an_open_file_in_either_folder_keeps_both(worker, workspace):
    runs = await write_in_two_folders(worker, workspace)
    after = contents(workspace)
    with open_in_office(workspace / "One/a.csv"), pytest.raises(ConfigError, match="is open in"):
        await edits.undo(worker.chat, runs)
    assert contents(workspace) == after


async def test_another_chat_in_either_folder_keeps_both(worker, workspace, monkeypatch):
    monkeypatch.setattr(undo, "LOCK_SECONDS", 0)
    runs = await write_in_two_folders(worker, workspace)
    after = contents(workspace)
    lock = Registry(worker.host.store.copies).lock(str(workspace / "One"))
    with pytest.raises(ConfigError, match=r"^Another chat"):
        await edits.undo(worker.chat, runs)
    lock.release()
    assert contents(workspace) == after


async def test_an_undo_that_stops_between_folders_says_so_and_can_be_finished(
    worker, workspace, monkeypatch
):
    monkeypatch.setattr(undo, "LOCK_SECONDS", 0)
    runs = await write_in_two_folders(worker, workspace)
    locks = []

    def reverse_while_another_chat_begins(*arguments, usual=undo.reverse):
        if not locks:
            locks.append(Registry(worker.host.store.copies).lock(str(workspace / "One")))
        return usual(*arguments)

    monkeypatch.setattr(undo, "reverse", reverse_while_another_chat_begins)
    with pytest.raises(ConfigError, match=r"^Only part of it was done. Another chat"):
        await edits.undo(worker.chat, runs)
    assert contents(workspace) == {"One/a.csv": b"new", "Two/a.csv": b"2"}
    shown = [worker.chat.history.changed_files[run].files for run in runs]
    assert shown == [{"a.csv": False}, {"a.csv": True}]
    locks[0].release()
    await edits.undo(worker.chat, runs)
    assert contents(workspace) == {"One/a.csv": b"1", "Two/a.csv": b"2"}
