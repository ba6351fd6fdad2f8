import os
from functools import partial

import pytest

from tests.support import samples
from tests.support.folders import fill
from tests.support.script import Say, call
from tests.support.systems import HAS_LINKS, bash, has_mode, links, posix_only
from tillerman import Scope, builtin_tools
from tillerman.core.records import FileChange
from tillerman.host.chats import edits
from tillerman.host.chats.session import ChatSession


@pytest.fixture
def use(server, pipeline, workspace):
    """Has the model make one call, and gives its result."""

    async def run(name, approve=lambda _: True, off_limits=(), **arguments):
        server.script(call(name, **arguments))
        await pipeline(*builtin_tools().values()).run(
            "Go", workspace=workspace, approve=approve, off_limits=off_limits
        )
        return server.requests[-1].results[-1]

    return run


@pytest.fixture
def undo(host):
    return partial(edits.undo, ChatSession(host, Scope()))


def contents(folder):
    return {
        path.relative_to(folder): path.is_file() and (path.read_bytes(), path.stat().st_mode)
        for path in folder.rglob("*")
    }


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("2 + 3 * 4", "14"),
        ("0.1 + 0.2", "0.3"),
        ("sqrt(16)", "4"),
        ("9**9**9", "too large"),
        ("1/0", "zero"),
        ("factorial(10**9)", "too large"),
        ("().__class__", "Only numbers"),
        ("'a' * 9", "number"),
    ],
)
async def test_the_calculator(use, expression, result):
    assert result in await use("calculator", expression=expression)


@pytest.mark.parametrize(
    "path",
    [
        "../outside/x",
        "{outside}/x",
        pytest.param("link/x", marks=links),
        pytest.param("file-link", marks=links),
        "missing/../../outside/x",
        pytest.param("link/new/deeper/x", marks=links),
        pytest.param("dangling", marks=links),
        "data/x",
        "../work-too/x",
    ],
)
@pytest.mark.short_wine
async def test_no_path_leads_out_of_the_workspace(use, workspace, path):
    for folder in (
        outside := workspace.parent / "outside",
        workspace / "data",
        workspace.parent / "work-too",
    ):
        folder.mkdir()
        (folder / "x").write_text("hidden")
    (workspace / "mine").write_text("mine")
    for name, target in (
        ("link", outside),
        ("file-link", outside / "x"),
        ("dangling", outside / "none"),
    ):
        if HAS_LINKS:
            (workspace / name).symlink_to(target)
    path, before, limits = (
        path.format(outside=outside),
        (contents(outside), contents(workspace)),
        [workspace / "data"],
    )
    for name, arguments in [
        ("read_file", {"path": path}),
        ("list_files", {"path": path}),
        ("search_files", {"pattern": "hidden", "path": path}),
        ("write_file", {"path": path, "content": "x"}),
        ("edit_file", {"path": path, "old": "hidden", "new": "x"}),
        ("move_files", {"moves": [{"from": "mine", "to": path}]}),
        ("move_files", {"moves": [{"from": path, "to": "taken"}]}),
    ]:
        result = await use(name, off_limits=limits, **arguments)
        assert "outside the workspace" in result or "own data" in result
    assert await use("search_files", off_limits=limits, pattern="hidden") == "No matches."
    assert (contents(outside), contents(workspace)) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.short_wine
async def test_an_edit_keeps_encoding_line_ends_and_mode(use, workspace, encoding):
    text = "Le café était fermé.\r\nÀ bientôt, chère amie.\r\n"
    (file := workspace / "a.txt").write_bytes(text.encode(encoding))
    file.chmod(0o751)
    assert await use("read_file", path="a.txt") == text.replace("\r", "")
    await use("edit_file", path="a.txt", old="fermé.\nÀ", new="ouvert.\nEt à")
    assert file.read_bytes() == text.replace("fermé.\r\nÀ", "ouvert.\r\nEt à").encode(encoding)
    assert has_mode(file, 0o751)


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("Ann’s 5\u00a0km run", "Ann's 5 km run", "Bob's 5 km walk", "Bob’s 5\u00a0km walk"),
        ("“So…” – he\r\nsaid", '"So..." - he\nsaid', '"No..." - she\nsaid', "“No…” – she\r\nsaid"),
        ("cafe\u0301 co\u00adop x", "café coop x", "café coop y", "cafe\u0301 co\u00adop y"),
        ("it's", "it’s", "it’s so", "it's so"),
        ("it’s, it's", "it's", "it is", "it’s, it is"),
    ],
)
async def test_an_edit_that_misses_by_a_look_alike_succeeds(
    use, workspace, text, old, new, expected
):
    (workspace / "a").write_bytes(text.encode())
    await use("edit_file", path="a", old=old, new=new)
    assert (workspace / "a").read_bytes().decode() == expected


async def test_all_takes_in_look_alikes_unless_the_edit_is_about_them(use, workspace):
    file = workspace / "a"
    file.write_bytes("5 km, 5\u00a0km, a–b, a-b".encode())
    assert "more than once" in await use("edit_file", path="a", old="a—b", new="c")
    await use("edit_file", path="a", old="5 km", new="6 km", all=True)
    await use("edit_file", path="a", old="a-b", new="a_b", all=True)
    assert file.read_bytes().decode() == "6 km, 6\u00a0km, a–b, a_b"


async def test_an_unclear_edit_or_move_changes_nothing(use, workspace):
    for name in "ab":
        (workspace / name).write_text("aaa")
    before = contents(workspace)
    assert "more than once" in await use("edit_file", path="a", old="aa", new="b")
    assert "not in" in await use("edit_file", path="a", old="z", new="b")
    assert "already exists" in await use(
        "move_files", moves=[{"from": "b", "to": "c"}, {"from": "a", "to": "b"}]
    )
    assert contents(workspace) == before


@pytest.mark.parametrize("text", ["one\ntwo", "one\ntwo\n"])
async def test_reading_past_the_end_does_not_call_a_file_empty(use, workspace, text):
    fill(workspace, {"a": text})
    for line in (3, 4):
        assert await use("read_file", path="a", line=line) == "a has only 2 lines."
    assert await use("read_file", path="a", line=2, column=9) == "a ends before that column."
    assert (await use("read_file", path="a", line=2, column=3)).strip() == "o"


@pytest.mark.parametrize("suffix", ["docm", "dotx", "xltx", "xlsb", "ppsx", "webp", "TIFF"])
async def test_text_is_not_saved_under_the_name_of_another_kind(use, workspace, suffix):
    result = await use("write_file", path=f"a.{suffix}", content="Dear all")
    assert "cannot be written as text" in result and not os.listdir(workspace)


async def test_documents_images_and_long_files_are_read(use, workspace, server):
    files = {
        "a.pdf": samples.pdf("Total 42"),
        "b.docx": samples.docx("Dear all"),
        "blank.pdf": samples.pdf(),
        "p.png": samples.PNG,
    }
    for name, data in (files | {"long": b"0123456789\n" * 9000 + b"end"}).items():
        (workspace / name).write_bytes(data)
    for name, data in {"empty": b"", "marked": b"\xef\xbb\xbf"}.items():
        (workspace / name).write_bytes(data)
        assert await use("read_file", path=name) == "(The file is empty.)"
    for name, wanted in {
        "a.pdf": "Total 42",
        "b.docx": "Dear all",
        "blank.pdf": "(no text)",
        "long": "read from line",
        "p.png": "an image",
    }.items():
        assert wanted in await use("read_file", path=name)
    assert (
        server.requests[-1].images == 1 and await use("read_file", path="long", line=9001) == "end"
    )


@posix_only("named pipes among its files")
async def test_a_pipe_is_not_read(use, workspace):
    os.mkfifo(workspace / "pipe")
    assert "not a file" in await use("read_file", path="pipe")


async def test_secrets_ask_first_and_are_not_searched(use, workspace):
    for name, text in {
        ".env": "word",
        ".gitignore": "built\n",
        "built": "word",
        "plain": "a word",
    }.items():
        (workspace / name).write_text(text)
    assert "denied" in await use("read_file", approve=lambda _: False, path=".env")
    assert await use("read_file", approve=lambda _: False, path="plain") == "a word"
    assert await use("search_files", pattern="word") == "plain:1: a word"


async def test_a_file_that_changes_during_the_approval_is_asked_about_again(use, workspace):
    (file := workspace / "a").write_text("one\n")
    shown = []

    def approve(approval):
        shown.append(approval.preview.body)
        file.write_text("two\n")
        return True

    await use("write_file", approve=approve, path="a", content="three\n")
    assert ["-one" in shown[0], "-two" in shown[1], len(shown)] == [True, True, 2]


@pytest.mark.short_wine
async def test_a_turn_is_undone_to_the_same_bytes_and_redone(
    undo, server, pipeline, workspace, store
):
    for name, data in {
        "edit": b"\xef\xbb\xbfa\r\nb",
        "over": b"old",
        "move": bytes(range(256)),
    }.items():
        (workspace / name).write_bytes(data)
    before = contents(workspace)
    calls = [
        ("write_file", {"path": "new/deep/file", "content": "x"}),
        ("edit_file", {"path": "edit", "old": "a", "new": "c"}),
        ("write_file", {"path": "over", "content": "new"}),
        (
            "move_files",
            {"moves": [{"from": "move", "to": "to/moved"}, {"from": "edit", "to": "edited"}]},
        ),
    ]
    server.script(Say(calls=calls))
    runs = [
        (
            await pipeline(*builtin_tools().values()).run(
                "Go", workspace=workspace, approve=lambda _: True
            )
        ).run
    ]
    after = contents(workspace)
    assert len(after) == 7
    assert not (await undo(runs)).left and contents(workspace) == before
    await undo(runs, redo=True)
    assert contents(workspace) == after
    (workspace / "over").write_text("the user's")
    assert (await undo(runs)).left == {"over": "it has been changed since"}
    assert (workspace / "over").read_text() == "the user's" and (workspace / "move").exists()


@bash
async def test_the_shell_has_no_keys_no_input_and_bounded_output(
    use, workspace, monkeypatch, store
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    assert await use("shell", command="cat; echo $PWD $OPENAI_API_KEY") == f"{workspace}\n"
    assert "Exit code 3" in await use("shell", command="exit 3")
    await use("shell", command="yes | head -c 30000000")
    assert len((await store.messages(Scope()))[-2].results[0].content) < 201_000


@pytest.mark.parametrize("text", ["£5", "café crème", "it’s 5 €"])
async def test_short_windows_text_reads_as_it_was_typed(use, workspace, text):
    (workspace / "a.txt").write_bytes(text.encode("cp1252"))
    assert await use("read_file", path="a.txt") == text


async def test_a_write_stopped_as_it_is_recorded_leaves_nothing_to_undo(
    server, pipeline, store, workspace
):
    def stop_when_recorded(event):
        if any(isinstance(each, FileChange) for each in getattr(event, "records", ())):
            handle.stop()

    server.script(call("write_file", path="new/a", content="b"))
    handle = pipeline(*builtin_tools().values()).start(
        "Go", workspace=workspace, approve=lambda _: True, on_event=stop_when_recorded
    )
    assert (outcome := await handle).status == "cancelled"
    assert not await store.file_changes(Scope(), outcome.run) and not contents(workspace)


async def test_of_a_batch_that_fails_halfway_only_the_moves_that_were_made_are_recorded(
    undo, use, store, workspace, monkeypatch
):
    def rename(source, target, real=os.rename, **folders):
        if os.path.basename(source) == "b":
            raise PermissionError(13, "Permission denied")
        real(source, target, **folders)

    for name in "abc":
        (workspace / name).write_text(name)
    before = contents(workspace)
    monkeypatch.setattr(os, "rename", rename)
    moves = [{"from": name, "to": f"{name}-folder/file"} for name in "abc"]
    assert "Permission denied" in await use("move_files", moves=moves)
    runs = [(await store.messages(Scope()))[0].run]
    assert [each.path for each in await store.file_changes(Scope(), *runs)] == ["a-folder/file"]
    assert len((await undo(runs)).changed) == 1
    assert contents(workspace) == before


@pytest.mark.parametrize("was_made", [False, True])
async def test_after_a_crash_undo_finds_out_whether_a_change_was_made(
    undo, store, workspace, was_made
):
    await store.commit(Scope(), [FileChange(str(workspace), "a", None, b"b", run="r", made=None)])
    if was_made:
        (workspace / "a").write_text("b")
    assert len((await undo(["r"])).changed) == was_made
    await undo(["r"], redo=True)
    assert (workspace / "a").exists() == was_made


async def test_appending_replacing_all_and_reading_a_range(use, workspace):
    (file := workspace / "a").write_bytes("\ufeffa\r\nb a\r\nc".encode())
    await use("append_file", path="a", content="d")
    await use("edit_file", path="a", old="a", new="\\1", all=True)
    assert file.read_bytes() == "\ufeff\\1\r\nb \\1\r\nc\r\nd".encode()
    wanted = "b \\1\nc\n\n[The file has 4 lines. To go on, read from line 4.]"
    assert await use("read_file", path="a", line=2, last_line=3) == wanted
    assert await use("read_file", path="a", line=4, last_line=9) == "d"
    for _ in range(2):
        await use("append_file", path="new", content="x")
    assert (workspace / "new").read_text() == "x\nx\n"


@links
async def test_deleting_lists_what_goes_and_spares_what_a_link_leads_to(use, workspace):
    fill(workspace, {"d/a": "x", "kept/b": "x", "data/c": "x"})
    (workspace / "d/link").symlink_to("../kept")
    shown = []
    await use("delete_file", approve=lambda each: not shown.append(each.preview.body), path="d")
    assert sorted(shown[0].split("\n")) == ["d/", "d/a (1 byte)", "d/link (link)"]
    for path in (".", "..", "data", "missing"):
        assert "Deleted" not in await use("delete_file", off_limits=[workspace / "data"], path=path)
    assert sorted(map(str, contents(workspace))) == ["data", "data/c", "kept", "kept/b"]


@links
async def test_a_secret_asks_under_its_links_and_after_a_move(use, workspace):
    fill(workspace, {"settings/plain": "hidden", ".aws/config": "hidden", "b/.env": "hidden"})
    (workspace / ".env").symlink_to("settings/plain")
    os.link(workspace / "b/.env", workspace / "twin")
    asked, moves = [], [{"from": ".aws", "to": "free"}]
    await use("move_files", approve=lambda each: not asked.append(each), moves=moves)
    await use("move_files", moves=[{"from": "free/config", "to": "notes"}])
    assert asked[0].preview.sensitive
    for path in (".env", "settings/plain", "twin", "notes"):
        assert "denied" in await use("read_file", approve=lambda _: False, path=path)
    assert (await use("search_files", pattern="hidden")).startswith("No matches.")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgres://db/hidden"),
        ("SENTRY_DSN", "https://hidden@errors.example/1"),
        ("MYSQL_PWD", "hidden"),
        ("INDEX", "https://me:hidden@packages.example/"),
        ("STORAGE", "Name=a;AccountKey=hidden"),
    ],
)
async def test_the_shell_gets_no_connection_secret(use, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # It holds this test's parameters.
    monkeypatch.setenv("DOCS_URL", "https://docs.example/")
    assert "hidden" not in (result := await use("shell", command="env")) and "DOCS_URL" in result


@posix_only("names that are not Unicode")
async def test_odd_names_and_output_are_escaped_with_a_word_and_can_be_used(use, workspace):
    fill(
        workspace,
        {os.fsdecode(b"caf\xe9"): "one", "two\nlines": "two", "re\u0301sume\u0301": "three"},
    )
    listed = await use("list_files")
    assert "caf\\xe9 (" in listed and "two\\x0alines" in listed and "Use it as shown" in listed
    for path, text in {"caf\\xe9": "one", "two\\x0alines": "two", "r\xe9sum\xe9": "three"}.items():
        assert await use("read_file", path=path) == text
        await use("edit_file", path=path, old=text, new="edited")
    assert [file.read_text() for file in workspace.iterdir()] == ["edited"] * 3
    output = await use("shell", command="printf 'caf\\xe9 \\xc3\\xa9\\0\\xc3'")
    assert output.startswith("caf\\xe9 é\\x00\\xc3\n") and "not all UTF-8" in output


@posix_only("extended attributes")
async def test_an_edit_keeps_a_link_and_attributes_and_names_a_split_hard_link(use, workspace):
    fill(workspace, {"a": "one"})
    (workspace / "link").symlink_to("a")
    os.link(workspace / "a", workspace / "twin")
    os.setxattr(workspace / "a", "user.tag", b"red")
    result = await use("edit_file", path="link", old="one", new="two")
    assert "link is a link to it" in result and "other names keep the old content" in result
    assert (workspace / "link").is_symlink() and os.getxattr(workspace / "a", "user.tag") == b"red"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("こんにちは、世界。今日は晴れです。", "shift_jis"),
        ("Привет, мир! Сегодня хорошая погода.", "cp1251"),
        ("名称,价格\n苹果,3", "gbk"),
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Müller;3,50 €", "cp1252"),
        ("a,b\n" * 100_000 + "café", "cp1252"),
        ("\ufeffBig end", "utf-16-be"),
        ("\ufeffWide", "utf-32-le"),
        ("No mark at all", "utf-16-le"),
        ("1+AAA-2 ~{ab~} \x1b[0m\a", "ascii"),
    ],
    ids=lambda value: value[-9:],
)
async def test_other_encodings_are_read_and_kept(use, workspace, text, encoding):
    (file := workspace / "a").write_bytes(text.encode(encoding))
    last = text.lstrip("\ufeff").split("\n")
    assert await use("read_file", path="a", line=len(last)) == last[-1]
    await use("append_file", path="a", content=last[-1])
    assert file.read_bytes() == f"{text}\n{last[-1]}".encode(encoding)
