"""Random turns in a folder that the user works in too, with large files and a disk that fills.

UNDOS sets the number of seeds.
"""

import asyncio
import gzip
import hashlib
import os
import random
import shutil
from contextlib import suppress

import pytest

from tests.support.folders import contents, fill, fill_the_disk, tree
from tests.support.script import call
from tests.support.systems import IS_WINDOWS
from tests.support.waiting import until
from tillerman.host.chats import edits, review, versions
from tillerman.undo import scan

SEEDS = int(os.environ.get("UNDOS", 24))
LIMIT = 2000
FOLDERS = ["in", "out", "in/old"]
FILES = ["a", "b", "film", "in/a", "in/b", "in/film", "in/old/a", "out/a", "out/b"]
COMMANDS = [
    "mv {0} {1}",
    "mv {0} {1}",
    "mkdir -p {2}; mv {0} {2}/",
    "cp {0} {1} && rm {0}",
    "cp {0} {1}",
    "mv {0} t; mv {1} {0}; mv t {1}",
    "rm {0}",
    "rm -r {2}",
    "mv -T {2} {3}",
    "gzip -f {0}",
    "gzip -kf {0}",
    ": > {0}",
    "echo {4} > {0}",
    "echo {4} >> {0}",
]


class User:
    """Works in the folder, and knows which contents it has a right to find again."""

    def __init__(self, folder, chance):
        self.folder = folder
        self.chance = chance
        self.owed = set()
        self.removed = set()

    def write(self, path, is_large):
        content = b"%d\n" % self.chance.getrandbits(64) * (LIMIT if is_large else 3)
        fill(self.folder, {path: content})
        self.owed.add(content)

    def act(self, times):
        for _ in range(times):
            before = set(contents(self.folder).values())
            with suppress(OSError):
                self._act_once()
            self.removed |= set(map(unpacked, before - set(contents(self.folder).values())))

    def _act_once(self):
        chance = self.chance
        file = chance.choice([*contents(self.folder), chance.choice(FILES)])
        folder = self.folder / chance.choice(FOLDERS)
        match chance.choice(["edit", "edit", "move", "remove", "move folder", "remove folder"]):
            case "edit":
                self.write(file, is_large=chance.random() < 0.2)
            case "move":
                (self.folder / file).rename(self.folder / chance.choice(FILES))
            case "remove":
                (self.folder / file).unlink()
            case "move folder":
                folder.rename(self.folder / chance.choice([*FOLDERS, "mine"]))
            case "remove folder":
                shutil.rmtree(folder)


def unpacked(content):
    while content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError):
            break
    return content


def command(chance):
    def one():
        names = [*chance.sample(FILES, 2), *chance.sample(FOLDERS, 2), chance.getrandbits(32)]
        return chance.choice(COMMANDS).format(*names)

    return "; ".join(one() for _ in range(4))


def tool_call(chance):
    first, second = chance.sample(chance.choice([FILES, FILES, FOLDERS]), 2)
    return chance.choice(
        [
            call("move_files", moves=[{"from": first, "to": second}]),
            call("delete_file", path=first),
            call("append_file", path=first, content="more"),
        ]
    )


async def run_turn(worker, user, chance):
    """Returns the contents whose loss the user has approved."""
    approved = set()
    calls_left = 5
    is_approved = False
    last = set()

    def model(_):
        nonlocal calls_left, is_approved, last
        now = set(contents(user.folder).values())
        if is_approved:
            approved.update(each for each in last - now if len(each) > LIMIT)
        user.act(chance.choice([0, 0, 1]))
        last = set(contents(user.folder).values())
        calls_left -= 1
        is_approved = chance.random() < (0.6 if IS_WINDOWS else 0.25)
        if calls_left < 0:
            return "Done."
        if is_approved:
            return call("shell", command=command(chance), may_change=["."])
        if IS_WINDOWS or chance.random() < 0.3:  # There no command runs unasked.
            return tool_call(chance)
        waiting = "; mkfifo /tmp/wait; echo waiting; read < /tmp/wait; rm /tmp/wait"
        return call("shell", command=command(chance) + waiting)

    def is_waiting():
        live = worker.chat.live
        key = live and live.tool and live.tool.key
        return key and key not in released and "waiting" in live.outputs[key] and key

    released = set()
    worker.server.otherwise = model
    turn = asyncio.create_task(worker.say())
    while (key := await until(lambda: turn.done() or is_waiting())) is not True:
        released.add(key)
        user.act(chance.choice([0, 1, 2]))
        scratch = worker.host.sandbox.private_path(worker.chat.access.name)
        with open(f"{scratch}/wait", "w") as pipe:
            pipe.write("\n")
    await turn
    assert worker.outcome.status == "completed"
    return approved


def assert_accounted_for(due, reversal, changes):
    """A file that was left is named where it now is, if a folder above it has moved."""
    ids = {each.id for each in (*reversal.changed, *reversal.already)}
    left = set(reversal.left)
    has_moved_folder = any(each.moved_from and each.new.kind == "folder" for each in changes)
    for change in due:
        if change.gap:
            assert change.path in reversal.gaps
        elif (change.new or change.old).kind == "file" and change.id not in ids:
            names = map(os.path.basename, left) if has_moved_folder else ()
            assert change.path in left or os.path.basename(change.path) in names


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_content_is_lost_whatever_the_user_does(worker, workspace, monkeypatch, seed):
    monkeypatch.setattr(scan, "LARGEST_FILE", LIMIT)
    chance = random.Random(seed)
    user = User(workspace, chance)
    for path in FILES[:7]:
        user.write(path, is_large=path.endswith("film"))
    originals = set(user.owed)
    await worker.open(workspace, "auto")
    approved = await run_turn(worker, user, chance)
    run = worker.outcome.run

    async def check_all_can_be_had():
        kept = await versions.of_runs(worker.host, worker.chat.scope, [run])
        digests = {version.entry.content for each in kept.values() for version in each}
        here = set(contents(workspace).values())
        for content in user.owed - user.removed - approved - here:
            assert hashlib.sha256(content).hexdigest() in digests

    async def reverse_single_files():
        """Has a chance of its own, so that the turns and the user stay as each seed made them."""
        for _ in range(picking.choice([0, 2, 5])):
            files = await review.files(worker.chat, [run])
            chosen = picking.sample(files, min(len(files), picking.choice([1, 1, 3])))
            is_redo = picking.random() < 0.4
            before = set(map(unpacked, contents(workspace).values()))
            with monkeypatch.context() as patch:
                if picking.random() < 0.2:
                    fill_the_disk(patch, picking.randrange(2))
                reversal = await review.undo(worker.chat, [run], chosen, is_redo)
            await check_all_can_be_had()
            tried = [file for file in chosen if file.gap or file.path not in reversal.left]
            due = [c for file in tried for c in file.changes if c.undone == is_redo]
            assert_accounted_for(due, reversal, [c for file in files for c in file.changes])
            after = set(map(unpacked, contents(workspace).values()))
            assert is_redo or (before & approved & originals) - user.removed <= after

    await check_all_can_be_had()
    picking = random.Random(f"files {seed}")
    for is_redo in (False, True, False):
        await reverse_single_files()
        changes = await worker.host.store.changes(worker.chat.scope, run)
        user.act(chance.choice([0, 2, 4]))
        before = set(contents(workspace).values())
        with monkeypatch.context() as patch:
            if chance.random() < 0.4:
                fill_the_disk(patch, chance.randrange(3))
            reversal = await worker.undo(run, is_redo)
        await check_all_can_be_had()
        if is_redo:
            continue
        # An undo takes nothing out of the folder that was there before the turn.
        after = set(contents(workspace).values())
        assert (before & originals) - user.removed <= after
        lost = (set(map(unpacked, before)) & approved & originals) - user.removed
        assert lost <= set(map(unpacked, after))
        assert_accounted_for([each for each in changes if not each.undone], reversal, changes)


@pytest.mark.parametrize("seed", range(SEEDS // 3))
async def test_after_any_single_files_the_whole_chat_is_still_exact(worker, workspace, seed):
    chance = random.Random(seed)
    fill(workspace, {path: path for path in FILES[:7]})
    before = tree(workspace)
    steps = [tool_call(chance) for _ in range(10)]
    steps.insert(chance.randrange(10), call("shell", command=command(chance)))
    await worker.open(workspace, "auto")
    for turn in (steps[:4], steps[4:8], steps[8:]) if seed % 2 else (steps,):
        await worker.say(*turn)
    runs = await review.turns(worker.chat)
    after = tree(workspace)
    for is_whole_redo, wanted in ((False, before), (True, after)):
        for _ in range(8):
            file = chance.choice(await review.files(worker.chat))
            await review.undo(worker.chat, None, [file], file.is_undone)
        assert not (await edits.undo(worker.chat, runs, is_whole_redo)).left
        assert tree(workspace) == wanted
