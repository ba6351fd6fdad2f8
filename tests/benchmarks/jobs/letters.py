"""A letter for each member who owes money, from a template whose blanks are split into runs."""

import random
from functools import cache

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job

REQUEST = (
    "Please do a reminder letter for every current member who still owes some of the 2025 "
    "subscription, using our usual letter. One Word file each, with their name in the file name, "
    "in a new folder called Reminders."
)
TEMPLATE = "templates/reminder letter.docx"
LETTERHEAD = "Weir Rowing Club, The Boathouse"
_chance = random.Random(11)
MEMBERS = [
    (name, f"{201 + at} Mill Lane", 180, _chance.choice([180, 180, 180, 180, 95, 42.5, None]))
    for at, name in enumerate(making.people(_chance, 40))
]
_UNPAID = [member for member in MEMBERS if member[3] != 180]
_LEFT = _UNPAID[:2]
OWING = {name: (address, fee - (paid or 0)) for name, address, fee, paid in _UNPAID[2:]}


@cache
def files():
    letter = making.word_document(
        "Subscription reminder",
        "[Na|me]",
        "[Address]",
        "Dear [|Name|],",
        "Our records show that |*£[Amount| owed]| of your 2025 subscription is still to be paid.",
        "Please pay by 30 November. With thanks, the Treasurer",
    )
    letter.sections[0].header.paragraphs[0].text = LETTERHEAD
    head = ["Name", "Address", "Fee", "Paid", "Notes"]
    rows = [[*member, "left the club in May" if member in _LEFT else None] for member in MEMBERS]
    last_year = [[name, address, 170, 170] for name, address, _, _ in MEMBERS]
    sheets = {"2024": [head, *last_year], "2025": [head, *rows[:20], [], *rows[20:]]}
    return making.clutter() | {
        TEMPLATE: making.saved(letter),
        "templates/welcome letter.docx": making.word("Welcome", "Dear [Name], welcome aboard."),
        "members NEW.xlsx": making.workbook(**sheets),
    }


def faults(result):
    letters = {path: data for path, data in result.added.items() if path.startswith("Reminders/")}
    if len(letters) != len(OWING):
        yield f"there are {len(letters)} letters for {len(OWING)} members"
    texts = {path: "\n".join(reading.paragraphs(data)) for path, data in letters.items()}
    for name, (address, amount) in OWING.items():
        path = next((path for path, text in texts.items() if name in text), None)
        if path is None:
            yield f"{name} has no letter"
        elif address not in texts[path] or amount not in reading.numbers(texts[path]):
            yield f"{path} has the wrong address or amount"
        elif "[" in texts[path] or "Please pay by 30 November" not in texts[path]:
            yield f"{path} is not the usual letter, filled in"
        elif reading.paragraphs(letters[path], "header") != [LETTERHEAD]:
            yield f"{path} has lost the letterhead"
        elif not any(reading.squeezed(part) in reading.squeezed(path) for part in name.split()):
            yield f"{path} is not named after {name}"


JOB = Job("letters", REQUEST, files, faults, r"Reminders/[^/]+\.docx")
