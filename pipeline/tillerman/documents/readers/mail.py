"""Mail: its headers, its text and its attachments, each read as its own kind."""

import email
import email.policy
import re
from collections.abc import Callable, Iterator
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.readers.reading import ENCRYPTED, Reading, Unreadable

MOST_ATTACHMENTS = 20
_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_MAILBOX_LINE = re.compile(rb"^From \S+ +\w{3} \w{3} .*\d{4}.*\n", re.MULTILINE)
ReadPart = Callable[[bytes, str, str], Reading]
"""Takes a part's bytes, its name and its charset."""


def read_mail(data: bytes, read_part: ReadPart) -> Reading:
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    reading = Reading()
    # Transport may change line ends, and pad lines, which would hide a soft break.
    data = re.sub(rb"(?<==)[ \t]+(?=\n)", b"", re.sub(rb"\r\n?", b"\n", data))
    messages = [data]
    if data.startswith(b"From "):  # A mailbox.
        messages = [each for each in _MAILBOX_LINE.split(data) if each]
    for each in messages:
        one = _read(email.message_from_bytes(each, policy=email.policy.default), read_part)
        reading.text = f"{reading.text}\n\n{one.text}".lstrip()
        reading.left_out += one.left_out
        reading.hidden += one.hidden
    return reading


def _read(message: Any, read_part: ReadPart) -> Reading:
    kind = message.get_content_type()
    smime = message.get_param("smime-type")
    if kind == "multipart/encrypted" or smime == "enveloped-data":
        raise Unreadable(ENCRYPTED.partition(".")[0])
    reading = Reading("\n".join(f"{name}: {message[name]}" for name in _HEADERS if message[name]))
    attached = 0
    for part in _parts(message):
        kind = part.get_content_type()
        name = " ".join((part.get_filename() or "").split())
        if kind == "message/rfc822":
            data = part.get_payload(0).as_bytes()
            name = name or "forwarded.eml"
        else:
            data = part.get_payload(decode=True) or b""
        is_body = not name and kind in ("text/plain", "text/html")
        if kind.startswith("image/") and part["Content-ID"] and len(data) < 30_000:
            reading.left_out.append(f"the small picture {name}".strip())
        elif is_body:
            name = "body.html" if kind == "text/html" else "body"
            _add(reading, part, name, data, read_part, is_body=True)
        elif attached < MOST_ATTACHMENTS:
            attached += 1
            _add(reading, part, name or kind, data, read_part, is_body=False)
        else:
            reading.left_out.append(f"the attachment {name or kind}")
    return reading


def _add(
    reading: Reading, part: Any, name: str, data: bytes, read_part: ReadPart, is_body: bool
) -> None:
    try:
        inner = read_part(data, name, part.get_content_charset() or "")
    except (Unreadable, ConfigError) as error:
        why = str(error).removeprefix(name).strip(" .")
        reading.left_out.append(f"the attachment {name} (it {why})")
        return
    if is_body:
        reading.add("Text", inner.text)
        reading.left_out += inner.left_out
        reading.hidden += inner.hidden
    else:
        reading.add(f"Attachment: {name}", inner.text)
        reading.left_out += (f"of {name}, {each}" for each in inner.left_out)
        reading.hidden += (f"in {name}, {each}" for each in inner.hidden)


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
