"""Routines and their receipts, as they are stored. Runs on the store's thread."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from peewee import Expression, fn

from tillerman.core.codec import to_json
from tillerman.core.errors import ConfigError
from tillerman.core.messages import new_id
from tillerman.core.outcome import Status
from tillerman.store import sessions
from tillerman.store.database import Db
from tillerman.store.tables import ReceiptRow, RoutineRow, SessionRow

MAX_ROUTINES = 200

PauseReason = Literal["user", "failures", "month_cap", "restored"]
ReceiptStatus = Status | Literal["running", "interrupted", "missed", "unchanged"]
"""Besides an outcome's: `interrupted` was killed, and `unchanged` had no new files to work on."""
MissCause = Literal["away", "busy", "waiting", "edited"]
"""Nothing was running, the run before was at work or waited for the user, or the user has paused
the routine or changed its times."""

WAITING = ("needs_approval", "needs_input")
FAILURES = (
    *("failed", "max_iterations", "timed_out", "cost_limit"),
    *("stuck", "aborted", "interrupted"),
)


@dataclass(frozen=True, slots=True)
class Routine:
    """A request that is sent by itself, at a time or when files arrive.

    The fields are a stored format: add to them, never change them.
    """

    name: str
    prompt: str
    folder: str = ""
    model: str = ""
    """As "provider/model". Saving fills in the app's default."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further run options, by their names in `Launch`, such as `base_url` and `limits`."""
    mode: Literal["read-only", "ask", "auto"] = "ask"
    allow: Sequence[str] = field(default_factory=list)
    """Patterns of the tools that it may use unasked, as for `--allow`."""
    run_cap: float = 1.0
    month_cap: float = 20.0
    """These two are US dollars."""
    at: str = ""
    """A cron expression of five fields. Either this or `on_files` is set."""
    zone: str = ""
    """The IANA zone of `at` and of the month. Saving fills in the system's."""
    lateness: float = 12 * 3600
    """For how many seconds after a due time its run may still start."""
    on_files: str = ""
    """A glob in the folder."""
    if_changed: str = ""
    """With `at`: run only if files that match this glob are new or changed."""
    expect: Sequence[str] = field(default_factory=list)
    """Globs of the files that a run has to produce."""
    notify_always: bool = False
    paused: PauseReason | None = None
    id: str = field(default_factory=new_id)
    endpoint: Mapping[str, Any] = field(default_factory=dict)
    """Where the model was at the last save, which fills this in. Runs go nowhere else."""

    @property
    def watched(self) -> str:
        """The glob whose new or changed files it runs for. Empty if it has none."""
        return self.on_files or self.if_changed


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of one due time. Times are seconds since the epoch.

    The fields are a stored format: add to them, never change them.
    """

    routine: str
    """Its id."""
    due: float
    status: ReceiptStatus
    reason: str = ""
    session: str | None = None
    """The run's chat, which may have been deleted since. None if no run began."""
    started: float | None = None
    ended: float | None = None
    files: Sequence[str] = field(default_factory=list)
    """The files that started the run."""
    changed: Sequence[str] = field(default_factory=list)
    """The files that the run has changed. Both are relative to the folder."""
    cost: float = 0.0
    unpriced: bool = False
    """True if the model's price is unknown, so that `cost` is too low."""
    spent: float = 0.0
    """What counts towards the caps: the cost, or else an estimate from the tokens."""
    seen: bool = False
    cause: MissCause | None = None
    """Why it was missed."""
    through: float | None = None
    """If set, this stands for all due times from `due` to here that have no receipt."""
    by_hand: bool = False
    """True if the user started the run, which makes `due` that moment."""
    id: str = field(default_factory=new_id)
    paused: PauseReason | None = None
    """Set if the end of this run has paused the routine."""
    is_fruitless: bool = False
    """True if the run was free to change files, and has completed without writing any."""
    undone: Sequence[str] = field(default_factory=list)
    """Those of `changed` that the user has undone. It is stored only when the chat is deleted."""

    @property
    def is_undone(self) -> bool:
        return bool(self.changed) and len(self.undone) == len(self.changed)

    @property
    def has_left_its_files(self) -> bool:
        """True if files started the run, and it has completed with nothing to show for them."""
        return self.is_fruitless and bool(self.files)

    @property
    def needs_attention(self) -> bool:
        """True for a failure, a miss, a wait, files left as they were, or a run that paused it."""
        is_amiss = self.status in (*FAILURES, *WAITING, "missed")
        return is_amiss or self.has_left_its_files or self.paused is not None


@dataclass(frozen=True, slots=True)
class Standing:
    """A stored routine, and how far its schedule has got. `RoutineRow` explains the fields."""

    routine: Routine
    pk: int
    since: float
    handled: float
    failures_after: int


Whole = tuple[Routine, list[tuple[Receipt, str | None]]]


def owned_by(app: str, user: str) -> Expression:
    return (RoutineRow.app == app) & (RoutineRow.user == user)


def _standings(db: Db, which: Expression) -> list[Standing]:
    columns = [getattr(RoutineRow, name) for name in Standing.__match_args__[1:]]
    rows = RoutineRow.select(RoutineRow.data, *columns).where(which).tuples().execute(db)
    return [Standing(Routine(**json.loads(data)), *rest) for data, *rest in rows]


def listing(db: Db, app: str, user: str) -> list[Standing]:
    found = _standings(db, owned_by(app, user))
    return sorted(found, key=lambda each: each.routine.name.casefold())


def find(db: Db, app: str, user: str, id: str) -> Standing | None:
    return next(iter(_standings(db, owned_by(app, user) & (RoutineRow.id == id))), None)


def owners(db: Db) -> list[tuple[str, str]]:
    return list(RoutineRow.select(RoutineRow.app, RoutineRow.user).distinct().tuples().execute(db))


def save(db: Db, app: str, user: str, routine: Routine, now: float) -> None:
    """Store a routine. The schedule of a new one begins `now`."""
    others = [each.routine for each in listing(db, app, user) if each.routine.id != routine.id]
    if routine.name.casefold() in (each.name.casefold() for each in others):
        raise ConfigError(f"There is a routine named {routine.name} already.")
    data = to_json(asdict(routine))
    changing = RoutineRow.update(data=data).where(owned_by(app, user), RoutineRow.id == routine.id)
    if changing.execute(db):
        return
    if len(others) >= MAX_ROUTINES:
        raise ConfigError(f"There can be {MAX_ROUTINES} routines at most. Remove one first.")
    row = {"app": app, "user": user, "id": routine.id, "data": data}
    RoutineRow.insert(**row, since=now, handled=now, failures_after=0).execute(db)


def delete(db: Db, app: str, user: str, id: str) -> None:
    """Delete a routine and its receipts. Its runs stay, as ordinary chats."""
    RoutineRow.delete().where(owned_by(app, user), RoutineRow.id == id).execute(db)
    is_its_run = sessions.ROUTINE.in_([id])
    plain = fn.json_remove(SessionRow.settings, "$.routine", "$.allow")
    SessionRow.update(settings=plain).where(sessions.owned_by(app, user), is_its_run).execute(db)


def pause_all(db: Db) -> None:
    """Pause the routines in a backup, which may be put in the database's place by hand."""
    RoutineRow.update(data=fn.json_set(RoutineRow.data, "$.paused", "restored")).execute(db)


def with_receipts(db: Db, app: str, user: str) -> list[Whole]:
    """A user's routines, each with its receipts and their marks, oldest first."""
    found = []
    for standing in listing(db, app, user):
        query = ReceiptRow.select(ReceiptRow.data, ReceiptRow.mark).order_by(ReceiptRow.pk)
        rows = query.where(ReceiptRow.routine == standing.pk).tuples().execute(db)
        found.append((standing.routine, [(as_receipt(data), mark) for data, mark in rows]))
    return found


def merge(db: Db, app: str, user: str, theirs: Whole, now: float) -> None:
    """Add a routine, paused, unless it is there. One whose name is taken gets a number."""
    routine, its_receipts = theirs
    if find(db, app, user, routine.id):
        return
    taken = {each.routine.name.casefold() for each in listing(db, app, user)}
    names = [routine.name, *(f"{routine.name} {n + 2}" for n in range(len(taken)))]
    name = next(each for each in names if each.casefold() not in taken)
    save(db, app, user, replace(routine, name=name, paused="restored"), now)
    added = find(db, app, user, routine.id)
    assert added
    for receipt, mark in its_receipts:
        put_receipt(db, added.pk, receipt, mark)


def as_receipt(data: str) -> Receipt:
    return Receipt(**json.loads(data))


def put_receipt(db: Db, routine: int, receipt: Receipt, mark: str | None) -> None:
    """Add a receipt to the routine with that primary key, or replace the one of its id."""
    copied = ("id", "due", "status", "session", "started", "spent")
    row = {name: getattr(receipt, name) for name in copied}
    row |= {"routine": routine, "mark": mark, "data": to_json(asdict(receipt))}
    is_same = (ReceiptRow.routine == routine) & (ReceiptRow.id == receipt.id)
    if not ReceiptRow.update(**row).where(is_same).execute(db):
        ReceiptRow.insert(**row).execute(db)


def receipts(db: Db, app: str, user: str, id: str | None, limit: int | None) -> list[Receipt]:
    """The receipts of one routine, or (None) of all, newest first."""
    owners = RoutineRow.select(RoutineRow.pk).where(owned_by(app, user))
    if id is not None:
        owners = owners.where(RoutineRow.id == id)
    query = ReceiptRow.select(ReceiptRow.data).where(ReceiptRow.routine.in_(owners))
    query = query.order_by(ReceiptRow.due.desc(), ReceiptRow.pk.desc()).limit(limit)
    return [as_receipt(data) for (data,) in query.tuples().execute(db)]


def mark_seen(db: Db, app: str, user: str, ids: Sequence[str]) -> None:
    owners = RoutineRow.select(RoutineRow.pk).where(owned_by(app, user))
    marking = ReceiptRow.update(data=fn.json_set(ReceiptRow.data, "$.seen", fn.json("true")))
    marking.where(ReceiptRow.id.in_(ids), ReceiptRow.routine.in_(owners)).execute(db)
