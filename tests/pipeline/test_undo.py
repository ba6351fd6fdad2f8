"""Undo and Redo of whatever a call has changed in the folder."""

import asyncio
import errno
import os
import shutil
import subprocess
import sys
import time

import pytest

from tests.support.folders import Worker, as_ordinary_user, fill, tree
from tests.support.mcp_shop import shop
from tests.support.script import call
from tests.support.systems import (
    HAS_LINKS,
    IS_WINDOWS,
    bash,
    modes,
    needs_program,
    posix_only,
    wine_lacks,
)
from tests.support.waiting import alive, until
from tillerman import ConfigError
from tillerman.host.chats import undo
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.host.settings import CommandSettings
from tillerman.undo import listing, scan, switch
from tillerman.undo.copies import Batch
from tillerman.undo.tracker import WAITING

GIT = "git -c user.name=n -c user.email=n@example.com"


@pytest.fixture
def folder(workspace):
    fill(workspace, {"a": "one", "d/b": "two", "d/e/c": bytes(range(256)), ".gitignore": "d\n"})
    (workspace / "a").chmod(0o700)
    (workspace / "empty").mkdir(0o750)
    if HAS_LINKS:
        (workspace / "link").symlink_to("d")
    return workspace


async def round_trip(worker, folder, before):
    after = tree(folder)
    assert after != before
    for step, wanted in ((worker.undo, before), (worker.redo, after), (worker.undo, before)):
        reversal = await step()
        assert (reversal.left, reversal.gaps, tree(folder)) == ({}, {}, wanted)


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf ./* .gitignore",
        pytest.param(
            "touch -r a /tmp/t$$; printf two > a; touch -r /tmp/t$$ a; rm /tmp/t$$", marks=bash
        ),
        pytest.param("chmod 644 a; chmod 700 d empty", marks=modes),
        "rm a; mkdir a; echo x > a/a; rm -r d; echo x > d",
        pytest.param("rm link a; ln -s /nowhere link; ln -s .. a", marks=bash),
        pytest.param("rm link; mv d link; ln -s link d", marks=bash),
        pytest.param("mv d D; mv a A", marks=wine_lacks("a change of letter case")),
        "mkdir -p x/y/z; rmdir empty",
        pytest.param(
            "echo x > $'caf\\xe9'; mv d $'\\xff\\n'; ln -s $'\\xfe' odd",
            marks=posix_only("names that are not Unicode"),
        ),
        "ln a twin",
        "mkdir -p node_modules/p __pycache__; echo x > node_modules/p/i.js; exit 1",
        "head -c 3000000 /dev/urandom > large",
    ],
)
async def test_a_command_is_undone_and_redone_exactly(worker, folder, command):
    before = tree(folder)
    await (await worker.open(folder)).shell(command)
    await round_trip(worker, folder, before)


async def test_every_kind_of_tool_is_covered_in_one_turn(worker, folder, host):
    command = "echo y >> new/deep/file"
    if IS_WINDOWS:
        (folder / "link").touch()
    else:
        command += "; chmod 600 new/deep/file"
    before = tree(folder)
    marking = (sys.executable, "-c", "open('marked', 'w').close()")
    await host.settings.change(["commands", "mark"], CommandSettings("mark", marking))
    async with shop("stdio") as config:
        await host.servers.save(config)
    await host.servers.settled(120)
    await (await worker.open(folder)).calls(
        ("write_file", {"path": "new/deep/file", "content": "x"}),
        ("shell", {"command": command}),
        ("move_files", {"moves": [{"from": "new", "to": "d/moved"}]}),
        ("python", {"code": "open('d/moved/deep/file', 'a').write('z')"}),
        ("append_file", {"path": "a", "content": "more"}),
        ("delete_file", {"path": "d/e"}),
        ("delete_file", {"path": "link"}),
        ("mark", {}),
        ("shop__crash", {"trace": str(folder / "by-server")}),
    )
    assert (folder / "d/moved/deep/file").read_text() == "xy\nz"
    assert {"marked", "by-server", "d/e/c", "link"} <= worker.changes.files.keys()
    await round_trip(worker, folder, before)


async def test_a_deleted_file_comes_back_with_its_date(worker, folder):
    os.utime(folder / "a", (1e9, 1e9))
    await (await worker.open(folder)).shell("rm a")
    await worker.undo()
    assert (folder / "a").stat().st_mtime == 1e9


@pytest.mark.short_wine
async def test_what_the_user_has_changed_is_left_and_named(worker, folder):
    await (await worker.open(folder)).shell("true")
    (folder / "mine").write_text("between the turns")
    command = "echo x > a; rm d/b; mkdir n; echo x > n/1; echo x > n/2"
    await worker.shell(command if IS_WINDOWS else f"{command}; chmod 600 d/e/c")
    fill(folder, {"a": "mine", "d/b": "mine", "n/later": "mine"})
    reversal = await worker.undo()
    changed = "it has been changed since"
    beside = f"{changed}. The other version is now d/b (restored by Undo)"
    assert reversal.left == {"a": changed, "d/b": beside, "n": "it holds other files now"}
    assert (folder / "d/b (restored by Undo)").read_text() == "two"
    assert {path.read_text() for path in (folder / "a", folder / "d/b", folder / "n/later")} == {
        "mine"
    }
    assert os.listdir(folder / "n") == ["later"] and (folder / "mine").exists()
    (folder / "n/1").write_text("mine too")
    left = (await worker.redo()).left
    assert left == {"n/1": f"{changed}. The other version is now n/1 (restored by Redo)"}


@bash
async def test_no_link_is_followed(worker, folder, tmp_path):
    fill(outside := tmp_path / "outside", {"b": "x\n", "secret": "not for the copies"})
    await (await worker.open(folder)).shell(f"echo x > d/b; ln -s {outside} out")
    assert not any("secret" in path for path in worker.changes.files)
    shutil.rmtree(folder / "d")
    (folder / "d").symlink_to(outside)
    assert list((await worker.undo()).left) == ["d/b"] and (outside / "b").read_text() == "x\n"


async def test_undo_claims_only_what_it_has_done(worker, folder, monkeypatch):
    await (await worker.open(folder)).calls(
        ("write_file", {"path": "new", "content": "x"}),
        ("write_file", {"path": "d/e/new", "content": "y"}),
        ("write_file", {"path": "locked", "content": "x"}),
        ("move_files", {"moves": [{"from": "a", "to": "moved"}]}),
    )
    folder.rename(elsewhere := folder.with_name("renamed"))
    with pytest.raises(ConfigError, match="moved or deleted, so nothing was changed"):
        await worker.undo()
    elsewhere.rename(folder)
    for name in ("new", "moved"):
        (folder / name).unlink()
    (folder / "d/e").rename(folder / "d/f")

    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("tillerman.undo.restore.put", refuse)
    reversal = await worker.undo()
    assert not reversal.changed and [each.path for each in reversal.already] == ["new"]
    assert reversal.left == {
        "moved": "it has been moved or deleted since",
        "a": "it has been moved or deleted since",
        "locked": "the system refused: Operation not permitted",
        "d/e/new": "it has been moved to d/f/new since",
    }


@modes
async def test_read_only_folders_and_unreadable_files_are_restored(worker, folder):
    before = tree(folder)
    await worker.open(folder)
    with as_ordinary_user():
        await worker.shell("mkdir r; echo x > r/f; rm d/b; chmod 555 r d; chmod 0 a")
    after = tree(folder)
    for step, wanted in ((worker.undo, before), (worker.redo, after)):
        with as_ordinary_user():
            assert not (await step()).left
        assert tree(folder) == wanted


@modes
async def test_what_cannot_be_seen_is_not_taken_for_deleted_or_new(worker, folder):
    before = tree(folder)
    await worker.open(folder)
    with as_ordinary_user():
        await worker.shell("chmod 0 d")
        first = worker.outcome.run
        await worker.shell("chmod 755 d", unconfined=True)
        assert "cannot be opened" in worker.asked[-1].preview.warning
        assert list(worker.changes.files) == ["d"]
        await worker.undo()
        await worker.undo(first)
    assert tree(folder) == before


@bash
async def test_a_huge_file_is_named_before_and_after_and_can_be_moved_back(worker, folder):
    for name in ("video", "film"):
        with (folder / name).open("wb") as file:
            file.truncate(scan.LARGEST_FILE * 21)
    command = "echo x >> video; mkdir m; mv film m/; rm a; mkfifo p"
    await (await worker.open(folder)).shell(command, unconfined=True)
    assert "video (2.1 GB, over the limit of 100 MB)" in worker.asked[0].preview.warning
    assert "nothing outside the folder" in worker.asked[0].preview.warning
    assert "video (2.1 GB, over the limit of 100 MB)" in worker.chat.notices[0].text
    reversal = await worker.undo()
    assert reversal.gaps.keys() == worker.changes.gaps.keys() == {"video", "p"}
    assert not reversal.left and not (folder / "m").exists()
    assert all((folder / name).exists() for name in ("video", "film", "a"))


async def test_a_large_folder_that_can_be_rebuilt_is_named_and_only_its_new_files_go(
    worker, folder, monkeypatch
):
    monkeypatch.setattr(scan, "SMALL_CACHE", (2, 10**6))
    fill(folder, {f"node_modules/{n}": "x" for n in range(3)} | {"env/pyvenv.cfg": "small"})
    await (await worker.open(folder)).shell("rm -r env node_modules/0; touch node_modules/new")
    assert "node_modules (it can be made again)" in worker.chat.notices[0].text
    assert list((await worker.undo()).gaps) == ["node_modules"]
    assert sorted(os.listdir(folder / "node_modules")) == ["1", "2"] and (folder / "env").is_dir()


async def test_a_change_that_moves_no_stamp_is_found(worker, folder, monkeypatch):
    def coarse(found, real=listing.stat_of, now=time.time_ns()):  # noqa: B008
        return (*real(found)[:3], now, now, found.st_nlink)

    for module in (listing, scan):
        monkeypatch.setattr(module, "stat_of", coarse)
    monkeypatch.setattr(scan, "STAMP_NANOSECONDS", 10**12)
    before = tree(folder)
    await (await worker.open(folder)).shell("printf two > a")
    await round_trip(worker, folder, before)


async def test_a_file_that_keeps_changing_is_not_copied_half(worker, folder, monkeypatch):
    def add(batch, file, *check, real=Batch.add):
        if os.fstat(file.fileno()).st_ino == (folder / "a").stat().st_ino:
            with (folder / "a").open("a") as growing:
                growing.write("more")
        return real(batch, file, *check)

    monkeypatch.setattr(Batch, "add", add)
    await (await worker.open(folder)).shell("echo x > a", may_change=["a"])
    assert (await worker.undo()).gaps == {"a": "changed; it kept changing"}


def meddle_after_listing(monkeypatch, file, meddle):
    """Change the file between a scan's listing and its copies, once it holds "x"."""

    def list_folder(*arguments):
        found = listing.list_folder(*arguments)
        if file.exists() and file.read_text() == "x":
            meddle(file)
        return found

    monkeypatch.setattr(scan, "list_folder", list_folder)


async def test_a_file_written_while_the_folder_is_scanned_goes_back(worker, folder, monkeypatch):
    before = tree(folder)
    meddle_after_listing(monkeypatch, folder / "a", lambda file: file.write_text("longer"))
    await (await worker.open(folder)).shell("printf x > a")
    assert (folder / "a").read_text() == "longer"
    await round_trip(worker, folder, before)


@pytest.mark.parametrize("meddle", [os.unlink, lambda file: (file.parent / "d/b").replace(file)])
async def test_a_file_that_goes_while_the_folder_is_scanned_is_named(
    worker, folder, monkeypatch, meddle
):
    meddle_after_listing(monkeypatch, folder / "a", meddle)
    await (await worker.open(folder)).shell("printf x > a")
    left = tree(folder)
    assert list((await worker.undo()).gaps) == ["a"] and tree(folder) == left


async def test_a_hard_link_is_restored_and_its_twin_is_named(worker, folder, tmp_path):
    os.link(folder / "a", twin := tmp_path / "twin")
    await (await worker.open(folder)).shell("echo x >> a")
    assert "hard link" in (await worker.undo()).gaps["a"]
    assert ((folder / "a").read_text(), twin.read_text()) == ("one", "onex\n")


@pytest.mark.parametrize("place", [".", "d"])
@bash
async def test_a_repository_is_restored_whole_or_not_at_all(worker, folder, place):
    make_repository(folder / place)
    before = tree(folder)
    await (await worker.open(folder)).shell(f"cd {place}; git status")
    assert worker.outcome.run not in worker.chat.history.changed_files
    command = f"cd {place}; echo x > new; git add new; {GIT} commit -m second"
    await worker.shell(command, write_git=True)
    await round_trip(worker, folder, before)
    await worker.redo()
    git(folder / place, "branch mine")
    history = tree(folder / place / ".git")
    (why,) = (await worker.undo()).left.values()
    assert "history" in why and tree(folder / place / ".git") == history
    assert not (folder / place / "new").exists()


@pytest.mark.parametrize("command", ["echo x >> db; echo x >> db-wal", "echo x >> db"])
async def test_a_database_does_not_go_back_without_its_log(worker, folder, command):
    fill(folder, {"db": "pages"})
    await (await worker.open(folder)).shell(command)
    fill(folder, {"db-wal": "a later transaction"})
    before = tree(folder)
    assert list((await worker.undo()).left) == ["db"] and tree(folder) == before


async def test_an_undo_that_is_cut_short_is_finished_at_the_next_start(worker, folder, monkeypatch):
    before = tree(folder)
    await (await worker.open(folder)).calls(
        ("shell", {"command": "echo 1 > a; rm -r d"}), ("shell", {"command": "echo 2 > a"})
    )

    def crash(spare, place, now, wanted, data, real=switch._write):
        real(spare, place, now, wanted, data)
        if os.path.basename(place.name) == "c":
            patch.setattr(switch, "discard", lambda _: None)
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(switch, "_write", crash)
        await worker.undo()
    assert any(path.endswith(".tmp") for path in tree(folder))
    await worker.chat.recover()
    assert tree(folder) == before and all(worker.changes.files.values())


@pytest.mark.parametrize("inner", ["", "d"])
async def test_two_chats_in_one_folder_take_turns(worker, folder, tmp_path, inner, monkeypatch):
    monkeypatch.setattr(undo, "LOCK_SECONDS", 0)
    other = await Worker(worker.host, worker.server, "other").open(folder / inner)
    await other.shell("touch earlier")
    earlier, go = other.outcome.run, tmp_path / "go"
    await worker.open(folder)
    command = f"touch began; until [ -e {go} ]; do sleep .01; done"
    first = asyncio.create_task(worker.shell(command, unconfined=True))
    await until((folder / "began").exists)
    with pytest.raises(ConfigError, match="Another chat"):
        await other.undo(earlier)
    second = asyncio.create_task(other.call("write_file", path="theirs", content="x"))
    await until(lambda: other.chat.access.activity == WAITING)
    go.touch()
    await asyncio.gather(first, second)
    assert (list(worker.changes.files), list(other.changes.files)) == (["began"], ["theirs"])


async def test_the_model_is_told_of_undo_and_redo_in_a_later_message(worker, folder, server):
    await (await worker.open(folder)).shell("rm a")
    run, system = worker.outcome.run, server.requests[0].system
    for step, word in ((worker.undo, "undone"), (worker.redo, "redone")):
        await step(run)
        await worker.say("Fine.")
        assert word in server.requests[-1].last and '"a"' in server.requests[-1].last
    await worker.say("Fine.")
    assert (server.requests[-1].last, server.requests[-1].system) == ("Go", system)


@pytest.mark.parametrize("mode", ["ask", "auto"])
async def test_a_scan_that_fails_asks_before_the_command_runs(worker, folder, monkeypatch, mode):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Batch, "_write", full)
    await (await worker.open(folder, mode)).shell("rm a")
    always_asks = mode == "ask" or IS_WINDOWS
    assert len(worker.asked) == 1 + always_asks and worker.asked[-1].preview.sensitive
    assert "No space left" in worker.asked[-1].preview.warning
    assert "No space left" in worker.changes.gaps[""]


async def test_a_large_first_scan_asks_shows_progress_and_can_be_stopped(
    worker, folder, monkeypatch
):
    def slow(scanner, *arguments):
        scanner.token.wait(60)
        scanner.token.check()

    monkeypatch.setattr(scan, "LARGE_FOLDER", (3, 10**9))
    monkeypatch.setattr(scan.Scanner, "_copy", slow)
    await worker.open(folder, "auto")
    running = asyncio.create_task(worker.shell("rm a"))
    await until(lambda: "0 of 4 files" in worker.chat.access.activity)
    assert "4 files" in worker.asked[0].preview.warning
    worker.chat.stop()
    await running
    assert worker.outcome.status == "cancelled" and (folder / "a").exists()


async def test_a_folder_of_too_many_files_is_not_worked_in_unasked(worker, folder, monkeypatch):
    monkeypatch.setattr(listing, "MOST_ENTRIES", 3)
    worker.answer = ApprovalAnswer(False)
    assert "denied" in await (await worker.open(folder, "auto")).shell("rm a")
    assert "more than 3 files" in (warning := worker.asked[0].preview.warning)
    assert "not confined" in warning and (folder / "a").exists()


@pytest.mark.parametrize("mode", ["ask", "auto"])
async def test_a_background_command_is_read_and_belongs_to_its_turn(worker, folder, server, mode):
    before = tree(folder)
    await worker.open(folder, mode)
    command = "echo up; until [ -e go ]; do sleep .01; done; rm a go; echo later; exec sleep 300"
    assert "Still running" in await worker.shell(command, background=True)
    run, (job,) = worker.outcome.run, worker.chat.access.jobs.running()
    assert "check_command" in server.requests[0].tools
    await worker.call("write_file", path="other", content="x")
    assert list(worker.changes.files) == ["other"]
    await worker.undo()
    (folder / "go").touch()
    await until(lambda: "later" in job.latest)
    assert (await worker.call("check_command", number=1, wait=0)).count("later") == 1
    assert "later" not in await worker.call("check_command", number=1, wait=0)
    await worker.undo(run)
    assert tree(folder) == before and not worker.chat.access.jobs.running()
    assert "stopped" in await worker.call("check_command", number=1)


@pytest.mark.short_wine
async def test_stop_ends_the_background_commands_of_its_run(worker, folder, server):
    await worker.open(folder)
    start = call("shell", command="echo $$ > pid; exec sleep 300", background=True, unconfined=True)
    server.script(start, call("check_command", number=1, wait=200))
    running = asyncio.create_task(worker.chat.send(Draft("Go")))
    await until(lambda: server.requests[1:] and worker.chat.live.tool)
    await until(lambda: (folder / "pid").exists() and (folder / "pid").read_text())
    worker.chat.stop()
    await running
    await until(lambda: not worker.chat.access.jobs.running())
    assert not alive(int((folder / "pid").read_text()))


async def test_a_chat_that_runs_no_command_scans_nothing(worker, folder, host):
    await (await worker.open(folder)).calls(
        ("read_file", {"path": "a"}), ("write_file", {"path": "a", "content": "x"})
    )
    assert not list(host.store.copies.folder.rglob("snapshot"))


def git(folder, words):
    return subprocess.run(f"{GIT} {words}", shell=True, cwd=folder, check=True, capture_output=True)


def make_repository(folder):
    for words in ("init", "add -A", "commit -m first"):
        git(folder, words)


@modes
async def test_the_folders_own_mode_is_restored(worker, folder):
    folder.chmod(0o700)
    await (await worker.open(folder, "auto")).shell("chmod -R a+rwX .")
    await worker.undo()
    assert folder.stat().st_mode & 0o777 == 0o700


async def test_the_last_form_of_a_file_that_cannot_go_back_is_kept(worker, folder, monkeypatch):
    monkeypatch.setattr(scan, "LARGEST_FILE", 10_000)
    fill(folder, {"data": "row\n" * 10_000})
    await (await worker.open(folder)).shell("gzip data", may_change=["data"])
    assert "all that is left" in (await worker.undo()).left["data.gz"]
    await worker.shell("mv a a.old; echo new > a")
    fill(folder, {"a": "the user's"})
    assert "what a did" in (await worker.undo()).left["a.old"]
    assert (folder / "data.gz").exists() and (folder / "a.old").read_text() == "one"


@bash
async def test_a_refreshed_index_is_no_change_but_a_staged_one_is(worker, folder):
    make_repository(folder)
    await (await worker.open(folder)).shell(f"echo x > a; {GIT} commit -am second", write_git=True)
    for step, count in ((worker.undo, b"1\n"), (worker.redo, b"2\n")):
        os.utime(folder / "a", (1e9, 1e9))
        git(folder, "status")
        assert not (await step()).left and git(folder, "rev-list --count HEAD").stdout == count
    git(folder, "rm --cached link")
    assert "staged" in (await worker.undo()).left[".git"]


@needs_program("git")
async def test_a_deleted_repository_is_not_half_deleted_again(worker, folder):
    make_repository(folder / "d")
    await (await worker.open(folder)).call("delete_file", path="d")
    assert not (await worker.undo()).left
    git(folder / "d", "commit --allow-empty -m mine")
    history = tree(folder / "d/.git")
    assert "d/.git" in (await worker.redo()).left and tree(folder / "d/.git") == history


@bash
async def test_finishing_an_undo_spares_the_repository_that_it_had_spared(
    worker, folder, monkeypatch
):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    make_repository(folder)
    await (await worker.open(folder)).shell(f"echo x > a; {GIT} commit -am second", write_git=True)
    git(folder, "commit --allow-empty -m mine")
    history = tree(folder / ".git")
    with monkeypatch.context() as patch, pytest.raises(ConfigError, match="cut short"):
        patch.setattr("tillerman.undo.reversal.parents_of", fail)
        await worker.undo()
    await worker.chat.recover()
    assert tree(folder / ".git") == history and worker.changes.files == {"a": True, ".git": False}


async def test_a_background_command_does_not_wait_for_another_chat_to_end(worker, folder, tmp_path):
    await (await worker.open(folder)).shell("sleep 300", background=True)
    other = await Worker(worker.host, worker.server, "other").open(folder)
    await other.shell("touch theirs")
    await worker.chat.refresh()
    assert "during a later turn" in worker.changes.gaps[""]
    running = asyncio.create_task(other.shell("touch began; sleep 300"))
    await until((folder / "began").exists)
    await worker.chat.stop_everything()
    assert not running.done() and not worker.chat.access.jobs.running()
    other.chat.stop()
    await running
