"""Turning bytes into text."""

from contextlib import suppress
from dataclasses import dataclass

from tillerman.core.errors import ConfigError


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
        raise ConfigError(f"{name} is not text, nor a document or an image of a common kind.")
    mark = "\ufeff".encode(encoding) if text.startswith("\ufeff") else b""
    return TextFile(text.removeprefix("\ufeff"), encoding, mark)


def plain_text(data: bytes, name: str, label: str = "") -> str:
    """Text with plain line ends. `label` is its declared charset, which is read as browsers do."""
    text = _declared(data, label) if label else None
    text = decode_text(data, name).text if text is None else text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _declared(data: bytes, label: str) -> str | None:
    import webencodings

    encoding = webencodings.lookup(label)
    if encoding is None:
        return None
    # The standard decodes GBK as GB18030, which the library does not.
    return str(webencodings.decode(data, "gb18030" if encoding.name == "gbk" else encoding)[0])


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
