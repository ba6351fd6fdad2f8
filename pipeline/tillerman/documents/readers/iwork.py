"""Apple's Pages, Numbers and Keynote files, which cannot be read: saying so, and what to do."""

_PROGRAMS = {
    "pages": ("Pages", "Word"),
    "numbers": ("Numbers", "Excel"),
    "key": ("Keynote", "PowerPoint"),
}


def refusal(name: str) -> str:
    """What to say after the name of a ZIP file or a folder, or "" if it is not of these kinds."""
    _, dot, suffix = name.lower().rpartition(".")
    if not dot or suffix not in _PROGRAMS:
        return ""
    program, kind = _PROGRAMS[suffix]
    return (
        f"is a file of Apple's {program}, which cannot be read. Open it in {program}, choose "
        f"File > Export To > {kind} or PDF, and use that copy. Without a Mac, {program} at "
        "icloud.com can download such a copy"
    )
