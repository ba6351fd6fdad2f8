"""The actions that change a file. Each makes one ordinary call, which the user is asked about."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from tillerman.core.messages import Message, ToolCall, ToolResult
from tillerman.host.small_model import finding
from tillerman.host.small_model.asking import Model
from tillerman.host.small_model.errand import Declined, Errand, quoted
from tillerman.host.small_model.finding import words_in
from tillerman.host.small_model.grammars import ANY_LINE, ANY_TEXT, one_of, stretch_of
from tillerman.tools.files.document_plans import SOURCES

TOOLS = {
    "create_file": "write_file",
    "add_line": "append_file",
    "edit_file": "edit_file",
    "remove_line": "edit_file",
    "rename_file": "move_files",
    "move_file": "move_files",
    "delete_file": "delete_file",
}
"""The tool that carries out each action."""
LONGEST_EDITED = 4000
LEAST_SCORE = 0.5
UNSURE = "I am not sure what to write, so I changed nothing. Please give me the exact words."


async def change(errand: Errand, model: Model, files: Sequence[str]) -> str:
    """Make the change that the model has chosen, and return the report of it."""
    action = model.known["action"]
    errand.require(TOOLS[action])
    if action == "create_file":
        return await _create(errand, model, files)
    if "file" not in model.known:
        model.known["file"] = _target(errand, model, files)
    path = model.known["file"]
    if action == "delete_file":
        errand.output("delete_file", path=path)
        return f"I deleted {quoted(path)}."
    if TOOLS[action] == "move_files":
        return await _move(errand, model, path, files)
    if path.lower().endswith(tuple(SOURCES)):
        raise Declined(f"I can change only plain text files, and {quoted(path)} is not one.")
    if action == "add_line":
        return await _add(errand, model, path)
    return await _edit(errand, model, path)


def _target(errand: Errand, model: Model, files: Sequence[str]) -> str:
    """The one file that is meant. A file's content points to it only for a change of a line."""
    text = errand.message.text
    scores = finding.ranked(text, files, model.known["last_file"])
    is_named = max(scores.values(), default=0) >= finding.NAMED
    if TOOLS[model.known["action"]] == "edit_file" and not is_named:
        scores = finding.ranked(text, files, model.known["last_file"], finding.passages_for(errand))
    suffixes = {PurePosixPath(each).suffix for each in files} - {""}
    words = (word.rstrip(".,:?!") for word in text.split())
    names = [word for word in words if PurePosixPath(word).suffix in suffixes]
    new_names = int(model.known["action"] == "rename_file")
    if len(names) > new_names and not is_named:
        raise Declined(f"There is no file {quoted(names[0])} in this folder.")
    best = max([LEAST_SCORE, *scores.values()])
    paths = [path for path, score in scores.items() if score == best]
    if len(paths) != 1:
        raise Declined("I cannot tell which file you mean. Please give me its name.")
    return paths[0]


async def _create(errand: Errand, model: Model, files: Sequence[str]) -> str:
    path = await model.fill(errand.dialogue, "path", stretch_of(errand.users_words))
    if not PurePosixPath(path).suffix:
        raise Declined("What shall the new file be called? Give me a name such as notes.txt.")
    if path in files and not errand.since:
        raise Declined(f"{quoted(path)} exists already, so I changed nothing.")
    content = await model.fill(errand.dialogue, "content", ANY_TEXT, path=path)
    errand.output("write_file", path=path, content=content)
    model.known["file"] = path
    return f"I made {quoted(path)}."


async def _move(errand: Errand, model: Model, path: str, files: Sequence[str]) -> str:
    old = PurePosixPath(path)
    grammar = stretch_of(errand.users_words)
    if model.known["action"] == "rename_file":
        name = PurePosixPath(await model.fill(errand.dialogue, "new_name", grammar, path=path))
        new = old.parent / f"{name.stem}{name.suffix or old.suffix}"
    else:
        folder = await model.fill(errand.dialogue, "folder", grammar, path=path)
        parents = (PurePosixPath(each).parent for each in files)
        existing = {each.name.casefold(): each for each in parents}
        new = existing.get(folder.casefold().rstrip("/"), PurePosixPath(folder)) / old.name
    if new == old or new.parent.suffix:
        raise Declined(f"I cannot tell where {quoted(path)} should go, or under what name.")
    errand.output("move_files", moves=[{"from": path, "to": str(new)}])
    model.known["file"] = str(new)
    return f"{quoted(path)} is now {quoted(str(new))}."


async def _add(errand: Errand, model: Model, path: str) -> str:
    lines = errand.output("read_file", path=path).strip().split("\n")
    line = await model.fill(errand.dialogue, "line", stretch_of(errand.users_words), path=path)
    is_bad_row = path.endswith(".csv") and _separators(line) != _separators(lines[0])
    if is_bad_row or path.endswith(".json"):
        raise Declined(f"That does not fit the form of {quoted(path)}, so I changed nothing.")
    bullet = next((each for each in ("- [ ] ", "- ", "* ") if lines[-1].startswith(each)), "")
    errand.output("append_file", path=path, content=bullet + line)
    return f"I added {quoted(line)} to {quoted(path)}."


async def _edit(errand: Errand, model: Model, path: str) -> str:
    text = errand.output("read_file", path=path).replace("\r\n", "\n")
    if len(text) > LONGEST_EDITED or not text.strip():
        raise Declined(f"I can change a line only in a short text, and {quoted(path)} is not one.")
    read = Message("assistant", (ToolCall("read", "read_file", {"path": path}),))
    dialogue = [*errand.dialogue, read, Message("tool", (ToolResult("read", "read_file", text),))]
    lines = [line for line in text.split("\n") if line.strip()]
    nearest = one_of(finding.nearest_lines(lines, errand))
    if model.known["action"] == "remove_line":
        old = await model.fill(dialogue, "line", nearest, path=path)
        new = ""
        report = f"I removed {quoted(old)} from {quoted(path)}."
    else:
        old = await model.fill(dialogue, "old_line", nearest, path=path)
        line = await model.fill(dialogue, "new_line", ANY_LINE, path=path, old_line=old)
        _check_line(old, line, errand.users_words)
        new = f"{line}\n"
        report = f"In {quoted(path)}, I changed {quoted(old)} to {quoted(line)}."
    if lines.count(old) > 1:
        raise Declined(f"{quoted(old)} is in {quoted(path)} more than once, so I changed nothing.")
    # With its line breaks, the line cannot be taken for a part of another.
    before, _, after = f"\n{text}\n".partition(f"\n{old}\n")
    whole = f"{old}\n"
    if not after:
        whole = old
        new = new.removesuffix("\n")
    if before:
        whole = f"\n{whole}"
        new = f"\n{new}"
    errand.output("edit_file", path=path, old=whole, new=new)
    return report


def _check_line(old: str, new: str, users_words: str) -> None:
    """Veto a line that is the same, has a word from nowhere, or loses its form or its words."""
    is_made_up = not set(words_in(new)) <= set(words_in(f"{old} {users_words}"))
    is_cut = len(words_in(new)) < len(words_in(old)) - 2
    if new == old or is_made_up or is_cut or _separators(new) != _separators(old):
        raise Declined(UNSURE)


def _separators(line: str) -> list[str]:
    return [mark for mark in line if mark in ',;\t|="']
