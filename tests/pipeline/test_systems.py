"""What Windows and macOS do otherwise. Where a test can imitate that, it runs on every system."""

import ntpath
import os
import stat
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.folders import contents, fill
from tillerman import ConfigError, Message
from tillerman.core.loaded_skills import skill_document
from tillerman.host.secrets import Secrets
from tillerman.system import disk, long_secrets, platforms, spawn
from tillerman.system.cancellation import CancellationToken
from tillerman.tools.access import FolderContext
from tillerman.tools.commands.output import CommandOutput
from tillerman.tools.files import ripgrep
from tillerman.undo.compare import LATE, compare
from tillerman.undo.copies import Copies
from tillerman.undo.scan import Scanner

only_on_windows = pytest.mark.skipif(sys.platform != "win32", reason="It is about Windows itself")
SECOND = 10**9


def test_on_windows_an_edit_after_a_crash_is_not_the_call_s(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "IS_WINDOWS", True)
    monkeypatch.setattr(disk, "status_time", lambda found: SECOND)  # Made long ago.
    names = ("during.txt", "edited later.txt")
    fill(workspace, dict.fromkeys(names, "old"))
    scanner = Scanner(str(workspace), (), Copies(tmp_path / "c"), 10**6, CancellationToken(), len)
    old = scanner.scan(None, False)
    fill(workspace, dict.fromkeys(names, "newer"))
    now = time.time_ns()
    os.utime(workspace / names[1], ns=(now + 200 * SECOND,) * 2)
    new = scanner.scan(old, True)

    def gaps(start, stop):
        period = range(now + start * SECOND, now + stop * SECOND)
        return {each.path: each.gap for each in compare(str(workspace), old, new, period)}

    assert gaps(-100, 100) == {names[0]: "", names[1]: LATE}
    assert gaps(100, 300) == {names[0]: LATE, names[1]: ""}  # As if an older file was copied in.


def test_on_windows_a_stamp_is_the_same_by_name_and_by_descriptor(monkeypatch):
    monkeypatch.setattr(disk, "IS_WINDOWS", True)
    by_name = SimpleNamespace(st_mode=stat.S_IFREG | 0o777, st_ctime_ns=1, st_birthtime_ns=1)
    opened = SimpleNamespace(st_mode=stat.S_IFREG | 0o666, st_ctime_ns=2, st_birthtime_ns=1)
    assert disk.mode_of(by_name) == disk.mode_of(opened)
    assert disk.status_time(by_name) == disk.status_time(opened)


@pytest.mark.short_wine
async def test_programs_and_read_only_files_are_undone_and_deleted(worker, workspace):
    fill(workspace, {"kept.txt": "old", "run.bat": "old"})
    (workspace / "kept.txt").chmod(0o444)
    before = contents(workspace)
    code = """import os
os.chmod('kept.txt', 0o644)
for name in ('new.exe', 'run.bat', 'kept.txt', 'locked.txt'):
    with open(name, 'w') as file: file.write('newer')
for name in ('kept.txt', 'locked.txt'): os.chmod(name, 0o444)"""
    await (await worker.open(workspace)).call("python", code=code)
    assert not (await worker.undo()).left
    assert contents(workspace) == before
    await worker.call("edit_file", path="run.bat", old="old", new="new")
    await worker.undo()
    assert await worker.call("delete_file", path="kept.txt") == "Deleted kept.txt."
    await worker.undo()
    assert contents(workspace) == before
    assert not (workspace / "kept.txt").stat().st_mode & stat.S_IWUSR


@pytest.fixture
def any_case(workspace, monkeypatch):
    """Make the folder's top level answer to any letter case."""

    def ignoring_case(real):
        def call(path, *arguments, **options):
            if not isinstance(path, int):
                folder, name = os.path.split(path)
                alike = [each for each in os.listdir(workspace) if each.lower() == name.lower()]
                if alike and folder in ("", str(workspace)):
                    path = os.path.join(folder, alike[0])
            return real(path, *arguments, **options)

        return call

    def rename(source, target, real=os.rename, **folders):  # Wine does not change a name's case.
        real(source, f"{target}.part", **folders)
        real(f"{target}.part", target, **folders)

    for name in ("stat", "lstat", "open"):
        monkeypatch.setattr(os, name, ignoring_case(getattr(os, name)))
    monkeypatch.setattr(os, "rename", rename)


async def test_a_name_s_case_is_changed_and_changed_back(worker, workspace, any_case):
    fill(workspace, {"Report.txt": "text"})
    (workspace / "Tax").mkdir()
    await worker.open(workspace)
    moves = [{"from": "REPORT.txt", "to": "report.txt"}, {"from": "Tax", "to": "TAX"}]
    assert await worker.call("move_files", moves=moves) == "Moved 2."
    assert set(os.listdir(workspace)) == {"report.txt", "TAX"}
    assert not (await worker.undo()).left
    assert set(os.listdir(workspace)) == {"Report.txt", "Tax"}
    await worker.redo()
    assert set(os.listdir(workspace)) == {"report.txt", "TAX"}
    assert "Moved report.txt back" in await worker.call("restore_file", path="report.txt")
    assert set(os.listdir(workspace)) == {"Report.txt", "TAX"}
    same = [{"from": "TAX", "to": "TAX"}]
    assert "already exists" in await worker.call("move_files", moves=same)


async def test_a_name_that_windows_cannot_have_is_refused_in_words(worker, workspace, monkeypatch):
    await worker.open(workspace)
    monkeypatch.setattr(disk, "IS_WINDOWS", True)
    for path, why in {
        "aux.txt": "keeps the name AUX",
        "nul/a.txt": "keeps the name NUL",
        "Minutes: May.txt": "cannot have any of",
        "etc./a.txt": "cannot end with a dot",
    }.items():
        assert why in await worker.call("write_file", path=path, content="x")
    assert not os.listdir(workspace)
    assert not disk.name_problem("C:\\Tax\\..\\.\\auxiliary com10.txt")


async def printed(data, size):
    output = CommandOutput()
    for start in range(0, len(data), size):
        await output.add(data[start : start + size])
    await output.add(b"")
    return output.take()


@pytest.mark.parametrize("size", [3, 1000])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Señor", "cp1252"), ("Привет, как дела?\n", "cp1251"), ("日本語 é\n", "utf-16")],
)
async def test_output_is_decoded_as_a_file_is(text, encoding, size):
    assert (await printed(text.encode(encoding), size)).startswith(text)


async def test_utf_8_stays_beside_other_output_and_when_it_is_cut():
    text = await printed("日本語\n".encode() + b"Se\xf1or\n" + "éé".encode()[:-1] + b"\n", 1000)
    assert text.startswith("日本語\nSeñor\né\\xc3\n") and "read as cp1252" in text


async def test_the_console_s_own_code_page_is_among_the_guesses(monkeypatch):
    monkeypatch.setattr(platforms, "console_code_page", lambda: "cp850")
    for text, encoding in {"Größe der Datei": "cp850", "Le fichier spécifié": "cp1252"}.items():
        assert (await printed(text.encode(encoding), 1000)).startswith(text)


async def test_a_long_secret_is_kept_in_pieces_that_go_with_it(vault, monkeypatch):
    monkeypatch.setattr(long_secrets, "LONGEST_ENTRY", 1280)
    for value in ("abc" * 1000, "é😀" * 1000, "short", "x" * 1281):
        assert await Secrets().set("token", value)
        assert await Secrets().get("token") == value
        assert all(len(each.encode("utf-16-le")) <= 2560 for each in vault.values())
    assert len(vault) == 3
    await Secrets().delete("token")
    assert not vault


@only_on_windows
@pytest.mark.short_wine
def test_a_pipe_gets_utf_8_and_nul_is_no_terminal():
    code = (
        "import sys; from tillerman.system import console; console.prepare_output(); "
        "print(console.is_terminal(sys.stdin), 'caf\\xe9 \\u2192 \\u65e5')"
    )
    variables = os.environ | {"PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    command = [sys.executable, "-c", code]
    said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=variables)
    assert said.stdout.decode().strip() == "False café → 日"


@only_on_windows
async def test_another_computer_s_path_is_refused_unseen(worker, workspace, monkeypatch):
    def realpath(path, real=os.path.realpath, **options):
        assert "elsewhere" not in str(path)
        return real(path, **options)

    await worker.open(workspace)
    monkeypatch.setattr(os.path, "realpath", realpath)
    assert "outside" in await worker.call("read_file", path="//elsewhere.invalid/share/a.txt")


@pytest.mark.parametrize(
    "word", [r"C:\Users\O'Brien\a.exe", "C:\\My files\\", '{"path": "C:\\\\a", "b": "it\'s"}', ""]
)
def test_on_windows_a_command_is_the_same_after_its_form_has_shown_it(monkeypatch, word):
    monkeypatch.setattr(platforms, "os", SimpleNamespace(name="nt"))
    command = ("npx", word, r"D:\plain")
    assert platforms.split_command(platforms.join_command(command)) == command


async def test_on_windows_no_program_is_taken_from_the_current_folder(workspace, monkeypatch):
    """Python looks there first, and for the command line that is the assistant's folder."""
    monkeypatch.setattr("shutil.which", lambda name, **_: os.path.join(os.curdir, name))
    monkeypatch.setattr(spawn, "supervised", lambda command, **_: pytest.fail(command[0]))
    assert await ripgrep.candidates(workspace, "word") is None
    with pytest.raises(ConfigError, match="was not found"):
        spawn.find_program("npx", "")
    assert spawn.find_program(os.path.join("bin", "server"), "").endswith("server")


@only_on_windows
def test_powershell_is_the_system_s_own():
    assert os.path.isabs(platforms.shell_command("dir")[0])


def test_a_skill_s_folder_that_holds_the_chat_s_is_not_opened(workspace, tmp_path):
    skills = {"wide": tmp_path.resolve(), "plain": tmp_path.resolve() / "plain"}
    loaded = Message("user", tuple(skill_document(name, "Steps") for name in skills))
    access = SimpleNamespace(skills=lambda: skills)
    context = FolderContext(workspace=workspace, access=access, messages=[loaded])
    assert context.skill_folders() == [skills["plain"]]


@pytest.fixture
def limited_paths(monkeypatch):
    """Wine takes a path of any length, where Windows answers that there is no such file."""
    from tillerman.system import windows_files

    def limited(real):
        def call(*arguments, **options):
            for path in map(str, arguments[:2]):
                if len(path) > 259 and not path.startswith("\\\\?\\"):
                    raise OSError(0, "No such path", path, 3)
            return real(*arguments, **options)

        return call

    for name in ("stat", "lstat", "scandir", "open", "rename", "replace", "unlink", "utime"):
        monkeypatch.setattr(os, name, limited(getattr(os, name)))
    monkeypatch.setattr(ntpath, "_getfinalpathname", limited(ntpath._getfinalpathname))
    monkeypatch.setattr(windows_files, "_open", limited(windows_files._open))
    monkeypatch.setattr(disk, "_allows_long_paths", lambda: False)


@only_on_windows
@pytest.mark.parametrize("change", ["os.rename('a' * 99, 'b')", "os.remove(long)"])
async def test_undo_covers_a_file_whose_path_is_too_long(worker, workspace, limited_paths, change):
    long = f"{'a' * 99}/{'n' * 160}"
    unlimited = Path(f"\\\\?\\{workspace}")
    fill(unlimited, {long: "needle"})
    await worker.open(workspace)
    await worker.call("python", code=f"import os\nlong = {str(unlimited / long)!r}\n{change}")
    reversal = await worker.undo()
    assert (reversal.left, reversal.gaps, contents(unlimited)) == ({}, {}, {long: b"needle"})
    for name, arguments in {
        "read_file": {"path": long},
        "write_file": {"path": f"{long}2", "content": "x"},
        "search_files": {"pattern": "needle"},
        "delete_file": {"path": "a" * 99},
    }.items():
        assert disk.TOO_LONG in await worker.call(name, **arguments)
    assert contents(unlimited) == {long: b"needle"}


@only_on_windows
def test_only_a_long_path_is_given_the_form_that_has_no_limit():
    name = "n" * 250
    assert disk.joined("C:\\Tax", "a") == r"C:\Tax\a"
    assert disk.joined("C:\\Tax", f"a/{name}") == rf"\\?\C:\Tax\a\{name}"
    assert disk.joined(r"\\office\files", name) == rf"\\?\UNC\office\files\{name}"
    assert disk.joined(disk.joined("C:\\", name), "a/b") == rf"\\?\C:\{name}\a\b"
