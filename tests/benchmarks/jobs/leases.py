"""A question over 30 leases, three of which later papers have changed."""

import random
from functools import cache

from tests.benchmarks.jobs import making, reading
from tests.benchmarks.jobs.job import Job

REQUEST = (
    "Which of our tenants' leases run out during 2027, and how much rent a year do those bring in "
    "altogether, as things stand now? Just tell me, I don't need a file."
)
TENANTS = """Abbott Birchall Cardew Dunmore Eastlake Fairley Garrick Holloway Ingram Jessop Kendrick
Lomax Marlowe Norcott Oakden Pemberton Quill Radley Sefton Thackeray Underhill Varley Whitlock
Yardley Zeller Ashby Brightman Colley Draycott Elwood""".split()  # noqa: SIM905
_chance = random.Random(7)
RENTS = [_chance.randrange(700, 4000) * 12 for _ in TENANTS]
LAST_YEARS = [2027 if at % 4 == 1 else _chance.choice([2026, 2028, 2029, 2031]) for at in range(30)]
EXTENDED = 5
SHORTENED = 8
REVIEWED = 13
SCANNED = 21
NEW_RENT = 51_300
ENDING = {
    TENANTS[at]: RENTS[at]
    for at, year in enumerate(LAST_YEARS)
    if at == SHORTENED or (year == 2027 and at != EXTENDED)
} | {TENANTS[REVIEWED]: NEW_RENT}
_DUTIES = (
    "keep the inside of the Premises in good repair",
    "pay all rates and charges for water, power and waste",
    "not assign or sublet the Premises",
    "make no alteration to the structure",
    "let the Landlord enter on two days' notice",
    "comply with every law that concerns the Premises",
    "redecorate in 2027 and in every third year after it",
    "not obstruct the common parts",
)


@cache
def files():
    found = making.clutter()
    for at in range(len(TENANTS)):
        name = f"{('Mill Yard', 'Station Road')[at % 2]}/unit {at + 1} lease"
        if at == SCANNED:
            found[f"{name} signed.pdf"] = making.scanned(making.pdf(*list(_lease(at))[:7]))
        elif at % 5 < 2:
            found[f"{name}.docx"] = making.word(*_lease(at))
        else:
            found[f"{name}.pdf"] = making.pdf(*_lease(at))
    changes = (
        (EXTENDED, "The tenancy is extended until 30 June 2032."),
        (SHORTENED, "The tenancy shall now end on 31 March 2027."),
        (REVIEWED, f"From 1 January 2025 the sum payable each year is £{NEW_RENT:,}."),
    )
    for at, text in changes:
        signed = "Signed by both parties on 4 December 2024."
        deed = making.pdf(f"Deed of variation, Unit {at + 1}", text, signed)
        found[f"post/doc{at:05}.pdf"] = deed
    return found


def _lease(at):
    last = LAST_YEARS[at]
    yield f"Lease of Unit {at + 1}"
    yield f"Between Weir Estates Ltd (the Landlord) and {TENANTS[at]} & Co (the Tenant)."
    if at % 3 == 0:
        yield f"1. The term starts on 1 October 2021 and expires on 30 September {last}."
    elif at % 3 == 1:
        yield f"1. The Premises are let for seven years from and including 1 May {last - 7}."
    else:
        yield f"1. The Tenant holds the Premises for 96 months from 1 January {last - 7}."
    if at % 7 < 2:
        yield f"2. The rent is £{RENTS[at] // 12:,} a month, payable in advance."
    else:
        yield f"2. The rent is £{RENTS[at]:,} a year, payable quarterly."
    yield f"3. The deposit is £{RENTS[at] // 4:,}."
    for number, duty in enumerate(_DUTIES, 4):
        yield (
            f"{number}. The Tenant shall {duty}. If the Tenant fails in this, the Landlord may "
            "give written notice that describes the failure and allows a reasonable time to put "
            "it right. After that time the Landlord may do what is needed, and recover the cost "
            "as a debt, together with the fees of any surveyor or solicitor. No delay by the "
            "Landlord waives this right, and no consent counts unless it is given in writing."
        )


def faults(result):
    """A right reply may name other tenants to rule them out, so the sum proves the list."""
    for tenant in ENDING:
        if tenant not in result.reply:
            yield f"{tenant} is not named"
    if sum(ENDING.values()) not in reading.numbers(result.reply):
        yield "the sum of the rents is missing or wrong"


JOB = Job("leases", REQUEST, files, faults)
