"""Each changed file is listed once, and has its own Undo and Redo."""

import errno
import os

import pytest

from tests.support.folders import contents, fill, tree
from tests.support.script import call
from tillerman import ConfigError, Folder, Pipeline
from tillerman.host.chats import review, undo


def write(path, content="new"):
    return call("write_file", path=path, content=content)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def move(origin, target):
    return call("move_files", moves=[{"from": origin, "to": target}])


def delete(path):
    return call("delete_file", path=path)


async def listed(worker, runs=None):
    files = await review.files(worker.chat, runs)
    return [(file.path, file.kind, file.moved_from, file.is_undone) for file in files]


async def take_back(worker, *paths, runs=None, redo=False):
    files = [file for file in await review.files(worker.chat, runs) if file.path in paths]
    assert len(files) == len(paths)
    return await review.undo(worker.chat, runs, files, redo)


async def test_a_file_is_one_entry_from_its_first_state_to_its_last(worker, workspace):
    fill(workspace, {"a": "0", "b": "B", "c": "C", "d": "D", "e": "E"})
    await (await worker.open(workspace, "auto")).say(
        *(edit("a", str(n), str(n + 1)) for n in range(3)),
        move("a", "z/a"),
        *(write("scratch"), delete("scratch")),
        *(move("b", "b1"), move("b1", "b2")),
        *(move("c", "c1"), delete("c1")),
        *(edit("d", "D", "x"), edit("d", "x", "D")),
        *(write("e.new"), delete("e"), move("e.new", "e")),
    )
    assert await listed(worker) == [
        ("b2", "moved", "b", False),
        ("c", "deleted", "", False),
        ("e", "edited", "", False),
        ("z/a", "edited", "a", False),
    ]
    assert sorted(worker.changes.files) == ["b2", "c1", "e", "z/a"]
    found = [await review.contents(worker.chat, file) for file in await review.files(worker.chat)]
    assert [(each.before, each.after) for each in found] == [
        (b"B", b"B"),
        (b"C", None),
        (b"E", b"new"),
        (b"0", b"3"),
    ]
    edited = (await review.files(worker.chat))[-1]
    versions = await review.versions(worker.chat, edited)
    assert b"".join([await review.version_content(worker.chat, v) for v in versions]) == b"0123"
    assert "0" in (await review.difference_of(worker.chat, edited)).text()


async def test_one_file_goes_back_and_the_whole_turn_then_does_the_rest(worker, workspace):
    fill(workspace, {"a": "A", "b": "B"})
    before = tree(workspace)
    await (await worker.open(workspace, "auto")).say(
        edit("a", "A", "1"), move("a", "z/a"), edit("b", "B", "2"), write("c")
    )
    after = tree(workspace)
    assert not (await take_back(worker, "z/a")).left
    assert contents(workspace) == {"a": b"A", "b": b"2", "c": b"new"} and "z" not in tree(workspace)
    assert [each[3] for each in await listed(worker)] == [False, False, True]
    assert not (await worker.undo()).left and tree(workspace) == before
    await take_back(worker, "c", redo=True)
    assert contents(workspace) == {"a": b"A", "b": b"B", "c": b"new"}
    assert not (await worker.redo()).left and tree(workspace) == after


@pytest.mark.parametrize("is_by_shell", [False, True])
async def test_a_new_folder_goes_with_the_last_of_its_files_and_comes_back(
    worker, workspace, is_by_shell
):
    await worker.open(workspace, "auto")
    if is_by_shell:
        await worker.shell("mkdir -p x/y; echo 1 > x/y/a; echo 2 > x/y/b; echo 3 > c")
    else:
        await worker.say(write("x/y/a"), write("x/y/b"), write("c"))
    assert not (await take_back(worker, "x/y/a")).left
    assert sorted(tree(workspace)) == ["c", "x", "x/y", "x/y/b"]
    assert not (await take_back(worker, "x/y/b")).left and list(tree(workspace)) == ["c"]
    await take_back(worker, "x/y/b", redo=True)
    assert sorted(tree(workspace)) == ["c", "x", "x/y", "x/y/b"]


async def test_a_deleted_folder_comes_back_for_one_file_and_goes_again(worker, workspace):
    fill(workspace, {"old/a": "A", "old/b": "B"})
    await (await worker.open(workspace, "auto")).say(delete("old"))
    await take_back(worker, "old/b")
    assert contents(workspace) == {"old/b": b"B"}
    assert not (await take_back(worker, "old/b", redo=True)).left and not tree(workspace)


async def test_a_file_and_the_move_of_its_folder_are_undone_apart(worker, workspace):
    fill(workspace, {"old/a": "A", "old/b": "B"})
    await (await worker.open(workspace, "auto")).say(
        edit("old/a", "A", "1"), move("old", "new"), edit("new/b", "B", "2")
    )
    assert [each[0] for each in await listed(worker)] == ["new", "new/a", "new/b"]
    assert not (await take_back(worker, "new/a")).left
    assert contents(workspace) == {"new/a": b"A", "new/b": b"2"}
    await take_back(worker, "new")
    assert not (await worker.undo()).left
    assert contents(workspace) == {"old/a": b"A", "old/b": b"B"}
    assert not (await worker.redo()).left
    assert contents(workspace) == {"new/a": b"1", "new/b": b"2"}


async def test_a_later_turn_in_the_way_is_named_and_can_be_undone_for_that_file(worker, workspace):
    fill(workspace, {"a": "A"})
    await (await worker.open(workspace, "auto")).say(edit("a", "A", "1"))
    first = [worker.outcome.run]
    await worker.say(edit("a", "1", "2"), move("a", "b"), write("c"))
    chat = worker.chat
    files = await review.files(chat, first)
    assert list((await review.undo(chat, first, files)).left) == ["a"]
    assert contents(workspace) == {"b": b"2", "c": b"new"}
    assert not (await review.files(chat, first))[0].is_undone
    later = await review.turns_in_the_way(chat, files)
    assert later == [worker.outcome.run]
    assert not (await review.undo(chat, first, files, also=later)).left
    assert contents(workspace) == {"a": b"A", "c": b"new"}
    moved = (await review.files(chat, later))[:1]
    assert await review.turns_in_the_way(chat, moved, redo=True) == first
    await review.undo(chat, later, moved, redo=True, also=first)
    assert contents(workspace) == {"b": b"2", "c": b"new"}


@pytest.mark.parametrize("abandoned", [edit("a", "A", "1"), move("a", "b"), delete("a")])
async def test_the_whole_chat_passes_over_an_attempt_that_was_undone(worker, workspace, abandoned):
    fill(workspace, {"a": "A"})
    await (await worker.open(workspace, "auto")).say(abandoned)
    await worker.undo()
    await worker.say(edit("a", "A", "2"))
    assert await listed(worker) == [("a", "edited", "", False)]
    assert not (await take_back(worker, "a")).left and contents(workspace) == {"a": b"A"}
    assert not (await take_back(worker, "a", redo=True)).left and contents(workspace) == {"a": b"2"}


async def test_what_the_user_has_changed_since_is_left_alone(worker, workspace):
    fill(workspace, {"a": "A"})
    await (await worker.open(workspace, "auto")).say(edit("a", "A", "1"))
    fill(workspace, {"a": "mine"})
    assert (await take_back(worker, "a")).left == {"a": "it has been changed since"}
    assert contents(workspace) == {"a": b"mine"}


async def test_the_model_is_told_of_each_file_and_of_each_copy(worker, workspace, server):
    fill(workspace, {"a": "A", "b": "B", "c.txt": "C", "d": "D"})
    await (await worker.open(workspace, "auto")).say(
        edit("a", "A", "1"), move("b", "b2"), delete("c.txt"), edit("d", "D", "4"), write("e")
    )
    fill(workspace, {"c.txt": "mine"})
    await take_back(worker, "a", "b2", "c.txt", "e")
    await take_back(worker, "e", redo=True)
    edited = next(file for file in await review.files(worker.chat) if file.path == "d")
    await review.save_version(worker.chat, (await review.versions(worker.chat, edited))[0])
    await worker.say("Fine.")
    told = server.requests[-1].last
    assert 'taken back: "a" (has its earlier content), "b2" (moved back to "b"). ' in told
    assert 'put back: "e" (new). ' in told
    assert 'not taken back: "c.txt" (deleted), "d" (edited). ' in told
    assert '"c (restored by Undo).txt" (of "c.txt"), "d (earlier version)" (of "d").' in told


async def test_an_archive_stays_if_the_file_in_it_has_no_copy_any_more(worker, workspace):
    fill(workspace, {"a": "the only one"})
    await (await worker.open(workspace, "auto")).say(write("bundle"), delete("a"))
    deleted, _ = await review.files(worker.chat)
    os.unlink(worker.host.store.copies.path_of(deleted.old.content))
    assert "all that is left of a" in (await take_back(worker, "bundle")).left["bundle"]


async def test_an_undo_of_one_file_that_was_cut_short_is_finished_for_that_file_only(
    worker, workspace, monkeypatch
):
    await (await worker.open(workspace, "auto")).say(write("a"), write("b"))

    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch, pytest.raises(ConfigError, match="cut short"):
        patch.setattr(undo, "reverse", fail)
        await take_back(worker, "a")
    assert await undo.recover(worker.host, worker.chat.scope)
    assert list(contents(workspace)) == ["b"]


async def test_a_program_undoes_paths_by_either_name(provider, server, workspace, tmp_path):
    fill(workspace, {"a": "A"})
    server.script(move("a", "b"), write("x/c"), write("d"))
    async with Folder(workspace, tmp_path / "data", mode="auto") as folder:
        outcome = await Pipeline(provider(), tools=folder.tools).run("Go", folder=folder)
        with pytest.raises(ConfigError, match="has not changed other"):
            await folder.undo(outcome, ["d", "other"])
        assert await folder.undo(outcome, []) == {}
        assert await folder.undo(outcome, ["./a", workspace / "x"]) == {"b": "", "x/c": ""}
        assert sorted(tree(workspace)) == ["a", "d"]
        assert await folder.undo(outcome, "b", redo=True) == {"b": ""}


async def test_files_that_have_swapped_names_go_back_only_together(worker, workspace):
    fill(workspace, {"a": "A", "b": "B"})
    await (await worker.open(workspace, "auto")).say(move("a", "t"), move("b", "a"), move("t", "b"))
    assert (await take_back(worker, "b")).left == {"b": "it can only be undone together with a"}
    assert contents(workspace) == {"a": b"B", "b": b"A"}
    assert not (await take_back(worker, "a", "b")).left
    assert contents(workspace) == {"a": b"A", "b": b"B"}


async def test_a_file_that_a_later_turn_has_deleted_again_is_undone_with_it(worker, workspace):
    await (await worker.open(workspace, "auto")).say(write("a"), write("b"))
    first = [worker.outcome.run]
    await worker.say(delete("a"))
    made = (await review.files(worker.chat, first))[:1]
    later = await review.turns_in_the_way(worker.chat, made)
    await review.undo(worker.chat, first, made, also=later)
    assert [each[3] for each in await listed(worker, first)] == [True, False]
    assert list(contents(workspace)) == ["b"]


async def test_a_file_is_found_where_a_later_turn_has_moved_it(worker, workspace):
    fill(workspace, {"a": "A"})
    await (await worker.open(workspace, "auto")).say(edit("a", "A", "1"))
    (edited,) = await review.files(worker.chat)
    await worker.say(move("a", "b"), write("a"))
    assert await review.present(worker.chat, edited) == review.Present("b", False)
    fill(workspace, {"b": "mine"})
    assert await review.present(worker.chat, edited) == review.Present("b", True)


@pytest.mark.parametrize("redo", [False, True])
@pytest.mark.parametrize("mine", [{}, {"a": "mine"}, {"b": "mine"}])
@pytest.mark.parametrize(
    "calls",
    [
        [edit("a", "A", "1"), edit("a", "1", "2")],
        [delete("a"), write("b")],
        [move("a", "b"), write("a")],
    ],
)
async def test_a_copy_beside_a_file_is_foreseen(worker, workspace, calls, mine, redo):
    fill(workspace, {"a": "A"})
    await (await worker.open(workspace, "auto")).say(*calls)
    if redo:
        await worker.undo()
    fill(workspace, mine)
    runs = await review.turns(worker.chat)
    files = await review.files(worker.chat)
    foreseen = await review.going_beside(worker.chat, runs, files, redo)
    reversal = await review.undo(worker.chat, runs, files, redo)
    assert [file.path for file in foreseen] == [change.path for change in reversal.beside]


@pytest.mark.parametrize(
    ("steps", "changed"),
    [
        ([write("a.txt", "old"), write("b.txt", "new")], ["b.txt"]),
        ([write("a.txt", "new"), write("a.txt", "old")], []),
        ([call("delete_file", path="a.txt"), write("a.txt", "old")], []),
        ([write("a.txt", "new"), write("a.txt", "new")], ["a.txt"]),
        ([move("a.txt", "c"), write("c", "old")], ["c"]),
    ],
)
async def test_a_turn_s_summary_leaves_out_a_file_that_is_as_it_was(
    worker, workspace, steps, changed
):
    fill(workspace, {"a.txt": "old"})
    await worker.open(workspace)
    await worker.say(*steps, "Done.")
    assert list(worker.changes.files) == [path for path, *_ in await listed(worker)] == changed
    assert set(worker.changes.made) <= set(changed)
