"""A bank statement reconciled with a cash book that words and dates everything differently."""

import random
import re
from datetime import datetime, timedelta
from functools import cache

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job

REQUEST = (
    "The bank statement for September doesn't agree with my cash book and I can't see why. Can you "
    "go through both, and list only the entries that don't match, with their amounts, in a new "
    "spreadsheet called Differences.xlsx? Don't correct my book, I'll do that."
)
TABLE = "Differences.xlsx"
_PAYEES = ("Alder Paper", "City Water", "Greene Wholesale", "Card takings", "Moss Dairy")


def _matching():
    chance = random.Random(10)
    for pence in chance.sample(range(50_000, 200_000), 110):
        payee = chance.choice(_PAYEES)
        sign = 1 if payee == "Card takings" else -1
        yield datetime(2025, 9, chance.randint(1, 26)), payee, sign * pence / 100


MATCHING = list(_matching())
_TWICE = (datetime(2025, 9, 9), "Moss Dairy", -212.4)
_ONLY_BANK = [
    (datetime(2025, 9, 26), "Account fee", -18.5),
    (datetime(2025, 9, 15), "DD Shield Insurance", -96.12),
    (datetime(2025, 9, 11), "Greene Wholesale", -463.7),
    _TWICE,
]
_ONLY_BOOK = [
    (datetime(2025, 9, 29), "Cheque 1042, window cleaner", -145.0),
    (datetime(2025, 9, 11), "Greene Wholesale", -436.7),
    _TWICE,
    _TWICE,
]
DIFFERENCES = (18.5, 96.12, 463.7, 436.7, 145.0, 212.4)


@cache
def files():
    chance = random.Random(10)
    lines = ["Account,Business current", "Period,September 2025", "", "Date,Details,Out,In"]
    for day, payee, amount in sorted(MATCHING + _ONLY_BANK):
        cleared = day + timedelta(chance.randint(0, 3))
        columns = f'"{-amount:,.2f}",' if amount < 0 else f',"{amount:,.2f}"'
        lines.append(f"{cleared:%d/%m/%Y},{payee.upper()[:14]} {chance.randrange(10**6)},{columns}")
    head = ["Date", "Who", "Amount"]
    entries = [list(entry) for entry in sorted(MATCHING + _ONLY_BOOK)]
    for entry in entries[::17]:
        entry[2] = f"{entry[2]:.2f} "
    august = [head, [datetime(2025, 8, 12), "City Water", -88.2]]
    return making.clutter() | {
        "bank/Statement_20250930.csv": "\r\n".join(lines).encode("utf-8-sig"),
        "bank/Statement_20250831.csv": b"Date,Details,Out,In\r\n13/08/2025,CITY WATER,88.20,\r\n",
        "cash book.xlsx": making.workbook(Aug=august, Sept=[["Cash book"], [], head, *entries]),
    }


def faults(result):
    listed = set()
    for row in reading.rows(result.after[TABLE]):
        listed |= {abs(amount) for amount in reading.amounts(row)}
    for amount in DIFFERENCES:
        if amount not in listed:
            yield f"{amount:.2f} is not listed"
    for _, payee, amount in MATCHING:
        if abs(amount) in listed:
            yield f"{payee} {amount:.2f} matches, and is listed"


JOB = Job("statement", REQUEST, files, faults, re.escape(TABLE))
