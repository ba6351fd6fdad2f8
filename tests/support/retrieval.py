"""XQuAD as folders of documents, and questions that each have one right document."""

import json
import math


def paragraphs(data, language):
    content = json.loads((data / "retrieval" / f"xquad.{language}.json").read_bytes())
    return [paragraph for article in content["data"] for paragraph in article["paragraphs"]]


def write_documents(folder, found):
    folder.mkdir(parents=True, exist_ok=True)
    for number, paragraph in enumerate(found):
        (folder / f"p{number:03}.txt").write_text(paragraph["context"], "utf-8")
    return folder


def questions(found):
    return [(q["question"], f"p{n:03}.txt") for n, each in enumerate(found) for q in each["qas"]]


async def ndcg(index, asked):
    """nDCG@10, over the files of the ten best passages."""
    total = 0
    for question, right in asked:
        results = await index.search(question, 10)
        files = list(dict.fromkeys(file.path for file, _ in results.found))
        total += 1 / math.log2(files.index(right) + 2) if right in files else 0
    return total / len(asked)
