"""Mail: its headers, its text and its attachments, each read as its own kind."""

import base64
import email
import email.policy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.readers.reading import NeedsOcr, Reading, Unreadable

MOST_ATTACHMENTS = 20
SMALL_PICTURE = 30_000
"""In bytes. A smaller picture within the text is a logo or the like."""
ENCRYPTED_MAIL = "is encrypted"
_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_MAILBOX_LINE = re.compile(rb"^From \S+ +\w{3} \w{3} .*\d{4}.*\n", re.MULTILINE)
ReadPart = Callable[[bytes, str, str], Reading]
"""Takes a part's bytes, its name and its charset."""


@dataclass(frozen=True, slots=True)
class Part:
    """A message's text, or one of its attachments."""

    name: str
    read: Callable[[], Reading]
    is_body: bool = False
    is_small_picture: bool = False


def read_mail(data: bytes, read_part: ReadPart) -> Reading:
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    reading = Reading()
    # Transport may change line ends, and pad lines, which would hide a soft break.
    data = re.sub(rb"(?<==)[ \t]+(?=\n)", b"", re.sub(rb"\r\n?", b"\n", data))
    messages = [data]
    if data.startswith(b"From "):  # A mailbox.
        messages = [each for each in _MAILBOX_LINE.split(data) if each]
    for number, each in enumerate(messages, 1):
        try:
            one = _read(email.message_from_bytes(each, policy=email.policy.default), read_part)
        except Unreadable as error:
            if len(messages) == 1:
                raise
            one = Reading(left_out=[f"message {number} (it {error})"])
        reading.text = f"{reading.text}\n\n{one.text}".lstrip()
        reading.take_in(one)
    return reading


def put_together(headers: Mapping[str, str], parts: Iterable[Part]) -> Reading:
    """Read one message, in whichever format it was saved."""
    reading = Reading("\n".join(f"{name}: {value}" for name, value in headers.items() if value))
    attached = 0
    for part in parts:
        if part.is_small_picture:
            reading.left_out.append(f"the small picture {part.name}")
        elif part.is_body:
            _add(reading, part)
        elif attached < MOST_ATTACHMENTS:
            attached += 1
            _add(reading, part)
        else:
            reading.left_out.append(f"the attachment {part.name}")
    return reading


def _read(message: Any, read_part: ReadPart) -> Reading:
    kind = message.get_content_type()
    smime = message.get_param("smime-type")
    if kind == "multipart/encrypted" or smime == "enveloped-data":
        raise Unreadable(ENCRYPTED_MAIL)
    headers = {name: message[name] for name in _HEADERS}
    return put_together(headers, (_part(each, read_part) for each in _parts(message)))


def _part(part: Any, read_part: ReadPart) -> Part:
    kind = part.get_content_type()
    name = " ".join((part.get_filename() or "").split())
    if kind == "message/rfc822":
        name = name or "forwarded.eml"
    data = _content(part)
    is_body = not name and kind in ("text/plain", "text/html")
    if is_body:
        name = "body.html" if kind == "text/html" else "body"
    is_small = kind.startswith("image/") and bool(part["Content-ID"]) and len(data) < SMALL_PICTURE
    read = partial(read_part, data, name or kind, part.get_content_charset() or "")
    return Part(name or kind, read, is_body, is_small)


def _content(part: Any) -> bytes:
    if not part.is_multipart():
        return part.get_payload(decode=True) or b""
    # A forwarded mail, or the report of a bounce, which the parser has taken apart.
    data = b"".join(each.as_bytes() for each in part.get_payload())
    if part.get("Content-Transfer-Encoding", "").strip().lower() == "base64":
        with suppress(ValueError):  # The standard forbids it, and so the parser ignores it.
            return base64.b64decode(b"".join(data.split()), validate=True)
    return data


def _add(reading: Reading, part: Part) -> None:
    name = part.name
    try:
        inner = part.read()
    except (Unreadable, ConfigError) as error:
        why = str(error).removeprefix(name).strip(" .")
        reading.left_out.append(f"the attachment {name} (it {why})")
        if isinstance(error, NeedsOcr):
            reading.has_unread_scans = True
        return
    if part.is_body:
        reading.add("Text", inner.text)
        reading.take_in(inner)
    else:
        reading.add(f"Attachment: {name}", inner.text)
        reading.take_in(inner, name)


def _parts(part: Any) -> Iterator[Any]:
    """Yield the parts to read. Of alternatives that is the last, which mail programs show."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        if "signature" not in part.get_content_type():
            yield part
        return
    inner = list(part.iter_parts())
    if part.get_content_subtype() == "alternative":
        texts = [e for e in inner if e.get_content_type() != "text/calendar"]
        inner = [each for each in inner if each not in texts[:-1]]
    for each in inner:
        yield from _parts(each)
