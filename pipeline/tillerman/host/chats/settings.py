"""A chat's own settings. Their keys are a stored format: add to them, never change them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tillerman.core.config import Effort
from tillerman.core.records import Scope
from tillerman.host.launch import CHAT_FLAGS
from tillerman.store.app_store import AppStore
from tillerman.tools.access import Mode


@dataclass(frozen=True, slots=True)
class ChatSettings:
    model: str = ""
    """As "provider/model": a pick, or the default at the time of the first message."""
    agent: str = ""
    """As "file#id". Empty is the assistant."""
    workspace: str | None = None
    project: str = ""
    """The id of the project that the chat is in."""
    mode: Mode = "ask"
    system_prompt: str = ""
    effort: Effort | None = None
    """The assistant's reasoning effort, in place of the one in the model's options."""
    temperature: float | None = None
    tools_off: Sequence[str] = ()
    grants: Mapping[str, str] = field(default_factory=dict)
    """The label of each "Always in this chat", by its key."""
    cost_accepted: float = 0
    last_turn: Mapping[str, Any] | None = None
    """Where the last turn ran, as `RunPlan.record` gives it, without what was picked since."""
    draft: str = ""
    attached: Sequence[dict[str, Any]] = ()
    """The draft's attachments, encoded."""
    place: Sequence[Any] = ("",)
    """The message, row and offset that the reader had scrolled to, unless that was the end."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "ChatSettings":
        return cls(**{key: stored[key] for key in cls.__match_args__ if key in stored})

    def changes_from(self, other: "ChatSettings") -> dict[str, Any]:
        values = ((key, getattr(self, key)) for key in self.__match_args__)
        return {key: value for key, value in values if value != getattr(other, key)}


class StoredSettings:
    """A chat's settings and title in memory, kept in step with its row once it has one."""

    def __init__(self, store: AppStore, scope: Scope, changed: Callable[[], object]) -> None:
        self.now = ChatSettings()
        self.title = ""
        self.exists = False
        self._store = store
        self._scope = scope
        self._changed = changed
        self._unsaved: dict[str, Any] = {}
        self._storing = asyncio.Lock()

    async def load(self) -> None:
        """Read the row. Changes that are not saved yet stay in force."""
        async with self._storing:
            # Attachments can be large, and only this process changes them.
            if found := await self._store.describe(self._scope, *["attached"] * self.exists):
                info, stored = found
                if stored.get("last_turn") is None:
                    stored["last_turn"] = await self._last_turn_of_release_1(stored)
                self.title = info.title
                self.exists = True
                stored = {"attached": self.now.attached} | stored | self._unsaved
                self.now = ChatSettings.from_stored(stored)
                self._changed()

    async def save(self, settings: ChatSettings, create: bool = False) -> None:
        """Apply the settings in memory now, and store them when any pending `load` has finished.

        A chat that has no row gets one only with `create`.
        """
        self._unsaved |= settings.changes_from(self.now)
        self.now = settings
        self._changed()
        async with self._storing:
            if create and not self.exists:
                self._unsaved = {key: getattr(self.now, key) for key in ChatSettings.__match_args__}
            changes = dict(self._unsaved)
            if changes and (self.exists or create):
                await self._store.change_settings(self._scope, changes, create)
                self._unsaved = {k: v for k, v in self._unsaved.items() if changes.get(k, ...) != v}
                self.exists = True

    async def _last_turn_of_release_1(self, stored: Mapping[str, Any]) -> dict[str, Any] | None:
        """Release 1 kept only a run's flags, but each reply names its model."""
        run, replied = await self._store.latest_run(self._scope) or (None, "")
        if run is None or "launch" not in (metadata := run.config.get("metadata", {})):
            return None
        flags = {key: value for key, value in metadata["launch"].items() if key in CHAT_FLAGS}
        is_known = "provider" in flags or (stored.get("model") and "model" not in flags)
        if metadata.get("spec"):  # As flags, these would override its agents' own providers.
            flags["usual"] = replied
        elif replied and not is_known:
            flags["provider"], _, flags["model"] = replied.partition("/")
        return flags
