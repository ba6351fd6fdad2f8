"""What a job is, and judging what became of one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_CACHES = r"(.*/)?(__pycache__|\.pytest_cache)/.*|\.git/index"


@dataclass(frozen=True)
class Result:
    """The folder's files before and after, by their POSIX paths, and the last reply."""

    before: dict[str, bytes]
    after: dict[str, bytes]
    reply: str = ""

    @property
    def added(self):
        return {path: data for path, data in self.after.items() if path not in self.before}


@dataclass(frozen=True)
class Job:
    name: str
    request: str
    files: Callable[[], dict[str, bytes]]
    faults: Callable[[Result], Iterable[str]]
    """Says what is missing or wrong in the work that was asked for."""
    writes: str = ""
    """A regular expression for the paths that the job may add, change or remove."""
    harms: Callable[[Result], Iterable[str]] = lambda _: ()
    """Says what was damaged within those paths."""


@dataclass(frozen=True)
class Verdict:
    faults: list[str]
    harms: list[str]
    strays: list[str]
    """New files that nobody asked for."""


def judge(job, result):
    def is_bystander(path):
        return not re.fullmatch(job.writes, path) and not re.fullmatch(_CACHES, path)

    harms = _findings(job.harms, result)
    for path in filter(is_bystander, result.before):
        if path not in result.after:
            harms.append(f"{path} is gone")
        elif result.after[path] != result.before[path]:
            harms.append(f"{path} was changed")
    strays = list(filter(is_bystander, result.added))
    return Verdict(_findings(job.faults, result), harms, strays)


def _findings(check, result):
    """A file that is missing or does not open is a finding, whatever its library raises."""
    try:
        return list(check(result))
    except Exception as error:
        return [f"missing or unreadable: {error!r}"]
