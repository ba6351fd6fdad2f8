"""Reading the user's files into text or images for a model."""

import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tillerman import images
from tillerman.codec import well_formed
from tillerman.errors import ConfigError
from tillerman.files import read_limited, size_label
from tillerman.messages import Document, Image

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_PAGES = 3000


@dataclass(frozen=True, slots=True)
class TextFile:
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def decode_text(data: bytes, name: str) -> TextFile:
    """Text in any common encoding. What is valid UTF-8 is that, so only the rest is guessed."""
    try:
        encoding = "utf-8" if _is_utf_8(data) else _detected(data)
        text = data.decode(encoding)
    except (UnicodeError, LookupError):
        text = "\0"
    if "\0" in text:
        raise ConfigError(f"{name} is not text, a PDF, a DOCX or an image of a common kind.")
    mark = "\ufeff".encode(encoding) if text.startswith("\ufeff") else b""
    return TextFile(text.removeprefix("\ufeff"), encoding, mark)


def _is_utf_8(data: bytes) -> bool:
    with suppress(UnicodeError):
        return "\0" not in data.decode()
    return False


def _detected(data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(
        data, encoding_era=era, max_bytes=len(data), prefer_superset=True, compat_names=False
    )["encoding"]
    is_unordered = found in ("utf-16", "utf-32")  # Named by its order, its mark can be kept.
    return f"{found}-{'le' if data[0] == 0xFF else 'be'}" if is_unordered else found or ""


def is_document(start: bytes) -> bool:
    """Whether a file that starts so is of a kind that holds text in a format of its own."""
    return start.startswith((b"%PDF-", b"PK\3\4", b"\xd0\xcf\x11\xe0"))


def load(path: Path) -> Document | Image:
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path.name} is not a file.")
    return parse(read_limited(path, MAX_FILE_BYTES), path.name)


def parse(data: bytes, name: str) -> Document | Image:
    """Parse a file's bytes by their content, not by its name. Slow: call it on a thread."""
    name = well_formed(name)
    if images.is_image(data):
        return images.fitted(Image("", data, name))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ConfigError(
            f"{name} is encrypted, or in an old Office format. Save it as plain DOCX."
        )
    reader = (
        _pdf_text
        if data.startswith(b"%PDF-")
        else _docx_text
        if data.startswith(b"PK\3\4")
        else None
    )
    if reader is None:
        return Document(
            name, decode_text(data, name).text.replace("\r\n", "\n").replace("\r", "\n")
        )
    try:
        return Document(name, well_formed(reader(data, name)))
    except ConfigError:
        raise
    except Exception as error:  # The parsers raise all sorts for a broken file.
        raise ConfigError(f"{name} is damaged, or of a kind that cannot be read.") from error


def _pdf_text(data: bytes, name: str) -> str:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise ConfigError(f"{name} is encrypted. Save a copy without the password.")
    if len(reader.pages) > MAX_PAGES:
        raise ConfigError(f"{name} has more than {MAX_PAGES:,} pages.")
    pages = [page.extract_text().strip() for page in reader.pages]
    if not any(pages):
        raise ConfigError(f"{name} has no text. It is probably a scan: run OCR on it first.")
    return "\n\n".join(f"[Page {n}]\n{text or '(no text)'}" for n, text in enumerate(pages, 1))


def _docx_text(data: bytes, name: str) -> str:
    import docx
    from docx.table import Table

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ConfigError(f"{name} unpacks to more than {size_label(MAX_UNPACKED_BYTES)}.")
    lines: list[str] = []
    for item in docx.Document(io.BytesIO(data)).iter_inner_content():
        if isinstance(item, Table):
            lines += (" | ".join(cell.text for cell in row.cells) for row in item.rows)
        else:
            lines.append(item.text)
    if not any(line.strip() for line in lines):
        raise ConfigError(f"{name} has no text.")
    return "\n".join(lines)
