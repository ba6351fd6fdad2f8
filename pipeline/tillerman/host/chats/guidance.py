"""What a chat is guided by besides its messages: its project, the user's profile, and skills."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tillerman.host.folders import Folders
from tillerman.host.host import Host
from tillerman.host.profiles import Profile
from tillerman.skills import finding
from tillerman.skills.finding import Found, Instructions
from tillerman.skills.loading import skill_tool
from tillerman.skills.skill import Skill
from tillerman.store.projects import Project
from tillerman.threads import in_thread
from tillerman.tools.tool import Tool
from tillerman.tools.workspace import Workspace


@dataclass(frozen=True, slots=True)
class FolderGuidance:
    """What a folder holds for agents. None of it is used unless `is_trusted`."""

    path: str = ""
    is_trusted: bool | None = None
    """None until the user has said."""
    instructions: Instructions | None = None
    found: Found = field(default_factory=Found)

    @property
    def has_any(self) -> bool:
        return bool(self.instructions or self.found.skills)


@dataclass(frozen=True, slots=True)
class Guidance:
    profile: Profile = field(default_factory=Profile)
    project: Project | None = None
    folder: FolderGuidance = FolderGuidance()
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
        """Why this chat has no use for a tool. Empty if it has."""
        if tool.source != "built-in":
            return ""
        if tool.name in ("remember", "forget") and not self.uses_memory:
            return "Not in a temporary chat" if self.is_temporary else "Memory is turned off"
        return "There are no skills" * (tool.name == "skill" and not self.skills)

    def narrow(self, tools: list[Tool]) -> list[Tool]:
        """The tools that the chat has a use for, with its own skills in the `skill` tool."""
        return [
            skill_tool(list(self.skills.values()), tool)
            if (tool.name, tool.source) == ("skill", "built-in")
            else tool
            for tool in tools
            if not self.obstacle(tool)
        ]


async def load_guidance(
    host: Host,
    user: str,
    folder: str | None,
    project: str = "",
    is_trusted: bool = False,
    is_temporary: bool = False,
) -> Guidance:
    """`is_trusted` uses the folder's skills and instructions, whatever the profile says."""
    profile = await host.profiles.load(user)
    projects = await host.store.projects(host.launch.app, user) if project else []
    trust = is_trusted or (profile.trusts(folder) if folder else None)
    own, found = await in_thread(_look, host.folders, folder, trust)
    chosen = next((each for each in projects if each.id == project), None)
    return Guidance(profile, chosen, own, found, is_temporary)


def _look(folders: Folders, folder: str | None, trust: bool | None) -> tuple[FolderGuidance, Found]:
    places = finding.user_places(folders.skills, folders.home)
    if not folder:
        return FolderGuidance(), finding.find_skills(places)
    limits = [Path(os.path.realpath(each)) for each in (folders.config, folders.data)]
    workspace = Workspace(Path(os.path.realpath(folder)), limits)
    users = {os.path.realpath(place) for place, _ in places}  # The folder may be the home itself.
    inside = [p for p in finding.folder_places(Path(folder)) if os.path.realpath(p[0]) not in users]
    own = FolderGuidance(
        folder, trust, finding.find_instructions(workspace), finding.find_skills(inside)
    )
    # The built-in skills are all for work on files.
    return own, finding.find_skills([*inside * bool(trust), *places, finding.built_in_place()])
