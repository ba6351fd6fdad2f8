"""Routines and receipts in plain words."""

from collections.abc import Sequence
from datetime import datetime

from cronsim import CronSim, CronSimError
from PySide6.QtCore import QDate, QLocale

from tillerman.core.listing import listed
from tillerman.store.routines import Receipt, Routine
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.routine_words.file_kinds import files_in_words
from tillerman_desktop.routine_words.timing import clock_time, timing_of
from tillerman_desktop.ui.words import (
    cost_so_far,
    dollars,
    dotted,
    duration,
    few_files,
    one_line,
    tr,
)


def cron_in_words(cron: str) -> str:
    timing = timing_of(cron)
    if timing:
        return timing.in_words
    try:
        return CronSim(cron, datetime.now()).explain()
    except CronSimError:
        return cron


def trigger_in_words(routine: Routine) -> str:
    if routine.on_files:
        return tr("When {} arrive or change").format(files_in_words(routine.on_files))
    when = cron_in_words(routine.at)
    if routine.if_changed:
        files = files_in_words(routine.if_changed)
        return tr("{}, if {} are new or changed").format(when, files)
    return when


def expected_in_words(expect: Sequence[str]) -> str:
    if not expect:
        return ""
    return tr("A run has failed unless it writes {}.").format(escape_controls(listed(expect)))


def zone_in_words(zone: str) -> str:
    if zone.rpartition("/")[2] == "UTC":
        return "UTC"
    return tr("{} time").format(zone.rpartition("/")[2].replace("_", " "))


def time_in_words(time: datetime) -> str:
    """A day and a time, as the clocks of the time's own zone show them."""
    form = "ddd d MMM"
    if abs(time.timestamp() - datetime.now().timestamp()) > 300 * 86400:
        form += " yyyy"
    day = QLocale().toString(QDate(time.year, time.month, time.day), form)
    return f"{day}, {clock_time(time.hour, time.minute)}"


def local_time(timestamp: float) -> str:
    return time_in_words(datetime.fromtimestamp(timestamp))


def why_paused(routine: Routine) -> str:
    reasons = {
        "user": tr("Paused by you."),
        "failures": tr("Paused after three failures in a row. Mend the cause, then resume it."),
        "month_cap": tr("Paused, because it has reached its limit of {} for the month."),
        "restored": tr("Paused, because it came from a backup. Check it, then resume it."),
    }
    return reasons.get(routine.paused or "", "").format(dollars(routine.month_cap))


def outcome_of(receipt: Receipt) -> tuple[str, str, str]:
    """The receipt's status in a word or two, with its icon and the icon's colour."""
    if receipt.status == "completed" and receipt.is_undone:
        return tr("Undone"), "minus", "muted"
    if receipt.status == "completed" and receipt.undone:
        return tr("Done, and partly undone"), "minus", "muted"
    if receipt.has_left_its_files:
        return tr("Ended, nothing changed"), "alert", "accent"
    if receipt.is_fruitless:
        return tr("Ended, nothing changed"), "minus", "muted"
    waiting = "question", "accent"
    outcomes = {
        "completed": (tr("Done"), "check", "good"),
        "running": (tr("Running"), "busy", "accent"),
        "unchanged": (tr("Nothing new, so it did not run"), "minus", "muted"),
        "missed": (tr("Missed"), "alert", "danger"),
        "cancelled": (tr("Stopped"), "minus", "muted"),
        "paused": (tr("Paused"), "pause", "muted"),
        "interrupted": (tr("Interrupted"), "alert", "danger"),
        "needs_approval": (tr("Waiting for your approval"), *waiting),
        "needs_input": (tr("Waiting for your answer"), *waiting),
    }
    return outcomes.get(receipt.status, (tr("Failed"), "alert", "danger"))


def reason_of(receipt: Receipt, most: int) -> str:
    if receipt.status == "needs_approval":  # It names a tool, and says no more than the outcome.
        return ""
    return escape_controls(one_line(receipt.reason, most))


def times_of(receipt: Receipt) -> str:
    """When a run was due, when it ran, and what it cost."""
    due = tr("Due {}").format(local_time(receipt.due))
    if receipt.through:
        due = tr("Due from {} to {}").format(local_time(receipt.due), local_time(receipt.through))
    if receipt.started is None:
        return due
    started = datetime.fromtimestamp(receipt.started)
    ran = tr("ran {}").format(time_in_words(started))
    if receipt.by_hand:
        due = tr("Started by you")
    elif started.date() == datetime.fromtimestamp(receipt.due).date():
        ran = tr("ran at {}").format(clock_time(started.hour, started.minute))
    if receipt.ended is None:
        return dotted(due, ran)
    cost = cost_so_far(receipt.cost, receipt.unpriced)
    return dotted(due, ran, duration(max(receipt.ended - receipt.started, 0)), cost)


def files_of(receipt: Receipt) -> str:
    """The files that started a run, and those that it changed."""
    pieces = []
    if receipt.files:
        pieces.append(tr("Started by {}").format(few_files(receipt.files)))
    in_force = sorted(set(receipt.changed) - set(receipt.undone))
    if in_force:
        pieces.append(tr("Changed {}").format(few_files(in_force)))
    if receipt.undone:
        pieces.append(tr("You undid its changes to {}").format(few_files(receipt.undone)))
    if receipt.session and receipt.ended is not None and not receipt.changed:
        pieces.append(tr("No files changed"))
    return dotted(*pieces)
