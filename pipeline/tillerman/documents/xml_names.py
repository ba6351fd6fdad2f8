"""The names and spellings that all code for Office's XML shares."""

import posixpath
import re
from typing import Any

KEEPS_SPACES = "{http://www.w3.org/XML/1998/namespace}space"
TRUE = ("1", "true", "on")
"""The values that turn a switch on. Only Word has the last."""
OFF = ("0", "false", "off")
"""The values that turn a switch off in a Word document."""
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")


def local_name(element: Any) -> str:
    """An element's name without its namespace. A comment or an entity has none."""
    tag = element.tag
    if not isinstance(tag, str):
        return ""
    return tag.rpartition("}")[2]


def sibling_tag(element: Any, name: str) -> str:
    """The tag with this local name in the element's namespace, which differs in strict files."""
    namespace, brace, _ = element.tag.rpartition("}")
    return f"{namespace}{brace}{name}"


def links_of(part: str) -> str:
    """The name of the part that lists what this part refers to."""
    folder, file = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{file}.rels")


def unescaped(text: str) -> str:
    """Decode the `_x000D_` by which a workbook spells characters that XML lacks."""
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)
