"""What belongs to one user across chats: memory, instructions, saved prompts and trusted folders.

It is all user state, so it is in backups. The keys are a stored format. Those that are not private
are the memories.
"""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.core.messages import StateChange
from tillerman.core.state import is_private
from tillerman.host.app_paths import AppPaths
from tillerman.store.app_store import AppStore
from tillerman.system.threads import in_thread
from tillerman.tools.skills import finding
from tillerman.tools.skills.contents import Contents, name_in, read_contents
from tillerman.tools.skills.trust import Trusted, places_in

MAX_TEXT = 100_000
"""The characters of standing instructions, a project's instructions or a saved prompt."""
_INSTRUCTIONS = "__instructions"
_MEMORY_OFF = "__memory_off"
_PROMPT = "__prompt:"
_SKILL_OFF = "__skill_off:"
_TRUST = "__trust:"
_TRUSTED = "__trusted:"


@dataclass(frozen=True, slots=True)
class Profile:
    state: Mapping[str, Any] = field(default_factory=dict)

    @property
    def memories(self) -> dict[str, Any]:
        return {key: value for key, value in self.state.items() if not is_private(key)}

    @property
    def uses_memory(self) -> bool:
        return not self.state.get(_MEMORY_OFF)

    @property
    def instructions(self) -> str:
        return str(self.state.get(_INSTRUCTIONS, ""))

    @property
    def prompts(self) -> dict[str, str]:
        saved = sorted(key for key in self.state if key.startswith(_PROMPT))
        return {key.removeprefix(_PROMPT): str(self.state[key]) for key in saved}

    def uses_skill(self, name: str) -> bool:
        return not self.state.get(_SKILL_OFF + name)

    def trusts(self, folder: str) -> bool | None:
        """Whether a folder's skills and instructions are used. None until the user has said."""
        return self.state.get(_TRUST + os.path.normpath(folder))

    def trusted_in(self, folder: str) -> Trusted | None:
        """What the trust in a folder covers. None if there is none, or release 2 stored it."""
        stored = self.state.get(_TRUSTED + os.path.normpath(folder))
        return Trusted(**stored) if stored else None


class Profiles:
    """Reads and changes the profiles of one app's users. `changed` is called after each change."""

    def __init__(
        self, store: AppStore, paths: AppPaths, app: str, changed: Callable[[], object]
    ) -> None:
        self._store = store
        self._paths = paths
        self._app = app
        self._changed = changed

    async def load(self, user: str) -> Profile:
        return Profile(await self._store.load_user_state(self._app, user))

    async def remember(self, user: str, key: str, value: Any, replaces: str = "") -> None:
        await self._set(user, memory_key(key), value, replaces)

    async def forget(self, user: str, *keys: str) -> None:
        await self._change(user, StateChange(removed=keys))

    async def use_memory(self, user: str, on: bool) -> None:
        await self._set(user, _MEMORY_OFF, None if on else True)

    async def set_instructions(self, user: str, text: str) -> None:
        await self._set(user, _INSTRUCTIONS, checked_text(text) or None)

    async def save_prompt(self, user: str, name: str, text: str, replaces: str = "") -> str:
        """Return the name as it is typed after a slash."""
        name = "-".join(name.strip().lstrip("/").lower().split())[:64]
        if not name:
            raise ConfigError("A prompt needs a name.")
        text = checked_text(text)
        if not text:
            raise ConfigError("A prompt needs a text.")
        if name != replaces and name in (await self.load(user)).prompts:
            raise ConfigError(f"There is a prompt named {name} already.")
        await self._set(user, _PROMPT + name, text, replaces and _PROMPT + replaces)
        return name

    async def delete_prompt(self, user: str, name: str) -> None:
        await self._set(user, _PROMPT + name, None)

    async def use_skill(self, user: str, name: str, on: bool) -> None:
        await self._set(user, _SKILL_OFF + name, None if on else True)

    async def contents_of(self, folder: str) -> Contents:
        """A folder's own instructions and skills, as they are now."""
        users = finding.user_places(self._paths.skills, self._paths.home)
        return await in_thread(read_contents, Path(folder), self._paths.off_limits, users)

    async def trust(
        self, user: str, folder: str, is_trusted: bool, shown: Contents | None = None
    ) -> None:
        """Trust covers the contents that were `shown` to the user, or else the present ones."""
        path = os.path.normpath(folder)
        if not is_trusted:
            await self._change(user, StateChange({_TRUST + path: False}, (_TRUSTED + path,)))
            return
        contents = shown or await self.contents_of(folder)
        writes = await self._store.unasked_writes(await in_thread(places_in, contents))
        trusted = asdict(Trusted.of(contents, writes))
        await self._change(user, StateChange({_TRUST + path: True, _TRUSTED + path: trusted}))

    async def trust_edit(self, user: str, folder: str, file: Path, text: str) -> None:
        """Have a folder's trust cover the text that the user has just saved in one of its files."""
        trusted = (await self.load(user)).trusted_in(folder)
        if trusted:
            digest = hashlib.sha256(text.encode()).hexdigest()
            trusted = trusted.with_file(name_in(Path(folder), file), digest, text)
            await self._set(user, _TRUSTED + os.path.normpath(folder), asdict(trusted))

    async def _set(self, user: str, key: str, value: Any, replaces: str = "") -> None:
        values = {} if value is None else {key: value}
        await self._change(user, StateChange(values, tuple({key, replaces or key} - values.keys())))

    async def _change(self, user: str, change: StateChange) -> None:
        await self._store.change_user_state(self._app, user, change)
        self._changed()


def memory_key(key: str) -> str:
    """Check and trim a memory's key. Private keys, such as a folder's trust, are refused."""
    key = key.strip()
    if not key or is_private(key):
        raise ConfigError("A memory needs a name that does not start with two underscores.")
    return key


def checked_text(text: str) -> str:
    text = text.strip()
    if len(text) > MAX_TEXT:
        raise ConfigError(f"The text is longer than {MAX_TEXT:,} characters.")
    return text
