"""`window.json`: how the window was left, and the draft of a new chat."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tillerman.errors import ConfigError
from tillerman.files import read_config, write_atomically

ZOOMS = (80, 90, 100, 110, 125, 150, 175, 200)


@dataclass(slots=True)
class WindowState:
    theme: str = "system"
    zoom: int = 100
    geometry: str = ""
    user: str = "default"
    sessions: dict[str, str] = field(default_factory=dict)
    """The chat that was open, by "app/user"."""
    drafts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The draft of a new chat, by "app/user". Other drafts are kept with their chat."""

    @classmethod
    def read(cls, path: Path) -> "WindowState":
        made = cls()
        with suppress(ConfigError, ValueError, AttributeError, RecursionError):
            stored = json.loads(read_config(path, 100_000_000))
            for name, usual in asdict(made).items():
                if type(value := stored.get(name)) is type(usual):
                    setattr(made, name, value)
        made.drafts = {owner: each for owner, each in made.drafts.items() if isinstance(each, dict)}
        made.zoom = min(max(made.zoom, ZOOMS[0]), ZOOMS[-1])
        return made

    def write(self, path: Path) -> None:
        with suppress(OSError):
            write_atomically(path, json.dumps(asdict(self), indent=1).encode(), 0o600)
