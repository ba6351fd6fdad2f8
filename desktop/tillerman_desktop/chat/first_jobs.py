"""The jobs that an empty chat suggests, chosen by the kinds and names of its folder's files."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from tillerman.core.errors import TillermanError
from tillerman.host.chats.session import ChatSession
from tillerman.host.host import Host
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import in_stoppable_thread
from tillerman.tools.files import browsing
from tillerman.undo.kinds import has_secret_name
from tillerman_desktop.chat.opening import workspace_at
from tillerman_desktop.ui.words import tr

MOST_JOBS = 3
MOST_LOOKED_AT = 1000
LONGEST_NAMED = 60
MANY = 3
UNTIDY = 30
"""So many files outside any subfolder, if they are of several kinds."""
_TEXTS = (".docx", ".doc", ".odt", ".rtf", ".pdf")
_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".csv")
_SCANS = (".pdf", ".jpg", ".jpeg", ".png", ".heic", ".tif", ".tiff")
_INVOICE = r"invoices?|inv|receipts?|bills?|rechnung\w*|factur[ae]s?"
_CONTRACT = r"contracts?|agreements?|leases?|nda|msa|\w*vertrag|contrats?|contratos?"
_STATEMENT = r"bank|statements?|kontoauszug"
_BOOKS = r"ledger|books|cashbook|accounts|bookkeeping"
_FORM = r"forms?|application|antrag|formulaire"


async def first_jobs(chat: ChatSession) -> list[str]:
    plan = chat.plan()
    if not plan.workspace:
        return [tr("What is 18% of 1,250?"), tr("Translate into French: see you on Monday")]
    may_write = chat.mode != "read-only"
    paths = await in_stoppable_thread(_newest_first, chat.host, plan.workspace)
    if plan.label != "local/small":
        return jobs_for(paths, may_write)
    if may_write and not paths:  # The small model is known to finish these two.
        return [tr("Make a file errands.txt that says: buy stamps and soap")]
    return [tr("Which files are in this folder?")]


def jobs_for(paths: Sequence[str], may_write: bool) -> list[str]:
    """The jobs that fit these files best. A job that names a file takes the first that fits."""
    fitting = [text for text, writes in _fitting(paths) if may_write or not writes]
    return fitting[:MOST_JOBS]


def _newest_first(host: Host, folder: str, token: CancellationToken) -> list[str]:
    try:
        files = list(islice(browsing.files(workspace_at(host, folder), token), MOST_LOOKED_AT))
    except TillermanError:  # Sending says what is wrong with the folder.
        return []
    files.sort(key=lambda each: each.modified, reverse=True)
    return [each.path for each in files if not has_secret_name(each.path)]


def _fitting(paths: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Yield each job that fits, the most telling first, and whether it writes files."""
    short = [path for path in paths if len(path) <= LONGEST_NAMED]
    loose = [Path(path).suffix.lower() for path in paths if "/" not in path]
    if len(loose) >= UNTIDY and len(set(loose)) > MANY:
        yield tr("Sort the loose files here into subfolders"), True
    if len(_matching(paths, _SCANS, _INVOICE)) >= MANY:
        yield tr("Put the invoices and receipts into one table"), True
    statements = _matching(short, (".pdf", *_TABLES), _STATEMENT)
    books = [each for each in _matching(short, _TABLES, _BOOKS) if each not in statements]
    if statements and books:
        yield tr("Reconcile {} with {}").format(statements[0], books[0]), True
    if len(_matching(paths, _TEXTS, _CONTRACT)) >= MANY:
        yield tr("List the deadlines and notice periods in each contract"), False
    texts = _matching(short, _TEXTS)
    if pair := _versions(texts):
        yield tr("Compare {} with {}").format(*pair), False
    contracts = _matching(short, _TEXTS, _CONTRACT)
    if contracts:
        yield tr("Point out the risks in {}").format(contracts[0]), False
    if forms := _matching(short, (".pdf", ".docx"), _FORM):
        yield tr("Help me fill in {}").format(forms[0]), True
    if tables := _matching(short, _TABLES):
        yield tr("Write a short report with a chart from {}").format(tables[0]), True
        yield tr("Check {} for mistakes").format(tables[0]), False
    if decks := _matching(short, (".pptx",)):
        yield tr("Proofread the slides of {}").format(decks[0]), False
    if texts:
        yield tr("Summarise {}").format(texts[0]), False
    if paths:
        yield tr("Give me an overview of this folder"), False
    else:
        yield tr("Make a workbook for a monthly budget"), True
        yield tr("Draft a letter as a Word document"), True


def _matching(paths: Sequence[str], suffixes: tuple[str, ...], words: str = "") -> list[str]:
    """The files of these kinds. With `words`, only those with one of them in their path."""
    found = [path for path in paths if path.lower().endswith(suffixes)]
    if not words:
        return found
    pattern = re.compile(rf"\b({words})\b")
    return [path for path in found if pattern.search(re.sub(r"[\d_]", " ", path.lower()))]


def _versions(paths: Sequence[str]) -> tuple[str, str] | None:
    """The older and the newer of two files whose names differ only by a mark such as v2."""
    newest: dict[str, str] = {}
    for path in paths:
        name = re.sub(
            r"\b(v ?\d+|draft|final|revised|old|new)\b", "", path.lower().replace("_", " ")
        )
        name = re.sub(r"\W", "", name)
        if name in newest:
            return path, newest[name]
        newest[name] = path
    return None
