"""`window.json`: how the window was left, and the draft of a new chat."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.system.files import read_config, write_atomically
from tillerman.system.threads import in_thread

ZOOMS = (80, 90, 100, 110, 125, 150, 175, 200)


@dataclass
class WindowState:
    theme: str = "system"
    zoom: int = 100
    geometry: str = ""
    user: str = "default"
    sessions: dict[str, str] = field(default_factory=dict)
    """The chat that was open, by "app/user"."""
    drafts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The draft of a new chat, by "app/user". Other drafts are kept with their chat."""
    unread: list[str] = field(default_factory=list)
    """The chats that have finished unseen, as "app/user/session"."""
    folded: list[str] = field(default_factory=list)
    """The ids of the projects whose chats are hidden."""

    def __post_init__(self) -> None:
        self.changed: Callable[[], object] = lambda: None
        """Call this after a change, to have the state saved."""

    @classmethod
    def read(cls, path: Path) -> "WindowState":
        made = cls()
        with suppress(ConfigError, ValueError, AttributeError, RecursionError):
            stored = json.loads(read_config(path, 100_000_000))
            for name, usual in asdict(made).items():
                value = stored.get(name)
                if type(value) is type(usual):
                    setattr(made, name, value)
        made.drafts = {owner: each for owner, each in made.drafts.items() if isinstance(each, dict)}
        made.unread = [each for each in made.unread if isinstance(each, str)]
        made.folded = [each for each in made.folded if isinstance(each, str)]
        made.zoom = min(max(made.zoom, ZOOMS[0]), ZOOMS[-1])
        return made

    async def write(self, path: Path) -> None:
        now = asdict(self)
        with suppress(OSError):
            await in_thread(lambda: write_atomically(path, json.dumps(now).encode(), 0o600))
