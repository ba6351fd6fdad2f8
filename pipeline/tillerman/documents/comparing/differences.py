"""Finding which other things differ, beside cells and words: charts, styles, the page layout.

Everything that a file holds and that is not compared more closely is compared here, by its form.
That is why a comparison can say that nothing else has changed.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lxml import etree

from tillerman.documents.comparing import features
from tillerman.documents.comparing.census import features_in
from tillerman.documents.comparing.forms import EMPTY, Forms
from tillerman.documents.comparing.part_kinds import KNOWN
from tillerman.documents.comparing.version import Version
from tillerman.documents.xml_names import local_name

_LISTS = """commentList mergeCells dataValidations hyperlinks definedNames rowBreaks colBreaks
    sparklineGroups conditionalFormattings controls oleObjects sheetViews sheetView extLst ext
    AlternateContent Choice cSld"""
_LIST_NAMES = frozenset(_LISTS.split())
"""Elements whose children are compared one by one, in any order."""
_NAMES_BY_ASPECT = {
    "page layout": "sectPr pageMargins pageSetup printOptions br sldSz notesSz",
    "page headers or footers": "headerFooter",
    "links": "hyperlink",
    "fields": "fldChar fldSimple instrText",
    "comments": "commentReference commentRangeStart commentRangeEnd annotationRef author authors",
    "content controls": "sdt sdtPr sdtEndPr sdtContent",
    "footnotes": "footnoteRef",
    "endnotes": "endnoteRef",
    "background": "bg background picture",
    "animations": "timing",
    "transitions": "transition",
    "protections": "sheetProtection workbookProtection protectedRanges",
    "frozen panes": "pane",
    "names": "definedName",
    "conditional formats": "conditionalFormatting",
}
_ASPECTS = {name: aspect for aspect, names in _NAMES_BY_ASPECT.items() for name in names.split()}
_ONLY_GROWING = ("styles", "numbering", "commentsExtended")
"""A new entry in one of these parts shows only where it is used, and is told there."""


@dataclass(frozen=True, slots=True)
class Item:
    """A thing to be found in the other version."""

    form: Hashable
    aspect: str
    element: Any = None
    """If it is given, what it holds may name the aspect better."""
    moved_form: Hashable = None
    """The form that it should have after rows or columns have moved. Either will do."""

    @property
    def name(self) -> str:
        if self.element is None:
            return self.aspect
        name = local_name(self.element)
        if name == "shape" and self.element.find("{*}ClientData") is not None:
            is_note = self.element.find("{*}ClientData").get("ObjectType") == "Note"
            return "comments" if is_note else "controls"
        return _ASPECTS.get(name) or next(iter(features_in(self.element)), self.aspect)


class Differences:
    """The aspects in which a file, a sheet or a slide has changed."""

    def __init__(self) -> None:
        self._went: set[str] = set()
        self._came: set[str] = set()

    def add(self, aspect: str) -> None:
        self._went.add(aspect)
        self._came.add(aspect)

    def compare(self, old: Iterable[Item], new: Iterable[Item], may_grow: bool = False) -> None:
        new = list(new)
        unmatched = Counter(item.form for item in new)
        for item in old:
            if unmatched[item.moved_form]:
                unmatched[item.moved_form] -= 1
            elif unmatched[item.form]:
                unmatched[item.form] -= 1
            else:
                self._went.add(item.name)
        if not may_grow:
            self._came.update(item.name for item in new if unmatched[item.form])

    def compare_parts(
        self,
        old: Mapping[Forms, str],
        new: Mapping[Forms, str],
        moved: Callable[[Forms], Forms | None] = lambda _: None,
    ) -> None:
        """Compare two sets of parts, each with its kind. `moved` gives the second forms."""
        for kind in {*old.values(), *new.values()}:
            aspect = KNOWN.get(kind, features.OTHER_PARTS)
            if not aspect or kind == "image":  # A picture is in the form of what shows it.
                continue
            olds = [forms for forms in old if old[forms] == kind]
            news = [forms for forms in new if new[forms] == kind]
            went = [
                item
                for forms in _unequal(olds, news)
                for item in _part_items(forms, kind, aspect, moved(forms))
            ]
            came = [
                item for forms in _unequal(news, olds) for item in _part_items(forms, kind, aspect)
            ]
            self.compare(went, came, may_grow=kind in _ONLY_GROWING)

    def told(self, lost: Collection[str], gained: Collection[str]) -> tuple[str, ...]:
        """The aspects, less those of which things have only gone or come, as is told already."""
        aspects = self._went & self._came
        aspects |= self._went.difference(lost)
        aspects |= self._came.difference(gained)
        return tuple(sorted(aspects))


def parts_below(version: Version, source: str, without: Collection[str]) -> dict[Forms, str]:
    return {Forms(version, part): kind for part, kind in version.below(source, without).items()}


def items_of(root: Any, forms: Forms, aspect: str, moved: Forms | None = None) -> Iterator[Item]:
    """An item for the element's own attributes, and one for each thing that it lists."""
    attributes = forms.attributes(root)
    if attributes and local_name(root) not in ("ext", "Choice"):
        yield Item((local_name(root), frozenset(attributes.items())), aspect)
    for child in root:
        if local_name(child) in forms.without:
            continue
        if local_name(child) in _LIST_NAMES:
            yield from items_of(child, forms, aspect, moved)
        elif (form := forms.of(child)) != EMPTY:
            yield Item(form, aspect, child, moved and moved.of(child))


def _unequal(these: list[Forms], those: list[Forms]) -> Iterator[Forms]:
    stamps = Counter(forms.stamp for forms in those)
    for forms in these:
        if stamps[forms.stamp]:
            stamps[forms.stamp] -= 1
        else:
            yield forms


def _part_items(forms: Forms, kind: str, aspect: str, moved: Forms | None = None) -> list[Item]:
    if not forms.part.endswith((".xml", ".vml")):
        return [Item(forms.stamp, aspect)]
    try:
        root = forms.version.xml(forms.part)
    except etree.XMLSyntaxError:  # Excel's own VML is not always XML.
        return [Item(forms.stamp, aspect)]
    if kind in ("drawing", "vmlDrawing"):
        return list(items_of(root, forms, aspect, moved))
    if kind in (*_ONLY_GROWING, "comments", "threadedComment", "settings", "custom-properties"):
        items = items_of(root, forms, aspect, moved)
        return [Item(item.form, aspect, None, item.moved_form) for item in items]
    return [Item(forms.of(root), aspect, None, moved and moved.of(root))]
