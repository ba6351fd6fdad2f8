"""The lines that say where a slide and its notes start."""

NOTES = "[Speaker notes]"


def slide_heading(number: int, is_skipped: bool) -> str:
    if is_skipped:
        return f"[Slide {number}, hidden in the show]"
    return f"[Slide {number}]"
