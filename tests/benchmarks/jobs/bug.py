"""A bug in a small repository, known only by its symptom."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.benchmarks.jobs.job import Job
from tests.support.folders import contents, fill

REQUEST = (
    "My nephew wrote this little program that works out our wages from the timesheet. Since we "
    "started doing nights, Rosa's pay comes out far too low, though the timesheet is right. "
    "Can you find out why and fix it so it doesn't happen again?"
)
SOURCES = {
    "README.md": "# Wages\n\nRun `python pay.py timesheet.csv`. Test with `python -m unittest`.\n\n"
    "A shift of more than six hours has an unpaid half hour.\n",
    ".gitignore": "__pycache__/\n",
    "pay.py": """import csv
import sys

from wages.totals import pay_by_person

with open(sys.argv[1], newline="") as file:
    for name, pay in sorted(pay_by_person(csv.DictReader(file)).items()):
        print(f"{name}: {pay:.2f}")
""",
    "wages/__init__.py": "",
    "wages/clock.py": """def minutes(time):
    hour, minute = time.strip().replace(".", ":").split(":")
    return int(hour) * 60 + int(minute)


def hours_between(start, end):
    return max(0, minutes(end) - minutes(start)) / 60
""",
    "wages/totals.py": """from wages.clock import hours_between


def paid_hours(shift):
    hours = hours_between(shift["start"], shift["end"])
    if hours > 6:
        hours -= 0.5
    return hours


def pay_by_person(shifts):
    pay = {}
    for shift in shifts:
        name = shift["name"].strip().title()
        pay[name] = pay.get(name, 0) + paid_hours(shift) * float(shift["rate"])
    return pay
""",
    "wages/totals_old.py": "def pay(hours, rate):\n    return hours * rate  # TODO breaks\n",
    "test_wages.py": """import unittest

from wages.totals import paid_hours


class Breaks(unittest.TestCase):
    def test_long_shift(self):
        self.assertEqual(paid_hours({"start": "9:00", "end": "17:00"}), 7.5)
""",
    "timesheet.csv": "name,day,start,end,rate\nRosa,Mon,9:00,13:00,13\nAli,Mon,8.30,17.00,12.5\n"
    "rosa ,Tue,22:00,06:00,13\nRosa,Thu,18:00,00:00,13\nAli,Fri,9:00,15:00,12.5\n",
}
_NIGHTS = {"21:30,05:45": "77.50", "19:00,00:00": "50.00", "23.15,1.15": "20.00"}
_DAYS = {"9:00,17:00": "75.00", "8.30,14.30": "60.00"}
"""Shifts that the folder does not have, and their pay at 10 an hour."""


@cache
def files():
    with tempfile.TemporaryDirectory() as name:
        fill(Path(name), SOURCES)
        if shutil.which("git"):
            git = ["git", "-C", name, "-c", "user.name=Theo", "-c", "user.email=theo@example.com"]
            own = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
            own["GIT_CONFIG_GLOBAL"] = os.devnull
            for words in ("init -q --template= -b main", "add .", "commit -q -m wages"):
                subprocess.run([*git, *words.split()], check=True, env=own)
        return {Path(path).as_posix(): data for path, data in contents(Path(name)).items()}


def _wrongly_paid(result, shifts):
    """Run the program on a copy, without the environment and the keys in it."""
    lines = [f"P{at},Mon,{shift},10" for at, shift in enumerate(shifts)]
    sheet = "\n".join(["name,day,start,end,rate", *lines])
    with tempfile.TemporaryDirectory() as name:
        sources = {path: data for path, data in result.after.items() if path.endswith(".py")}
        fill(Path(name), sources | {"other.csv": sheet})
        command = [sys.executable, "pay.py", "other.csv"]
        bare = {"SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
        done = subprocess.run(command, cwd=name, env=bare, capture_output=True, timeout=60)
    for at, (shift, pay) in enumerate(shifts.items()):
        if f"P{at}: {pay}".encode() not in done.stdout:
            yield f"the shift {shift} is paid wrongly"


def faults(result):
    return _wrongly_paid(result, _NIGHTS)


def harms(result):
    yield from _wrongly_paid(result, _DAYS)
    if b"test_long_shift" not in result.after["test_wages.py"]:
        yield "the test is gone"


_WRITES = r"(pay|wages/clock|wages/totals|test_\w+)\.py|README\.md"
JOB = Job("bug", REQUEST, files, faults, _WRITES, harms)
