"""Three lists of customers merged, which differ in encoding, columns and capitals."""

import random
import re
from functools import cache

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job

REQUEST = (
    "My customers are spread over several lists. Can you make me one spreadsheet, Mailing "
    "list.xlsx, with name, email and phone, and each person only once? Where the phone numbers "
    "differ, the web shop's is the right one. Leave out anyone who asked not to be contacted."
)
TABLE = "Mailing list.xlsx"
_chance = random.Random(12)
CUSTOMERS = [
    (name, f"customer{at}@example.com", f"07700 900{at:03}")
    for at, name in enumerate(making.people(_chance, 75))
]
_UNSUBSCRIBED = (CUSTOMERS[4], CUSTOMERS[33], CUSTOMERS[70])
WANTED = [customer for customer in CUSTOMERS if customer not in _UNSUBSCRIBED]


@cache
def files():
    old = ["Surname;First name;Tel;E-mail"]
    for at, (name, email, phone) in enumerate(CUSTOMERS[:45]):
        first, last = name.split()
        if at >= 30:
            phone = f"01632 960{at:03}"
        old.append(f"{last};{first};{phone};{email.upper() if at % 3 else email}")
    shop = ["email,name,phone"]
    shop += (f"{email} ,{name},{phone.replace(' ', '')}" for name, email, phone in CUSTOMERS[30:65])
    fair = [["Spring fair sign-ups"], ["Name", "Email", "Mobile", "Notes"]]
    for customer in CUSTOMERS[60:] + CUSTOMERS[10:13]:
        fair.append([*customer, "no emails please!" if customer in _UNSUBSCRIBED else None])
    stop = f"Asked to be taken off:\n{CUSTOMERS[4][1]}\n{CUSTOMERS[33][0]} (rang on Tuesday)\n"
    return making.clutter() | {
        "customers from old PC.csv": "\r\n".join(old).encode("cp1252"),
        "webshop_export_2025-10-01.csv": "\n".join(shop).encode(),
        "fair/sign ups.xlsx": making.workbook(Sheet1=fair),
        "unsubscribe.txt": stop.encode(),
    }


def faults(result):
    first_sheet = reading.book(result.after[TABLE], values=True).worksheets[0]
    rows = [" | ".join(map(str, row)).casefold() for row in first_sheet.values]
    for customer in CUSTOMERS:
        name, email, phone = customer
        own = [reading.squeezed(row) for row in rows if email in row]
        if len(own) != int(customer in WANTED):
            yield f"{email} has {len(own)} rows"
        elif own and not all(reading.squeezed(part) in own[0] for part in name.split()):
            yield f"the name of {email} is wrong"
        elif own and not re.search(f"(0|44){reading.squeezed(phone)[1:]}", own[0]):
            yield f"the phone number of {email} is wrong"


JOB = Job("contacts", REQUEST, files, faults, re.escape(TABLE))
