"""Cutting a text to the size of a tool's result, which counts bytes."""

from tillerman.core.errors import ToolError


def fitting(text: str, start: int, size: int) -> str:
    """The text from `start`, as far as it fits into `size` bytes of UTF-8."""
    kept = text[start : start + size].encode(errors="replace")[:size]
    return kept.decode(errors="ignore")


def page_from(text: str, offset: int, size: int) -> str:
    """One page of the text, and the offset of the next if there is one."""
    if offset and offset >= len(text):
        raise ToolError(f"It has only {len(text):,} characters.")
    page = fitting(text, offset, size)
    end = offset + len(page)
    if end < len(text):
        page += f"\n[More follows from offset {end} of {len(text)}.]"
    return page
