"""Reading the text in a picture, on this machine, with the `ocr` extra."""

import io
import statistics
import sys
import unicodedata
from dataclasses import dataclass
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
OTHER_SCRIPT = (
    "it is unclear, or in a script that OCR cannot read, such as Cyrillic, Greek, Arabic, Hebrew, "
    "Korean, Hindi or Thai"
)
LEAST_SCORE = 0.5
SURE_SCORE = 0.9


@dataclass(frozen=True, slots=True)
class Scan:
    text: str
    is_partial: bool = False
    """True if OCR has seen much writing that it could not read."""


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
    found = scan(picture) if min(picture.size) >= SMALLEST_SIDE else Scan("")
    if found.is_partial:
        # The warning is in the text, which is all that a model that cannot see is given.
        heading = f"[Text in the image, {MARK}. Much is missing or wrong: {OTHER_SCRIPT}]"
        reading = Reading(f"{heading}\n{found.text}", is_ocr_text=True)
        reading.left_out.append(f"much of its text ({OTHER_SCRIPT})")
    elif found.text:
        reading = Reading(f"[Text in the image, {MARK}]\n{found.text}", is_ocr_text=True)
    else:
        reading = Reading("(No text was found in it.)")
    reading.left_out.append("the picture itself")
    if data.startswith((b"II*", b"MM\0*")):
        reading.count(getattr(PIL.Image.open(io.BytesIO(data)), "n_frames", 1) - 1, "further page")
    return reading


def scan(picture: Any) -> Scan:
    """Read a Pillow image."""
    import PIL.Image

    if picture.mode != "RGB":
        white = PIL.Image.new("RGBA", picture.size, "white")
        picture = PIL.Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    engine = _engine()
    # Step by step, because the engine's own result drops the lines that it could not read.
    seen, _, read, strips = engine.run_ocr_steps(*engine.preprocess_img(engine.load_img(picture)))
    if not read.txts:
        return Scan("")
    boxes = []
    texts = []
    whole = 0.0
    unread = 0.0
    found = zip(seen.boxes.tolist(), read.txts, read.scores, strips, strict=True)
    for box, text, score, strip in found:
        length = strip.shape[1] / strip.shape[0]
        whole += length
        if _is_unread(text, score, length):
            unread += length
        if text.strip() and score >= LEAST_SCORE:
            boxes.append(box)
            texts.append(text)
    return Scan(_lines(boxes, texts), is_partial=unread > whole / 4)


def _is_unread(text: str, score: float, length: float) -> bool:
    """True for a line that is `length` times as long as it is high, and gave too little.

    The model passes over the letters that it lacks, often with a high score, or guesses at them
    with a low one. Print has about two letters, or one Chinese character, to a line's height.
    """
    widths = [1 + (unicodedata.east_asian_width(each) in "WF") for each in "".join(text.split())]
    return length > 3 and (score < SURE_SCORE or sum(widths) < length)


def _lines(boxes: list[Any], texts: list[str]) -> str:
    """Words side by side, as on a receipt, share a line."""
    wide = [box for box in boxes if box[1][0] - box[0][0] > 3 * abs(box[3][1] - box[0][1])]
    slopes = [(box[1][1] - box[0][1]) / (box[1][0] - box[0][0]) for box in wide]
    slope = statistics.median(slopes or [0])  # A photo is seldom quite straight.
    placed = []
    for box, text in zip(boxes, texts, strict=True):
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
