"""The user's spec files and the examples, loaded with the app's providers and tools."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib.resources import files
from pathlib import Path
from typing import Any

from tillerman.agents.spec.loader import Spec, SpecLoader
from tillerman.agents.spec.nodes import MAX_SPEC_BYTES
from tillerman.core.errors import ConfigError, with_hint
from tillerman.runs.runner import Runner
from tillerman.system.files import read_config
from tillerman.tools.tool import Tool

EXAMPLE = "example:"


class AppLoader(SpecLoader):
    """A loader that gives specs the app's tools: with the user's policy, and only while on."""

    def __init__(
        self, knows: Callable[[str], bool], tools: Callable[[], Iterable[Tool]], **options: Any
    ) -> None:
        super().__init__(**options)
        self._knows = knows
        self._current = tools

    def tool_source(self, name: str) -> Callable[[], Iterable[Tool]] | None:
        if not self._knows(name):
            return None
        return lambda: [tool for tool in self._current() if fnmatchcase(tool.name, name)]


@dataclass(frozen=True, slots=True)
class SpecFile:
    name: str
    """A file's name in the folder, or an example's with a prefix."""
    text: str = ""
    error: str = ""
    entries: dict[str, str] = field(default_factory=dict)
    """The description of each workflow and agent, by id."""
    agents: frozenset[str] = frozenset()


def spec_path(folder: Path, name: str) -> Path:
    if name.startswith(EXAMPLE):
        folder = Path(str(files("tillerman_resources") / "examples"))
    return folder / Path(name.removeprefix(EXAMPLE)).name


def read_spec(path: Path) -> str:
    return read_config(path, MAX_SPEC_BYTES)


def list_specs(folder: Path, loader: SpecLoader) -> list[SpecFile]:
    """List the folder's spec files, then the examples. A broken one has its error. Blocks."""
    examples = spec_path(folder, f"{EXAMPLE}any").parent
    names = []
    for prefix, place in (("", folder), (EXAMPLE, examples)):
        for path in sorted(place.glob("[!.]*")):
            if path.suffix.lower() in (".yaml", ".yml"):
                names.append(prefix + path.name)
    found = []
    for name in names:
        path = spec_path(folder, name)
        text = ""
        try:
            text = read_spec(path)
            spec = loader.from_string(text, path)
            everything = [*spec.workflows.values(), *spec.agents.values()]
            runners = [main_runner(spec)] if name.startswith(EXAMPLE) else everything
            entries = {runner.name: runner.description for runner in runners}
            found.append(SpecFile(name, text, "", entries, frozenset(spec.agents)))
        except ConfigError as error:
            found.append(SpecFile(name, text, str(error)))
    return found


def main_runner(spec: Spec) -> Runner:
    """Return the one agent or workflow that nothing else in the spec uses."""
    used = {step.name for flow in spec.workflows.values() for step in getattr(flow, "steps", ())}
    used |= {t.name for agent in spec.agents.values() for t in agent.tools if t.source == "agent"}
    everything = {**spec.workflows, **spec.agents}
    unused = [runner for id, runner in everything.items() if id not in used]
    if len(unused) != 1:
        error = ConfigError(f"The spec has several to start from: {', '.join([*everything][:30])}.")
        raise with_hint(error, "Choose one with --agent.")
    return unused[0]
