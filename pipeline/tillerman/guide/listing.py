"""Which of a folder's files and subfolders a message means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath

from tillerman.guide.wording import FILE_NAME, FOLDER, best_of, quoted_in, shared, words_of
from tillerman.system.cancellation import CancellationToken
from tillerman.tools.files.walking import is_skipped, walk
from tillerman.tools.files.workspace import Workspace
from tillerman.undo.paths import printable

MOST_ENTRIES = 5000
_TOP = re.compile(
    rf"\b(?:main|top|root|top-level|parent) (?:{FOLDER}|level)|hauptordner|racine|raíz|根目录", re.I
)
_NEW_FOLDER = re.compile(
    rf"{FOLDER},? (?:called|named|namens|nommé|appelé|llamada) [\"'“„]?([\w-]+)"
    rf"|\b(?:new|an?) [\"'“]?(?!new\b)([\w-]+)[\"'”]? (?:sub)?folder|(?<![\w.])([\w-]+)/(?!\S)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Listing:
    files: Sequence[str] = ()
    folders: Sequence[str] = ()
    words: Mapping[str, tuple[set[str], set[str]]] = field(default_factory=dict)
    """For each file, those of its name, and those of its folder and ending."""
    vocabulary: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, workspace: Workspace, token: CancellationToken) -> "Listing":
        """The entries nearest the top. Blocks."""
        files, folders = list[str](), list[str]()
        for entry in islice(walk(workspace, workspace.root, token, skips=is_skipped), MOST_ENTRIES):
            name = printable(workspace.name(Path(entry.path)))
            (folders if entry.is_dir() else files).append(name)
        words = {
            str(path): (words_of(path.stem), words_of(f"{path.parent} {path.suffix}"))
            for path in map(PurePosixPath, files)
        }
        return cls(files, folders, words, {w for own, place in words.values() for w in own | place})

    def named(self, text: str) -> list[str]:
        """The files whose names the text has, in its order. A name that several have gives all."""
        folded, found = text.casefold(), dict[tuple[int, int], list[str]]()
        for path in self.files:
            for name in (path.casefold(), path.rpartition("/")[2].casefold()):
                pattern = rf"(?<![a-z0-9_./-])(?:\./)?{re.escape(name)}(?![a-z0-9_/-]|\.\w)"
                if name in folded and "." in name and (match := re.search(pattern, folded)):
                    found.setdefault(match.span(), []).append(path)
                    break
        whole = (s for s in sorted(found) if not any(o[0] < s[0] and s[1] <= o[1] for o in found))
        return [path for span in whole for path in self._narrowed(found[span], text)]

    def unknown(self, text: str) -> list[str]:
        """The file names in the text that no file has."""
        for path in self.named(text):
            name = re.escape(path.rpartition("/")[2])
            text = re.sub(rf"(?<![a-z0-9_-])(?:[\w./-]*/)?{name}", "_", text, flags=re.IGNORECASE)
        quoted = [each for each in quoted_in(text) if 0 < len(each.split()) < 5]
        spaced = [each for each in quoted if FILE_NAME.fullmatch(each.split()[-1])]
        names = (each[0] for each in FILE_NAME.finditer(text))
        return spaced or [each for each in names if not each.endswith((".com", ".org", ".net"))]

    def described(self, text: str, least: float = 0) -> list[str]:
        """The files whose names fit the words best. `least` is a share of a name's words."""
        text = FILE_NAME.sub(" ", text)
        joined = " ".join(map("".join, pairwise(re.findall(r"[^\W\d_]+", text))))
        said, scores = words_of(f"{text} {joined}"), dict[str, tuple[int, int, float]]()
        known = shared(self.vocabulary, said)
        for path, (own, place) in self.words.items():
            if (count := len(own & known)) and count / len(own) >= least:
                scores[path] = count, len(place & known), count / len(own)
        return best_of(scores)

    def mentioned(self, text: str) -> set[str]:
        """The files that the text names, whether or not they exist, or else describes."""
        return {*self.named(text), *self.unknown(text)} or set(self.described(text, 0.5))

    def destination(self, text: str, leaving: str | None = None) -> str | None:
        """The folder that the text names, which may be new. The top is empty."""
        text = FILE_NAME.sub(" ", text)
        if new := _NEW_FOLDER.search(text):
            name = new[1] or new[2] or new[3]
            known = (f for f in self.folders if f.rpartition("/")[2].casefold() == name.casefold())
            return next(known, name)
        if _TOP.search(text):
            return ""
        said, fitting = words_of(text), []
        for folder in self.folders:
            own = words_of(folder.rpartition("/")[2])
            if own and shared(own, said) == own and folder != leaving:
                fitting.append(folder)
        inner = [f for f in fitting if not any(other.startswith(f"{f}/") for other in fitting)]
        exact = [f for f in inner if re.search(rf"\b{re.escape(f)}\b", text, re.IGNORECASE)]
        return found[0] if len(found := exact or inner) == 1 else None

    @staticmethod
    def _narrowed(paths: list[str], text: str) -> list[str]:
        said = words_of(FILE_NAME.sub(" ", text))
        return [each for each in paths if shared(words_of(each.rpartition("/")[0]), said)] or paths
