"""Making untrusted text safe to show, without Qt."""

import re

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Spell out control and text-direction characters, which could hide or reorder text."""
    return _CONTROLS.sub(_spelled_out, text)


def _spelled_out(control: re.Match[str]) -> str:
    if control[0] == "\r":
        return ""
    return repr(control[0])[1:-1]
