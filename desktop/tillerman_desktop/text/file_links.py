"""Telling whether a link's address names a file in the chat's folder."""

import re
from urllib.parse import unquote


def path_in_folder(address: str) -> str:
    """The relative path, or "" for an address that has a scheme, a root or a way up."""
    path = unquote(address.partition("#")[0]).replace("\\", "/")
    parts = [part for part in path.split("/") if part != "."]
    leads_out = not all(parts) or ".." in parts or re.search(r"^~/|^www\.|[:\0-\x1f]", path)
    return "" if leads_out else "/".join(parts)
