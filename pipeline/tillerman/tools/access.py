"""What the app adds to a chat's folder: a mode, undo, confinement and background commands."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tillerman.core.loaded_skills import loaded_skills
from tillerman.core.messages import Blocked, Source, new_id
from tillerman.core.records import FileChange, Scope
from tillerman.system.sandbox.bounds import home
from tillerman.system.sandbox.sandbox import Sandbox
from tillerman.tools.commands.jobs import Jobs
from tillerman.tools.losses import LossWatch
from tillerman.tools.tool import ToolContext
from tillerman.undo.recording import Recording, TrackerPool

Mode = Literal["read-only", "ask", "auto"]
MODES: tuple[Mode, ...] = ("read-only", "ask", "auto")


@dataclass(eq=False)
class FolderAccess:
    """The mode and the services that a chat or a `Folder` gives its tools.

    A run without one asks, is not confined, and scans no folder.
    """

    mode: Callable[[], Mode]
    trackers: TrackerPool
    sandbox: Sandbox
    allows_private_hosts: Callable[[], bool]
    changed: Callable[[], object]
    """Called when a background command starts or ends, or changes are stored after their call."""
    reversals: Callable[[Scope], Awaitable[Mapping[str, str]]]
    """What the model is told of each of a session's runs that the user has undone or redone."""
    history: Callable[[Scope], Awaitable[Sequence[FileChange]]]
    """All the changes that a session has made to files, oldest first."""
    losses: LossWatch
    jobs: Jobs = field(init=False)
    skills: Callable[[], Mapping[str, Path]] = dict
    """The real folder of each of the chat's skills, by name."""
    activity: str = ""
    """What a call waits for before or after its own work, such as a scan of the folder."""
    name: str = field(default_factory=new_id)
    scans_place: Callable[[Scope], Path] | None = None
    """The folder in which a session keeps what OCR has read."""

    def __post_init__(self) -> None:
        self.jobs = Jobs(self.changed)

    def report(self, activity: str) -> None:
        self.activity = activity


@dataclass(kw_only=True)
class FolderContext(ToolContext):
    """A `ToolContext` with what only the built-in tools use."""

    access: FolderAccess | None = None
    mode: Mode = "ask"
    """The chat's mode when the call began."""
    recording: Recording | None = None
    """Set while undo is watching the folder for this call."""
    shows_images: bool = False
    """Set by a tool whose result is to hold the images that it has saved."""
    blocked: Blocked | None = None
    """Set by a command that has met a boundary of its confinement."""

    def cite(self, source: Source) -> str:
        """Add a source to the result, and return its label. Outside a run, it has none."""
        return ""

    def skill_folders(self) -> list[Path]:
        """The folders of the loaded skills that lie outside the workspace, and may be read."""
        if not (self.access and self.workspace):
            return []
        skills = self.access.skills()
        if not skills:
            return []
        root = self.workspace.resolve()
        guarded = [Path(home()), root, *(each.resolve() for each in self.off_limits)]
        found = (skills[name] for name in loaded_skills(self.messages) if name in skills)
        return [
            each
            for each in found
            if not each.is_relative_to(root) and not any(w.is_relative_to(each) for w in guarded)
        ]


def folder_context(context: ToolContext) -> FolderContext:
    """Return the context as a `FolderContext`, copying a plain one."""
    if isinstance(context, FolderContext):
        return context
    return FolderContext(**vars(context))
