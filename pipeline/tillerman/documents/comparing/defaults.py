"""What XML can hold or leave out with no effect on what a file shows or does."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDLE_ELEMENTS = _names(
    """Fallback proofErr lastRenderedPageBreak lang noProof rsid rsids nsid tmpl latentStyles zoom
    proofState docId creationId modId rowId colId endParaRPr bookmarkEnd useLocalDpi
    dimension selection phoneticPr fileVersion revisionPtr absPath bookViews PLV
    functionGroups shapelayout shapetype family charset scheme"""
)
IDLE_ATTRIBUTES = _names(
    """Ignorable uid paraId textId anchorId editId dirty err smtClean lang altLang hint
    dyDescent knownFonts"""
)
RENUMBERED = _names(
    """docPr cNvPr bookmarkStart footnoteReference endnoteReference commentReference
    commentRangeStart commentRangeEnd ins del moveFrom moveTo rPrChange pPrChange table"""
)
"""Elements whose `id` a program may give anew on saving."""

# The rest is for SpreadsheetML, where an attribute that is left out is "0" unless it is named here.
DEFAULTS = {
    **dict.fromkeys(
        _names(
            """showGridLines showRowColHeaders showZeros summaryBelow summaryRight
            showOutlineSymbols autoPageBreaks
            gridLinesSet scaleWithDoc alignWithMargins usePrinterDefaults fitToWidth fitToHeight
            firstPageNumber copies paperSize locked formatCells formatColumns formatRows
            insertColumns insertRows insertHyperlinks deleteColumns deleteRows sort autoFilter
            pivotTables aboveAverage showValue gte headerRowCount totalsRowShown showButton
            fullPrecision showAll compact subtotalTop sd uniqueList databaseField
            showMissing showItems showCalcMbrs visualTotals showMultipleLabel showDataDropDown
            showDrill showMemberPropertyTips showDataTips enableWizard enableDrill
            enableFieldProperties preserveFormatting rowGrandTotals colGrandTotals showDropZones
            showHeaders compactData immersive multipleFieldFilters showDropDowns dragToRow
            dragToCol dragToPage dragToData dragOff topAutoShow defaultSubtotal saveData
            enableRefresh containsSemiMixedTypes containsNonDate containsString dataOnly selected
            autoStart autoEnd"""
        ),
        "1",
    ),
    **dict.fromkeys(("patternType", "style", "type"), "none"),
    **dict.fromkeys(("horizontalDpi", "verticalDpi"), "600"),
    "t": "data",
    "itemPageCount": "10",
    "sortType": "manual",
    "subtotal": "sum",
    "showDataAs": "normal",
    "scale": "100",
    "orientation": "default",
    "pageOrder": "downThenOver",
    "cellComments": "none",
    "errors": "displayed",
    "horizontal": "general",
    "vertical": "bottom",
    "errorStyle": "stop",
    "operator": "between",
    "imeMode": "noControl",
    "calcMode": "auto",
    "state": "split",
    "minLength": "10",
    "maxLength": "90",
    "iconSet": "3TrafficLights1",
    "totalsRowFunction": "none",
    **dict.fromkeys(("theme", "indexed", "localSheetId", "dxfId", "authorId", "x"), ""),
}
DEFAULT_VALUES = {"u": ("none",), "vertAlign": ("baseline",)}
"""For the elements that have just a `val`, those at which they might as well be left out."""
SWITCHES = _names("b i u strike outline shadow condense extend")
"""Elements of a font that mean something although they are empty."""
UNORDERED = _names("font rPr border")
ONLY_ATTRIBUTES = {
    "workbookPr": ("date1904", "codeName"),
    "calcPr": ("calcMode", "iterate", "fullPrecision"),
    "sheetView": ("showGridLines", "showRowColHeaders", "showZeros", "showFormulas", "rightToLeft"),
    "pane": ("xSplit", "ySplit", "state"),
    "sheetFormatPr": ("defaultColWidth", "zeroHeight"),
    "sheetPr": ("codeName",),
    "comment": ("ref", "authorId"),
    "border": ("diagonalUp", "diagonalDown"),
}
"""The other attributes of these are the state of the window, or are worked out by each program."""
IDLE_IN_WORKBOOKS = _names(
    """count refreshOnLoad refreshedBy refreshedDate refreshedVersion createdVersion
    updatedVersion minRefreshableVersion cacheId manualBreakCount"""
)
