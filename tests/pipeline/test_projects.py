"""Projects, memory and temporary chats."""

from dataclasses import replace

import pytest

from tests.support.folders import fill, tree
from tests.support.script import call
from tillerman import ConfigError, Scope
from tillerman.host.chats import projects
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.manager import ChatManager
from tillerman.host.import_export import backup
from tillerman.store.app_store import AppStore
from tillerman.store.projects import Project

APP, USER = "tillerman", "default"


@pytest.fixture
def chats(host, closing):
    closing.push_async_callback((made := ChatManager(host, {}, lambda: None)).aclose)
    return made


async def chat_in(chats, project, text="Hello"):
    await projects.enter(chat := chats.create(USER), project)
    await chat.send(Draft(text))
    return chat


async def members(store, project):
    return [each.session for each in (await store.project_chats(APP, USER))[project.id]]


async def test_a_chat_takes_its_projects_defaults_and_latest_instructions(
    worker, chats, server, workspace
):
    await worker.open("")
    project = Project(
        "Flat", str(workspace), "Be formal.", "test/other", "read-only", ["calculator"]
    )
    await projects.save(chats, USER, project)
    chat = await chat_in(chats, project)
    seen = server.requests[-1]
    assert seen.model == "other" and "Be formal." in seen.system
    assert "read_file" in seen.tools and not {"calculator", "write_file"} & set(seen.tools)
    await projects.save(chats, USER, replace(project, instructions="Be brief.", model="test/m"))
    await chat.send(Draft("Again"))
    assert server.requests[-1].model == "other" and "Be brief." in server.requests[-1].text


async def test_a_moved_chat_keeps_its_model_and_its_own_folder(worker, chats, workspace, tmp_path):
    await (await worker.open(workspace)).say()
    await projects.save(chats, USER, project := Project("P", str(tmp_path), model="test/other"))
    await projects.move(worker.chat, project)
    plan, store = worker.chat.plan(), worker.host.store
    assert (plan.label, plan.workspace) == ("test/m", str(workspace))
    assert await members(store, project) == ["default"]
    await projects.move(worker.chat, None)
    assert await members(store, project) == []


@pytest.mark.parametrize("with_chats", [False, True])
async def test_deleting_a_project_leaves_its_folder(worker, chats, host, workspace, with_chats):
    fill(workspace, {"a.txt": "Otters"})
    await worker.open("")
    await projects.save(chats, USER, project := Project("P", str(workspace)))
    chat, before = await chat_in(chats, project), tree(workspace)
    await (await host.indexes.open(USER, workspace)).update()
    await projects.delete(chats, USER, project, with_chats)
    assert tree(workspace) == before and not await host.store.projects(APP, USER)
    assert len(await host.store.sessions()) == (0 if with_chats else 1)
    assert (with_chats or not chat.settings.project) and not await host.indexes.stored(USER)


async def test_a_bad_project_is_refused(chats, workspace):
    await projects.save(chats, USER, Project("Flat"))
    for project, words in (
        (Project(" FLAT "), "already"),
        (Project(" "), "needs a name"),
        (Project("x", str(workspace / "missing")), "There is no folder"),
    ):
        with pytest.raises(ConfigError, match=words):
            await projects.save(chats, USER, project)


async def test_one_users_project_and_memory_never_reach_another(worker, chats, host, server):
    await worker.open("")
    await projects.save(chats, USER, project := Project("Flat", instructions="Private one."))
    await host.profiles.remember(USER, "pet", "Private two.")
    await host.profiles.set_instructions(USER, "Private three.")
    await chat_in(chats, project)
    assert server.requests[-1].text.count("Private") == 3
    await projects.enter(theirs := chats.create("other"), project)
    await theirs.send(Draft("Hello"))
    assert "Private" not in server.requests[-1].text
    assert not await host.store.projects(APP, "other") + await host.store.projects("other", USER)


async def test_a_backup_has_projects_memory_and_prompts(worker, chats, host, tmp_path, closing):
    await worker.open("")
    await projects.save(chats, USER, project := Project("Flat", instructions="Be formal."))
    await host.profiles.remember(USER, "pet", "cat")
    await host.profiles.save_prompt(USER, "hi", "Hello")
    chat = await chat_in(chats, project)
    await (temporary := chats.create_temporary(USER)).send(Draft("Unrecorded"))
    await host.store.back_up(copy := tmp_path / "copy.db")
    assert temporary.stored.exists and b"Unrecorded" not in copy.read_bytes()
    closing.push_async_callback((other := AppStore()).aclose)
    await other.save_project(APP, USER, Project("Flat"))
    for _ in range(2):
        await backup.restore(other, copy)
    assert (await other.projects(APP, USER))[1:] == [replace(project, name="Flat 2")]
    assert await members(other, project) == [chat.scope.session]
    assert await other.load_user_state(APP, USER) == await host.store.load_user_state(APP, USER)


async def test_the_model_remembers_and_forgets(worker, host):
    await worker.open("")
    await worker.call("remember", key="pet", value="a cat")
    assert "The keys: pet" in await worker.call("forget", key="dog")
    assert await worker.call("forget", key="pet") == "Forgotten."
    assert "underscores" in await worker.call("remember", key="__trust:/", value="yes")
    assert (await host.profiles.load(USER)).state == {} and len(worker.asked) == 4


async def test_memory_that_is_off_is_neither_read_nor_written(worker, host, server):
    await host.profiles.remember(USER, "pet", "a cat")
    await host.profiles.use_memory(USER, False)
    await (await worker.open("")).say()
    seen = server.requests[-1]
    assert "a cat" not in seen.text and not {"remember", "forget"} & set(seen.tools)
    assert (await host.profiles.load(USER)).memories == {"pet": "a cat"}


async def test_a_temporary_chat_has_no_memory_and_leaves_nothing(worker, chats, host, server, home):
    await worker.open("")
    await host.profiles.remember(USER, "pet", "a cat")
    server.script(call("remember", key="dog", value="Unrecorded"))
    await (chat := chats.create_temporary(USER)).send(Draft("Unrecorded"))
    assert "a cat" not in server.requests[-1].text and "remember" not in server.requests[-1].tools
    assert not await host.store.sessions() and not await host.store.search("Unrecorded")
    await chats.close_temporary(chat)
    files = [each for each in home.rglob("*") if each.is_file()]
    assert not [each.name for each in files if b"unrecorded" in each.read_bytes().lower()]


async def test_a_temporary_chat_left_by_a_crash_is_erased(worker, chats, host):
    await worker.open("")
    await (chat := chats.create_temporary(USER)).send(Draft("Hello"))
    await chats.erase_temporary()
    assert await host.store.messages(chat.scope)
    await ChatManager(host, {}, lambda: None).erase_temporary()
    assert not await host.store.messages(chat.scope) and not await host.store.messages(Scope())
