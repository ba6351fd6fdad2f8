"""The images of a history, brought within a vendor's limits, which count all of them."""

import threading
from collections.abc import Callable
from contextlib import suppress

from tillerman.core.errors import ConfigError
from tillerman.core.messages import Image, Part, Text
from tillerman.documents import images
from tillerman.providers.history import HistoryEntry
from tillerman.providers.vendors import Vendor

MANY_IMAGES = 20
SIDE_AMONG_MANY = 2000
"""Anthropic's limit for each image once a request has more than `MANY_IMAGES`."""
SMALLEST_BYTES = 50_000
CACHE_BYTES = 60_000_000
CACHE_ENTRIES = 5000
NOT_SENT = "(An earlier image, which is no longer sent.)"


class ImageFitter:
    """Fits histories to one vendor, and remembers each image that it has seen. It blocks."""

    def __init__(self, vendor: Vendor) -> None:
        self._vendor = vendor
        self._known: dict[tuple[object, ...], Image | None] = {}
        """By content and limits. None is an image that goes as it is."""
        self._lock = threading.Lock()

    def fit(
        self, history: list[HistoryEntry], notify: Callable[[str], object]
    ) -> list[HistoryEntry]:
        found = [part for entry in history for part in entry.parts if isinstance(part, Image)]
        if not found:
            return history
        most = self._vendor.max_images
        surplus = max(len(found) - most, 0)
        if surplus > 0:
            notify(f"Only the latest {most} images were sent, since the provider takes no more.")
        sent: list[Part] = [Text(NOT_SENT) for _ in range(surplus)]
        sent += self._within_room(found[surplus:])
        replacements = iter(sent)
        fitted = []
        for role, parts, _ in history:
            parts = [next(replacements) if isinstance(part, Image) else part for part in parts]
            fitted.append(HistoryEntry(role, parts, []))
        return fitted

    def _within_room(self, found: list[Image]) -> list[Image]:
        """Shrink the images until they fit together. By halves, so that they seldom change."""
        room = self._vendor.max_image_bytes
        side = SIDE_AMONG_MANY if len(found) > MANY_IMAGES else images.MAX_SIDE
        size = min(images.MAX_BYTES, room)
        while True:
            kept = [self._fitted(image, side, size) for image in found]
            size //= 2
            if sum(len(image.data) for image in kept) <= room or size < SMALLEST_BYTES:
                return kept

    def _fitted(self, image: Image, side: int, size: int) -> Image:
        key = hash(image.data), len(image.data), image.media_type, side, size
        with self._lock:
            if key in self._known:
                return self._known[key] or image
        made = image
        with suppress(ConfigError):  # The provider may read a kind that we cannot.
            made = images.fitted(image, side, size)
        with self._lock:
            known = self._known
            known[key] = None if made == image else made
            while len(known) > CACHE_ENTRIES or (
                sum(len(each.data) for each in known.values() if each) > CACHE_BYTES
            ):
                del known[next(iter(known))]
        return made
