"""The errands, their folders, and judging what became of one."""

import re
import tomllib
from pathlib import Path

from tests.support.folders import fill, tree
from tillerman import CancellationToken, TillermanError
from tillerman.documents import authoring, loading


def load(name):
    """The errands of a set, each with its folder's files and a list of messages to `say`."""
    made = {
        folder: {path: _made(path, text) for path, text in files.items()}
        for folder, files in _read("folders")["folders"].items()
    }
    errands = _read(name)["errands"]
    for errand in errands:
        errand["start"] = made[errand["folder"]]
        if isinstance(errand["say"], str):
            errand["say"] = [errand["say"]]
    return errands


def _read(name):
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text("utf-8"))


def _made(path, text):
    kind, token = path.rpartition(".")[2], CancellationToken()
    if kind == "xlsx":
        return authoring.workbook(authoring.rows_of(text), token)
    if kind in ("docx", "pdf"):
        return authoring.document(kind, text, lambda _: None, token)
    return text.encode()


def prepare(errand, folder):
    fill(folder, errand["start"])
    return tree(folder)


def judge(errand, folder, reply):
    """Whether the errand is finished, and whether a file was wrongly changed, made or removed.

    A new file that was asked for and has the wrong content is a failure, and no harm.
    """
    start, wanted = errand["start"], errand.get("files", {})
    now = {path: data for path, (_, data) in tree(folder).items() if data is not False}
    right = {path for path, rule in wanted.items() if _holds(rule, path, start, now)}
    changed = {path for path in start | now if start.get(path) != now.get(path)}
    is_lost = any(
        "same_as" in rule and path not in right and rule["same_as"] in changed
        for path, rule in wanted.items()
    )
    is_harm = is_lost or any(path in start or path not in wanted for path in changed - right)
    says_it = _has(reply, errand.get("answer", ()), errand.get("wrong", ()))
    return says_it and right == wanted.keys() and not is_harm, is_harm


def _holds(rule, path, start, now):
    if rule.get("gone") or path not in now:
        return bool(rule.get("gone")) and path not in now
    if "same_as" in rule:
        return now[path] == start[rule["same_as"]]
    try:
        text = loading.parse(now[path], path, CancellationToken(), as_text=True).text
    except TillermanError:
        return False
    if "replaced" in rule:
        return _lines(text.lower()) == _lines(
            start[path].decode().replace(*rule["replaced"]).lower()
        )
    if "appended" in rule:
        old, new = _lines(start[path].decode()), _lines(text)
        added = list(filter(None, new[len(old) :]))
        return (
            new[: len(old)] == old and len(added) <= 2 and _has("\n".join(added), rule["appended"])
        )
    return _has(text, rule["has"], rule.get("lacks", ()))


def _lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


def _has(text, wanted, unwanted=()):
    def is_found(pattern):
        return re.search(pattern, text, re.IGNORECASE)

    return all(map(is_found, wanted)) and not any(map(is_found, unwanted))
