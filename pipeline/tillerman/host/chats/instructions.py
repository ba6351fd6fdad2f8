"""What a chat is guided by besides its messages: its project, the user's profile, and skills."""

from dataclasses import dataclass, field
from pathlib import Path

from tillerman.host.app_paths import AppPaths
from tillerman.host.host import Host
from tillerman.host.profiles import Profile
from tillerman.store.projects import Project
from tillerman.system.threads import in_thread
from tillerman.tools.skills import finding, trust
from tillerman.tools.skills.contents import Contents, Item, own_places
from tillerman.tools.skills.finding import Found, InstructionFile
from tillerman.tools.skills.loading import skill_tool
from tillerman.tools.skills.skill import Skill
from tillerman.tools.tool import Tool


@dataclass(frozen=True, slots=True)
class FolderInstructions:
    """What a folder holds for agents. None of it is used unless `is_trusted`."""

    path: str = ""
    is_trusted: bool | None = None
    """None until the user has said."""
    contents: Contents = field(default_factory=Contents)
    held: trust.HeldBack | None = None

    @property
    def has_any(self) -> bool:
        return bool(self.contents.instructions or self.contents.found.skills)

    @property
    def instructions(self) -> InstructionFile | None:
        """The instructions that are in use."""
        is_used = any(item.skill is None for item in self._used())
        return self.contents.instructions if is_used else None

    def accepts(self, skill: Skill) -> bool:
        """True for a skill that is not the folder's, and for those of its own that are in use."""
        return skill.origin != "folder" or any(item.skill == skill for item in self._used())

    def _used(self) -> list[Item]:
        if not self.is_trusted:
            return []
        held = {item.name for item in self.held.items} if self.held else set()
        return [item for item in self.contents.items if item.name not in held]


@dataclass(frozen=True, slots=True)
class ChatInstructions:
    profile: Profile = field(default_factory=Profile)
    project: Project | None = None
    folder: FolderInstructions = field(default_factory=FolderInstructions)
    found: Found = field(default_factory=Found)
    """Every skill, also those that are switched off."""
    is_temporary: bool = False

    @property
    def uses_memory(self) -> bool:
        return self.profile.uses_memory and not self.is_temporary

    @property
    def skills(self) -> dict[str, Skill]:
        """Those that are switched on, by their name in small letters."""
        return {k: each for k, each in self.found.skills.items() if self.profile.uses_skill(k)}

    def obstacle(self, tool: Tool) -> str:
        """Return why this chat cannot use the tool, or "" if it can."""
        if tool.source != "built-in":
            return ""
        if tool.name in ("remember", "forget") and not self.uses_memory:
            return "Not in a temporary chat" if self.is_temporary else "Memory is turned off"
        if tool.name == "skill" and not self.skills:
            return "There are no skills"
        return ""

    def narrow(self, tools: list[Tool]) -> list[Tool]:
        """Keep the tools that the chat can use, and give the `skill` tool the chat's skills."""
        usable = []
        for tool in tools:
            if self.obstacle(tool):
                continue
            if tool.name == "skill" and tool.source == "built-in":
                tool = skill_tool(list(self.skills.values()), tool)
            usable.append(tool)
        return usable


async def load_instructions(
    host: Host,
    user: str,
    folder: str | None,
    project: str = "",
    is_trusted: bool = False,
    is_temporary: bool = False,
) -> ChatInstructions:
    """Read the profile, the project, the skills and the folder's instructions for a chat.

    `is_trusted` uses the folder's skills and instructions, whatever the profile says. Even then,
    what one of our runs has written unasked is held back until the user accepts it.
    """
    profile = await host.profiles.load(user)
    projects = await host.store.projects(host.launch.app, user) if project else []
    if folder:
        own = await _folder_instructions(host, profile, folder, is_trusted)
    else:
        own = FolderInstructions()
    found = await in_thread(_find_skills, host.paths, own)
    chosen = next((each for each in projects if each.id == project), None)
    return ChatInstructions(profile, chosen, own, found, is_temporary)


async def _folder_instructions(
    host: Host, profile: Profile, folder: str, is_trusted: bool
) -> FolderInstructions:
    contents = await host.profiles.contents_of(folder)
    trusted = profile.trusted_in(folder)
    if is_trusted:
        writes = await host.store.unasked_writes(await in_thread(trust.places_in, contents))
        held = await in_thread(trust.held_as_unasked, contents, trusted, writes, host.store.copies)
        return FolderInstructions(folder, True, contents, held)
    if profile.trusts(folder):
        held = await in_thread(trust.held_as_changed, contents, trusted)
        return FolderInstructions(folder, True, contents, held)
    return FolderInstructions(folder, profile.trusts(folder), contents)


def _find_skills(paths: AppPaths, own: FolderInstructions) -> Found:
    places = finding.user_places(paths.skills, paths.home)
    if not own.path:
        return finding.find_skills(places)
    inside = own_places(Path(own.path), places) if own.is_trusted else []
    # The built-in skills are all for work on files.
    return finding.find_skills([*inside, *places, finding.built_in_place()], own.accepts)
