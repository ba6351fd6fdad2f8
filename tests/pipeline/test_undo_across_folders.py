"""Undo of several turns at once, in a chat that has moved from one folder to another."""

import pytest

from tests.support.folders import contents, fill
from tests.support.open_files import open_in_office
from tillerman.core.errors import ConfigError
from tillerman.host.chats import edits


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
