"""What a call of a file tool would do."""

from collections.abc import Callable
from dataclasses import dataclass

from tillerman.core.records import FileChange, Proposal
from tillerman.documents.authoring import Made


@dataclass(frozen=True, slots=True)
class Plan:
    """The changes that a call would make, and what the user and the model are told of them."""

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
    is_made: bool = False
    """True if the content is a document that is made whole, and no edit of the old one."""
    remark: str = ""
    """What of `shown` cannot be seen by looking at the old and the new content."""
    make_to_show: Callable[[], Made] | None = None
    """As `make`, but it may give again what it has made from the same text and pictures."""

    def proposal(self) -> Proposal | None:
        """The file that the plan writes, or None if it writes none or several."""
        written = [change for change in self.changes if change.after is not None]
        if len(written) != 1:
            return None
        [change] = written
        after = change.after or b""
        make = self.make_to_show or self.make

        def content() -> bytes:
            return make().data if make else after

        return Proposal(change.path, change.before, content, self.is_made, self.remark)
