"""Choosing the format of a new paragraph, from the paragraphs around it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from tillerman.documents.editors.text.markup import BOLD, BULLET, Line, shape_of, typed_shape
from tillerman.documents.editors.text.steps import Look
from tillerman.documents.editors.text.story import Paragraph, Story

ANY_LABEL = "?"
"""The label of a paragraph on a slide, whose layout may give it a bullet or a number."""
_FIRST = re.compile(r"\W*[1aAiI]\W*")


class Looks:
    """Gives the lines that one match adds their looks, in order."""

    def __init__(self, story: Story, styles: Mapping[str, str]) -> None:
        """`styles` has the id of each of the document's paragraph styles, by its name."""
        self._story = story
        self._styles = styles
        self._known: dict[tuple[int, str, int], Look] = {}
        self._previous: tuple[Line, Look] | None = None

    def learn(self, line: Line, paragraph: Paragraph) -> None:
        """Note that the model writes this paragraph as this line, so that others like it follow."""
        look = Look(paragraph, is_numbered=bool(paragraph.role.label))
        if line.heading or line.marker:
            self._known[line.kind] = look
        self._previous = line, look

    def of(self, line: Line, beside: Paragraph) -> Look:
        look = self._known.get(line.kind)
        if look is None or look.model.box is not beside.box:
            if line.heading:
                look = self._heading(line, beside)
            elif line.marker:
                look = self._item(line, beside)
            else:
                look = self._plain(beside)
        if line.heading or line.marker:
            self._known[line.kind] = look
        self._previous = line, look
        return look

    def _heading(self, line: Line, beside: Paragraph) -> Look:
        model = self._nearest(beside, lambda each: each.role.heading == line.heading)
        if model:
            return Look(model, is_numbered=bool(model.role.label))
        style = self._styles.get(f"heading {line.heading}")
        if style:
            return Look(beside, style)
        return replace(self._body(beside), gains=BOLD)

    def _item(self, line: Line, beside: Paragraph) -> Look:
        shape = shape_of(line.marker)
        if self._previous:
            above, look = self._previous
            if above.marker and look.is_numbered and look.style is None:
                level = look.model.role.level if look.level is None else look.level
                if line.indent > above.indent:
                    return self._at_level(look.model, min(level + 1, 8))
                if line.indent < above.indent and level and look.model.role.label == ANY_LABEL:
                    return self._at_level(look.model, level - 1)

        # A first number starts a list of its own, and continues none that is far away.
        is_first = bool(_FIRST.fullmatch(line.marker))

        def is_alike(each: Paragraph) -> bool:
            is_below = (
                each.role.list_id == beside.role.list_id and each.role.level > beside.role.level
            )
            if each.role.heading or (is_first and each is not beside and not is_below):
                return False
            return (self._typed_shape(each) or each.role.label) in (shape, ANY_LABEL)

        model = self._nearest(beside, is_alike)
        if model:
            return Look(model, is_numbered=not self._typed_shape(model))
        if shape == BULLET and "list bullet" in self._styles:
            return Look(beside, self._styles["list bullet"], is_numbered=True)
        if beside.role.label:
            return self._body(beside)
        return self._plain(beside)

    def _typed_shape(self, paragraph: Paragraph) -> str:
        if paragraph.role.label:
            return ""
        return typed_shape(self._story.text[paragraph.start : paragraph.end])

    def _at_level(self, item: Paragraph, level: int) -> Look:
        def is_there(each: Paragraph) -> bool:
            role = each.role
            return bool(role.label) and role.list_id == item.role.list_id and role.level == level

        model = self._nearest(item, is_there)
        if model:
            return Look(model, is_numbered=True)
        return Look(item, level=level, is_numbered=True)

    def _plain(self, beside: Paragraph) -> Look:
        """The look of a line without markup, which is that of a paragraph typed after the last."""
        model = beside
        if self._previous and self._previous[1].model.box is beside.box:
            above, look = self._previous
            if look.style is not None and (above.heading or above.marker):
                return self._body(beside)
            if above.marker and look.is_numbered and not above.heading:
                return self._body(beside)
            if look.style is not None:
                return look
            model = look.model
        style = model.role.next_style
        if style is None:
            return Look(model, is_numbered=bool(model.role.label))
        like = self._nearest(beside, lambda x: x.role.style == style and not x.role.label, True)
        if like:
            return Look(like)
        return Look(beside, style)

    def _body(self, beside: Paragraph) -> Look:
        """The look of running text."""
        model = self._nearest(beside, lambda x: not x.role.label and x.role.next_style is None)
        if model:
            return Look(model)
        if beside.role.label == ANY_LABEL:
            return Look(beside)
        return Look(beside, "")

    def _nearest(
        self, beside: Paragraph, suits: Callable[[Paragraph], bool], is_ahead: bool = False
    ) -> Paragraph | None:
        for each in self._outwards(beside, is_ahead):
            if each.box is beside.box and each.start < each.end and suits(each):
                return each
        return None

    def _outwards(self, beside: Paragraph, is_ahead: bool) -> Iterator[Paragraph]:
        paragraphs = self._story.paragraphs
        number = self._story.number_at(beside.end)
        sides = [range(number, -1, -1), range(number + 1, len(paragraphs))]
        if is_ahead:
            sides.reverse()
        return (paragraphs[index] for side in sides for index in side)
