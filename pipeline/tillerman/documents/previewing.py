"""A file's cells, and the words on its pages, for a person to look at. It blocks.

The work is done in a supervised child. Each function raises `ConfigError`.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.documents.previews.cells import ShownSheet, decoded
from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken

SECONDS = 120


class Box(NamedTuple):
    """Part of a line on a page. The edges are shares of the page, from its top left corner."""

    page: int
    left: float
    top: float
    right: float
    bottom: float


def sheets(data: bytes, name: str, token: CancellationToken | None = None) -> list[ShownSheet]:
    """The sheets that are in sight, of a workbook or CSV. Empty for a file of another kind."""
    return decoded(_ask({"wanted": "sheets"}, data, name, token))


def boxes(
    pdf: bytes,
    name: str,
    quotes: Sequence[str],
    passage: str,
    page: int | None,
    token: CancellationToken | None = None,
) -> list[Box]:
    """Where the quotes from a passage are. `page` is the passage's, if that is known."""
    request = {"wanted": "boxes", "quotes": list(quotes), "passage": passage, "page": page}
    return [Box(*each) for each in json.loads(_ask(request, pdf, name, token))]


def _ask(request: worker.Fields, data: bytes, name: str, token: CancellationToken | None) -> bytes:
    name = well_formed(name)
    module = "tillerman.documents.previews.child"
    try:
        return worker.ask(module, request | {"name": name}, data, token, SECONDS)[1]
    except worker.WorkerError as error:
        raise ConfigError(f"{name} {error}, and cannot be shown.") from None
