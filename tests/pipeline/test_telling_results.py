"""Listing, searching, deleting and loading skills at the sizes of real jobs."""

import os
import re
from datetime import datetime

import pytest

from tests.pipeline.test_readers import receipt
from tests.pipeline.test_skills import skill
from tests.support import pdfs
from tests.support.folders import contents, fill, tree
from tests.support.script import call
from tillerman import ToolContext, ToolError
from tillerman.documents import loading
from tillerman.tools.files.hit_places import Places
from tillerman.tools.files.listing import list_files
from tillerman.tools.files.reading import read_file
from tillerman.tools.files.searching import search_files
from tillerman.tools.titles import subject_of

LONG_SKILL = "\n".join(f"Rule {number}: écrire with care, always." for number in range(2000))


@pytest.mark.parametrize("page_size", [30_000, 3000])
def test_a_flat_folder_is_listed_whole_by_offsets(workspace, page_size):
    names = [f"{number:04}.pdf" for number in range(620)]
    fill(workspace, dict.fromkeys(names, ""))
    context = ToolContext(workspace=workspace, page_size=page_size)
    pages = [list_files(context)]
    while more := re.search(r"offset (\d+)", pages[-1]):
        pages.append(list_files(context, offset=int(more[1])))
    assert re.findall(r"\d+\.pdf", "\n".join(pages)) == names
    assert all("of 620" in page and len(page.encode()) <= page_size for page in pages)
    with pytest.raises(ToolError, match="only 620"):
        list_files(context, offset=620)


def test_a_pattern_finds_files_at_any_depth_with_their_dates(workspace):
    fill(workspace, {"a/b/c/d/Deep.PDF": "x", "top.pdf": "x", "top.txt": "x"})
    moment = datetime(2025, 3, 4, 14, 5).timestamp()
    os.utime(workspace / "top.pdf", (moment, moment))
    context = ToolContext(workspace=workspace)
    deep, top = list_files(context, pattern="*.pdf").split("\n")
    assert deep.startswith("a/b/c/d/Deep.PDF (") and top.endswith(", 2025-03-04 14:05)")
    assert list_files(context, pattern="*.pdf", depth=1) == top
    assert "Deep" not in list_files(context)
    assert list_files(context, pattern="top").startswith("No name matches")


async def test_a_hit_gives_its_page_slide_or_heading(worker, workspace):
    pages = [pdfs.text(72, 700, words) for words in ("Parties", "The rent is due", "Signed")]
    fill(workspace, {"a.pdf": pdfs.pdf(*pages)})
    await worker.open(workspace, "auto")
    text = "# Lease\n\nParties\n\n## Money\n\nThe rent is due\n"
    await worker.calls(
        *(("write_file", {"path": n, "content": text}) for n in ("b.pptx", "c.docx"))
    )
    found = await worker.call("search_files", pattern="rent is")
    assert re.findall(r"^(.+?):\d+: \[(.+?)\]", found, re.MULTILINE) == [
        ("a.pdf", "page 2"),
        ("b.pptx", "slide 2"),
        ("c.docx", "under “Money”"),
    ]


def test_remarks_after_the_last_page_are_not_given_that_page():
    text = "[Page 1]\nOne\n\n[Page 2]\nTwo\n\n[Comments]\nOn page one"
    places = Places(text, [0, text.index("[Page 2]")], "page")
    assert [places.of(line) for line in (1, 4, 7)] == ["page 1", "page 2", ""]


@pytest.mark.slow
async def test_scans_are_searched_once_ocr_has_read_them(workspace):
    loading._cache.clear()
    fill(workspace, {"a.pdf": receipt("PDF"), "b.png": receipt()})
    context = ToolContext(workspace=workspace)
    before = await search_files(context, "green tea")
    assert before.startswith("No matches.") and "a scan" in before
    read_file(context, "a.pdf")
    loading.parse_pages((workspace / "b.png").read_bytes(), "b.png", as_text=True, cached=False)
    (workspace / "a.pdf").rename(workspace / "moved.pdf")
    after = await search_files(context, "green tea")
    assert "moved.pdf:2: [page 1] Green tea" in after and "b.png:2: Green tea" in after
    assert "a scan" not in after


async def test_several_paths_are_deleted_with_one_approval_and_one_undo(worker, workspace):
    fill(workspace, {"a": "1", "b": "2", "old/c": "3", "old/in/d": "4", "kept": "5"})
    before = tree(workspace)
    await worker.open(workspace)
    said = await worker.call("delete_file", path="a", paths=["old/c", "b", "old", "./b"])
    assert said.startswith("Deleted all 4.") and list(tree(workspace)) == ["kept"]
    [approval] = worker.asked
    assert all(name in approval.preview.body for name in ("a (", "b (", "old/in/d ("))
    assert subject_of("delete_file", {"paths": ["a", "b"]}) == "2 files"
    await worker.undo()
    assert tree(workspace) == before


async def test_one_bad_path_deletes_nothing_and_a_secret_among_them_asks(worker, workspace):
    fill(workspace, {"a": "1", ".env": "KEY=1"})
    await worker.open(workspace, "auto")
    for bad in ("missing", "..", "."):
        assert "Nothing was deleted" in await worker.call("delete_file", paths=["a", bad])
    assert "Name what" in await worker.call("delete_file", paths=[])
    assert len(contents(workspace)) == 2 and not worker.asked
    await worker.call("delete_file", paths=["a", ".env"])
    assert "secret" in worker.asked[0].preview.warning


async def open_with_long_skill(worker, workspace, home, window):
    fill(home, {"skills/poem/SKILL.md": skill("poem", body=LONG_SKILL)})
    await worker.open(workspace)
    await worker.host.settings.change(["models", "test/m"], {"context_window": window})


async def test_a_long_skill_arrives_whole(worker, workspace, home):
    await open_with_long_skill(worker, workspace, home, 128_000)
    assert len(LONG_SKILL) > 70_000
    assert LONG_SKILL in await worker.call("skill", name="poem")


async def test_a_skill_that_the_context_cannot_hold_comes_in_pages(worker, workspace, home, server):
    await open_with_long_skill(worker, workspace, home, 16_000)
    pages = [await worker.call("skill", name="poem")]
    assert "cannot hold this skill whole" in pages[0]
    while more := re.search(r"offset (\d+)", pages[-1]):
        ask = call("skill", name="poem", offset=int(more[1]))
        server.otherwise = lambda seen, ask=ask: ask if seen.last == "Go" else "Read."
        pages.append(await worker.say())
        assert worker.outcome.status == "completed"
    assert LONG_SKILL in "".join(re.sub(r"\n\[.*\]$", "", page) for page in pages)
    assert "A summary of" in server.requests[-1].text and "Rule 1:" in server.requests[-1].text
