"""Reading the text in a picture, on this machine, with the `ocr` extra."""

import io
import statistics
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

from tillerman.core.messages import Image
from tillerman.documents import images
from tillerman.documents.readers.reading import Reading, Unreadable
from tillerman.system import platforms

MARK = "read by OCR, which can make mistakes"
MEMORY = 3_000_000_000
SMALLEST_SIDE = 12


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def how_to_get() -> str:
    if getattr(sys, "frozen", False):
        return "OCR is not in this build of the app"
    command = platforms.install_command("rapidocr<4", "onnxruntime")
    return f"OCR is not installed; `{command}` adds it"


def read_picture(data: bytes, name: str, with_ocr: bool) -> Reading:
    import PIL.Image

    if not with_ocr:
        raise Unreadable("is an image")
    if not is_installed():
        raise Unreadable(f"is an image, and {how_to_get()}")
    picture = PIL.Image.open(io.BytesIO(images.fitted(Image("", data, name)).data))
    text = text_of(picture) if min(picture.size) >= SMALLEST_SIDE else ""
    if text:
        reading = Reading(f"[Text in the image, {MARK}]\n{text}", is_ocr_text=True)
    else:
        reading = Reading("(No text was found in it.)")
    reading.left_out.append("the picture itself")
    if data.startswith((b"II*", b"MM\0*")):
        reading.count(getattr(PIL.Image.open(io.BytesIO(data)), "n_frames", 1) - 1, "further page")
    return reading


def text_of(picture: Any) -> str:
    """The lines in a Pillow image. Words side by side, as on a receipt, share a line."""
    import PIL.Image

    if picture.mode != "RGB":
        white = PIL.Image.new("RGBA", picture.size, "white")
        picture = PIL.Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    found = _engine()(picture)
    if not found.txts:
        return ""
    boxes = found.boxes.tolist()
    wide = [box for box in boxes if box[1][0] - box[0][0] > 3 * abs(box[3][1] - box[0][1])]
    slopes = [(box[1][1] - box[0][1]) / (box[1][0] - box[0][0]) for box in wide]
    slope = statistics.median(slopes or [0])  # A photo is seldom quite straight.
    placed = []
    for box, text in zip(boxes, found.txts, strict=True):
        middle = statistics.mean(y - slope * x for x, y in box)
        height = abs(box[3][1] - box[0][1])
        placed.append((middle, height, box[0][0], text))
    lines: list[tuple[float, list[tuple[float, str]]]] = []
    for middle, height, left, text in sorted(placed):
        if not lines or middle - lines[-1][0] > height / 2:
            lines.append((middle, []))
        lines[-1][1].append((left, text))
    return "\n".join("  ".join(text for _, text in sorted(words)) for _, words in lines)


@cache
def _engine() -> Any:
    platforms.limit_memory(MEMORY)
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})
