"""The store of the contents that undo needs."""

import hashlib
import json
import random
import sqlite3
from contextlib import closing as closed

import pytest

from tests.pipeline.test_formats import FIRST
from tests.support.folders import Worker, fill
from tests.support.systems import has_mode
from tillerman import Scope
from tillerman.host.chats import edits
from tillerman.host.chats.session import ChatSession
from tillerman.host.import_export.backup import restore
from tillerman.store.app_store import AppStore
from tillerman.undo.copies import Copies, MissingCopyError

NOISE = "head -c 300000 /dev/urandom"


def size_of(*paths):
    return sum(f.stat().st_size for p in paths for f in (p, *p.rglob("*")) if f.is_file())


@pytest.mark.parametrize("size", [0, 1, (1 << 19) - 1, 1 << 19, 3_000_000])
def test_a_content_comes_back_and_damage_is_noticed(tmp_path, size):
    copies, data = Copies(tmp_path / "copies"), random.Random(size).randbytes(size)
    with copies.batch() as batch:
        digest = batch.add_bytes(data)
    assert digest == hashlib.sha256(data).hexdigest() and b"".join(copies.read(digest)) == data
    assert copies.size() == size_of(copies.folder / "contents")
    assert has_mode(copies.folder, 0o700)
    max(copies.folder.glob("contents/*/*"), key=lambda file: file.stat().st_size).write_bytes(b"=x")
    with pytest.raises(MissingCopyError):
        list(copies.read(digest))


async def test_forty_edits_of_a_large_file_take_less_than_two_of_it(worker, workspace, home):
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    text = "".join(f"MARK{n}. {' '.join(chance.choices(words, k=19_000))}\n" for n in range(40))
    fill(workspace, {"large": text})
    await worker.open(workspace, "auto")
    await worker.calls(
        *(("edit_file", {"path": "large", "old": f"MARK{n}.", "new": "X"}) for n in range(40))
    )
    assert len(text) > 4_800_000 and "MARK" not in (workspace / "large").read_text()
    assert size_of(worker.host.store.copies.folder, home / "conversations.db") < 2 * len(text)
    await worker.undo()
    assert (workspace / "large").read_text() == text


async def test_above_the_cap_the_oldest_turns_expire_whole(worker, workspace, host):
    await host.settings.change(["undo", "max_gb"], 0.0014)
    await worker.open(workspace)
    runs = []
    for number in range(7):
        await worker.shell(f"{NOISE} > large; echo {number} > small")
        runs.append(worker.outcome.run)
    await host.undo.tidy()
    assert size_of(host.store.copies.folder / "contents") == await host.undo.size() <= 1_400_000
    found = await host.store.turn_changes(Scope(), runs)
    expired = [found[run].is_expired for run in runs]
    assert expired == sorted(expired, reverse=True) and expired[0] and not expired[-2]
    assert not (await worker.undo()).left
    assert set((await worker.undo(runs[0])).left.values()) == {"its copy is no longer kept"}


async def test_deleting_a_chat_removes_its_copies_and_no_others(worker, workspace, host, tmp_path):
    fill(workspace, {"shared": "in both", "mine": random.randbytes(300_000)})
    fill(second := tmp_path / "second", {"shared": "in both"})
    await (await worker.open(workspace)).shell("rm shared")
    other = await Worker(host, worker.server, "other").open(second)
    await other.shell("rm shared")
    await host.store.delete(Scope())
    await host.store.purge()
    assert size_of(host.store.copies.folder) < 5000
    await other.undo()
    assert (second / "shared").read_text() == "in both"
    await host.store.delete(other.chat.scope)
    await host.store.purge()
    assert not size_of(host.store.copies.folder / "contents", host.store.copies.folder / "folders")


def first_database(target, workspace):
    """Release 1's, with its one change moved to a folder that exists. Returns the file's path."""
    target.write_bytes((FIRST / "conversations.db").read_bytes())
    with closed(sqlite3.connect(target)) as db, db:
        change = json.loads(db.execute("SELECT data FROM file_changes").fetchone()[0])
        db.execute(
            "UPDATE file_changes SET data = json_set(data, '$.workspace', ?)", [str(workspace)]
        )
    fill(workspace, {change["path"]: "new"})
    return workspace / change["path"], change["run"]


@pytest.mark.parametrize("is_backup", [False, True])
async def test_a_turn_of_release_1_is_undone_and_never_expires_unasked(
    worker, workspace, host, home, tmp_path, is_backup
):
    source = tmp_path / "backup.db" if is_backup else home / "conversations.db"
    file, run = first_database(source, workspace)
    if is_backup:
        await restore(host.store, source)
    await host.settings.change(["undo", "max_gb"], 1e-9)
    await worker.open(workspace)
    for name in "xy":
        await worker.call("write_file", path=name, content=name * 100)
    await host.undo.tidy()
    with closed(sqlite3.connect(home / "conversations.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
        assert not db.execute(
            "SELECT 1 FROM blobs WHERE data IN (?, ?)", (b"old", b"new")
        ).fetchall()
    chat = ChatSession(host, Scope(session="chat"))
    for redo, text in ((False, "old"), (True, "new")):
        await edits.undo(chat, [run], redo)
        assert file.read_text() == text
    await host.undo.delete_all()
    assert (await edits.undo(chat, [run])).left and await host.undo.size() == 0


async def test_a_backup_holds_no_copies_and_says_so_when_restored(
    worker, workspace, tmp_path, closing
):
    fill(workspace, {".env": "PASSWORD=hunter2"})
    await (await worker.open(workspace)).shell("rm .env", unconfined=True)
    await worker.host.store.back_up(backup := tmp_path / "backup.db")
    assert b"hunter2" not in backup.read_bytes()
    closing.push_async_callback((elsewhere := AppStore(tmp_path / "new.db")).aclose)
    await restore(elsewhere, backup)
    assert (await elsewhere.turn_changes(Scope(), [worker.outcome.run])).popitem()[1].is_expired


async def test_a_file_that_the_finder_leaves_among_the_copies_does_no_harm(worker, workspace):
    await (await worker.open(workspace)).call("write_file", path="a.txt", content="a")
    fill(worker.host.store.copies.folder, {"folders/.DS_Store": "view"})
    assert len((await worker.undo()).changed) == 1
    await worker.host.undo.delete_all()
    assert await worker.host.undo.size() == 0
