"""Counting a file's features, and finding which of them another version has lost."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from tillerman.documents.comparing import features
from tillerman.documents.comparing.part_kinds import COUNTED, KNOWN, SEARCHED
from tillerman.documents.comparing.sheet_xml import UNSAVED, SheetXml, as_utf_8
from tillerman.documents.comparing.version import SHEET_KINDS, Version
from tillerman.documents.readers.package import attribute
from tillerman.documents.xml_names import TRUE, local_name

_TRACKED_LENGTH = "length of tracked changes"
"""Programs join and split tracked changes. They are lost only if this falls too."""
_DRAWN = ("text boxes", "shapes")
_UNKNOWN = "unknown: "
_MISSING = "missing parts"
_RICH_STRING = re.compile(rb"rPr\b.*?[/:]si>", re.DOTALL)
_KNOWN_EXTENSIONS = ("sparklineGroups", "conditionalFormattings", "dataValidations", "slicerList")
Rule = str | Callable[[Any], str]
"""The feature that an element is, or a function that tells, with "" for none."""
Sheets = Callable[[Version, str], SheetXml]


def features_in(element: Any) -> Counter[str]:
    """The features in an element, itself included. The cells of a sheet are not looked at."""
    return Counter(_of_features(_counts_in(element)))


def census(version: Version) -> dict[str, int]:
    """All that a file holds."""
    counts = _count(version, version.parts, SheetXml)
    unknown = sum(count for key, count in counts.items() if key.startswith(_UNKNOWN))
    counts[features.OTHER_PARTS] = unknown
    return _of_features(counts)


def lost_and_gained(
    old: Version, new: Version, sheets: Sheets = SheetXml
) -> tuple[dict[str, int], dict[str, int]]:
    """The features that `new` has fewer and more of. Parts with equal bytes are not read."""
    before = _count(old, _parts_only_in(old, new), sheets)
    after = _count(new, _parts_only_in(new, old), sheets)
    lost = _fall(before, after)
    lost[features.OTHER_PARTS] += max(after[_MISSING] - before[_MISSING], 0)
    gained = _fall(after, before)
    # These come with the cells, which are told one by one.
    for key in (features.FORMULAS, features.SPILLS, features.RICH_TEXT):
        del gained[key]
    return _of_features(lost), _of_features(gained)


def _of_features(counts: Counter[str]) -> dict[str, int]:
    return {key: counts[key] for key in features.KEYS if counts[key] > 0}


def _fall(before: Counter[str], after: Counter[str]) -> Counter[str]:
    fall = before - after
    fall[features.SAVED_VALUES] = min(fall[features.SAVED_VALUES], after[UNSAVED] - before[UNSAVED])
    # Some programs save a text box as a plain shape with text in it.
    drawn = sum(before[key] - after[key] for key in _DRAWN)
    for key in _DRAWN:
        fall[key] = min(fall[key], drawn)
    if not fall[_TRACKED_LENGTH]:
        del fall[features.TRACKED_CHANGES]
    unknown = sum(count for key, count in fall.items() if key.startswith(_UNKNOWN))
    fall[features.OTHER_PARTS] = unknown
    return fall


def _parts_only_in(version: Version, other: Version) -> dict[str, str]:
    theirs = Counter((kind, other.stamp(part)) for part, kind in other.parts.items())
    parts = {}
    for part, kind in version.parts.items():
        key = kind, version.stamp(part)
        if theirs[key]:
            theirs[key] -= 1
        else:
            parts[part] = kind
    return parts


def _count(version: Version, parts: dict[str, str], sheets: Sheets) -> Counter[str]:
    counts = Counter[str]()
    for part, kind in parts.items():
        if part not in version:
            counts[_MISSING] += kind in KNOWN and kind not in COUNTED and KNOWN[kind] != ""
        elif kind in SHEET_KINDS:
            sheet = sheets(version, part)
            counts.update(_counts_in(sheet.frame))
            counts.update(sheet.counts)
            counts.subtract(_count(version, sheet.unshown_parts(), sheets))
            counts[features.SHEETS] += 1
        elif kind == "sharedStrings":
            counts[features.RICH_TEXT] += len(_RICH_STRING.findall(as_utf_8(version.read(part))))
        elif kind in COUNTED:
            counts[COUNTED[kind]] += 1
        elif kind not in KNOWN:
            counts[_UNKNOWN + kind] += 1
        if kind in SEARCHED:
            counts.update(_counts_in(version.xml(part)))
    return counts


def _counts_in(root: Any) -> Counter[str]:
    counts = Counter[str]()
    for element in _shown(root):
        rule = _rule_for(element.tag)
        key = rule if isinstance(rule, str) else rule(element)
        if key:
            counts[key] += 1
        if key == features.TRACKED_CHANGES:
            counts[_TRACKED_LENGTH] += len("".join(element.itertext())) or 1
    return counts


def _shown(root: Any) -> Iterator[Any]:
    """The elements that may be features, less the stand-ins that are there for older programs."""
    stand_ins = {each for spare in root.iter("{*}Fallback") for each in spare.iter(*_TAGS)}
    return (element for element in root.iter(*_TAGS) if element not in stand_ins)


@cache
def _rule_for(tag: str) -> Rule:
    namespace, _, name = tag.rpartition("}")
    for word, rules in _RULES.items():
        if word in namespace and name in rules:
            return rules[name]
    return ""


def _if(key: str, holds: Callable[[Any], object]) -> Rule:
    return lambda element: key if holds(element) else ""


def _has_text(element: Any) -> bool:
    return any((each.text or "").strip() for each in element.iter("{*}t"))


def _has_content(element: Any) -> bool:
    return _has_text(element) or next(element.iter("{*}drawing", "{*}pict"), None) is not None


def _is_within(element: Any, *names: str) -> bool:
    return any(local_name(each) in names for each in element.iterancestors())


def _shape(element: Any) -> str:
    """A placeholder is a slide's text, and the shape of a form control is counted as that."""
    if element.find("{*}nvSpPr/{*}nvPr/{*}ph") is not None or _is_within(element, "notes"):
        return ""
    if element.find("{*}nvSpPr//{*}compatExt") is not None:
        return ""
    marks = element.find("{*}nvSpPr/{*}cNvSpPr")
    if marks is not None and marks.get("txBox") in TRUE:
        return "text boxes"
    return "shapes"


def _old_shape(element: Any) -> str:
    """A shape in VML, which Word wrote before 2010."""
    if _is_within(element, "object") or element.find("{*}textbox") is not None:
        return ""
    if element.find("{*}imagedata") is not None:
        return "pictures"
    return "shapes"


def _field(code: str) -> str:
    return "links" if code.lstrip().upper().startswith("HYPERLINK") else "fields"


def _complex_field(element: Any) -> str:
    if attribute(element, "fldCharType") != "begin":
        return ""
    run = element.getparent()
    for each in (run, *run.itersiblings()):
        code = each.findtext(".//{*}instrText") or each.findtext(".//{*}delInstrText") or ""
        if code.strip():
            return _field(code)
    return "fields"


def _has_notes(notes: Any) -> bool:
    bodies = (each for each in notes.iter("{*}ph") if each.get("type") == "body")
    return any(_has_text(body.getparent().getparent().getparent()) for body in bodies)


def _extension(element: Any) -> str:
    """What a later Excel has added to a sheet, unless its content is counted."""
    holder = element.getparent().getparent() if element.getparent() is not None else None
    if holder is None or local_name(holder) != "worksheet" or not len(element):
        return ""
    name = local_name(element[0])
    # Excel for Mac notes its view in each sheet.
    return "" if name in (*_KNOWN_EXTENSIONS, "PLV") else _UNKNOWN + name


def _is_own_rule(rule: Any) -> bool:
    """A data bar is written twice: as Excel 2007 knows it, and with later options."""
    return rule.get("type") != "dataBar" or rule.get("id") is None


def _is_locked(element: Any) -> bool:
    names = ("sheet", "content", "lockStructure", "lockWindows", "enforcement")
    return any(attribute(element, name) in TRUE for name in names)


_PAGES = ("odd", "even", "first")
_REVISIONS = ("ins", "del", "moveFrom", "moveTo", "rPrChange", "pPrChange", "cellIns", "cellDel")
_RULES: dict[str, dict[str, Rule]] = {
    "spreadsheetml": {
        "sparkline": "sparklines",
        "dataValidation": "validations",
        "cfRule": _if("conditional formats", _is_own_rule),
        "comment": "comments",
        "threadedComment": "threaded comments",
        "mergeCell": "merged cells",
        "hyperlink": "links",
        "definedName": _if("names", lambda name: "_FilterDatabase" not in name.get("name", "")),
        "autoFilter": "filters",
        "pane": _if("frozen panes", lambda pane: pane.get("state", "").startswith("frozen")),
        "control": "controls",
        "oleObject": "embedded files",
        "slicer": "slicers",
        "connection": "connections",
        "sheetProtection": _if("protections", _is_locked),
        "workbookProtection": _if("protections", _is_locked),
        "brk": "page breaks",
        "ext": _extension,
        **{f"{page}Header": _if("headers", lambda each: each.text) for page in _PAGES},
        **{f"{page}Footer": _if("footers", lambda each: each.text) for page in _PAGES},
    },
    "wordprocessingml": {
        "tbl": "tables",
        "comment": "comments",
        "footnoteReference": "footnotes",
        "endnoteReference": "endnotes",
        "fldSimple": lambda field: _field(attribute(field, "instr")),
        "fldChar": _complex_field,
        "hyperlink": "links",
        "bookmarkStart": _if("bookmarks", lambda mark: attribute(mark, "name") != "_GoBack"),
        "sdt": "content controls",
        "txbxContent": "text boxes",
        "sectPr": _if("sections", lambda section: _is_within(section, "pPr")),
        "object": "embedded files",
        "altChunk": "embedded files",
        "hdr": _if("headers", _has_content),
        "ftr": _if("footers", _has_content),
        "documentProtection": _if("protections", _is_locked),
        **dict.fromkeys(_REVISIONS, features.TRACKED_CHANGES),
    },
    "wordprocessingShape": {"wsp": _if("shapes", lambda shape: shape.find("{*}txbx") is None)},
    "vml": dict.fromkeys(("shape", "rect", "roundrect", "oval", "line", "polyline"), _old_shape),
    "presentationml": {
        "sp": _shape,
        "cxnSp": "shapes",
        "pic": _if("pictures", lambda picture: not _is_within(picture, "oleObj")),
        "oleObj": "embedded files",
        "cm": "comments",
        "notes": _if("speaker notes", _has_notes),
        "cTn": _if("animations", lambda node: node.get("presetClass")),
        "transition": _if("transitions", lambda each: len(each) or each.get("advTm")),
    },
    "powerpoint": {"cm": "comments", "reply": "comments"},
    "drawingml": {
        "sp": _shape,
        "cxnSp": "shapes",
        "pic": "pictures",
        "tbl": "tables",
        "chart": "charts",
        "relIds": "diagrams",
        "hlinkClick": "links",
        **dict.fromkeys(("videoFile", "audioFile", "wavAudioFile"), "recordings"),
    },
    "chartex": {"chart": "charts"},
    "math": {"oMath": "equations"},
    "roperties": {"property": "properties"},
}
"""By a word in the namespace, which is spelled differently in strict files."""
_TAGS = sorted({f"{{*}}{name}" for rules in _RULES.values() for name in rules})
