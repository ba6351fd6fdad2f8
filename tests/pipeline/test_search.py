"""What search indexes besides a message's text, and the snippets that it cuts."""

import pytest

from tests.support.samples import put
from tillerman import Message, Scope
from tillerman.core.messages import Text, ToolCall, ToolResult
from tillerman.core.records import RunRecord


@pytest.mark.parametrize(
    ("reply", "query", "shown"),
    [
        ("# A *pear*\n\n> - [x] ~~is~~ `ripe`\n\n---\n", "pear", "A pear is ripe"),
        ("| Fruit | Price |\n|:--|--:|\n| **pear** | 2 |", "pear", "Fruit · Price pear · 2"),
        ("```py\n# pear = a * b * __c__\n```\n**Done**", "pear", "# pear = a * b * __c__ Done"),
        ("```\n" + "x\n" * 900 + "pear __c__\n```", "pear", "…" + "x " * 12 + "pear __c__"),
        ("A [pear](https://a.b/c) ![tree](t.png)", "pear", "A pear tree"),
        ("A [tree](https://a.b/pear)", "pear", "A tree (https://a.b/pear)"),
        ("pear_tree costs 2 * 3 * 4 <b>", "pear", "pear_tree costs 2 * 3 * 4 <b>"),
        ("**注意：**東京", "京", "注意：東京"),
        ("It will appear " + "quite " * 9 + "a pear", "pear", "…quite quite quite a pear"),
        ("see " + "folder/" * 9 + "pear.txt", "pear", "…folder/folder/folder/pear.txt"),
        ("pear " + "seventeen " * 30, "pear", "pear" + " seventeen" * 15 + "…"),
        ("あ" * 50 + "京" + "い" * 300, "京", "…" + "あ" * 24 + "京" + "い" * 135 + "…"),
    ],
    ids=range(12),
)
async def test_a_snippet_has_whole_words_and_no_marks(store, reply, query, shown):
    await put(store, "s", ["Go", reply])
    (hit,) = await store.search(query)
    assert hit.text == shown and [hit.text[slice(*mark)] for mark in hit.marks] == [query]


async def test_the_users_text_is_not_read_as_markdown(store):
    await put(store, "s", ["Open __init__.py"])
    assert (await store.search("init"))[0].text == "Open __init__.py"


async def test_odd_arguments_contents_and_other_results_are_not_indexed(store):
    calls = [
        ToolCall("1", "read_file", {"path": ["pear"]}),
        ToolCall("2", "move_files", {"moves": ["pear", {"from": 1}]}),
        ToolCall("3", "move_files", {"moves": "pear"}),
        ToolCall("4", "write_file", {"content": "pear"}),
    ]
    results = ToolResult("1", "read_file", "pear"), ToolResult("5", "ask_user", "pear", True)
    await store.commit(Scope(), [Message("assistant", tuple(calls)), Message("tool", results)])
    assert not await store.search("pear")


async def test_a_sub_agents_file_is_shown_under_the_call_that_started_it(store):
    reply = Message("assistant", (ToolCall("c", "clerk", {}),), run="outer")
    read = Message("assistant", (ToolCall("c", "read_file", {"path": "pear.txt"}),), run="inner")
    end = Message("assistant", (Text("Done"),), parent=reply.id, run="outer")
    outer = RunRecord("outer", "boss", head=end.id)
    inner = RunRecord("inner", "clerk", "outer", f"{reply.id}:c", head=read.id)
    await store.commit(Scope(), [reply, read, end, outer, inner])
    (found,) = await store.search_chats("pear", "tillerman", "default")
    assert (found.hit.message, found.kind, found.shown_in) == (read.id, "files", reply.id)
