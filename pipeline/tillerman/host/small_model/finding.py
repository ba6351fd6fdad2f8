"""Which file and line a message is about: by name, by content, and by the last turn."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path, PurePosixPath

from tillerman.core.messages import Source
from tillerman.host.small_model.errand import Errand
from tillerman.stages.turn import Turn
from tillerman.tools.files.walking import is_skipped, walk
from tillerman.tools.files.workspace import Workspace
from tillerman.undo.paths import printable

MOST_ENTRIES = 5000
NAMED = 3.0
LAST_TURN = 0.6
BEST_PASSAGE = 0.5
"""What counts for a file: its whole name, being the last turn's, and having the best passage."""


def files_of(turn: Turn) -> list[str]:
    """The files nearest the top of the chat's folder, without hidden ones. Blocks."""
    if turn.tree.workspace is None:
        return []
    off_limits = [Path(each).resolve() for each in turn.tree.off_limits]
    workspace = Workspace(turn.tree.workspace.resolve(), off_limits)
    entries = islice(walk(workspace, workspace.root, turn.token, skips=is_skipped), MOST_ENTRIES)
    files = (each for each in entries if each.is_file() and not each.name.startswith("."))
    return [printable(workspace.name(Path(each.path))) for each in files]


def passages_for(errand: Errand) -> Sequence[Source]:
    """The best passages first: by meaning if the `embed` model is there, and else by words."""
    if "search_documents" not in errand.offered:
        return ()
    return errand.attempt("search_documents", query=errand.message.text).sources


def ranked(
    text: str, files: Sequence[str], last: str = "", passages: Sequence[Source] = ()
) -> dict[str, float]:
    """The score of each file that anything speaks for, the highest first."""
    letters = "".join(words_in(text))
    scores = {path: _name_score(path, text.casefold(), letters) for path in files}
    if last in scores:
        scores[last] += LAST_TURN
    for rank, path in enumerate(dict.fromkeys(each.path for each in passages), 1):
        scores[path] = scores.get(path, 0) + BEST_PASSAGE / rank
    best_first = sorted(scores, key=lambda path: -scores[path])
    return {path: scores[path] for path in best_first if scores[path]}


def nearest_lines(lines: Sequence[str], errand: Errand) -> Sequence[str]:
    """The lines that share most with the message, or else with the user's earlier ones."""
    for text in (errand.message.text, errand.users_words):
        said = set(words_in(text))
        shared = {line: len("".join(said.intersection(words_in(line)))) for line in lines}
        most = max(shared.values())
        if most:
            return [line for line in shared if shared[line] == most]
    return lines


def words_in(text: str) -> list[str]:
    return "".join(each if each.isalnum() else " " for each in text.casefold()).split()


def _name_score(path: str, text: str, letters: str) -> float:
    """The share of the name whose words begin as some in the text do. A whole name counts more."""
    file = PurePosixPath(path.casefold())
    for name in (str(file), file.name):
        if file.suffix and name in text:
            return NAMED + len(name)  # So "old notes.txt" wins over "notes.txt".
    words = words_in(file.stem)
    found = [word for word in words if word[:5] in letters]
    return len("".join(found)) / max(len("".join(words)), 4)
