"""`restore_file` puts one file back, as a change of its own that asks and can be undone."""

import pytest

from tests.pipeline.test_review import delete, edit, move, write
from tests.support.folders import contents, fill, tree
from tests.support.script import call
from tests.support.systems import links
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.tools.files.file_plans import MAX_EDITED_BYTES


def restore(path):
    return call("restore_file", path=path)


@pytest.mark.parametrize(
    ("steps", "path"),
    [
        ([edit("d/a", "A", "1"), edit("d/a", "1", "2")], "d/a"),
        ([delete("d/a")], "d/a"),
        ([delete("d")], "d"),
        ([move("d/a", "z")], "d/a"),
        ([move("d", "e")], "e"),
        ([edit("d/a", "A", "1"), move("d/a", "z")], "z"),
        ([move("d/a", "z"), delete("z")], "z"),
        ([write("z")], "z"),
    ],
)
async def test_a_file_goes_back_and_that_can_be_undone(worker, workspace, steps, path):
    fill(workspace, {"d/a": "A", "d/b": "B"})
    (workspace / "d/a").chmod(0o640)
    before = tree(workspace)
    await (await worker.open(workspace, "auto")).say(*steps)
    after = tree(workspace)
    await worker.say(restore(path))
    assert tree(workspace) == before and not worker.asked
    assert not (await worker.undo()).left and tree(workspace) == after


async def test_it_goes_back_one_turn_and_passes_over_what_the_user_has_undone(worker, workspace):
    fill(workspace, {"d/a": "0"})
    await worker.open(workspace, "auto")
    for number in range(3):
        await worker.say(edit("d/a", str(number), str(number + 1)))
    await worker.undo()
    await worker.say(move("d", "e"))
    await worker.say(restore("e/a"))
    assert contents(workspace) == {"e/a": b"1"}
    await worker.say(edit("e/a", "1", "spoilt"), restore("e/a"))
    assert contents(workspace) == {"e/a": b"1"}


async def test_it_asks_as_other_writes_do_and_always_for_the_users_own_changes(worker, workspace):
    fill(workspace, {"a": "A", "AGENTS.md": "Be brief"})
    await (await worker.open(workspace, "ask")).say(edit("a", "A", "1"), delete("AGENTS.md"))
    worker.answer = ApprovalAnswer(False)
    await worker.say(restore("a"))
    assert "-1\n+A" in worker.asked[-1].preview.body
    await worker.chat.pick_mode("auto")
    await worker.say(restore("AGENTS.md"))
    assert "take orders from" in worker.asked[-1].preview.warning
    fill(workspace, {"a": "mine"})
    await worker.say(restore("a"))
    assert "made outside this chat" in worker.asked[-1].preview.warning
    assert contents(workspace) == {"a": b"mine"}


@links
async def test_what_it_cannot_restore_is_said_and_left(worker, workspace, tmp_path):
    fill(workspace, {"a": "A", "b": "B", "d/c": "C"})
    await (await worker.open(workspace, "auto")).say(move("a", "z"), delete("d"))
    fill(workspace, {"a": "mine"})
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (workspace / "d").symlink_to(elsewhere)
    before = tree(workspace)
    refusals = {"b": "has not changed b", "z": "another file is now", "d/c": "outside the work"}
    for path, reason in refusals.items():
        assert reason in await worker.say(restore(path))
    assert tree(workspace) == before and not tree(elsewhere)


async def test_a_restored_file_has_to_be_read_before_it_is_replaced(worker, workspace):
    fill(workspace, {"a": "A"})
    await (await worker.open(workspace, "auto")).say(delete("a"))
    assert "you have not read" in await worker.say(restore("a"), write("a"))


async def test_a_file_that_is_too_large_to_edit_as_text_is_restored(worker, workspace):
    large = bytes(MAX_EDITED_BYTES + 1)
    fill(workspace, {"scan.bin": "old", "large.bin": large})
    await worker.open(workspace, "auto")
    await worker.say(delete("scan.bin"), call("copy_file", path="large.bin", to="scan.bin"))
    assert "is as it was" in await worker.say(restore("scan.bin"))
    assert (workspace / "scan.bin").read_bytes() == b"old"


async def test_an_approval_gives_the_sizes_of_a_file_that_is_no_text(worker, workspace):
    fill(workspace, {"a.bin": bytes(5), "b.bin": bytes(7)})
    await worker.open(workspace)
    await worker.say(delete("a.bin"), call("copy_file", path="b.bin", to="a.bin"))
    assert worker.asked[-1].preview.body == "a.bin: added (7 bytes)"
    await worker.say(restore("a.bin"))
    assert worker.asked[-1].preview.body == "a.bin: modified (7 bytes → 5 bytes)"
