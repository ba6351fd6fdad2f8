"""A folder for a program's agents: modes, Undo, documents and skills, without the app."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from tillerman.core.errors import ConfigError
from tillerman.core.events import Outcome
from tillerman.core.messages import Document, Image, Source
from tillerman.core.records import Scope
from tillerman.documents import loading
from tillerman.host.app_paths import AppPaths
from tillerman.host.chats.folder_work import FolderWork
from tillerman.host.chats.instructions import load_instructions
from tillerman.host.chats.undo import needless, paths_of
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.providers.local import catalogue
from tillerman.runs.options import RunOptions
from tillerman.runs.tree import log
from tillerman.system.threads import in_thread
from tillerman.tools.access import MODES, Mode
from tillerman.tools.builtin import builtin_tools
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.index.tool import search_tool
from tillerman.tools.skills import finding
from tillerman.tools.skills.differences import titles
from tillerman.tools.skills.loading import skill_tool
from tillerman.tools.tool import Tool
from tillerman.undo.choosing import named, turns_with

StrPath = str | os.PathLike[str]
_HELD_BACK = (
    "Not loaded from %s, because a run wrote it without approval: %s. "
    "Read it, and accept it with `await folder.trust()`."
)


class Folder:
    """A folder that agents work in. Open it with `async with`, and give it to a run as `folder`.

    `data` is a folder for its conversations, Undo's copies and its index. `skills` are folders of
    skills, beside those in the folder itself. `by_meaning` downloads the search model into `data`.
    """

    def __init__(
        self,
        path: StrPath,
        data: StrPath,
        *,
        mode: Mode = "ask",
        skills: Iterable[StrPath] = (),
        by_meaning: bool = False,
    ) -> None:
        if mode not in MODES:
            raise ConfigError(f"The mode is one of {', '.join(MODES)}, not {mode!r}.")
        self.path, self._data = (Path(each).expanduser().resolve() for each in (path, data))
        self.tools: list[Tool] = []
        """The file tools, the shell, Python, `search_documents` and `skill`, once it is open."""
        # It is never opened, so it reads no settings and starts no plug-in or server.
        self._host = Host(AppPaths(self._data, self._data), Launch())
        self._places: list[finding.Place] = [(Path(each), "user") for each in skills]
        self._by_meaning = by_meaning
        self._work = FolderWork(self._host, lambda: mode)

    async def __aenter__(self) -> Self:
        if not await in_thread(self.path.is_dir) or self.path.is_relative_to(self._data):
            raise ConfigError(f"{self.path} is not a folder, or it lies in the data folder.")
        host = self._host
        await self._load_tools()
        if self._by_meaning:
            await host.local.fetch(catalogue.embedding())
        if self._work.access.mode() == "auto":
            await host.sandbox.test()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._work.stop_commands()
        await self._host.undo.tidy()
        await self._host.aclose()

    async def trust(self) -> None:
        """Accept the skills as they are, also those that a run wrote unasked. It renews `tools`."""
        await self._host.profiles.trust("default", str(self.path), True)
        await self._load_tools()

    async def read(self, path: StrPath) -> Document | Image:
        """A file of the folder, in any format that the app reads, to put into a message."""
        real = await in_thread(Workspace(self.path, [self._data]).resolve, os.fspath(path))
        return await in_thread(loading.load, real)

    async def search(self, query: str, limit: int = 10) -> list[Source]:
        """Bring the index up to date, and return the best passages."""
        index = await self._host.indexes.open("default", self.path)
        await index.update()
        if index.progress.error:
            raise ConfigError(index.progress.error)
        return [
            Source(text=passage.whole, folder=str(self.path), path=file.path, page=passage.page)
            for file, passage in (await index.search(query, limit)).found
        ]

    async def undo(
        self,
        outcome: Outcome,
        paths: StrPath | Iterable[StrPath] | None = None,
        *,
        redo: bool = False,
        app: str = "tillerman",
        user: str = "default",
    ) -> dict[str, str]:
        """Take back a run's changes. Returns each path, with why it was left, or else with "".

        With `paths`, only those files and folders. A moved file goes by either name.
        """
        host = self._host
        scope = Scope(app, user, outcome.session)
        if await host.store.describe(scope, "attached") is None:
            raise ConfigError(f"{user} has no session {outcome.session!r} in this folder.")
        choose = None
        if paths is not None:
            if isinstance(paths, str | os.PathLike):
                paths = [paths]
            names = [os.fspath(path) for path in paths]
            changes = await host.store.changes(scope, outcome.run)
            known = await in_thread(turns_with, changes, names, redo)
            for name in names:
                if name not in known:
                    raise ConfigError(f"The run has not changed {name}, so nothing was done.")
            choose = named(names)
        reversal = await self._work.undo(scope, [outcome.run], redo, choose)
        done = dict.fromkeys(paths_of(reversal.changed), "")
        return done | needless(reversal, redo) | reversal.left | reversal.gaps

    async def _load_tools(self) -> None:
        host = self._host
        own = (await load_instructions(host, "default", str(self.path), is_trusted=True)).folder
        held = [item for item in own.held.items if item.skill] if own.held else []
        if held:
            log.warning(_HELD_BACK, self.path, titles(held))
        places = [*finding.folder_places(self.path), *self._places]
        skills = list((await in_thread(finding.find_skills, places, own.accepts)).skills.values())
        self._work.access.skills = lambda: {each.name: each.folder for each in skills}
        search = search_tool(lambda _: host.indexes.open("default", self.path))
        self.tools = [*(each for each in builtin_tools().values() if each.needs_workspace), search]
        if skills:
            self.tools.append(skill_tool(skills))

    def _options(self) -> RunOptions:
        if not self.tools:
            raise ConfigError("Open the folder first, with `async with`.")
        return self._work.at(self.path)._options()
