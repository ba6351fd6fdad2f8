"""The times that can be picked in plain words, and the cron lines that they stand for."""

import re
from dataclasses import dataclass
from typing import Literal

from PySide6.QtCore import QLocale, QTime

from tillerman.core.listing import listed
from tillerman_desktop.ui.words import tr

Repeat = Literal["day", "weekdays", "days", "month", "hours", "minutes"]
HOUR_STEPS = (1, 2, 3, 4, 6, 8, 12)
MINUTE_STEPS = (1, 2, 5, 10, 15, 20, 30)
"""Only steps that divide a day or an hour: with others, cron's last gap would be shorter."""
LAST_DAY = "L"
MONTH_DAYS = (*map(str, range(1, 29)), LAST_DAY)
"""The days that every month has."""
WEEKDAYS = (1, 2, 3, 4, 5)
_DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@dataclass(frozen=True, slots=True)
class Timing:
    repeat: Repeat = "day"
    hour: int = 9
    minute: int = 0
    days: tuple[int, ...] = (1,)
    """Monday is 1 and Sunday is 7."""
    month_day: str = "1"
    step: int = 1
    """The hours or minutes between two runs."""

    @property
    def cron(self) -> str:
        time = f"{self.minute} {self.hour}"
        days = ",".join(str(day % 7) for day in self.days)
        every = "*" if self.step == 1 else f"*/{self.step}"
        lines = {
            "day": f"{time} * * *",
            "weekdays": f"{time} * * 1-5",
            "days": f"{time} * * {days}",
            "month": f"{time} {self.month_day} * *",
            "hours": f"0 {every} * * *",
            "minutes": f"{every} * * * *",
        }
        return lines[self.repeat]

    @property
    def in_words(self) -> str:
        time = clock_time(self.hour, self.minute)
        match self.repeat:
            case "day":
                return tr("Every day at {}").format(time)
            case "weekdays":
                return tr("Every weekday at {}").format(time)
            case "days":
                names = [QLocale().dayName(day) for day in self.days]
                return tr("Every {} at {}").format(listed(names), time)
            case "month" if self.month_day == LAST_DAY:
                return tr("On the last day of every month at {}").format(time)
            case "month":
                return tr("On day {} of every month at {}").format(self.month_day, time)
            case "hours" if self.step == 1:
                return tr("Every hour")
            case "hours":
                return tr("Every {} hours").format(self.step)
            case _ if self.step == 1:
                return tr("Every minute")
            case _:
                return tr("Every {} minutes").format(self.step)


def clock_time(hour: int, minute: int) -> str:
    locale = QLocale()
    is_twelve_hour = "a" in locale.timeFormat(QLocale.FormatType.ShortFormat).lower()
    return locale.toString(QTime(hour, minute), "h:mm AP" if is_twelve_hour else "HH:mm")


def typed_time(text: str) -> tuple[int, int] | None:
    """The hour and minute of "6:52", "18.30" or "6 pm". None if the text is no time of day."""
    for locale in (QLocale(), QLocale.c()):
        for form in ("H:mm", "H.mm", "H", "h:mmAP", "h.mmAP", "hAP"):
            spaced = form.replace("AP", " AP")
            for time in (locale.toTime(text.strip(), each) for each in (form, spaced)):
                if time.isValid():
                    return time.hour(), time.minute()
    return None


def timing_of(cron: str) -> Timing | None:
    """The timing that fires exactly when the cron line does. None if there is no such timing."""
    match cron.upper().split():
        case [minutes, "*", "*", "*", "*"] if _step(minutes) in MINUTE_STEPS:
            return Timing("minutes", step=_step(minutes))
        case ["0", hours, "*", "*", "*"] if _step(hours) in HOUR_STEPS:
            return Timing("hours", step=_step(hours))
        case [minute, hour, month_day, "*", weekdays] if minute.isdecimal() and hour.isdecimal():
            return _at_one_time(int(hour), int(minute), month_day, weekdays)
    return None


def _at_one_time(hour: int, minute: int, month_day: str, weekdays: str) -> Timing | None:
    if hour > 23 or minute > 59:
        return None
    if weekdays == "*" and month_day == "*":
        return Timing("day", hour, minute)
    if weekdays == "*" and month_day in MONTH_DAYS:
        return Timing("month", hour, minute, month_day=month_day)
    days = _days(weekdays)
    if not days or month_day != "*":
        return None
    return Timing("weekdays" if days == WEEKDAYS else "days", hour, minute, days)


def _step(field: str) -> int:
    """The step of a field such as "*/5". It is 0 for any other field."""
    found = re.fullmatch(r"\*(?:/(\d+))?", field)
    if not found:
        return 0
    return int(found[1] or 1)


def _days(field: str) -> tuple[int, ...]:
    """The days of a field such as "1-3,SAT". There are none for any other field."""
    for number, name in enumerate(_DAY_NAMES, 1):
        field = field.replace(name.upper(), str(number % 7))
    days = set[int]()
    for part in field.split(","):
        found = re.fullmatch(r"([0-7])(?:-([0-7]))?", part)
        if not found or found[1] > (found[2] or found[1]):
            return ()
        days.update(day or 7 for day in range(int(found[1]), int(found[2] or found[1]) + 1))
    return tuple(sorted(days))
