"""The tool that searches the workspace's files, and says which of them it could not search."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.listing import capped
from tillerman.core.messages import Document
from tillerman.core.page_units import unit_of
from tillerman.core.schemas import object_schema
from tillerman.documents import loading
from tillerman.documents.readers.kinds import kind_of
from tillerman.documents.readers.reading import THE_PICTURE
from tillerman.system import disk
from tillerman.system.decoding import plain_text
from tillerman.system.threads import in_thread
from tillerman.tools.files import ripgrep
from tillerman.tools.files.chat_scans import scans_of
from tillerman.tools.files.hit_places import Places
from tillerman.tools.files.walking import globs_of, is_ignored, is_named_like, rules_above, walk
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.tool import Tool, ToolContext
from tillerman.undo.paths import printable

MOST_MATCHES = 200
MOST_NAMED = 8
MOST_JUDGED = 300
BLOCK_BYTES = 4_000_000
LONGEST_LINE = 300
TO_READ = "It reads a document for read_file, and both kinds for search_documents and read_text."
_LEVEL = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


async def search_files(
    call: ToolContext, /, pattern: str, path: str = ".", files: str = "", context: int = 0
) -> str:
    search = await in_thread(_Search, call, pattern, path, files, int(context))
    found = None
    # ripgrep would read, and so download, the files that are only in the cloud.
    if search.is_folder and not await in_thread(
        disk.has_files_in_cloud, search.start, call.token.check
    ):
        found = await ripgrep.candidates(search.start, search.pattern)
    await in_thread(search.run, found)
    if found and not search.lines:
        # Secrets are named whether or not they match, or the answer would tell what is in them.
        names = await ripgrep.named_like_secrets(search.start)
        await in_thread(search.name_secrets, ripgrep.Candidates(names, []))
    notes = await in_thread(search.notes)
    lines = search.lines or ["No matches."]
    return "\n".join([*lines, *notes])


class _Search:
    def __init__(self, call: ToolContext, pattern: str, path: str, files: str, around: int) -> None:
        # Not `re`: a pattern that backtracks would hold the interpreter, and the window with it.
        import regex

        try:
            self._wanted: Any = regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
        except regex.error:
            pattern = regex.escape(pattern, literal_spaces=True)
            self._wanted = regex.compile(pattern, regex.IGNORECASE)
        self.pattern = pattern
        self._workspace = Workspace.of(call)
        self.start = self._workspace.resolve(path)
        self._path = path
        if not self.start.exists():
            raise self._workspace.missing(path, "file or folder")
        self.is_folder = self.start.is_dir()
        self._token = call.token
        self._globs = globs_of(files)
        self._around = around
        self.lines: list[str] = []
        self._matches = 0
        self._skipped: dict[str, str] = {}
        self._secrets: set[str] = set()
        self._visits_all = True
        self._not_text = 0
        self._kept = scans_of(call)
        self._unread_scans = 0
        self._unread_pictures = 0
        self._has_ignore_rules = self.is_folder and bool(rules_above(self._workspace, self.start))

    def run(self, candidates: ripgrep.Candidates | None) -> None:
        self._visits_all = candidates is None
        try:
            for file in self._files(candidates):
                self._token.check()
                self._search(file)
                if self._matches > MOST_MATCHES:
                    self.lines.append("[There are more. Narrow the search.]")
                    break
        except TimeoutError:
            raise ToolError("The pattern takes too long. Use a simpler one.") from None

    def name_secrets(self, candidates: ripgrep.Candidates) -> None:
        """Note the secrets among the candidates, and among the files nearest to the start."""
        nearest = filter(self._is_wanted, islice(self._walked(), MOST_JUDGED))
        for file in chain(self._files(candidates), nearest):
            if self._workspace.is_secret(file):
                self._secrets.add(self._workspace.name(file))

    def _files(self, candidates: ripgrep.Candidates | None) -> Iterable[Path]:
        if not self.is_folder:
            return [self.start]
        if candidates is None:
            return filter(self._is_wanted, self._walked())
        self._note_errors(candidates.errors)
        rules = rules_above(self._workspace, self.start)

        def is_searched(path: Path) -> bool:
            if self._workspace.is_off_limits(path) or is_ignored(path, False, rules):
                return False
            return self._is_wanted(path)

        return filter(is_searched, (self.start / name for name in candidates.files))

    def _note_errors(self, errors: list[str]) -> None:
        """Note the files that ripgrep could not read, from lines such as "name: reason"."""
        for error in errors:
            name, _, why = error.rpartition(": ")
            if not self._workspace.is_off_limits(self.start / name):
                path = self._workspace.name(self.start / name.lstrip("/"))
                self._skipped[path] = why.partition(" (os")[0]

    def _walked(self) -> Iterator[Path]:
        for entry in walk(self._workspace, self.start, self._token, unopened=self._skipped):
            if entry.is_file(follow_symlinks=False):
                yield Path(entry.path)

    def _is_wanted(self, file: Path) -> bool:
        self._has_ignore_rules |= file.name == ".gitignore"
        return is_named_like(self._workspace, self.start, file, self._globs)

    def _search(self, file: Path) -> None:
        name = self._workspace.name(file)
        if self.is_folder and disk.is_in_cloud(file):
            self._skipped[name] = f"{disk.IN_THE_CLOUD}: give it as the path to download it"
            return
        asked_for = "" if self.is_folder else self._path
        if self._workspace.is_secret(file, asked_for):
            if self._visits_all:  # Else it is a candidate only if it matches.
                self._secrets.add(name)
            return
        before = 0
        try:
            for text, searched, places in self._texts(file):
                self._token.check()
                self._match(printable(name), text, self._hits(searched), before, places)
                before += text.count("\n")
                if self._matches > MOST_MATCHES:
                    return
        except ConfigError as error:
            why = str(error).removeprefix(printable(name)).removeprefix(file.name)
            self._skipped[name] = why.strip(" .")

    def _texts(self, file: Path) -> Iterator[tuple[str, str, Places]]:
        """A file's text, as it is shown and as it is searched. A large one comes in blocks."""
        with self._workspace.open(file) as stream:
            start = stream.peek(1)
            size = os.fstat(stream.fileno()).st_size
            kind = kind_of(start, file.name)
            is_document = kind in ("pdf", "package", "old office", "rtf", "mail")
            if is_document or start[:2] in _UTF_16_MARKS:
                if size > loading.MAX_FILE_BYTES:
                    raise ConfigError("it is too large")
                data = stream.read()
                parsed = loading.parse_pages(data, file.name, self._token, ocr=False)
                if parsed.has_unread_scans:
                    parsed = self._scan(data) or parsed
                yield self._document(file, parsed)
            elif kind == "image":
                is_known = self._kept and self._kept.may_have(size)
                scan = None
                if is_known or loading.may_be_scanned(size):
                    scan = self._scan(stream.read())
                if scan:
                    yield self._document(file, scan)
                else:
                    self._unread_pictures += 1
            elif b"\0" in start:
                self._not_text += 1
            else:
                while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
                    text = plain_text(block.replace(b"\0", b" "), "it")
                    yield text, text, Places()

    def _scan(self, data: bytes) -> loading.Parsed | None:
        """What OCR has read of this content, in this process or before."""
        scan = loading.scanned(data)
        if scan is None and self._kept:
            return self._kept.find(data)
        return scan

    def _document(self, file: Path, parsed: loading.Parsed) -> tuple[str, str, Places]:
        read = parsed.content
        assert isinstance(read, Document)
        text = loading.searchable_text(read)
        if parsed.has_unread_scans:
            self._unread_scans += 1
        if read.left_out not in ("", THE_PICTURE):
            self._skipped[self._workspace.name(file)] = f"in part: {read.left_out}"
        searched = text
        if self.pattern == self.pattern.translate(_LEVEL):
            searched = text.translate(_LEVEL)  # So that CO2 finds CO₂.
        return (
            text,
            searched,
            Places(text, parsed.page_starts, unit_of(file.name), parsed.line_pages),
        )

    def _match(
        self, name: str, text: str, hits: dict[int, int], before: int, places: Places
    ) -> None:
        """Add the lines that match, and those around them. `before` lines precede the text."""
        if not hits:
            return
        lines = text.removesuffix("\n").split("\n")
        near = {at + step for at in hits for step in range(-self._around, self._around + 1)}
        for at in sorted(each for each in near if 0 <= each < len(lines)):
            first_column = max(hits.get(at, 0) - 100, 0)
            shown = lines[at][first_column:][:LONGEST_LINE].rstrip()
            if not self._around:
                shown = shown.lstrip()
            elif self.lines and at - 1 not in near:
                self.lines.append("--")
            mark = ":" if at in hits else "-"
            place = places.of(at)
            if place and at in hits:
                shown = f"[{place}] {shown}"
            self.lines.append(f"{name}{mark}{before + at + 1}{mark} {shown}")

    def _hits(self, text: str) -> dict[int, int]:
        """Return the column of the first match in each line that has one, by the line's index."""
        hits = dict[int, int]()
        position = 0
        number = 0
        while position < len(text) and self._matches <= MOST_MATCHES:
            match = self._wanted.search(text, position, concurrent=True, timeout=2)
            if not match:
                break
            first = text.rfind("\n", 0, match.start()) + 1
            number += text.count("\n", position, first)
            self._matches += 1
            if self._matches <= MOST_MATCHES:
                hits[number] = match.start() - first
            position = (text.find("\n", match.start()) + 1) or len(text)
            number += 1
        return hits

    def notes(self) -> list[str]:
        left_out = [f"{printable(name)} ({why})" for name, why in self._skipped.items()]
        if not self.lines:
            left_out += (f"{printable(name)} (a likely secret)" for name in sorted(self._secrets))
        left_out = capped(left_out, MOST_NAMED)
        if not self.lines and self._not_text:
            left_out.append(f"files that are not text ({self._not_text:,})")
        if not self.lines and self._has_ignore_rules:
            left_out.append("what git ignores (give it as the path)")
        notes = []
        if left_out:
            notes.append(f"[Not searched: {', '.join(left_out)}.]")
        counts = {"documents with scans": self._unread_scans, "images": self._unread_pictures}
        unread = [f"{what} ({count:,})" for what, count in counts.items() if count]
        if unread:
            notes.append(
                f"[Not searched, as OCR has not read them: {', '.join(unread)}. {TO_READ}]"
            )
        return notes


SEARCH_FILES = Tool(
    "search_files",
    "Find the lines that match a pattern, in any letter case, also in documents. Scans are "
    "searched once OCR has read them.",
    object_schema(
        {"pattern": "A regular expression"},
        {
            "path": "A subfolder, or one file",
            "files": "Only files named like this, such as *.py",
            "context": {
                "type": "integer",
                "minimum": 0,
                "maximum": 20,
                "description": "Lines around",
            },
        },
    ),
    search_files,
    read_only=True,
    needs_workspace=True,
    source="built-in",
)
