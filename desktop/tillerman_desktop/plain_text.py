"""Making untrusted text safe to show, without Qt."""

import re

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Spell out control and text-direction characters, which could hide or reorder text."""
    return _CONTROLS.sub(lambda sign: "" if sign[0] == "\r" else repr(sign[0])[1:-1], text)
