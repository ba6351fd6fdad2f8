"""Working in a folder, as both a chat and a program's `Folder` do: modes, commands and Undo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tillerman.core.records import FileChange, Scope
from tillerman.host.chats.told import told_of_turn
from tillerman.host.chats.undo import changes_of, recover, reverse_runs
from tillerman.host.host import Host
from tillerman.runs.options import FolderOption, RunOptions
from tillerman.system.threads import in_thread
from tillerman.tools.access import FolderAccess, Mode
from tillerman.tools.losses import LossWatch
from tillerman.undo.choosing import Choice, chosen_changes
from tillerman.undo.reversal import Reversal


class FolderWork:
    """`changed` is called when a background command starts or ends, or its changes are stored."""

    def __init__(
        self, host: Host, mode: Callable[[], Mode], changed: Callable[[], object] = lambda: None
    ) -> None:
        self._host = host
        self.access = FolderAccess(
            mode=mode,
            trackers=host.undo.trackers,
            sandbox=host.sandbox,
            allows_private_hosts=lambda: host.settings.now.web.allow_private,
            changed=changed,
            reversals=self._reversals,
            history=self._history,
            losses=LossWatch(host.undo.trackers, self._changes, changed),
            scans_place=host.indexes.place_of_chat,
        )

    def at(self, folder: str | Path | None) -> FolderOption:
        """Build the `folder` option for a run in that folder, or for a run without one."""
        options = RunOptions(
            store=self._host.store,
            workspace=folder,
            off_limits=self._host.paths.off_limits,
            _access=self.access,
        )
        return _Given(options)

    async def undo(
        self, scope: Scope, runs: Sequence[str], redo: bool = False, choose: Choice | None = None
    ) -> Reversal:
        """Stop the background commands of these runs, given oldest first, and reverse them.

        With `choose`, only the files for which it returns True are reversed.
        """
        await self.stop_commands(runs)
        await recover(self._host, scope, with_undo=False)
        async with self._host.store.lock(scope):
            if choose is None:
                return await reverse_runs(self._host, scope, runs, redo)
            changes = await changes_of(self._host, scope, runs)
            chosen = await in_thread(chosen_changes, changes, choose, redo)
            reversal = await reverse_runs(self._host, scope, runs, redo, chosen.ids)
            return reversal.then(Reversal(left=chosen.left))

    async def stop_commands(self, runs: Sequence[str] | None = None) -> None:
        """Stop the background commands of these runs, or of all, and wait for them."""
        await self.access.jobs.stop(self.access.jobs.running(runs))

    async def _changes(self, scope: Scope, run: str) -> Sequence[FileChange]:
        return await self._host.store.changes(scope, run)

    async def _history(self, scope: Scope) -> Sequence[FileChange]:
        runs = await self._host.store.changing_runs(scope, undone=None)
        return await changes_of(self._host, scope, runs)

    async def _reversals(self, scope: Scope) -> dict[str, str]:
        runs = await self._host.store.revisited_runs(scope)
        if not runs:
            return {}
        requests = await self._host.store.requests(scope, runs)
        told = {}
        for run in runs:
            request = requests[run].text if run in requests else ""
            if text := await in_thread(told_of_turn, await self._changes(scope, run), request):
                told[run] = text
        return told


@dataclass(frozen=True, slots=True)
class _Given:
    options: RunOptions

    def _options(self) -> RunOptions:
        return self.options
