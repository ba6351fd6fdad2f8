"""Reading the text in a picture, on this machine, with the `ocr` extra."""

import io
import math
import statistics
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

from tillerman.core.messages import Image
from tillerman.documents import images
from tillerman.documents.readers.reading import THE_PICTURE, NeedsOcr, Reading, Unreadable
from tillerman.system import features, packages, platforms

MARK = "read by OCR, which can make mistakes"
MEMORY = 3_000_000_000
SMALLEST_SIDE = 12
OTHER_SCRIPT = (
    "it is unclear, or in a script that OCR cannot read, such as Cyrillic, Greek, Arabic, Hebrew, "
    "Korean, Hindi or Thai"
)
LEAST_SCORE = 0.5
SURE_SCORE = 0.9
MARGIN = 0.12
RETRIED_AT_ONCE = 6
UNREADABLE = "[unreadable]"
PARTLY_UNREADABLE = "[partly unreadable]"


@dataclass(frozen=True, slots=True)
class Scan:
    text: str
    is_partial: bool = False
    """True if OCR has seen much writing that it could not read."""


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    score: float
    length: float
    """How many times as long as it is high."""
    is_turned: bool
    """True if it was read upside down."""

    @property
    def has_text(self) -> bool:
        return bool(self.text) and self.score >= LEAST_SCORE

    @property
    def is_unread(self) -> bool:
        """True for a long line that gave too little.

        The model passes over the letters that it lacks, often with a high score, or guesses at them
        with a low one. Print has about two letters, or one Chinese character, to a line's height.
        """
        letters = "".join(self.text.split())
        width = sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in letters)
        return self.length > 3 and (self.score < SURE_SCORE or width < self.length)

    @property
    def marked(self) -> str:
        if not self.has_text:
            return UNREADABLE
        if self.is_unread:
            return f"{self.text} {PARTLY_UNREADABLE}"
        return self.text


def is_installed() -> bool:
    return features.OCR.is_installed()


def how_to_get() -> str:
    return packages.how_to_get(features.OCR)


def read_picture(data: bytes, name: str, with_ocr: bool) -> Reading:
    import PIL.Image

    if not with_ocr:
        raise NeedsOcr("is an image")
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
    reading.has_scans = True
    reading.left_out.append(THE_PICTURE)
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
    from rapidocr.main import RapidOCRError  # After `_engine` has limited the memory.

    # Step by step, because the engine's own result drops the lines that it could not read.
    try:
        strips, seen = engine.detect_and_crop(*engine.preprocess_img(engine.load_img(picture)))
    except RapidOCRError:
        return Scan("")
    lines = _read_right_way_up(strips)
    unread = sum(line.length for line in lines if line.is_unread)
    is_partial = unread > sum(line.length for line in lines) / 4
    if not any(line.has_text for line in lines):
        return Scan("", is_partial)
    boxes = _upright(seen.boxes.tolist(), lines)
    return Scan(_lines(boxes, [line.marked for line in lines]), is_partial)


def _read_right_way_up(strips: list[Any]) -> list[_Line]:
    """Read each strip the way up that most of the page is, and the other way if that fails.

    The engine's classifier squeezes a strip to four times its height, so it is often sure and
    wrong about a long line. It therefore has only a vote.
    """
    _, guesses = _engine().cls_and_rotate(strips)
    looks_turned = [label == "180" for label, _ in guesses.cls_res]
    votes = sum(score - 0.5 if label == "180" else 0.5 - score for label, score in guesses.cls_res)
    is_turned = bool(votes > 0)
    lines = _read(strips, is_turned)
    doubtful = [
        at
        for at, line in enumerate(lines)
        if line.is_unread or (line.score < SURE_SCORE and looks_turned[at] != is_turned)
    ]
    doubtful.sort(key=lambda at: looks_turned[at] == is_turned)  # The likeliest to gain go first.
    for start in range(0, len(doubtful), RETRIED_AT_ONCE):
        batch = doubtful[start : start + RETRIED_AT_ONCE]
        again = zip(batch, _read([strips[at] for at in batch], not is_turned), strict=True)
        sure = {at: line for at, line in again if line.score >= SURE_SCORE and not line.is_unread}
        if not sure:
            break  # Or a page in another script would take twice as long.
        for at, line in sure.items():
            lines[at] = line
    return lines


def _read(strips: list[Any], is_turned: bool) -> list[_Line]:
    if is_turned:
        strips = [strip[::-1, ::-1].copy() for strip in strips]
    read = _engine().recognize_txt([_with_margins(strip) for strip in strips])
    return [
        _Line(text.strip(), score, strip.shape[1] / strip.shape[0], is_turned)
        for text, score, strip in zip(read.txts, read.scores, strips, strict=True)
    ]


def _with_margins(strip: Any) -> Any:
    """Repeat the top and bottom rows, since the model drops spaces from a tight strip."""
    height = len(strip)
    margin = round(height * MARGIN)
    return strip.take(range(-margin, height + margin), axis=0, mode="clip")


def _upright(boxes: list[Any], lines: list[_Line]) -> list[Any]:
    """Turn the boxes of a page that lies on its side or its head. Corners start at top left."""
    half = sum(line.length for line in lines) / 2
    pairs = zip(boxes, lines, strict=True)
    if sum(line.length for box, line in pairs if _is_tall(box)) > half:
        boxes = [[(y, -x) for x, y in box[1:] + box[:1]] for box in boxes]
    if sum(line.length for line in lines if line.is_turned) > half:
        boxes = [[(-x, -y) for x, y in box[2:] + box[:2]] for box in boxes]
    return boxes


def _is_tall(box: Any) -> bool:
    """True for a box whose strip the engine has turned a quarter to the left."""
    return math.dist(box[0], box[3]) >= 1.5 * math.dist(box[0], box[1])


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
    platforms.find_cpp_runtime()
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})
