"""Random file operations through the real shell, some cut by Stop or a kill, and taken back."""

import asyncio
import os
import random
import signal
import sys

import psutil
import pytest

from tests.support import versions
from tests.support.command import flags, run, started
from tests.support.folders import fill, tree
from tests.support.script import Say, call
from tests.support.waiting import alive, until

SEQUENCES = int(os.environ.get("UNDOS", 24))
NAMES = "a", "A", "b c", "d", ".hid", "-x", "é", "caf\udce9", "n\nl", "node_modules"
OPERATIONS = (
    """
    echo $RANDOM > {0} | echo $RANDOM >> {0} | : > {0} | head -c 1200000 /dev/urandom > {0}
    mkdir -p {0} | mkdir -p {0} && echo x > {0}/f | rm -rf {0} | rm -f {0}
    mv {0} {1} | mv -T {0} {1}
    cp -a {0} {1} | ln -sfn {2} {0} | chmod 700 {0} | chmod 755 {0} | sed -i s/1/2/ {0}
    rm -rf {0} && mkdir {0} | rm -rf {0} && echo x > {0}
""".replace("\n", "|")
    .strip("| ")
    .split("|")
)


def commands(chance, count):
    def quoted(depth):
        raw = os.fsencode("/".join(chance.choices(NAMES, k=depth)))
        return "$'" + "".join(f"\\x{byte:02x}" for byte in raw) + "'"

    def operation():
        paths = (f"./{quoted(chance.choice([1, 1, 2, 2, 3]))}" for _ in range(2))
        return chance.choice(OPERATIONS).format(*paths, quoted(1)).strip()

    return [f"{{ {operation()}; }} 2>/dev/null" for _ in range(count)]


def prepare(folder):
    fill(folder, {"a/d/b c": "1", "a/A": "11", "d/é": "1", ".hid": "1", "-x": bytes(range(256))})
    fill(folder, {".gitignore": "d\n"})
    (folder / "A").mkdir(0o700)


def cut(steps, chance, word):
    """The command says where it is by a sleep, and goes on changing files until it is ended."""
    at = chance.randrange(len(steps))
    return "; ".join([*steps[:at], f"sleep {word} & while :; do {'; '.join(steps[at:])}; done"])


def sleeping(word):
    return [
        each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", word]
    ]


@pytest.mark.parametrize("seed", range(SEQUENCES))
async def test_any_turns_are_undone_and_redone_exactly(worker, workspace, seed):
    chance, word = random.Random(seed), f"302.{os.getpid()}"
    prepare(workspace)
    await worker.open(workspace, chance.choice(["ask", "auto"]))
    request = {"unconfined": worker.chat.mode == "ask"}
    trees, runs = [tree(workspace)], []
    for ending in chance.sample(["done", "done", "stop", "kill"], 3):
        whole, last = ("; ".join(commands(chance, 12)), commands(chance, 12))
        command = "; ".join(last) if ending == "done" else cut(last, chance, word)
        turn = asyncio.create_task(
            worker.calls(*(("shell", {"command": each} | request) for each in (whole, command)))
        )
        if ending != "done":
            (sleep,) = await until(lambda: sleeping(word))
            await asyncio.sleep(chance.random() / 50)
            worker.chat.stop() if ending == "stop" else sleep.parent().kill()
        await turn
        await until(lambda: not worker.host.undo.trackers._tasks)
        trees.append(tree(workspace))
        runs.append(worker.outcome.run)
    for redo, order in ((False, [2, 1, 0]), (True, [0, 1, 2])):
        for at in order:
            reversal = await worker.undo(runs[at], redo)
            assert (reversal.left, reversal.gaps, tree(workspace)) == ({}, {}, trees[at + redo])


@pytest.mark.parametrize("seed", range(SEQUENCES // 6))
async def test_a_command_of_a_killed_app_is_undone_but_not_the_users_later_work(
    server, workspace, seed
):
    chance, word = random.Random(seed), f"303.{os.getpid()}"
    prepare(workspace)
    fill(holiday := workspace.parent / "holiday", {"photo": "the user's"})
    before, mode = tree(workspace), ["--mode", "auto"] if seed % 2 else ["--allow", "shell"]
    server.script(call("shell", command="rm .hid; " + cut(commands(chance, 20), chance, word)))
    async with started("ask", "Go", *flags(server), "--workspace", workspace, *mode) as app:
        await until(lambda: sleeping(word))
        await asyncio.sleep(chance.random() / 20)
        (supervisor,) = psutil.Process(app.pid).children()
        app.send_signal(signal.SIGKILL)
        await until(lambda: not alive(supervisor.pid))
    await asyncio.sleep(0.02)  # Past the tick of the file system's clock.
    fill(workspace, {".gitignore": "the user's"})
    holiday.rename(workspace / "holiday")
    after, theirs = tree(workspace), [".gitignore", "holiday", "holiday/photo"]
    undone = run("undo", "--session", "s", "--json").lines[0]
    assert tree(workspace) == before | {path: after[path] for path in theirs}
    assert not undone["left"] and sorted(undone["not_covered"]) == theirs
    run("undo", "--session", "s", "--redo")
    assert tree(workspace) == after


KILLED_WHILE_WRITING = """import os
from tillerman.undo import switch
from tillerman_desktop.main import main
write = switch._write
switch._write = lambda *arguments: (write(*arguments), os._exit(9))
main()"""


@pytest.mark.parametrize("then", ["undo", "resume"])
def test_a_file_tool_that_is_killed_while_it_writes_leaves_nothing(server, workspace, then):
    server.script(call("write_file", path="a", content="new"))
    asking = ["ask", "Go", *flags(server), "--workspace", workspace, "--mode", "auto"]
    assert run("-c", KILLED_WHILE_WRITING, *asking, program=sys.executable).returncode == 9
    assert len(tree(workspace)) == 1
    run(then, "--session", "s")
    assert not tree(workspace)


def test_changes_prints_the_turns_diff_and_a_mode_does_not_carry_over(server, workspace):
    fill(workspace, {"edited": "one\ntwo\n", "gone": "x\n", "moved": "y", "script": "z"})
    command = "sed -i s/two/2/ edited; rm gone; mkdir d; printf '\\0' > d/new; chmod 755 script"
    moves = [{"from": "moved", "to": "there"}]
    server.script(Say(calls=[("shell", {"command": command}), ("move_files", {"moves": moves})]))
    run("ask", "Go", *flags(server), "--workspace", workspace, "--mode", "auto")
    found = {
        each["path"]: each["change"] for each in run("changes", "--session", "s", "--json").lines
    }
    assert found == {
        "edited": "modified",
        "gone": "deleted",
        "d/new": "added",
        "script": "modified",
        "there": "moved",
    }
    text = run("changes", "--session", "s").out
    wanted = (
        "-two\n+2",
        "+++ (deleted)",
        "d/new: added (1 byte)",
        "mode 644 → 755",
        "moved  →  there",
    )
    assert all(each in text for each in wanted)
    server.script(call("shell", command="rm edited"))
    run("ask", "More", "--continue")
    assert "needs approval" in server.requests[-1].results[-1]
    server.script(call("shell", command="true", unconfined=True))
    run("ask", "More", "--continue", "--mode", "auto")
    assert "--allow shell" in server.requests[-1].results[-1]
    assert "Reverted gone" in run("undo", "--session", "s").out


def test_undo_accounts_for_each_file_and_versions_saves_what_it_has_left(server, workspace):
    fill(workspace, {"a.txt": "first", "b": "B"})
    server.script(
        call("shell", command="echo second > a.txt; mv b c; echo x > new; cat ~/.profile")
    )
    run("ask", "Go", *flags(server), "--workspace", workspace, "--allow", "shell")
    assert "outside the workspace are hidden" in server.requests[-1].results[-1]
    fill(workspace, {"a.txt": "mine"})
    (workspace / "new").unlink()
    (report,) = run("undo", "--session", "s", "--json").lines
    assert (report["moved_from"], report["left"]) == ({"c": "b"}, ["a.txt"])
    assert report["already"] == {"new": "it has been moved or deleted since"}
    listed = run("versions", "--session", "s", "a.txt", "--json").lines
    assert [(each["version"], each["size"]) for each in listed] == [(1, 5), (2, 7)]
    run("versions", "--session", "s", "./a.txt", "--save", 1)
    assert (workspace / "a (earlier version).txt").read_text() == "first"
    for wrong in (["a.txt", "--save", 3], ["missing"]):
        assert run("versions", "--session", "s", *wrong).returncode == 2


def test_changes_looks_into_a_workbook_and_undo_takes_paths_in_their_own_turns(server, workspace):
    fill(workspace, {"a": "A", "kept.xlsx": versions.sales(), "harmed.xlsx": versions.sales()})
    fill(workspace, {"1": versions.sales((10, 25, 30)), "2": versions.sales(chart=False)})
    options = [*flags(server), "--workspace", workspace, "--mode", "auto"]
    server.script(call("shell", command="mv a b; echo x > new"))
    run("ask", "Go", *options)
    server.script(call("shell", command="cp 1 kept.xlsx; cp 2 harmed.xlsx"))
    run("ask", "More", *options)
    assert run("undo", "--session", "s", "a", "other").returncode == 2 and "b" in tree(workspace)
    (report,) = run("undo", "--session", "s", "--json", "a", "harmed.xlsx").lines
    assert (report["reverted"], report["moved_from"]) == (["harmed.xlsx", "b"], {"b": "a"})
    assert {"a", "new"} <= tree(workspace).keys()
    harmed, kept = run("changes", "--session", "s").out.split("kept.xlsx: modified")
    assert "Lost: 1 chart." in harmed and "(undone)" in harmed and "No other changes" not in harmed
    assert "20 → 25" in kept and "Nothing else in this file has changed." in kept
    redone = run("undo", "--session", "s", "--redo", "b", "new").out
    assert "Redid b (moved from a)" in redone and "Nothing to do for new" in redone
