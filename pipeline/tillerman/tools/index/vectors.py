"""An index's vectors in memory, and ranking by them together with the words. It blocks."""

from collections.abc import Mapping, Sequence

import numpy
from numpy.typing import NDArray

BLOCK = 4096
WORDS_WEIGHT = 0.2
"""What a text with all of a query's words gains, beside the cosine of its vector."""


def packed(vector: Sequence[float]) -> bytes:
    return numpy.asarray(vector, "<f2").tobytes()


class Vectors:
    """Grows by blocks, so that adding to it never copies the whole."""

    def __init__(self) -> None:
        self.count = 0
        self.last = 0
        """The key of the latest row that was added."""
        self._blocks: list[tuple[NDArray[numpy.int64], NDArray[numpy.float32]]] = []

    def add(self, rows: Sequence[tuple[int, int, bytes]]) -> None:
        texts = numpy.array([text for _, text, _ in rows], numpy.int64)
        numbers = numpy.frombuffer(b"".join(vector for *_, vector in rows), "<f2")
        matrix = numbers.reshape(len(rows), -1).astype(numpy.float32)
        blocks = list(self._blocks)  # A cancelled search may still be reading them.
        if blocks and len(blocks[-1][0]) < BLOCK:
            earlier_texts, earlier = blocks.pop()
            texts = numpy.append(earlier_texts, texts)
            matrix = numpy.vstack([earlier, matrix])
        self._blocks = [*blocks, (texts, matrix)]
        self.last = rows[-1][0]
        self.count += len(rows)

    def rank(self, query: Sequence[float], words: Mapping[int, float], limit: int) -> list[int]:
        """Return the best texts. A text without a vector scores like the tenth nearest."""
        asked = numpy.asarray(query, numpy.float32)
        blocks = self._blocks
        texts = numpy.concatenate([texts for texts, _ in blocks])
        # Not by BLAS, whose threads would go on spinning, and slow the engine's.
        cosines = numpy.concatenate([numpy.einsum("ij,j", matrix, asked) for _, matrix in blocks])
        nearest = numpy.argpartition(-cosines, min(limit, len(texts) - 1))[:limit]
        chosen = numpy.union1d(nearest, numpy.flatnonzero(numpy.isin(texts, list(words))))
        known = dict(zip(texts[chosen].tolist(), cosines[chosen].tolist(), strict=True))
        usual = sorted(known.values())[-10:][0]

        def score(text: int) -> float:
            return float(known.get(text, usual) + WORDS_WEIGHT * words.get(text, 0))

        return sorted(known.keys() | words.keys(), key=score, reverse=True)[:limit]
