"""Searching documents: how well it ranks, how fast it embeds, and what a large index costs."""

import asyncio
import json
import os
import random
import re
import sys
import time
from pathlib import Path

import httpx2
import numpy
import psutil

from tests.benchmarks.folder import in_turns, with_host
from tests.benchmarks.measuring import compared, megabytes, result_of, shown
from tests.conftest import ROOT, link_model
from tests.support.retrieval import ndcg, paragraphs, questions, write_documents
from tillerman.host.app_paths import AppPaths
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.store import index_file
from tillerman.tools.index.vectors import packed

DATA = ROOT.parent / "shared" / "data"
PASSAGES = 100_000
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""More would go on spinning, and so slow the engine for the bare query."""
PAIRS = [
    ("English", "en", "en", 0.97),
    ("German", "de", "de", 0.94),
    ("Chinese", "zh", "zh", 0.94),
    ("German questions, English paragraphs", "de", "en", 0.92),
]


async def indexed(host, folder):
    await (index := await host.indexes.open("default", folder)).update()
    assert index.progress.stage == "idle", index.progress
    return index


async def with_model(host):
    host.paths.data.mkdir(exist_ok=True)
    await asyncio.to_thread(link_model, host.paths.data, "embed")


@with_host
async def retrieval(server, folder, host):
    async def scores():
        found = []
        for _, asked, written, _ in PAIRS:
            index = await indexed(host, folder / written)
            found.append(await ndcg(index, questions(paragraphs(DATA, asked))))
        return found

    for language in ("en", "de", "zh"):
        write_documents(folder / language, paragraphs(DATA, language))
    by_words = await scores()
    await with_model(host)
    for (name, *_, least), ours, words in zip(PAIRS, await scores(), by_words, strict=True):
        yield f"nDCG@10, {name}", f"{ours:.3f}", f"BM25 alone {words:.3f}", "", f"≥ {least}"


@with_host
async def embedding(server, folder, host):
    found, embedder = paragraphs(DATA, "en")[:120], host.indexes.embedder
    await with_model(host)
    index = await indexed(host, write_documents(folder, found))
    texts = [
        row[0]
        for row in await index._file.read(lambda db: list(db.execute_sql("SELECT body FROM texts")))
    ]

    async def ours():
        await index.delete()
        await index.update()

    async def bare():
        engine = embedder._engine
        async with httpx2.AsyncClient(trust_env=False, timeout=300) as client:
            key = {"Authorization": f"Bearer {engine.key}"}
            address = f"{engine.address}/v1/embeddings"
            (await client.post(address, json={"input": texts}, headers=key)).raise_for_status()

    rates = [len(texts) / each for each in await in_turns(3, ours, bare)]
    name = "the engine, given all in one request"
    yield compared("Indexing, in passages", rates[0], name, rates[1], "≥ 0.8", "{:.1f}/s".format)


@with_host
async def large_index(server, folder, host):
    """Its passages are XQuAD's sentences, shuffled. Their vectors are random, to save hours."""
    text = " ".join(each["context"] for each in paragraphs(DATA, "en"))
    sentences, chance = re.split(r"(?<=\.) ", text), random.Random(1)
    folder.mkdir()
    for number in range(PASSAGES // 100):
        blocks = (" ".join(chance.choices(sentences, k=12))[:800] for _ in range(100))
        (folder / f"file{number}.txt").write_text("\n\n".join(blocks), "utf-8")
    await asyncio.sleep(2.1)
    began, index = time.perf_counter(), await indexed(host, folder)
    yield (
        f"Indexing {index.counts.texts:,} passages by their words",
        f"{time.perf_counter() - began:.0f} s",
    )
    numbers = numpy.random.default_rng(1)
    while texts := await index._file.read(index_file.unembedded, 5000):
        vectors = map(packed, numbers.normal(0, 384**-0.5, (len(texts), 384)))
        await index._file.write(index_file.add_vectors, list(zip(texts, vectors, strict=True)))
    await with_model(host)
    got = result_of("-m", __name__, folder, host.paths.data, cwd=ROOT, env=os.environ | ONE_THREAD)
    yield compared(
        "A query among them", got["ours"], "embedding it, and a matrix product", got["bare"], "≤ 5"
    )
    yield "The first query, which loads the vectors", shown(got["first"])
    yield "The memory that this takes", megabytes(got["memory"]), "", "", "< 300 MB"


async def query(folder, home):
    """In a process of its own, so that its memory is that of searching alone."""
    host = Host(AppPaths(home, home), Launch())
    index, embedder = await indexed(host, folder), host.indexes.embedder
    asked = [question for question, _ in questions(paragraphs(DATA, "en"))[::17]]
    await embedder.embed(asked[:1])
    before, began = psutil.Process().memory_info().rss, time.perf_counter()
    await index.search(asked[0], 10)
    first = time.perf_counter() - began
    for question in asked:
        assert (await index.search(question, 10)).by_meaning
    memory = psutil.Process().memory_info().rss - before
    matrix, ours, theirs = numpy.ones((PASSAGES, 384), numpy.float32), iter(asked), iter(asked)

    async def bare():
        [vector] = await embedder.embed([next(theirs)])
        matrix @ numpy.asarray(vector, numpy.float32)

    (searching,) = await in_turns(len(asked), lambda: index.search(next(ours), 10))
    (plain,) = await in_turns(len(asked), bare)
    await host.aclose()
    return {"ours": searching, "bare": plain, "first": first, "memory": memory}


ALL = retrieval, embedding, large_index

if __name__ == "__main__":
    print(json.dumps(asyncio.run(query(*map(Path, sys.argv[1:])))))
