"""Chains of random edits of documents and decks. TILLERMAN_SEEDS=50 makes it a long run."""

import io
import os
import random
import re
import subprocess
from collections import Counter

import pytest

from tests.support import editable
from tillerman.core.errors import ConfigError
from tillerman.documents.comparing.compare import compare
from tillerman.documents.editors.edited import TextEdit
from tillerman.documents.editors.slides import edit_slides
from tillerman.documents.editors.word import edit_word
from tillerman.documents.readers.any_file import Options, read

SEEDS = int(os.environ.get("TILLERMAN_SEEDS", "1"))
EDITS = 12
WORDS = ["Łęcka", "R&D", "<tag>", "naïve", "12.50", "日本", "plain", "l’eau", "x_y"]
KINDS = ["replace", "insert", "cut", "after", "before", "remove", "split", "join", "comment"]
REFUSALS = "fill-in field|cannot be joined|no comment|drop-down|within a field"
REFUSALS += "|animation| times, so"
NOT_SHOWN = "ancestor::mc:Fallback | ancestor::p:sp//p:ph[@type='sldNum']"
NOT_SHOWN += " | ancestor::p:sp[ancestor::p:notes]//p:ph[@type!='body']"
JUDGES_NAMES = {"hyperlinks": ("links",), "fields": ("fields", "links")}
TEXT_ITSELF = {"paragraphs", "rich text runs", "tabs", "breaks", "tracked changes"}
"""What the judge counts that goes with deleted text. The comparison checks tracked changes."""


def shown(data, rejects_ours=False):
    """The paragraphs that a person sees, with their texts."""
    return [
        (paragraph, text)
        for root in editable.text_parts(data).values()
        for paragraph, text in editable.paragraphs(root, rejects_ours)
        if not paragraph.xpath(NOT_SHOWN, namespaces=editable.NAMESPACES)
    ]


def texts(data):
    return [text for _, text in shown(data) if text.strip()]


def without_our_changes(data):
    return [(text, editable.format_before_our_changes(each)) for each, text in shown(data, True)]


def are_neighbours(first, second):
    return first.getnext() is second


def random_edit(chance, data, is_word):
    """An edit that quotes whole paragraphs, and the paragraphs that it should leave."""
    elements = [each for each, text in shown(data) if text.strip()]
    lines = texts(data)
    everything = "\n".join(lines)
    single = [i for i, x in enumerate(lines) if everything.count(x) == 1 and "\v" not in x]
    # A box is read as a character, which these texts lack.
    single = [i for i in single if not list(elements[i].iter("{*}checkBox", "{*}sym"))]
    if not single:
        return None
    index = chance.choice(single)
    old = [lines[index]]
    text = old[0]
    words = list(re.finditer(r"\S+", text))
    first = chance.randrange(len(words))
    start = words[first].start()
    end = chance.choice(words[first : first + 4]).end()
    fresh = f"q{chance.randrange(10**6)} " + " ".join(chance.sample(WORDS, chance.randint(1, 3)))
    kind = chance.choice(KINDS if is_word else KINDS[:-1])
    if kind == "join" and index + 1 in single and are_neighbours(*elements[index : index + 2]):
        old.append(lines[index + 1])
    new = {
        "replace": [text[:start] + fresh + text[end:]],
        "insert": [f"{text[:end]} {fresh}{text[end:]}"],
        "cut": [text[:start] + text[end:]],
        "after": [text, fresh, f"{fresh} too"],
        "before": [fresh, text],
        "remove": [],
        "split": [text[:start], text[start:]],
        "join": [" ".join(old)],
        "comment": old,
    }[kind]
    new = [line for line in new if line.strip()]
    comment = "Why?" if kind == "comment" or (is_word and chance.random() < 0.1) else ""
    is_read_as_list = kind == "split" and not text[start].isalpha()
    if is_read_as_list or (new == old and not comment):
        return None
    track = is_word and chance.random() < 0.6
    edit = TextEdit("\n".join(old), "\n\n".join(new), track=track, comment=comment)
    return edit, [*lines[:index], *new, *lines[index + len(old) :]]


def evenly(lines):
    return [" ".join(line.split()) for line in lines]


def check(name, before, edit, expected, result, judge):
    after = result.data
    assert not editable.faults(after)
    got = texts(after)
    if result.removed.keys() & {"footnotes", "endnotes"} or (edit.track and not edit.new):
        assert not Counter(evenly(got)) - Counter(evenly(expected))
        assert len(got) >= len(expected) - 1
    else:
        assert evenly(got) == evenly(expected)
    if edit.track:
        assert without_our_changes(after) == without_our_changes(before)
    for key, count in compare(before, after, name).lost.items():
        assert count <= result.removed.get(key, 0), key
    old_parts = editable.unzipped(before)
    new_parts = editable.unzipped(after)
    changed = {part for part in old_parts if old_parts[part] != new_parts[part]}
    if edit.comment:
        changed -= {"[Content_Types].xml", "word/_rels/document.xml.rels", "word/comments.xml"}
    assert changed <= editable.text_parts(before).keys()
    assert len(changed - {"word/footnotes.xml", "word/endnotes.xml"}) <= 1
    for each in editable.text_parts(after).values():
        for choice in each.iterfind(".//{*}r/{*}AlternateContent"):
            both = [[text for _, text in editable.paragraphs(x)] for x in choice]
            assert both[0] == both[-1]
    if judge:
        lost = judge.inventory(io.BytesIO(before)) - judge.inventory(io.BytesIO(after))
        for feature in lost.keys() - TEXT_ITSELF:
            assert result.removed.keys() & set(JUDGES_NAMES.get(feature, [feature])), feature


def chain(name, data, seed, counts, judge=None):
    """Edit a file again and again, checking each edit, and return the last version."""
    chance = random.Random(f"{name} {seed}")
    is_word = name.endswith(".docx")
    for _ in range(EDITS):
        planned = random_edit(chance, data, is_word)
        if not planned:
            continue
        edit, expected = planned
        try:
            result = (edit_word if is_word else edit_slides)(data, edit)
            check(name, data, edit, expected, result, judge)
        except ConfigError as error:
            assert re.search(REFUSALS, str(error)), (name, seed, edit)
            counts["refused"] += 1
        except AssertionError as error:
            error.add_note(f"{name}, seed {seed}: {edit}")
            raise
        else:
            counts["made"] += 1
            data = result.data
    return data


def edit_all(files, seeds, judge=None):
    counts = Counter()
    results = {}
    for name, data in files.items():
        for seed in range(seeds):
            results[f"{seed}-{name}"] = chain(name, data, seed, counts, judge)
    print(counts)
    assert counts["made"] > 5 * counts["refused"]
    return results


@pytest.fixture(scope="module")
def generated():
    return edit_all({"lease.docx": editable.lease(), "deck.pptx": editable.deck()}, 4 * SEEDS)


def test_random_edits_of_generated_files_change_only_what_was_asked(generated):
    assert all(data not in (editable.lease(), editable.deck()) for data in generated.values())


@pytest.mark.parametrize(
    ("name", "make", "editor"),
    [("a.docx", editable.lease, edit_word), ("a.pptx", editable.deck, edit_slides)],
)
def test_each_line_of_a_reading_can_be_quoted_as_it_stands(name, make, editor):
    def text_of(data):
        return re.split(r"\[Comments]", read(data, name, Options()).text)[0]

    text = text_of(make())
    lines = [x for x in text.splitlines() if not re.fullmatch(r"(> )?\[.*]|read_file.*|\W*", x)]
    assert len(lines) > 8
    for line in lines:
        new = re.sub("[A-Za-z]{4,}", "Zebra", line, count=1)
        assert text_of(editor(make(), TextEdit(line, new)).data) == text.replace(line, new)


@pytest.mark.slow
def test_random_edits_of_public_files_lose_nothing_and_open(
    shared_data, judge, generated, soffice, tmp_path
):
    paths = sorted((shared_data / "office").glob("*.[dp][op][ct]x"))
    results = edit_all({path.name: path.read_bytes() for path in paths}, SEEDS, judge) | generated
    opened = {name: data for name, data in results.items() if int(name.partition("-")[0]) < SEEDS}
    for name, data in opened.items():
        (tmp_path / name).write_bytes(data)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", "pdf", *opened]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {name[:-5] for name in opened}
