"""What each mode offers and asks, and answering one reply's approvals together."""

import os

import pytest

from tests.support.folders import fill
from tests.support.script import call
from tests.support.systems import IS_WINDOWS, IS_WINE, confined
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.tools.commands import interpreter

WRITING = {"write_file", "edit_file", "append_file", "move_files", "delete_file", "shell", "python"}
WRITING |= {"edit_workbook", "fill_form", "save_as_pdf", "restore_file", "copy_file"}
THREE = [
    ("write_file", {"path": "a", "content": "1"}),
    ("edit_file", {"path": "a", "old": "1", "new": "2"}),
]
THREE += [("list_files", {}), ("shell", {"command": "cp a b"})]


async def test_look_only_offers_nothing_that_writes(worker, workspace, server):
    await worker.open(workspace, "read-only")
    assert "There is no tool" in await worker.shell("touch a")
    assert "Look only" in server.requests[0].system
    assert "read_file" in server.requests[0].tools and WRITING.isdisjoint(server.requests[0].tools)


@pytest.mark.parametrize(("mode", "asked"), [("ask", 3), ("auto", 0)])
@confined
async def test_only_work_freely_writes_and_runs_unasked(worker, workspace, server, mode, asked):
    await (await worker.open(workspace, mode)).calls(*THREE)
    assert len(worker.asked) == asked and (workspace / "b").read_text() == "2"
    assert "unconfined" in str(server.requests[0].body["tools"])


async def test_denied_tools_secrets_and_the_web_keep_their_rules(worker, workspace, host, server):
    fill(workspace, {".env": "hidden"})
    await host.settings.amend_tools(["shell"], policy="deny")
    worker.answer = ApprovalAnswer(False)
    await (await worker.open(workspace, "auto")).calls(
        ("shell", {"command": "touch a"}),
        ("read_file", {"path": ".env"}),
        ("delete_file", {"path": ".env"}),
        ("fetch_url", {"url": server.url}),
    )
    assert [each.tool for each in worker.asked] == ["read_file", "delete_file", "fetch_url"]
    assert [each.name for each in workspace.iterdir()] == [".env"]


@pytest.mark.parametrize("mode", ["ask", "auto"])
async def test_a_file_is_not_replaced_unseen_without_a_word(worker, workspace, mode):
    async def is_flagged():
        result = await worker.call("write_file", path="a", content="new")
        return (
            "Read it first" in result if mode == "auto" else bool(worker.asked[-1].preview.warning)
        )

    fill(workspace, {"a": "old"})
    await worker.open(workspace, mode)
    assert await is_flagged() and (workspace / "a").read_text() == (
        "old" if mode == "auto" else "new"
    )
    await worker.say(call("read_file", path="a"), call("append_file", path="a", content="more"))
    assert not await is_flagged() and not await is_flagged()
    fill(workspace, {"a": "the user's"})
    assert await is_flagged()


@pytest.mark.parametrize("allow", [True, False])
async def test_the_approvals_of_a_reply_are_answered_together(worker, workspace, allow):
    later = []
    worker.chat.subscribers.add(lambda _: later.extend(worker.chat.pending.later.values()))
    worker.answer = ApprovalAnswer(allow, with_later=True)
    await (await worker.open(workspace)).calls(*THREE)
    assert [each.tool for each in later[0]] == ["edit_file", "shell"]
    assert len(worker.asked) == 1 and (workspace / "b").exists() == allow
    await worker.shell("true")
    assert len(worker.asked) == 2


async def test_a_later_call_asks_again_if_it_has_gained_a_warning(worker, workspace):
    worker.answer = ApprovalAnswer(True, with_later=True)
    await (await worker.open(workspace)).calls(
        ("shell", {"command": "echo made > a"}), ("write_file", {"path": "a", "content": "x"})
    )
    assert "has not read" in worker.asked[1].preview.warning


async def test_python_prints_fails_plainly_and_shows_its_chart(worker, workspace, server):
    fill(workspace, {"sales.csv": "month,sum\nMay,2\nJune,3\n"})
    await worker.open(workspace, "auto")
    code = "import pandas, docx, openpyxl\ntable = pandas.read_csv('sales.csv')\n"
    chart = code + "table.plot().figure.savefig('chart.png')\nint(table['sum'].sum())"
    saved = "[Saved chart.png. The user can see that.]\n[In the folder: created chart.png.]"
    assert await worker.call("python", code=chart) == f"5\n{saved}"
    assert server.requests[-1].images == 1 and list(worker.changes.files) == ["chart.png"]
    assert "pandas, matplotlib, openpyxl, python-docx" in str(server.requests[0].body["tools"])
    assert "not saved" in await worker.call("python", code=code + "_ = table.plot()")
    failed = await worker.call("python", code="print('é')\n1 / 0")
    failed = failed.replace(os.linesep, "\n")
    assert failed.startswith("é\nTraceback") and "line 2, in <module>\n    1 / 0" in failed
    assert "<string>" not in failed + await worker.call("python", code="def")
    assert await worker.call("python", code=f"len({'x' * 500_000!r})") == f"500000{os.linesep}"
    assert IS_WINDOWS or not worker.asked


async def test_python_says_how_to_get_a_data_library_and_names_no_other(
    worker, workspace, monkeypatch
):
    await worker.open(workspace, "auto")
    monkeypatch.setattr(interpreter, "find_spec", lambda name: name != "docx")
    without = "import sys; sys.path.clear(); import "
    command = "pip install python-docx"
    if IS_WINE:  # That Python has no pip.
        command = "python.exe python-docx"
    assert command in await worker.call("python", code=without + "docx")
    assert "pip install" not in await worker.call("python", code=without + "made_up")
