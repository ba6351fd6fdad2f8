"""Comparing versions of workbooks, documents and decks in a child. It blocks: use a thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.core.listing import listed
from tillerman.documents.comparing import features
from tillerman.documents.readers.kinds import is_comparable
from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken

if TYPE_CHECKING:  # It is slow to load, and most runs touch no document.
    from tillerman.documents.comparison import Comparison

SECONDS = 240
CHECKING_SECONDS = 20
"""After this long, `losses` begins with no further file."""
MOST_CHECKING_SECONDS = 60
_CHILD = "tillerman.documents.comparing.child"
_NOT_WORTH_A_WARNING = (features.SAVED_VALUES, features.SPILLS, "printer settings", "layouts")
"""These go with something else that is named, or a new file has its own."""


@dataclass(frozen=True, slots=True)
class Loss:
    """What the newer version of a file lacks."""

    lost: dict[str, int] = field(default_factory=dict)
    is_damaged: bool = False
    """True if the older version could be opened, and the newer cannot."""
    is_checked: bool = True


def compared(
    before: bytes, after: bytes, name: str, token: CancellationToken | None = None
) -> "Comparison":
    """What differs between two versions of a file. Raises `ConfigError`."""
    name = well_formed(name)
    try:
        _, body = _ask({"job": "compare", "name": name}, [before, after], token, SECONDS)
    except worker.WorkerError as error:
        raise ConfigError(f"{name} {error}, so its versions were not compared.") from None
    from tillerman.documents.comparison import Comparison

    return Comparison.from_json(body)


def would_lose(data: bytes, name: str, token: CancellationToken | None = None) -> str:
    """What goes if a file is replaced whole, such as "2 more sheets, 1 chart and 14 formulas".

    It is empty for a file that holds only text or values, is of another kind, or cannot be read.
    """
    if not (data and is_comparable(name)):
        return ""
    try:
        answer, _ = _ask({"job": "held", "name": well_formed(name)}, [data], token, SECONDS)
    except ConfigError:
        return ""
    held = {key: count for key, count in answer["held"].items() if key not in _NOT_WORTH_A_WARNING}
    more_sheets = held.pop(features.SHEETS, 1) - 1
    if not more_sheets:  # The one sheet that is written has frozen headings too.
        held.pop("frozen panes", None)
    phrases = features.phrases(held)
    if more_sheets == 1:
        phrases.insert(0, "1 more sheet")
    elif more_sheets:
        phrases.insert(0, f"{more_sheets:,} more sheets")
    return listed(phrases)


def losses(
    versions: Sequence[tuple[bytes, bytes]], token: CancellationToken | None = None
) -> list[Loss]:
    """What each of several files has lost between its two versions. One child looks at them all."""
    if not versions:
        return []
    contents = [content for pair in versions for content in pair]
    request = {"job": "losses", "seconds": CHECKING_SECONDS}
    try:
        answer, _ = _ask(request, contents, token, MOST_CHECKING_SECONDS)
    except ConfigError:
        answer = {"losses": []}
    found = [Loss(**each) for each in answer["losses"]]
    return found + [Loss(is_checked=False) for _ in versions[len(found) :]]


def _ask(
    request: worker.Fields, contents: list[bytes], token: CancellationToken | None, seconds: float
) -> tuple[worker.Fields, bytes]:
    sizes = [len(content) for content in contents]
    return worker.ask(_CHILD, request | {"sizes": sizes}, b"".join(contents), token, seconds)
