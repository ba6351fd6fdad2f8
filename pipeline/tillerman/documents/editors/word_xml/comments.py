"""Attaching a comment to a stretch of a DOCX."""

import posixpath
from typing import Any

from lxml import etree

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.parts import Parts
from tillerman.documents.editors.text.markup import Words
from tillerman.documents.editors.text.writer import child, new
from tillerman.documents.editors.word_xml.controls import controls_around, holds_one_paragraph
from tillerman.documents.editors.word_xml.revisions import Revisions, with_values
from tillerman.documents.editors.word_xml.runs import made_runs
from tillerman.documents.editors.word_xml.stories import is_paragraph
from tillerman.documents.editors.word_xml.styles import Roles
from tillerman.documents.readers.package import attribute

_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.comments+xml"
_LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/comments"
_STRICT_LINK = "http://purl.oclc.org/ooxml/officeDocument/relationships/comments"


class Comments:
    def __init__(self, parts: Parts, roles: Roles, revisions: Revisions, text: str) -> None:
        self._parts = parts
        self._roles = roles
        self._revisions = revisions
        self._text = text

    def attach(self, contents: list[Any]) -> None:
        """Attach the comment to the stretch from the first of these texts to the last."""
        if not contents:
            raise ConfigError("A comment needs some words to be attached to. Quote more.")
        first = self._outermost(contents[0], is_before=True)
        last = self._outermost(contents[-1], is_before=False)
        comment = self._comment()
        id = attribute(comment, "id")
        reference = self._marked_run(with_values(new(comment, "commentReference"), id=id))
        first.addprevious(with_values(new(comment, "commentRangeStart"), id=id))
        last.addnext(reference)
        last.addnext(with_values(new(comment, "commentRangeEnd"), id=id))

    def _outermost(self, content: Any, is_before: bool) -> Any:
        """The child of a paragraph that starts or ends with this text, or else holds it."""
        element = self._revisions.out_of_revisions(self._revisions.own_run(content), is_before)
        while not is_paragraph(element.getparent()):
            element = element.getparent()
        if any(map(holds_one_paragraph, controls_around(element))):
            raise ConfigError(
                "Word allows no comment in that kind of fill-in field. Attach it to text nearby."
            )
        return element

    def _comment(self) -> Any:
        root = self._root()
        comment = with_values(self._revisions.mark(root, "comment"), initials="T")
        root.append(comment)
        untracked = Revisions([], tracks=False)
        for line in self._text.strip().splitlines():
            paragraph = new(root, "p")
            comment.append(paragraph)
            self._style(paragraph, "pPr", "pStyle", "annotation text")
            if len(comment) == 1:
                paragraph.append(self._marked_run(new(root, "annotationRef")))
            paragraph.extend(made_runs(root, None, Words.plain(line), 0, untracked))
        return comment

    def _marked_run(self, mark: Any) -> Any:
        run = new(mark, "r")
        self._style(run, "rPr", "rStyle", "annotation reference")
        run.append(mark)
        return run

    def _style(self, element: Any, properties: str, kind: str, name: str) -> None:
        if name in self._roles.style_ids:
            with_values(child(child(element, properties), kind), val=self._roles.style_ids[name])

    def _root(self) -> Any:
        parts = self._parts
        name = parts.part_of(parts.main, "comments")
        if name in parts:
            return parts.xml(name)
        namespace = etree.QName(parts.xml(parts.main)).namespace
        if not name:
            name = posixpath.join(posixpath.dirname(parts.main), "comments.xml")
            if name in parts:
                name = parts.unused_name(name.replace(".xml", "{}.xml"))
            parts.link(parts.main, _STRICT_LINK if "purl.oclc.org" in namespace else _LINK, name)
        root = etree.Element(f"{{{namespace}}}comments", nsmap={"w": namespace})
        parts.write(name, etree.tostring(root), _TYPE)
        return parts.xml(name)
