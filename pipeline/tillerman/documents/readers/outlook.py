"""Outlook's saved messages (.msg), which are read like other mail."""

import email.parser
import email.policy
import io
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial

from olefile import OleFileIO
from oxmsg.domain import constants
from oxmsg.domain.encodings import encoding_from_codepage
from oxmsg.domain.model import UnrecognizedCodePageError, UnsupportedEncodingError
from oxmsg.storage import Storage

from tillerman.core.errors import ConfigError
from tillerman.documents.readers.mail import (
    ENCRYPTED_MAIL,
    SMALL_PICTURE,
    Part,
    ReadPart,
    put_together,
)
from tillerman.documents.readers.reading import Reading, Unreadable
from tillerman.system.decoding import plain_text

DEEPEST = 3
_PROPERTIES = "__properties_version1.0"
_EMBEDDED_MESSAGE = "__substg1.0_3701000D"
# The bytes that come before an item's properties, as in [MS-OXMSG].
_TOP_HEADER = 32
_EMBEDDED_HEADER = 24
_OTHER_HEADER = 8
# The ids of [MS-OXPROPS] for which the library has no name.
_RECIPIENT_TYPE = 0x0C15
_SHORT_FILE_NAME = 0x3704
_CONTENT_ID = 0x3712
_COMPRESSED_RTF = 0x1009
_DELIVERY_TIME = 0x0E06
_RECIPIENTS = {"To": (1, 0x0E04), "Cc": (2, 0x0E03), "Bcc": (3, 0x0E02)}
"""The type of such a recipient, and the property that has the names of them all."""


class _Item:
    """A message, a recipient or an attachment.

    Its values are decoded here, since the library gives none if it does not know the message's
    code page, and fails on a string that is not in it.
    """

    def __init__(self, storage: Storage, header: int, charset: str = "") -> None:
        self.storage = storage
        self._streams = {stream.name.upper(): stream.bytes_ for stream in storage.streams}
        table = self._streams.get(_PROPERTIES.upper(), b"")
        rows = [table[at : at + 16] for at in range(header, len(table), 16)]
        self._values = {int.from_bytes(row[2:4], "little"): row[8:] for row in rows}
        self.charset = self.charset_in(constants.PID_MESSAGE_CODEPAGE) or charset

    def number(self, id: int, size: int = 4) -> int:
        return int.from_bytes(self._values.get(id, b"")[:size], "little")

    def charset_in(self, id: int) -> str:
        with suppress(UnrecognizedCodePageError, UnsupportedEncodingError):
            return encoding_from_codepage(self.number(id))
        return ""

    def data(self, id: int, kind: int = constants.PTYP_BINARY) -> bytes | None:
        return self._streams.get(f"__SUBSTG1.0_{id:04X}{kind:04X}")

    def text(self, id: int) -> str:
        wide = self.data(id, constants.PTYP_STRING)
        if wide is not None:
            return wide.decode("utf-16-le", "replace").replace("\0", "")
        narrow = (self.data(id, constants.PTYP_STRING8) or b"").replace(b"\0", b"")
        charset = self.charset or self.charset_in(constants.PID_INTERNET_CODEPAGE)
        if charset:
            with suppress(UnicodeError, LookupError):
                return narrow.decode(charset)
        try:
            return plain_text(narrow, "It")
        except ConfigError:
            return narrow.decode(errors="replace")

    def line(self, *ids: int) -> str:
        """The first of these properties that has text, on one line."""
        return " ".join(next(filter(None, map(self.text, ids)), "").split())


def is_outlook(data: bytes) -> bool:
    """True for a message, given a file in the container of old Office documents."""
    with suppress(OSError), OleFileIO(io.BytesIO(data)) as file:
        return bool(file.exists(_PROPERTIES))
    return False


def read_outlook(data: bytes, read_part: ReadPart) -> Reading:
    with OleFileIO(io.BytesIO(data)) as file:
        storage = Storage.from_ole(file)
    return _read(_Item(storage, _TOP_HEADER), read_part, 0)


def _read(message: _Item, read_part: ReadPart, depth: int) -> Reading:
    kind = message.line(constants.PID_MESSAGE_CLASS).lower()
    if kind == "ipm.note.smime":
        raise Unreadable(f"{ENCRYPTED_MAIL}, or sealed with a signature")
    if depth > DEEPEST:
        raise Unreadable("is inside too many other files")
    bodies = _bodies(message, read_part)
    attachments = _attachments(message, read_part, depth)
    reading = put_together(_headers(message), [*bodies, *attachments])
    if not bodies and message.data(_COMPRESSED_RTF):
        reading.left_out.append("its text, which is saved only in Outlook's rich text format")
    if kind and not kind.startswith(("ipm.note", "ipm.post", "report.")):
        reading.left_out.append("the details of the appointment, contact or task, such as times")
    return reading


def _headers(message: _Item) -> dict[str, str]:
    parser = email.parser.HeaderParser(policy=email.policy.default)
    as_sent = parser.parsestr(message.text(constants.PID_TRANSPORT_MESSAGE_HEADERS))
    sender = _address(
        message.line(constants.PID_SENDER_NAME, constants.PID_SENT_REPRESENTING_NAME),
        message.line(constants.PID_SENDER_SMTP_ADDRESS, constants.PID_SENDER_EMAIL_ADDRESS),
    )
    headers = {"From": as_sent["From"] or sender}
    storages = message.storage.iter_recipient_storages()
    recipients = [_Item(each, _OTHER_HEADER, message.charset) for each in storages]
    for name, (kind, names) in _RECIPIENTS.items():
        addresses = [
            _address(
                each.line(constants.PID_DISPLAY_NAME),
                each.line(constants.PID_SMTP_ADDRESS, constants.PID_EMAIL_ADDRESS),
            )
            for each in recipients
            if each.number(_RECIPIENT_TYPE, size=1) == kind
        ]
        headers[name] = ", ".join(addresses) or message.line(names)
    headers["Reply-To"] = as_sent["Reply-To"]
    headers["Date"] = as_sent["Date"] or _date(message)
    headers["Subject"] = message.line(constants.PID_SUBJECT)
    return headers


def _address(name: str, address: str) -> str:
    """Within a company the address may be a path in its directory, which tells a reader nothing."""
    if "@" not in address or address == name:
        return name
    return f"{name} <{address}>".lstrip()


def _date(message: _Item) -> str:
    ticks = message.number(constants.PID_CLIENT_SUBMIT_TIME, 8) or message.number(_DELIVERY_TIME, 8)
    with suppress(OverflowError):
        if ticks:
            since = timedelta(microseconds=ticks // 10)
            return format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + since)
    return ""


def _bodies(message: _Item, read_part: ReadPart) -> list[Part]:
    """The one text that Outlook shows, if there is any."""
    page = message.data(constants.PID_HTML)
    charset = message.charset_in(constants.PID_INTERNET_CODEPAGE)
    name = "body.html"
    if not page:
        page = message.text(constants.PID_BODY_HTML).encode()
        charset = "utf-8"
    if not page:
        page = message.text(constants.PID_BODY).replace("\r\n", "\n").strip().encode()
        name = "body"
    if not page:
        return []
    return [Part(name, partial(read_part, page.rstrip(b"\0"), name, charset), is_body=True)]


def _attachments(message: _Item, read_part: ReadPart, depth: int) -> Iterator[Part]:
    for storage in message.storage.iter_attachment_storages():
        item = _Item(storage, _OTHER_HEADER, message.charset)
        names = (constants.PID_ATTACH_LONG_FILENAME, _SHORT_FILE_NAME, constants.PID_DISPLAY_NAME)
        name = item.line(*names) or "without a name"
        kind = item.line(constants.PID_ATTACH_MIME_TAG).lower()
        data = item.data(constants.PID_ATTACH_DATA_BINARY)
        if kind == "multipart/signed":  # The whole message is in there.
            name = "signed.eml"
        if data is None:
            yield Part(name, partial(_embedded, item, read_part, depth))
            continue
        is_inline = kind.startswith("image/") and bool(item.line(_CONTENT_ID))
        is_small = is_inline and len(data) < SMALL_PICTURE
        yield Part(name, partial(read_part, data, name, ""), is_small_picture=is_small)


def _embedded(attachment: _Item, read_part: ReadPart, depth: int) -> Reading:
    for storage in attachment.storage.storages:
        is_message = any(stream.name == _PROPERTIES for stream in storage.streams)
        if storage.name == _EMBEDDED_MESSAGE and is_message:
            return _read(_Item(storage, _EMBEDDED_HEADER, attachment.charset), read_part, depth + 1)
    raise Unreadable("is a link or an embedded object, and no file")
