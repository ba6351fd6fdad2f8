"""A chat's commands that run in the background, and the tool that reads and stops them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field

from tillerman.core.errors import TillermanError, ToolError
from tillerman.core.records import FileChange
from tillerman.core.schemas import object_schema
from tillerman.system.cancellation import CancellationToken, Cancelled, wait_for_all
from tillerman.tools.commands.change_list import change_notes
from tillerman.tools.commands.output import CommandOutput
from tillerman.tools.tool import Tool
from tillerman.undo.recording import Recording

MOST_JOBS = 8
SHOWN_CHARACTERS = 20_000
LONGEST_WAIT = 240
STORING_SECONDS = 1
"""How long a job's end waits for its last scan, which another chat's command may hold up."""
Work = Callable[[CommandOutput], Awaitable[str]]
"""Runs a program to its end, and returns how it ended."""


@dataclass(eq=False)
class Job:
    number: int
    command: str
    run: str
    token: CancellationToken
    untold: list[FileChange]
    """What scans have found that it has changed, since the last report."""
    unread: CommandOutput = field(default_factory=CommandOutput)
    latest: str = ""
    """The end of its output, for the user."""
    ending: str = ""
    """Empty while it runs."""
    began: float = field(default_factory=time.monotonic)
    task: asyncio.Task[None] = field(init=False)

    def hear(self, text: str) -> None:
        self.latest = (self.latest + text)[-SHOWN_CHARACTERS:]

    def report(self) -> str:
        """The new output, the state and the new changes, for the model."""
        state = self.ending or f"Still running after {time.monotonic() - self.began:.0f} s."
        lines = [self.unread.take().rstrip(), f"[Command {self.number}: {state}]"]
        lines += change_notes(self.untold)
        self.untold.clear()
        return "\n".join(lines).lstrip()


class Jobs:
    """A chat's background commands. `changed` is called when one starts, is stored, or ends."""

    def __init__(self, changed: Callable[[], object]) -> None:
        self.all: list[Job] = []
        self._changed = changed

    def running(self, runs: Collection[str] | None = None) -> list[Job]:
        return [job for job in self.all if not job.ending and (runs is None or job.run in runs)]

    def check_room(self) -> None:
        if len(self.running()) >= MOST_JOBS:
            raise ToolError(f"{MOST_JOBS} commands are running already. Stop one first.")

    def start(
        self, command: str, recording: Recording, work: Work, untold: list[FileChange]
    ) -> Job:
        """Start a job. It outlives the run that started it, unless that run is stopped."""
        task = recording.task
        job = Job(len(self.all) + 1, command, task.run, task.token.child(), untold)
        job.unread.listener = job.hear
        job.task = asyncio.create_task(self._run(job, recording, work))
        self.all.append(job)
        self._changed()
        return job

    async def stop(self, jobs: Collection[Job], by: str = "The user has stopped it.") -> None:
        """Stop them, and wait until they have ended."""
        for job in jobs:
            job.token.cancel(by)
        await wait_for_all([job.task for job in jobs])

    def tool(self) -> Tool:
        description = "Read the new output of a background command, wait for its end, or stop it."
        wait = {"type": "integer", "minimum": 0, "description": "Seconds to wait for its end"}
        optional = {"wait": wait, "stop": {"type": "boolean"}}
        schema = object_schema({"number": {"type": "integer"}}, optional)
        return Tool("check_command", description, schema, self._check, source="built-in")

    async def _check(self, number: int, wait: int = 5, stop: bool = False) -> str:
        if not 0 < number <= len(self.all):
            raise ToolError(f"There is no command {number}. Commands end when the app closes.")
        job = self.all[int(number) - 1]
        if stop:
            await self.stop([job], "You have stopped it.")
        await asyncio.wait([job.task], timeout=min(wait, LONGEST_WAIT))
        return job.report()

    async def _run(self, job: Job, recording: Recording, work: Work) -> None:
        ending = "It has failed."
        try:
            with job.token.interrupts():
                ending = await work(job.unread)
        except Cancelled as cancel:
            ending = cancel.reason
        except (TillermanError, OSError) as error:
            ending = str(error)
        finally:
            storing = recording.end()
            storing.add_done_callback(lambda _: self._changed())
            await asyncio.wait([storing], timeout=STORING_SECONDS)
            job.ending = ending
            self._changed()
