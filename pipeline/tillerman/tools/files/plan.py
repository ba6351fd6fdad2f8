"""What a call of a file tool would do."""

from collections.abc import Callable
from dataclasses import dataclass

from tillerman.core.records import FileChange, Proposal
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
    is_made: bool = False
    """True if the content is a document that is made whole, and no edit of the old one."""
    remark: str = ""
    """What of `shown` cannot be seen by looking at the old and the new content."""

    def proposal(self) -> Proposal | None:
        """The file that the plan writes, or None if it does something else."""
        first = self.changes[0]
        after = first.after
        make = self.make
        if after is None or len(self.changes) > 1:
            return None

        def content() -> bytes:
            return make().data if make else after

        return Proposal(first.path, first.before, content, self.is_made, self.remark)
