"""Reading the user's files into text or images for a model. It blocks: use a thread.

All but plain text is read in a supervised child, within limits of memory and time.
"""

import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Document, Image
from tillerman.documents.readers.kinds import kind_of
from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken
from tillerman.system.decoding import plain_text
from tillerman.system.files import read_limited

MAX_FILE_BYTES = 50_000_000
SECONDS = 240
NO_TEXT = "(It has no text.)"
CACHE_BYTES = 100_000_000
_cache: dict[str, Document | Image] = {}
"""By a digest of the content and the options, the most recently used last."""
_cache_lock = threading.Lock()


def load(path: Path, token: CancellationToken | None = None) -> Document | Image:
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path.name} is not a file.")
    return parse(read_limited(path, MAX_FILE_BYTES), path.name, token)


def parse(
    data: bytes,
    name: str,
    token: CancellationToken | None = None,
    *,
    as_text: bool = False,
    ocr: bool = True,
    member: str = "",
    charset: str = "",
    base: str = "",
    main_text: bool = False,
    cached: bool = True,
) -> Document | Image:
    """Read a file by its kind, or raise `ConfigError`.

    `as_text` has an image read by OCR. `member` names a file in an archive. `charset` is what a
    server has declared, and `base` the address of a web page, of which `main_text` leaves out the
    menus. Without `cached`, the result does not push others out of the cache.
    """
    name = well_formed(name)
    if not (member or base) and kind_of(data[:8192], name) == "text":
        return Document(name, plain_text(data, name, charset))
    request = {"name": name, "as_text": as_text, "ocr": ocr, "member": member}
    request |= {"charset": charset, "base": base, "main_text": main_text}
    key = json.dumps(request) + hashlib.sha256(data).hexdigest()
    with _cache_lock:
        content = _cache.get(key)
    if content is None:
        try:
            answer, body = worker.ask(
                "tillerman.documents.readers.child", request, data, token, SECONDS
            )
        except worker.WorkerError as error:
            raise ConfigError(f"{name} {error}, and was not read.") from None
        content = _content(f"{name}/{member}" if member else name, answer, body)
    if cached:
        _keep(key, content)
    return content


def totals(data: bytes, name: str, token: CancellationToken | None = None, member: str = "") -> str:
    """The figures of each table in a file, from its stored values. Raises `ConfigError`."""
    name = well_formed(name)
    request = {"name": name, "member": member}
    try:
        _, figures = worker.ask(
            "tillerman.documents.readers.totals_child", request, data, token, SECONDS
        )
    except worker.WorkerError as error:
        raise ConfigError(f"{name} {error}, and was not added up.") from None
    return figures.decode()


def text_of(image: Image, token: CancellationToken) -> str:
    """What OCR reads in an image, marked as such. Empty if it reads nothing, or is missing."""
    with suppress(ConfigError):
        read = parse(image.data, "The image", token, as_text=True)
        if isinstance(read, Document) and read.text.startswith("["):
            return read.text.rpartition("\n\n[Left out")[0]
    return ""


def _content(name: str, answer: dict[str, Any], body: bytes) -> Document | Image:
    if "media_type" in answer:
        return Image(answer["media_type"], body, name)
    text = well_formed(body.decode(errors="surrogatepass"))
    left_out = well_formed("; ".join(answer["left_out"]))[:2000]
    document = Document(name, text if text.strip() else NO_TEXT, left_out)
    return (
        replace(document, text=f"{document.text.rstrip()}\n\n[Left out: {left_out}.]")
        if left_out
        else document
    )


def _keep(key: str, content: Document | Image) -> None:
    with _cache_lock:
        _cache.pop(key, None)
        _cache[key] = content
        sizes = [len(c.data if isinstance(c, Image) else c.text) + 1000 for c in _cache.values()]
        while sum(sizes) > CACHE_BYTES and sizes[1:]:
            del _cache[next(iter(_cache))], sizes[0]
