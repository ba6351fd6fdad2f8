"""What is done with each kind of part. A kind is the last word of its relationship's type."""

from tillerman.documents.comparing.version import SHEET_KINDS

COUNTED = {
    "slide": "slides",
    "slideLayout": "layouts",
    "vbaProject": "macros",
    "pivotTable": "pivot tables",
    "table": "tables",
    "externalLink": "linked workbooks",
    "signature": "signatures",
    "printerSettings": "printer settings",
    "customXml": "custom data",
}
"""The feature that each part of a kind is."""
_SEARCHED = """officeDocument header footer footnotes endnotes comments threadedComment settings
    drawing chartUserShapes table slicer connections slide notesSlide custom-properties"""
SEARCHED = frozenset(_SEARCHED.split())
"""The kinds whose elements are features."""
_WITHOUT_CONTENT = """calcChain extended-properties extendedProperties thumbnail person people
    commentAuthors authors commentsIds commentsExtensible fontTable webSettings stylesWithEffects
    viewProps volatileDependencies customXmlProps origin sheetMetadata changesInfo revisionInfo"""
_READ_ELSEWHERE = "officeDocument sharedStrings header footer footnotes endnotes slide notesSlide"
_ASPECTS = {
    "": f"{_WITHOUT_CONTENT} {_READ_ELSEWHERE} {' '.join(SHEET_KINDS)} core-properties",
    "charts": "chart chartEx chartStyle chartColorStyle chartUserShapes themeOverride",
    "pictures": "image hdphoto",
    "shapes": "drawing vmlDrawing",
    "diagrams": "diagramData diagramLayout diagramQuickStyle diagramColors diagramDrawing",
    "embedded files": "oleObject package aFChunk",
    "recordings": "audio video media",
    "controls": "control ctrlProp activeXControlBinary",
    "comments": "comments commentsExtended threadedComment",
    "macros": "vbaProject wordVbaData vbaProjectSignature",
    "pivot tables": "pivotTable pivotCacheDefinition pivotCacheRecords",
    "slicers": "slicer slicerCache",
    "tables": "table",
    "linked workbooks": "externalLink",
    "connections": "connections queryTable",
    "signatures": "signature",
    "printer settings": "printerSettings",
    "custom data": "customXml tags",
    "properties": "custom-properties",
    "styles": "styles numbering tableStyles",
    "theme": "theme",
    "layouts": "slideLayout slideMaster notesMaster handoutMaster",
    "settings": "settings presProps glossaryDocument",
}
KNOWN = {kind: aspect for aspect, kinds in _ASPECTS.items() for kind in kinds.split()}
"""What a difference in a part of each kind is told as. It is empty for a part that is compared
in a way of its own, or that programs make anew on saving. All other kinds are "other parts"."""
