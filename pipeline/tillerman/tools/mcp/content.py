"""An MCP server's content blocks and resources, as parts of a message."""

import base64
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Document, Image, Text
from tillerman.documents import loading
from tillerman.system.cancellation import CancellationToken

Content = Text | Document | Image
Token = CancellationToken | None


def from_blocks(blocks: Iterable[Any], token: Token = None) -> list[Content]:
    """Convert content blocks. Images are scaled and files read, so call this on a thread."""
    parts: list[Content] = []
    for block in blocks:
        try:
            parts.append(_from_block(block, token))
        except ConfigError as error:
            parts.append(Text(f"(Left out: {error})"))
    return parts


def from_resource(contents: Any, title: str = "", token: Token = None) -> Document | Image:
    """Convert a resource's contents, or raise `ConfigError`. Call this on a thread."""
    uri = str(contents.uri)
    name = title or unquote(uri.rstrip("/").rpartition("/")[2]) or uri
    text = getattr(contents, "text", None)
    if text is not None:
        return Document(name, well_formed(text))
    return _parsed(contents.blob, name, token)


def _from_block(block: Any, token: Token) -> Content:
    match block.type:
        case "text":
            return Text(well_formed(block.text))
        case "image":
            return _parsed(block.data, "An image", token)
        case "resource":
            return from_resource(block.resource, str(block.resource.uri), token)
        case "resource_link":
            about = ", ".join(
                filter(None, (block.title or block.name, block.mime_type, block.description))
            )
            return Text(f"Resource {block.uri} ({about})")
    raise ConfigError(f"{block.type} cannot be shown here.")


def _parsed(encoded: str, name: str, token: Token) -> Document | Image:
    try:
        data = base64.b64decode(encoded)
    except ValueError as error:
        raise ConfigError(f"{name} is damaged.") from error
    return loading.parse(data, name, token)
