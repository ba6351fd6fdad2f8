"""The characters that symbol fonts show, whose codes are those of other letters."""

_PRIVATE = range(0xF020, 0xF100)
"""Office stores a symbol either by its code or at this distance from it."""
_SYMBOL = dict(
    enumerate(
        " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾"
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        0x20,
    )
) | dict(
    enumerate(
        "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
        0xA0,
    )
)
_FONTS: dict[str, dict[int, str]] = {
    "symbol": _SYMBOL,
    "wingdings": {
        **dict.fromkeys((0x6F, 0x70, 0x71, 0x72, 0xA8), "☐"),
        **dict.fromkeys((0x78, 0xFD), "☒"),
        **dict.fromkeys((0x6D, 0xA1, 0xA2), "○"),
        **dict(enumerate("☺😐☹", 0x4A)),
        **dict(enumerate("←→↑↓", 0xDF)),
        **dict(enumerate("←→↑↓", 0xE7)),
        **dict(enumerate("⇦⇨⇧⇩⬄", 0xEF)),
        0xFB: "✗",
        0xFC: "✓",
        0xFE: "☑",
        0x6C: "●",
        0x6E: "■",
        0xA4: "◉",
        0xA7: "▪",
        0x28: "☎",
        0x2A: "✉",
        0x9F: "•",
        0xAB: "★",
        0xD8: "➢",
    },
    "wingdings 2": {
        **dict(enumerate("✗✓☒☑☒☒", 0x4F)),
        0x2A: "☐",
        0xA3: "☐",
        0x97: "•",
        0x98: "●",
        0x99: "○",
        0xA2: "■",
    },
    "wingdings 3": {},
    "webdings": {0x61: "✓", 0x63: "☐", 0x67: "■", 0x6E: "●", 0x72: "✗"},
}
BOXES = ("☐", "☑", "☒")


def is_symbolic(font: str) -> bool:
    return font.lower() in _FONTS


def shown_in(font: str, text: str, only_private: bool = False) -> str:
    """A text as a font shows it. A symbol that is not known here is named by font and code.

    With `only_private`, the font is not that of ordinary letters, which stay as they are.
    """
    symbols = _FONTS.get(font.lower())
    if symbols is None:
        return text
    shown = []
    for character in text:
        code = ord(character)
        is_symbol = code in _PRIVATE or (0x20 < code < 0x100 and not only_private)
        if not is_symbol or character.isspace():
            shown.append(character)
        elif code == _PRIVATE.start:
            shown.append(" ")
        else:
            shown.append(symbols.get(code & 0xFF, f"[sign {code & 0xFF} of the font {font}]"))
    return "".join(shown)
