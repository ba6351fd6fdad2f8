"""How a table's merged cells are shown, since Markdown has none."""

from tillerman.documents.readers.reading import Reading

LEFT = "←"
ABOVE = "↑"


def explain_arrows(reading: Reading) -> None:
    reading.add(
        "Merged cells",
        f"In a table, {LEFT} continues the cell to its left, and {ABOVE} the cell above.",
    )
