"""`find`, `skills`, `models` and `--project`."""

import signal

import psutil

from tests.support import samples
from tests.support.command import flags, run, started
from tests.support.folders import fill
from tests.support.retrieval import paragraphs, write_documents
from tests.support.script import call
from tests.support.waiting import alive, children_with, until
from tillerman.store.projects import Project
from tillerman.tools.index.document_index import read_note

POEM = "---\nname: poem\ndescription: Writes verse\n---\nAnswer in rhyme."


def test_find_searches_by_words_until_the_model_is_there(workspace):
    fill(workspace, {"sub/bill.pdf": samples.pdf("Total for otters"), "a.txt": "Herons wade."})
    done = run("find", "otter", "--workspace", workspace, "--json")
    assert done.lines == [{"path": "sub/bill.pdf", "page": 1, "text": "Total for otters"}]
    assert done.returncode == 0 and "models pull embed" in done.err
    assert "needs --workspace" in run("find", "otter").err


async def test_find_goes_on_after_a_kill(workspace, home, shared_data, embed):
    write_documents(workspace, paragraphs(shared_data, "en")[:30])
    fill(workspace, {"pets.txt": "The tenant may keep one cat in the flat."})
    words = "find", "Sind Haustiere erlaubt?", "--workspace", workspace, "--json", "--limit", 1
    async with started(*words) as process:
        own = psutil.Process(process.pid)
        await until(lambda: children_with("local.server", process.pid))
        children = [each.pid for each in own.children(recursive=True)]
        process.send_signal(signal.SIGKILL)
    await until(lambda: not alive(*children))
    [place] = home.glob("indexes/*/*")
    assert read_note(place)["state"] == "working"
    assert [each["path"] for each in run(*words).lines] == ["pets.txt"]
    assert {"provider": "local", "model": "embed"} in run("models", "pull", "embed", "--json").lines


def test_a_workspace_flag_trusts_the_folders_skills(workspace, server):
    fill(workspace, {".agents/skills/poem/SKILL.md": POEM, ".agents/skills/bad/SKILL.md": "x"})
    done = run("skills", "--workspace", workspace, "--json")
    path = str(workspace / ".agents/skills/poem/SKILL.md")
    assert done.lines[0] == {"name": "poem", "description": "Writes verse", "path": path}
    assert "Skipped" in done.err and not run("skills", "--json").lines
    run("ask", "/poem rain", "--workspace", workspace, *flags(server))
    assert "Answer in rhyme." in server.requests[0].last
    assert run("show", "--session", "s", "--json").lines[0]["attachments"] == ["Skill poem"]


async def test_a_project_gives_its_folder_and_instructions(workspace, server, store):
    fill(workspace, {"pets.txt": "One cat.", "AGENTS.md": "Not yet trusted."})
    await store.save_project("tillerman", "default", Project("Flat", str(workspace), "Be formal."))
    server.script(call("search_documents", query="cat"), "One [S1].")
    done = run("ask", "Pets?", "--project", "flat", *flags(server))
    assert done.out.strip() == "One [S1]." and "[S1] pets.txt" in done.err
    assert "Be formal." in server.requests[0].system and "trusted" not in server.requests[0].text
    assert run("show", "--session", "s", "--json").lines[-1]["sources"][0]["path"] == "pets.txt"
    other = run("ask", "Pets?", "--project", "Flat", "--user", "guest", *flags(server))
    assert other.returncode and "There is no project 'Flat'" in other.err + other.out
