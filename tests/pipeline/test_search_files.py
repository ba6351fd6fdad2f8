"""`search_files` gives the same answers with ripgrep and without."""

import os
import shutil
from functools import partial

import pytest

from tests.support import samples
from tests.support.folders import as_ordinary_user, fill
from tests.support.systems import IS_WINDOWS, needs_program
from tillerman import ToolContext, ToolError
from tillerman.documents import loading
from tillerman.tools.files.listing import list_files
from tillerman.tools.files.searching import search_files


@pytest.fixture(params=[pytest.param("ripgrep", marks=needs_program("rg")), "plain"])
def search(request, workspace, monkeypatch):
    assert IS_WINDOWS or shutil.which("rg")
    if request.param == "plain":
        monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    loading._cache.clear()  # An earlier test may have had OCR read the same picture.
    return partial(search_files, ToolContext(workspace=workspace))


@pytest.mark.parametrize("pattern", ["café", "CAF. au", "au lait$", r"(?<=caf)\w", "lait", "au l["])
async def test_text_is_found_in_any_encoding_and_in_documents(search, workspace, pattern):
    text = "Le thé\r\nUn café au lait\r\nau l[\r\n"
    odd_name = "d" if IS_WINDOWS else os.fsdecode(b"d\xff\n")
    names = {"utf-8": "a", "utf-8-sig": "b", "utf-16": "c", "cp1252": odd_name}
    fill(workspace, {name: text.encode(encoding) for encoding, name in names.items()})
    fill(
        workspace,
        {"e.docx": samples.docx(text.replace("\r", "")), "no": "nothing", "p": samples.PNG},
    )
    *lines, note = (await search(pattern)).split("\n")
    assert "images (1)" in note
    found = [line.partition(":")[0] for line in lines]
    assert found == ["a", "b", "c", "d" if IS_WINDOWS else "d\\xff\\x0a", "e.docx"]


@pytest.mark.parametrize("pattern", ["co2", "CO₂"])
async def test_a_lowered_digit_in_a_document_is_found_as_it_is_typed(search, workspace, pattern):
    fill(workspace, {"a.docx": samples.docx("Less CO₂")})
    assert await search(pattern) == "a.docx:1: Less CO₂"


async def test_large_and_deep_files_are_searched(search, workspace):
    deep = "d/" * (50 if IS_WINDOWS else 120) + "deep"  # Windows allows 259 characters in all.
    fill(workspace, {"large": "a line of filler\n" * 700_000 + "needle\n", deep: "needle"})
    assert await search("needle") == f"large:700001: needle\n{deep}:1: needle"


async def test_what_was_not_searched_is_named_whether_or_not_it_matches(search, workspace):
    fill(
        workspace,
        {
            ".env": "needle",
            "id_rsa": "x",
            "scan.pdf": samples.picture(90, 90, "PDF"),
            "p": samples.PNG,
        },
    )
    fill(workspace, {"shut/a": "x", "locked": "x", ".gitignore": "built", "built/a": "needle"})
    for name in ("shut", "locked"):
        (workspace / name).chmod(0)
    if not (
        IS_WINDOWS or shutil.which("rg")
    ):  # A program that root starts gets its privileges back.
        with as_ordinary_user():
            result = await search("needle")
        assert "shut (Permission denied)" in result and "locked (cannot be read" in result
    for name in ("shut", "locked"):
        (workspace / name).chmod(0o700)
    assert (result := await search("needle")) == await search("nowhere")
    named = (
        ".env (a likely",
        "id_rsa",
        "scan.pdf (in part: the text of page 1 (a scan",
        "documents with scans (1), images (1)",
        "what git ignores",
    )
    assert result.startswith("No matches.\n") and all(each in result for each in named)
    assert "what git ignores" in await search("needle", "shut")
    assert await search("needle", "built") == "built/a:1: needle"
    with pytest.raises(ToolError, match="no file or folder"):
        await search("needle", "missing")


@pytest.mark.parametrize("files", ["*.py", "**/*.PY", ".py", "*.{py,rs}", "*.rs, *.py", "src/*.py"])
async def test_a_file_pattern_and_context_lines(search, workspace, files):
    text = "1\n  2\nneedle\n4\n5\n6\nneedle\n"
    fill(workspace, {"src/a.py": text, "src/a.txt": text, "src/b.py": text, ".gitignore": "b.py"})
    lines = ["-2-   2", ":3: needle", "-4- 4", None, "-6- 6", ":7: needle"]
    wanted = "\n".join(f"src/a.py{line}" if line else "--" for line in lines)
    assert (
        await search("needle", ".", files, 1) == await search("needle", "src", files, 1) == wanted
    )


async def test_a_gitignore_line_that_backtracks_does_not_hang(search, workspace):
    long = "d/" + "a" * (100 if IS_WINDOWS else 200)
    fill(workspace, {".gitignore": "*a" * 14 + "b\n", long: "needle", "a" * 20 + "b": "needle"})
    assert await search("needle") == await search("needle", "d") == f"{long}:1: needle"
    assert "aab" not in list_files(ToolContext(workspace=workspace))


async def test_matches_are_bounded(search, workspace):
    fill(workspace, {"a": "needle\n" * 200})
    assert "more" not in await search("needle")
    fill(workspace, {"b": "needle"})
    assert (await search("needle")).endswith("a:200: needle\n[There are more. Narrow the search.]")


async def test_the_remark_that_a_document_has_no_text_is_no_match(workspace):
    fill(workspace, {"blank.docx": samples.docx("")})
    assert await search_files(ToolContext(workspace=workspace), "text") == "No matches."
