"""A file counts as read only when the model has been shown all of it as it now is."""

import re
import zipfile

import pytest

from tests.support.folders import fill
from tests.support.workbooks import Page, xlsx

LINES = "".join(f"{at},x\n" for at in range(1, 10))


@pytest.fixture
def can_replace(worker, workspace):
    fill(workspace, {"a.csv": LINES})

    async def attempt(path="a.csv"):
        return "Wrote" in await worker.call("write_file", path=path, content="new")

    return attempt


def page(line, last_line):
    return "read_file", {"path": "a.csv", "line": line, "last_line": last_line}


async def test_pages_add_up_in_any_order_and_also_within_one_reply(worker, workspace, can_replace):
    await worker.open(workspace, "auto")
    await worker.calls(page(1, 3), page(7, 9))
    assert not await can_replace()
    await worker.calls(page(4, 5), page(5, 6))
    assert await can_replace()
    assert await can_replace()


async def test_pages_of_an_earlier_content_do_not_count(worker, workspace, can_replace):
    await worker.open(workspace, "auto")
    await worker.calls(page(1, 5))
    fill(workspace, {"a.csv": LINES.replace("1,x", "1,y")})
    await worker.calls(page(6, 9))
    assert not await can_replace()


async def test_a_reply_cannot_replace_what_it_only_asks_to_read(worker, workspace, can_replace):
    await worker.open(workspace, "auto")
    await worker.calls(page(1, 9), ("write_file", {"path": "a.csv", "content": "new"}))
    assert (workspace / "a.csv").read_text() == LINES
    assert await can_replace()


async def test_a_long_file_is_read_by_following_its_pages(worker, workspace, can_replace):
    await worker.open(workspace, "auto")
    fill(workspace, {"a.csv": "".join(f"{at},東京都\n" for at in range(4000))})
    result = await worker.call("read_file", path="a.csv")
    while "To go on" in result:
        assert "left out here" not in result
        assert not await can_replace()
        line = int(re.search(r"read from line (\d+)", result)[1])
        result = await worker.call("read_file", path="a.csv", line=line)
    assert await can_replace()


async def test_totals_a_member_and_a_reading_with_gaps_do_not_count(worker, workspace, can_replace):
    await worker.open(workspace, "auto")
    await worker.call("read_file", path="a.csv", totals=True)
    assert not await can_replace()
    with zipfile.ZipFile(workspace / "a.bak", "w") as archive:
        archive.writestr("b.txt", "b")
    assert await worker.call("read_file", path="a.bak/b.txt") == "b"
    assert not await can_replace("a.bak")
    rows = [["a", "n"], ["x", 1]]
    fill(workspace, {"a.xlsx": xlsx(S=Page(rows, hidden_rows=(1,))), "b.xlsx": xlsx(S=Page(rows))})
    await worker.calls(("read_file", {"path": "a.xlsx"}), ("read_file", {"path": "b.xlsx"}))
    assert not await can_replace("a.xlsx")
    assert await can_replace("b.xlsx")
