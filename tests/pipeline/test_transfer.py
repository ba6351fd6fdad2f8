import json
import zipfile

import pytest

from tests.support import samples
from tests.support.script import Say, call
from tests.support.server import KINDS
from tillerman import ConfigError, Image, Pipeline, Scope, Text, builtin_tools
from tillerman.host.import_export import backup
from tillerman.host.import_export.exporting import export
from tillerman.host.import_export.importing import import_file
from tillerman.store.app_store import AppStore


async def bring(store, path):
    return await import_file(store, path, "tillerman", "default")


async def chats(store):
    listed = await store.sessions()
    return {
        info.title: [m.text for m in await store.messages(Scope(session=info.session))]
        for info in listed
    }


async def test_shards_branches_and_dates_arrive_once(store, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("x/conversations-000.json", json.dumps([samples.chatgpt()]))
        archive.writestr(
            "x/conversations-001.json",
            json.dumps(
                [7, samples.chatgpt("g2", "Two", ["a \ue200cite\ue202t\ue201b", "half \ud83d"])]
            ),
        )
    first, second = await bring(store, path), await bring(store, path)
    assert (first.added, len(first.broken), second.added, second.unchanged) == (2, 1, 0, 2)
    found = await chats(store)
    assert found["Trip"] == ["Where to?", "Lisbon."] and found["Two"][0] == "a b"
    assert (await store.search("Porto"))[0].created == 1.7e9 + 0.5


async def test_a_later_export_extends_a_chat(store, tmp_path):
    for texts in (["a", "b"], ["a", "b", "c", "d"]):
        report = await bring(
            store, samples.write_json(tmp_path / "c.json", [samples.chatgpt(texts=texts, other="")])
        )
    assert report.extended == 1 and await chats(store) == {"Trip": ["a", "b", "c", "d"]}


async def test_a_cycle_and_a_long_chain_are_survived(store, tmp_path):
    looped, long = samples.chatgpt(), samples.chatgpt("g2", "Long", [str(n) for n in range(3000)])
    looped["mapping"]["n0"]["parent"], long["current_node"] = "n1", None
    await bring(store, samples.write_json(tmp_path / "c.json", {"conversations": [looped, long]}))
    assert (await chats(store))["Long"][-1] == "2999"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_torn_file_gives_what_it_has(store, tmp_path, encoding):
    (path := tmp_path / "c.json").write_text(
        json.dumps([samples.claude(), samples.chatgpt()])[:-50], encoding
    )
    report = await bring(store, path)
    assert report.added == 1 and "damaged" in report.broken[0]


@pytest.mark.parametrize(
    "content", [b"", b"hello", b"PK\3\4junk", b'{"a": 1}', b"[" * 100_000], ids=range(5)
)
async def test_a_file_that_is_no_export_is_refused(store, tmp_path, content):
    (path := tmp_path / "c.json").write_bytes(content)
    with pytest.raises(ConfigError, match=r"c\.json"):
        await bring(store, path)


@pytest.mark.parametrize("kind", KINDS)
async def test_an_imported_chat_goes_on_with_any_provider(store, tmp_path, pipeline, server, kind):
    await bring(store, samples.write_json(tmp_path / "c.json", [samples.claude()]))
    assert (
        await pipeline(kind=kind).run("More", session=(await store.sessions())[0].session)
    ).text == "Fine."
    assert "leeks" in server.requests[0].text and server.requests[0].results == ["Leek."]


async def test_json_imports_back_whole(store, pipeline, server, tmp_path, closing):
    server.script(call("notes", action="write", text="Plan"))
    await (agent := pipeline(builtin_tools()["notes"])).run(
        [Image("image/png", samples.PNG), Text("Hi")]
    )
    await agent.start(None, again=(await store.messages(Scope()))[0].id)
    (path := tmp_path / "all.json").write_text(
        "".join([piece async for piece in export(store, [Scope()], "json")]), "utf-8"
    )
    closing.push_async_callback((other := AppStore()).aclose)
    await bring(other, path)
    assert (
        await other.load(Scope()) == await store.load(Scope())
        and await other.sessions() == await store.sessions()
    )


async def test_a_providers_searches_are_exported(
    store, provider, server, searching_server, tmp_path, closing
):
    server.script(Say("Back.", searches=["otters"]))
    await Pipeline(provider("anthropic"), store=store, web_search=True).run("News?")
    assert "otters\n" in "".join([piece async for piece in export(store, [Scope()], "markdown")])
    path = tmp_path / "all.json"
    path.write_text("".join([piece async for piece in export(store, [Scope()], "json")]), "utf-8")
    other = AppStore()
    closing.push_async_callback(other.aclose)
    await bring(other, path)
    assert await other.load(Scope()) == await store.load(Scope())


async def test_markdown_keeps_text_as_text(store):
    await samples.put(store, "s", ["<script>x</script>", "```\nopen fence", "**fine**"])
    text = await anext(export(store, [Scope(session="s")], "markdown"))
    assert (
        "```\n<script>x</script>\n```" in text
        and "````\n```\nopen fence\n````" in text
        and text.endswith("\n**fine**\n")
    )


async def test_a_restore_merges_and_never_wipes(store, tmp_path):
    await samples.put(store, "a", ["Old"])
    await store.back_up(tmp_path / "copy.db")
    await store.delete(Scope(session="a"))
    await store.purge()
    await samples.put(store, "b", ["New"])
    await backup.restore(store, tmp_path / "copy.db")
    (tmp_path / "bad.db").write_text("nonsense" * 99)
    with pytest.raises(ConfigError, match="not a backup"):
        await backup.restore(store, tmp_path / "bad.db")
    assert await chats(store) == {"Old": ["Old"], "New": ["New"]}


@pytest.mark.parametrize("odd", ["half \ude00", 10**30])
async def test_an_odd_value_costs_no_conversation(store, tmp_path, odd):
    listed = [samples.chatgpt(f"g{n}", f"T{n}") for n in range(3)]
    listed[1] |= {"title": f"T1 {odd}", "extra": odd}
    (path := tmp_path / "c.json").write_text(json.dumps(listed))
    report = await bring(store, path)
    assert (report.added, report.unchanged, report.broken) == (3, 0, [])


async def test_stray_entries_cost_no_message(store, tmp_path):
    first, second = samples.chatgpt(), samples.claude()
    first["mapping"]["stray"] = {"parent": "stray"}
    del first["mapping"]["n1"]["message"]["author"]
    second["chat_messages"].insert(1, None)
    report = await bring(store, samples.write_json(tmp_path / "c.json", [first, second]))
    assert report.added == 2 and (await chats(store))["Trip"] == ["Where to?", "Lisbon."]


async def test_a_backup_that_cannot_be_written_does_not_blame_the_database(store, tmp_path):
    with pytest.raises(ConfigError, match=r"copy\.db cannot be written"):
        await store.back_up(tmp_path / "unplugged" / "copy.db")
