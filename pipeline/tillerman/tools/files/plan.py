"""What a call of a file tool would do."""

from collections.abc import Callable
from dataclasses import dataclass

from tillerman.core.records import FileChange
from tillerman.documents.authoring import Made


@dataclass(frozen=True, slots=True)
class Plan:
    changes: list[FileChange]
    shown: str | None = None
    """What an approval shows, where the changes' own diff would mean nothing to a person."""
    told: str = ""
    """What the model is told afterwards."""
    warnings: tuple[str, ...] = ()
    drops: str = ""
    """What a document holds that replacing it whole would lose, such as "1 more sheet"."""
    make: Callable[[], Made] | None = None
    """Makes the first change's content, where that is too slow to do for a preview."""
