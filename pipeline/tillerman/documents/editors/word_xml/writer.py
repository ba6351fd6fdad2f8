"""Carrying out the steps of an edit in a DOCX."""

from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.text.applying import usual_piece
from tillerman.documents.editors.text.markup import BULLET, Words
from tillerman.documents.editors.text.steps import Look, NewParagraphs, NewRows
from tillerman.documents.editors.text.story import END, Field, Piece, Story
from tillerman.documents.editors.text.writer import Spot, Writer, child, children, new, place, strip
from tillerman.documents.editors.word_xml import controls
from tillerman.documents.editors.word_xml.blocks import KEPT, Blocks
from tillerman.documents.editors.word_xml.deleting import Deleter
from tillerman.documents.editors.word_xml.revisions import Revisions, clean_copy, with_values
from tillerman.documents.editors.word_xml.runs import (
    has_emphasis,
    is_hollow,
    made_runs,
    set_emphasis,
    set_text,
)
from tillerman.documents.editors.word_xml.stories import is_paragraph, within
from tillerman.documents.editors.word_xml.styles import Roles, value
from tillerman.documents.xml_names import local_name

_TYPED_FIELDS = ("HYPERLINK", "FORMTEXT")
"""The fields whose result Word does not compute."""
_BEFORE_NUMBERING = (
    "pStyle",
    "keepNext",
    "keepLines",
    "pageBreakBefore",
    "framePr",
    "widowControl",
)


class WordWriter(Writer):
    def __init__(self, roots: list[Any], roles: Roles, revisions: Revisions) -> None:
        super().__init__()
        self._roles = roles
        self._placeholder = roles.style_ids.get("placeholder text", "PlaceholderText")
        self._revisions = revisions
        self._blocks = Blocks(revisions, self.discard)
        self._deleter = Deleter(roots, revisions, self.discard)
        self._controls: dict[Any, None] = {}
        """The content controls whose text is changed, in order."""
        self._filled: set[Field] = set()
        """The fields whose result has gained words, and which therefore stay."""

    def cut(self, piece: Piece, length: int) -> Any:
        if local_name(piece.element) != "t":
            raise ConfigError("That edit would part an emoji. Quote all of it.")
        rest = set_text(new(piece.element.getparent(), "t"), piece.text[length:])
        set_text(piece.element, piece.text[:length]).addnext(rest)
        return rest

    def properties(self, piece: Piece) -> Any:
        return piece.element.getparent().find("{*}rPr")

    def enclosures(self, piece: Piece) -> list[Any]:
        found: list[Any] = list(piece.fields)
        for each in piece.element.iterancestors("{*}hyperlink", "{*}sdt", "{*}p"):
            if is_paragraph(each):
                break
            found.append(each)
        return found

    def insert(self, spot: Spot, words: Words, lacks: int) -> None:
        is_box = local_name(spot.piece.element) == "fldChar"
        if is_box and spot.is_replacing and not spot.is_outside:
            controls.tick_field(spot.piece.element, words.text)
            self._filled.update(spot.piece.fields)
            if self._revisions.tracks:
                self.notes.append("Word does not track the ticking of this kind of box.")
            return
        marker = self._marker(spot)
        properties = self._format(spot.like, spot.piece.element, spot.is_outside)
        self._touch(marker, () if spot.is_outside else spot.piece.fields)
        if not spot.is_outside:
            self._filled.update(spot.piece.fields)
        for index, line in enumerate(words.split(END)):
            if index:
                end = new(marker, "r")
                marker.addprevious(end)
                self._blocks.split(end)
            runs = made_runs(marker, properties, line, lacks, self._revisions)
            place(runs, marker, is_before=True)
        marker.getparent().remove(marker)

    def _marker(self, spot: Spot) -> Any:
        """Put an empty run where the new words go."""
        piece = spot.piece
        if piece.is_end:
            marker = new(piece.element, "r")
            piece.element.append(marker)
            return marker
        content = piece.element
        if spot.is_outside:
            # A table of contents spans paragraphs, and words stay in theirs.
            edge = 0 if spot.is_before else -1
            marks = (field.elements[edge] for field in piece.fields)
            beside = (x for x in marks if _paragraph_of(x) is _paragraph_of(piece.element))
            content = next((x for x in beside if local_name(x) == "fldChar"), content)
        anchor = self._revisions.own_run(content)
        while spot.is_outside and not is_paragraph(anchor.getparent()):
            anchor = self._revisions.out_of_revisions(anchor, spot.is_before)
            if not is_paragraph(anchor.getparent()):
                anchor = anchor.getparent()
        anchor = self._revisions.out_of_revisions(anchor, spot.is_before)
        marker = new(anchor, "r")
        place([marker], anchor, spot.is_before)
        return marker

    def _format(self, like: Piece | None, paragraph: Any, is_outside: bool) -> Any:
        """The format for words that look like a piece, or else like an empty paragraph's end."""
        source = self.properties(like) if like else paragraph.find("{*}pPr/{*}rPr")
        if source is None:
            return None
        properties = clean_copy(source)
        if value(properties, "rStyle") == self._placeholder:
            strip(properties, "rStyle")
        if like and local_name(like.element) == "sym":
            strip(properties, "rFonts")
        if is_outside:
            strip(properties, "vanish", "specVanish", "webHidden")
            if like and self.enclosures(like):
                strip(properties, "rStyle", "color", "u")
        return properties

    def _touch(self, element: Any, fields: tuple[Field, ...]) -> None:
        """Note that text changes here, for the controls, links and fields around it."""
        for control in controls.controls_around(element):
            controls.check_unlocked(control)
            self._controls[control] = None
        if any(field.kind not in _TYPED_FIELDS for field in fields):
            self.notes.append(
                "Some of the changed text is the result of a field, such as a date or a "
                "cross-reference. Word writes it anew when it updates its fields."
            )
        is_link = next(element.iterancestors("{*}hyperlink"), None) is not None
        if local_name(element) == "r" and (is_link or any(x.kind == "HYPERLINK" for x in fields)):
            self.notes.append("The link's words change, but not where it leads.")

    def delete(self, story: Story, pieces: list[Piece], is_replaced: bool) -> None:
        start = pieces[0].start
        end = pieces[-1].end
        fields = dict.fromkeys(field for piece in pieces for field in piece.fields)
        emptied = [x for x in fields if start <= x.start < x.end <= end and x not in self._filled]
        is_whole = story.starts_paragraph(start) and story.ends_paragraph(end) and not is_replaced
        emptied = [field for field in emptied if field.kind != "FORMTEXT" or is_whole]
        for piece in pieces:
            if local_name(piece.element) == "fldChar":
                continue
            self._touch(piece.element, tuple(x for x in piece.fields if x not in emptied))
            self._deleter.content(piece.element)
        for field in emptied:
            self._deleter.field(field)

    def emphasise(self, piece: Piece, emphasis: int) -> None:
        if has_emphasis(self.properties(piece), emphasis):
            return
        for control in controls.controls_around(piece.element):
            controls.check_unlocked(control)
        properties = child(self._revisions.own_run(piece.element), "rPr")
        before = clean_copy(properties)
        set_emphasis(properties, emphasis)
        if self._revisions.tracks and not children(properties, "rPrChange"):
            properties.append(self._revisions.mark(properties, "rPrChange"))
            properties[-1].append(before)

    def join(self, paragraph: Any) -> None:
        self._touch(paragraph, ())
        self._blocks.join(paragraph)

    def add_paragraphs(self, story: Story, step: NewParagraphs) -> list[Any]:
        paragraphs = [self._paragraph(story, words, look) for words, look in step.paragraphs]
        beside = step.beside.element
        first = story.pieces[story.index_at(step.beside.start)]
        if step.is_before and first.is_text:
            beside = _paragraph_of(first.element)
        self._blocks.add(paragraphs, beside, step.is_before)
        self._touch(paragraphs[0], ())
        for paragraph in paragraphs:
            self._note_numbers(paragraph)
        return paragraphs

    def _paragraph(self, story: Story, words: Words, look: Look) -> Any:
        model = look.model.element
        paragraph = new(model, "p")
        run_format = None
        if look.style is None:
            paragraph.extend(clean_copy(each) for each in children(model, "pPr"))
            run_format = self._format(usual_piece(story, look.model, self), model, True)
            if not look.model.role.heading:
                strip(paragraph.find("{*}pPr"), "pageBreakBefore")
        elif look.style:
            with_values(child(child(paragraph, "pPr"), "pStyle"), val=look.style)
        if look.level is not None:
            properties = child(paragraph, "pPr")
            strip(properties, "numPr", "ind")
            numbering = child(properties, "numPr", len(children(properties, *_BEFORE_NUMBERING)))
            with_values(child(numbering, "ilvl"), val=str(look.level))
            with_values(child(numbering, "numId", 1), val=look.model.role.list_id)
        words = Words(words.text, bytes(each | look.gains for each in words.emphasis))
        paragraph.extend(made_runs(model, run_format, words, look.lacks, self._revisions))
        return paragraph

    def remove_paragraph(self, paragraph: Any) -> None:
        for control in children(paragraph, "sdt"):
            if not self._revisions.tracks and all(map(is_hollow, children(control, "sdtContent"))):
                self.discard(control)
        self._note_numbers(paragraph)
        if not self._blocks.remove(paragraph):
            self.notes.append(KEPT)

    def _note_numbers(self, paragraph: Any) -> None:
        if self._roles.of(paragraph).label not in ("", BULLET):
            self.notes.append(
                "Word numbers these paragraphs itself, so later numbers move. Check any "
                "references to them."
            )

    def add_rows(self, story: Story, step: NewRows) -> list[Any]:
        rows = [self._row(story, step, cells) for cells in step.rows]
        self._blocks.add_rows(rows, step.beside.element, step.is_before)
        self._touch(rows[0], ())
        return rows

    def _row(self, story: Story, step: NewRows, cells: list[Words]) -> Any:
        model = step.model.element
        row = new(model, "tr")
        row.extend(clean_copy(each) for each in children(model, "tblPrEx", "trPr"))
        strip(row.find("{*}trPr"), "tblHeader")
        firsts = [paragraph for paragraph in step.model.cells if paragraph]
        texts = {first.box: (first, words) for first, words in zip(firsts, cells, strict=True)}
        for old in within(model, "tc"):
            cell = new(model, "tc")
            row.append(cell)
            cell.extend(clean_copy(each) for each in children(old, "tcPr"))
            strip(cell.find("{*}tcPr"), "vMerge")
            if old not in texts:
                cell.append(new(model, "p"))
                continue
            first, words = texts[old]
            look = Look(first, lacks=step.lacks)
            cell.extend(self._paragraph(story, line, look) for line in words.split(END))
        return row

    def remove_row(self, row: Any) -> None:
        self._blocks.remove_row(row)

    def settle(self, story: Story) -> None:
        for control in self._controls:
            self.notes += controls.settle(control, self._placeholder)
        self._controls.clear()


def _paragraph_of(element: Any) -> Any:
    return next(element.iterancestors("{*}p"), None)
