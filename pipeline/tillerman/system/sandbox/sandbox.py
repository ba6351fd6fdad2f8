"""Confining commands with what the system has, once a self-test has shown that it holds."""

import asyncio
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from tillerman.system import platforms, spawn
from tillerman.system.cancellation import uninterrupted
from tillerman.system.sandbox import bounds as reach
from tillerman.system.sandbox.bounds import Bounds
from tillerman.system.sandbox.bubblewrap import Bubblewrap
from tillerman.system.sandbox.seatbelt import Seatbelt
from tillerman.system.sandbox.self_test import SelfTest
from tillerman.system.threads import in_thread

STARTED = b"\1"
"""A confined command's output starts with this. Without it, the confinement itself has failed."""
LARGEST_FILE = 20_000_000_000
MOST_PROCESSES = 2048
MEMORY_SHARE = 0.75
MOST_MOUNTS = 1500
_TEST_SECONDS = 20


class Sandbox:
    """The confinement of one process. Making it touches nothing."""

    def __init__(self) -> None:
        self.problem: str | None = None
        """Why commands cannot be confined: empty if they can, and None before the self-test."""
        if not platforms.CAN_CONFINE:
            self.problem = "Commands cannot be confined on this system."
        self.has_guard = False
        """True if a file can be protected and yet be moved. Without a guard it is read-only."""
        self._means: Bubblewrap | Seatbelt | None = None
        self._private = ""
        self._making = threading.Lock()
        self._testing = asyncio.Lock()

    async def test(self) -> str:
        """Run the self-test, the first time. Returns `problem`."""
        async with self._testing:
            if self.problem is None:
                self.problem = await self._find_problem()
            return self.problem

    @property
    def is_offered(self) -> bool:
        """True if the self-test has found the system's program for confining, working or not."""
        return bool(self._means and self._means.program)

    def obstacle(self, folder: Path, off_limits: Sequence[Path]) -> str:
        """Why commands cannot be confined to that folder. Empty if they can. Blocks."""
        if self.problem != "":
            return self.problem or "Confinement has not been tested yet."
        real = os.path.realpath(folder)
        if reach.is_within(reach.home(), real) or reach.is_within(self._private, real):
            return "Commands cannot be confined to a folder as wide as this. Choose one inside it."
        if any(reach.is_within(real, os.path.realpath(each)) for each in off_limits):
            return "Commands cannot be confined to the app's own folder."
        return ""

    def private_path(self, name: str) -> str:
        return os.path.join(self._private, name)

    def scratch(self, chat: str) -> str:
        """The real path of a chat's temporary folder, which need not exist yet. Blocks."""
        self._make_private()
        return self.private_path(chat)

    def wrap(self, command: Sequence[str], bounds: Bounds) -> tuple[list[str], dict[str, str]]:
        """Return the confined command, and the variables to start it with. Blocks."""
        import psutil

        assert self._means
        if sys.platform == "linux" and not self.has_guard:
            bounds = replace(bounds, rules=None)
        os.makedirs(bounds.scratch, exist_ok=True)
        limits = {"f": LARGEST_FILE // 1024}
        if sys.platform == "linux":  # Elsewhere the user's other processes would count.
            memory = int(psutil.virtual_memory().total * MEMORY_SHARE) // 1024
            limits |= {"d": memory, "u": MOST_PROCESSES}
        setting = "".join(f"ulimit -{name} {value}; " for name, value in limits.items())
        start = f'{{ {setting}[ -d "$XDG_CACHE_HOME" ] || mkdir "$XDG_CACHE_HOME"; }} 2>/dev/null'
        inner = ["/bin/bash", "-c", f'{start}; printf "\\1"; exec "$@"', "bash", *command]
        return self._means.wrap(inner, bounds)

    async def aclose(self) -> None:
        if self._private:
            await in_thread(shutil.rmtree, self._private, ignore_errors=True)

    async def _find_problem(self) -> str:
        try:
            means = await uninterrupted(in_thread(self._prepare))
            if not means.program:
                return f"Commands cannot be confined. {means.advice()}"
            if not os.path.exists("/bin/bash"):
                return "Commands cannot be confined. That needs bash."
            self.has_guard = sys.platform == "linux"
            said = await asyncio.wait_for(self._try(), _TEST_SECONDS)
            if said and self.has_guard:
                self.has_guard = False
                said = await asyncio.wait_for(self._try(), _TEST_SECONDS)
        except TimeoutError:
            return "Commands cannot be confined: the self-test did not end."
        except OSError as error:
            return f"Commands cannot be confined: {error}."
        if not said:
            return ""
        advice = await in_thread(means.advice)
        return f"Commands cannot be confined, as the self-test failed ({said}). {advice}"

    def _make_private(self) -> None:
        with self._making:
            self._private = self._private or os.path.realpath(tempfile.mkdtemp(prefix="tillerman-"))

    def _prepare(self) -> Bubblewrap | Seatbelt:
        self._make_private()
        self._means = Seatbelt() if platforms.IS_MAC else Bubblewrap(self._private)
        return self._means

    async def _try(self) -> str:
        """Returns what went wrong, or ""."""
        async with AsyncExitStack() as stack:

            def prepare() -> SelfTest:
                test = SelfTest(self._private, self.has_guard)
                stack.push_async_callback(in_thread, test.close)
                return test

            test = await uninterrupted(in_thread(prepare))
            command, variables = await in_thread(self.wrap, test.command, test.bounds)
            options = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT, "env": variables}
            async with spawn.supervised(command, "", cwd=test.bounds.folder, **options) as process:
                output, _ = await process.communicate()
            if output.startswith(STARTED):
                return await in_thread(test.fault, output.removeprefix(STARTED))
        return " ".join(output.decode(errors="replace").split())[:200] or "it did not start"
