"""Documents, decks and workbooks as pages: to look at, or to keep as a PDF. It blocks.

The work is done in a supervised child, on a copy in a folder of its own.
"""

import hashlib
import io
import tempfile
from collections.abc import Sequence
from dataclasses import asdict

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Image
from tillerman.documents.pages.layout import Layout, Page, Part
from tillerman.documents.recent import Recent
from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken
from tillerman.system.libreoffice import find_libreoffice

SECONDS = 120
CACHE_BYTES = 100_000_000

_cache = Recent[Layout](CACHE_BYTES, lambda layout: len(layout.pdf))
"""By the content and the options."""


def laid_out(
    data: bytes,
    name: str,
    token: CancellationToken | None = None,
    *,
    revisions: bool = False,
    is_print: bool = False,
    member: str = "",
) -> Layout:
    """Lay a file out, or raise `ConfigError`.

    Tracked changes are marked with `revisions`, and else accepted. A sheet is one page and hidden
    slides count, unless it `is_print`. `member` names a file in an archive.
    """
    request = {"program": find_libreoffice(), "revisions": revisions, "is_print": is_print}
    request["member"] = member
    key = (hashlib.sha256(data).digest(), *request.values())
    layout = _cache.get(key)
    if layout is None:
        # Made here, since a child that is stopped cannot clear up.
        with tempfile.TemporaryDirectory(prefix="tillerman-", ignore_cleanup_errors=True) as folder:
            answer, pdf = _ask(request | {"folder": folder}, data, name, token)
        pages = [Page(**each) for each in answer.pop("pages")]
        layout = Layout(pdf, pages=pages, **answer)
    _cache.keep(key, layout)
    return layout


def pictures(
    layout: Layout, parts: Sequence[Part], name: str, token: CancellationToken | None = None
) -> list[Image]:
    """Draw these parts, which `pages.layout.parts_of` gives. Raises `ConfigError`."""
    if not parts:
        return []
    answer, body = _ask({"parts": list(map(asdict, parts))}, layout.pdf, name, token)
    stream = io.BytesIO(body)
    return [
        Image(media_type, stream.read(length), f"{well_formed(name)}, {layout.unit} {part.page}")
        for part, (media_type, length) in zip(parts, answer["pictures"], strict=True)
    ]


def _ask(
    request: worker.Fields, data: bytes, name: str, token: CancellationToken | None
) -> tuple[worker.Fields, bytes]:
    name = well_formed(name)
    module = "tillerman.documents.pages.child"
    try:
        return worker.ask(module, request | {"name": name}, data, token, SECONDS)
    except worker.WorkerError as error:
        raise ConfigError(f"{name} {error}, and was not laid out.") from None
