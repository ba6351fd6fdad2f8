"""Editing a workbook, a document, a deck or a PDF form in a child. It blocks: use a thread."""

import hashlib
import json
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from tillerman.core.codec import to_json, well_formed
from tillerman.core.errors import ConfigError
from tillerman.documents.recent import Recent
from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken

if TYPE_CHECKING:  # It is slow to load, and most runs touch no document.
    from tillerman.documents.comparison import Comparison

SECONDS = 240
KEPT_SECONDS = 600
MOST_KEPT = 4
Editor = Literal["workbook", "document", "deck", "form"]


@dataclass(frozen=True, slots=True)
class Revision:
    """A file's new content, and how it differs from the old."""

    data: bytes
    notes: tuple[str, ...]
    comparison: "Comparison | None"
    """None for a PDF, whose notes list its changes."""
    hints: tuple[str, ...] = ()
    """Notes for the model alone."""


_kept = Recent[tuple[float, Revision]](MOST_KEPT, lambda _: 1)
"""The latest revisions with their times, so that a call does not repeat its preview's work."""


def revised(
    data: bytes,
    name: str,
    editor: Editor,
    edit: worker.Fields,
    token: CancellationToken | None = None,
) -> Revision:
    """Make an edit that loses nothing else, or raise `ConfigError`."""
    name = well_formed(name)
    request = json.loads(well_formed(to_json({"name": name, "editor": editor, "edit": edit})))
    key = hashlib.sha256(json.dumps(request).encode() + data).hexdigest()
    made, revision = _kept.get(key, (0, None))
    if revision and time.time() - made < KEPT_SECONDS:
        return revision
    try:
        answer, body = worker.ask(
            "tillerman.documents.editors.child", request, data, token, SECONDS
        )
    except worker.WorkerError as error:
        raise ConfigError(f"{name} {error}.") from None
    from tillerman.documents.comparison import Comparison

    comparison = answer["comparison"] and Comparison.from_json(answer["comparison"])
    revision = Revision(body, tuple(answer["notes"]), comparison, tuple(answer["hints"]))
    _kept.keep(key, (time.time(), revision))
    return revision
