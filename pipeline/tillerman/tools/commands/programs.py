"""Running a program for a tool: confined or not, to its end or in the background."""

import asyncio
import math
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from tillerman.core.errors import ToolError
from tillerman.core.messages import new_id
from tillerman.core.records import FileChange
from tillerman.documents.kept_scans import FOR_SCRIPTS
from tillerman.system import platforms, spawn
from tillerman.system.cancellation import uninterrupted, wait_for_all
from tillerman.system.sandbox.bounds import Bounds, git_identity
from tillerman.system.sandbox.guard import refused_paths
from tillerman.system.sandbox.sandbox import STARTED
from tillerman.system.threads import in_thread
from tillerman.tools.access import FolderContext
from tillerman.tools.commands import confinement, interpreter
from tillerman.tools.commands.boundary_hints import hints
from tillerman.tools.commands.confinement import ExtraReach
from tillerman.tools.commands.jobs import Job
from tillerman.tools.commands.output import NO_OUTPUT, CommandOutput, with_notes
from tillerman.tools.commands.proxy import Proxy, host_names
from tillerman.tools.files.chat_scans import collect_scans
from tillerman.tools.web import fetching

LIVE_CHARACTERS = 8000
LIVE_SECONDS = 0.05
FIRST_OUTPUT_SECONDS = 1
LEAST_FREE_BYTES = 500_000_000
"""A confined command that fills the disk beyond this is stopped."""
DISK_SECONDS = 0.25
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "PYTHONUNBUFFERED": "1"}
"""So that `git status` changes nothing, and a script's output comes as it is printed."""


@dataclass(frozen=True, slots=True)
class Program:
    command: Sequence[str]
    request: ExtraReach = field(default_factory=ExtraReach)
    input: bytes = b""
    variables: Mapping[str, str] = field(default_factory=dict)
    has_python: bool = False
    """True if it is given the app's Python and `tillerman_files`. A user's own command is not."""


async def run_program(context: FolderContext, program: Program) -> str:
    """Run a program and return its output. If it fails, raise `ToolError` with the output."""
    unshown = ""
    timer = None

    def hear(text: str) -> None:
        nonlocal unshown, timer
        unshown = (unshown + text)[-LIVE_CHARACTERS:]
        timer = timer or asyncio.get_running_loop().call_later(LIVE_SECONDS, show)

    def show() -> None:
        nonlocal unshown, timer
        context.progress(unshown)
        unshown = ""
        timer = None

    dated: Path | str = ""
    if context.recording and context.recording.marker:
        dated = context.recording.marker.file
    output = CommandOutput(hear)
    try:
        code, notes = await _run(context, program, output, dated)
    finally:
        if timer:
            timer.cancel()
    text = output.take()
    if code:
        notes = [f"[Exit code {code}]", *notes]
    text = with_notes(text, notes)
    if code:
        raise ToolError(text)
    return text or NO_OUTPUT


async def start_program(context: FolderContext, program: Program, title: str) -> str:
    """Start a program in the background, and return its first output."""
    access = context.access
    recording = context.recording
    if access is None or recording is None:
        raise ToolError("No command can run in the background here, since Undo cannot cover it.")
    access.jobs.check_room()

    async def work(dated: Path, output: CommandOutput) -> str:
        code, notes = await _run(context, program, output, dated)
        return " ".join([f"Ended with exit code {code}.", *notes])

    untold: list[FileChange] = []

    def hear(changes: Sequence[FileChange]) -> None:
        untold.extend(changes)
        access.losses.hear(context.scope, changes)

    async def start() -> Job:
        further = await recording.in_background(hear)
        assert further.marker
        return access.jobs.start(title, further, partial(work, further.marker.file), untold)

    job = await uninterrupted(start())
    await asyncio.wait([job.task], timeout=FIRST_OUTPUT_SECONDS)
    report = job.report()
    if not job.ending:
        report += " Use check_command to read more, wait for it or stop it."
    return report


async def _run(
    context: FolderContext, program: Program, output: CommandOutput, dated: Path | str
) -> tuple[int, list[str]]:
    """Return the exit code, and notes on the boundaries that the program has met.

    The supervisor sets the date of the file `dated` when the last process has ended.
    """
    async with AsyncExitStack() as stack:
        command = program.command
        bounds = None
        proxy = None
        free = 0.0
        if confinement.is_confined(context):
            assert context.access
            private = context.access.sandbox.private_path(new_id())
            stack.push_async_callback(in_thread, shutil.rmtree, private, ignore_errors=True)
            proxy, address = await _start_proxy(context, program.request, stack)
            confining = in_thread(_confine, context, program, address, private)
            bounds, command, variables = await confining
            free = await in_thread(_free_bytes, bounds)  # Before it can write.
        else:
            variables = await in_thread(_unconfined_variables, context)
        if program.has_python and context.workspace:
            adding = partial(interpreter.with_python, is_confined=bounds is not None)
            variables = await in_thread(adding, variables, context.workspace)
            if context.access:
                scratch = await in_thread(context.access.sandbox.scratch, context.access.name)
                variables[FOR_SCRIPTS] = variables["TMPDIR"] if bounds else scratch
                stack.push_async_callback(in_thread, collect_scans, context, scratch)
        process = await stack.enter_async_context(
            spawn.supervised(
                command,
                str(dated),
                cwd=context.workspace or Path.home(),
                stdin=PIPE if program.input else DEVNULL,
                stdout=PIPE,
                stderr=STDOUT,
                env={**_VARIABLES, **platforms.COMMAND_VARIABLES, **variables, **program.variables},
            )
        )
        assert process.stdout
        if process.stdin:
            process.stdin.write(program.input)
            process.stdin.close()
        notes = list[str]()
        seen = b""
        if bounds:
            await _check_started(process.stdout)
            await stack.enter_async_context(_guarding_the_disk(process, bounds, free, notes))
        while chunk := await process.stdout.read(1 << 16):
            await output.add(chunk)
            seen = (seen + chunk)[-20_000:]
        await output.add(b"")
        code = await process.wait()
        said = seen.decode(errors="replace")
        if program.has_python:
            notes += await in_thread(interpreter.import_notes, said)
        if bounds:
            hosts = proxy.refused if proxy else {}
            paths = await in_thread(refused_paths, bounds.private)
            met = hints(said, bounds, hosts, paths)
            notes += (hint.note for hint in met)
            if met:
                context.blocked = met[0].blocked
    return code, notes


def _unconfined_variables(context: FolderContext) -> dict[str, str]:
    """Where no command is confined, the chat's temporary folder is found through these."""
    variables = spawn.environment_for_commands()
    if context.access and context.access.sandbox.problem:
        scratch = context.access.sandbox.scratch(context.access.name)
        os.makedirs(scratch, exist_ok=True)
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch)
    return variables


async def _check_started(output: asyncio.StreamReader) -> None:
    """Raise `ToolError` unless the first byte says that the confinement is in place."""
    first = await output.read(1)
    if first != STARTED:
        said = (first + await output.read(2000)).decode(errors="replace").strip()
        raise ToolError(f"The confinement could not be set up, so nothing was run: {said}")


async def _start_proxy(
    context: FolderContext, request: ExtraReach, stack: AsyncExitStack
) -> tuple[Proxy | None, str]:
    access = context.access
    if not (request.hosts and access):
        return None, ""
    allows_private = access.allows_private_hosts()

    def is_permitted(address: str) -> bool:
        return allows_private or fetching.is_public(address)

    proxy = Proxy(host_names(request.hosts), is_permitted)
    address = await stack.enter_async_context(proxy.serving(access.sandbox.private_path(new_id())))
    return proxy, address


def _confine(
    context: FolderContext, program: Program, proxy: str, private: str
) -> tuple[Bounds, list[str], dict[str, str]]:
    assert context.access
    os.mkdir(private)
    bounds = confinement.bounds_of(context, program.request, proxy, private)
    command, variables = context.access.sandbox.wrap(program.command, bounds)
    if program.request.write_git:
        variables = variables | git_identity()
    return bounds, command, variables


def _free_bytes(bounds: Bounds) -> float:
    try:
        return min(shutil.disk_usage(each).free for each in (bounds.folder, bounds.scratch))
    except OSError:
        return math.inf


@asynccontextmanager
async def _guarding_the_disk(
    process: asyncio.subprocess.Process, bounds: Bounds, free_before: float, notes: list[str]
) -> AsyncIterator[None]:
    async def guard() -> None:
        least = min(LEAST_FREE_BYTES, free_before / 2)
        while await in_thread(_free_bytes, bounds) >= least:
            await asyncio.sleep(DISK_SECONDS)
        notes.append("[Confinement: the command was stopped, since the disk is almost full.]")
        with suppress(ProcessLookupError):
            process.terminate()

    task = asyncio.create_task(guard())
    try:
        yield
    finally:
        task.cancel()
        await wait_for_all([task])
