"""Long, realistic jobs for a capable model. Each has a module, with its folder and its checks."""

from tests.benchmarks.jobs import (
    bug,
    contacts,
    contract,
    deck,
    downloads,
    form,
    invoices,
    leases,
    letters,
    month,
    quotes,
    statement,
)

_OFFICE = (month, contract, deck, form, statement, letters, contacts)
JOBS = {each.JOB.name: each.JOB for each in (*_OFFICE, invoices, downloads, leases, bug, quotes)}
