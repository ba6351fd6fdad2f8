"""Jupyter notebooks, as their cells and what those printed."""

import json
import re
from typing import Any

from tillerman.documents.readers.reading import Reading

_COLOURS = re.compile(r"\x1b\[[\d;]*m")


def read_notebook(source: str) -> Reading:
    notebook = json.loads(source)
    reading = Reading()
    pictures = 0
    others = 0
    sheets = notebook.get("worksheets") or [notebook]
    for number, cell in enumerate((cell for sheet in sheets for cell in sheet["cells"]), 1):
        reading.add(
            f"Cell {number}, {cell['cell_type']}", _joined(cell.get("source", cell.get("input")))
        )
        pictures += len(cell.get("attachments", ()))
        printed = []
        for output in cell.get("outputs", ()):
            shown = output.get("data", {})
            text = output.get("text") or shown.get("text/markdown") or shown.get("text/plain")
            if any(kind.startswith("image/") for kind in shown):
                pictures += 1
            elif "ename" in output:
                printed.append(f"{output['ename']}: {output.get('evalue', '')}")
            elif text:
                printed.append(_COLOURS.sub("", _joined(text)))
            elif shown:
                others += 1
        reading.add(f"Output of cell {number}", "\n".join(printed))
    reading.count(pictures, "picture")
    reading.count(others, "output that is not text", "outputs that are not text")
    return reading


def _joined(lines: Any) -> str:
    return "".join(lines or "").rstrip()
