"""What a release has stored or offered stays usable. The files in formats/ are never changed."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import surface
from tests.support.samples import PNG
from tillerman import Document, Image, Pipeline, Scope, builtin_tools
from tillerman.host import toml_tables
from tillerman.host.chats import edits
from tillerman.host.chats.session import ChatSession

FIRST = Path(__file__).parent / "formats" / "1"
SECOND = FIRST.with_name("2")


@pytest.fixture
def first(home):
    shutil.copytree(FIRST, home, dirs_exist_ok=True)


async def test_the_first_database_opens_whole(first, store, provider, server):
    scope = Scope(session="chat")
    info, settings = await store.describe(scope)
    assert (info.title, info.pinned, settings) == (
        "A chat",
        True,
        {"draft": "half", "model": "mine/m"},
    )
    request, reply, *_ = branch = await store.messages(scope)
    assert [each.text for each in branch] == [
        "Hello",
        "Noting it.",
        "",
        "",
        "Again",
        "Second answer in Zürich.",
    ]
    assert request.pinned and request.parts[:2] == (
        Image("image/png", PNG, "dot.png"),
        Document("list.txt", "pears"),
    )
    assert reply.parts[0].native["signature"] and [call.name for call in reply.calls] == [
        "notes",
        "clerk",
    ]
    assert (len(await store.load(scope)), len(await store.spans(scope, request.run))) == (17, 16)
    assert [(c.before, c.after) for c in await store.file_changes(scope, request.run)] == [
        (b"old", b"new")
    ]
    assert [len(await store.search(word)) for word in ("zurich", "first")] == [1, 1]
    assert await store.load_session_state(scope) == {"__notes": "The plan"}
    assert await store.load_user_state("tillerman", "default") | await store.load_app_state(
        "tillerman"
    ) == {"town": "Ghent", "unit": "kg"}
    agent = Pipeline(provider("anthropic"), tools=builtin_tools().values(), store=store)
    await agent.run("blue", session="waiting", user="other")
    assert (
        server.requests[0].results == ["blue"]
        and (await agent.run("More", session="chat")).text == "Fine."
    )


async def test_the_first_settings_open_whole(first, host):
    await host.open()
    written, now = tomllib.loads((FIRST / "settings.toml").read_text()), host.settings.now
    assert not host.settings.warnings
    for key, value in written.items():
        kept = getattr(now, key)
        if isinstance(kept, dict):
            assert {
                name: toml_tables.plain(each, named=True) for name, each in kept.items()
            } == value
        else:
            assert toml_tables.plain(kept) == value


async def test_the_second_database_opens_whole(home, store, provider):
    shutil.copytree(SECOND, home, dirs_exist_ok=True)
    scope = Scope(session="chat")
    [project] = await store.projects("tillerman", "default")
    assert (project.name, project.instructions, project.mode) == ("House", "Be brief.", "auto")
    assert (await store.describe(scope))[1] == {"project": project.id}
    request, _, result, reply, _, cut_off = await store.messages(scope)
    assert reply.sources == result.sources
    assert [(s.label, s.path, s.page, s.text) for s in reply.sources] == [
        ("S1", "lease.pdf", 2, "The rent is 900.")
    ]
    assert (cut_off.ending, cut_off.reasoning, cut_off.text) == ("streaming", "Hm.", "Half a rep")
    assert [(c.path, c.before, c.after) for c in await store.file_changes(scope, request.run)] == [
        ("notes.txt", b"old", b"new")
    ]
    assert len(await store.search("rent")) == 2
    outcome = await Pipeline(provider(), store=store).run("More", session="chat")
    assert outcome.text == "Fine."


async def test_a_turn_of_the_second_release_is_undone_and_redone(home, host, workspace):
    shutil.copytree(SECOND, home, dirs_exist_ok=True)
    with closing(sqlite3.connect(home / "conversations.db")) as db, db:
        moving = "UPDATE file_changes SET data = json_set(data, '$.workspace', ?) RETURNING run"
        [(run,)] = db.execute(moving, [str(workspace)]).fetchall()
    (workspace / "notes.txt").write_text("new")
    for redo, text in ((False, "old"), (True, "new")):
        await edits.undo(ChatSession(host, Scope(session="chat")), [run], redo)
        assert (workspace / "notes.txt").read_text() == text


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_the_api_flags_and_keys_of_a_release_are_only_added_to(release):
    released = json.loads((release / "surface.json").read_text())
    assert not surface.breaks(released, surface.describe())


def released(a, b=1, *, c=2): ...


@pytest.mark.parametrize(
    ("later", "is_broken"),
    [
        (lambda a, b=1, d=0, *, c=2, e=3: None, False),
        (lambda a=0, b=1, c=2: None, False),
        (lambda a, d=0, b=1, *, c=2: None, True),
        (lambda a, b=1, *, c=3: None, True),
        (lambda a, *, b=1, c=2: None, True),
        (lambda a, b=1, *, c=2, d: None, True),
        (lambda a, /, b=1, *, c=2: None, True),
        (lambda a, b=1: None, True),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(later, is_broken):
    assert bool(surface.breaks(*map(surface._function, (released, later)))) == is_broken
