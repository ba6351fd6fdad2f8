"""The second step of loading: names are looked up, and agents and workflows are built."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from tillerman.agents.builder import AgentBuilder, with_model
from tillerman.agents.callbacks import LoggingCallback
from tillerman.agents.criteria import MaxIterations, StructuredOutput
from tillerman.agents.dag import CircularDependency, Dag, Task, in_order
from tillerman.agents.delegation import as_tool
from tillerman.agents.spec.nodes import MAX_SPEC_BYTES, Node, SpecError, nearest
from tillerman.agents.spec.parsing import AgentSpec, ParsedSpec, TaskSpec, WorkflowSpec, parse_spec
from tillerman.agents.spec.prompts import Prompt, read_options, read_prompt
from tillerman.agents.workflows import Parallel, Sequential
from tillerman.core.config import Config, ModelOptions
from tillerman.core.errors import ConfigError
from tillerman.pipeline import Pipeline
from tillerman.providers.http import HttpProvider
from tillerman.providers.protocol import Provider
from tillerman.providers.vendors import kind_of
from tillerman.runs.runner import Runner
from tillerman.stages.turn import Criterion
from tillerman.store.protocols import ConversationStore
from tillerman.system.files import read_config
from tillerman.tools.builtin import builtin_tools
from tillerman.tools.registry import ToolLike, ToolRegistry
from tillerman.tools.tool import Tool

Providers = Callable[[str | None, str | None], Provider]
"""A function that returns the `Provider` for a spec's provider name and model.

Either may be None. It raises `ConfigError` if it has no such provider.
"""


@dataclass(frozen=True, slots=True)
class Spec:
    """The agents and workflows built from a YAML spec, by id, and the warnings from loading it."""

    agents: Mapping[str, Pipeline]
    workflows: Mapping[str, Runner]
    warnings: list[SpecError]

    def __getitem__(self, id: str) -> Runner:
        if found := self.agents.get(id) or self.workflows.get(id):
            return found
        known = ", ".join([*self.agents, *self.workflows][:30])
        raise ConfigError(f"The spec has no agent or workflow {id!r}. It has: {known}.")


class SpecLoader:
    """Builds agents and workflows from YAML.

    `provider` serves agents that name none. `providers` decides for all of them instead. `preset`
    replaces each agent's, and `limits`, fields of `Config`, override everything.
    """

    def __init__(
        self,
        provider: Provider | None = None,
        *,
        providers: Providers | None = None,
        store: ConversationStore | None = None,
        preset: str | None = None,
        limits: Mapping[str, Any] | None = None,
    ) -> None:
        self._default = provider
        self._providers = providers or cache(self._usual_provider)
        self._store = store
        self._preset = preset
        self._limits = dict(limits or {})
        self._tools = builtin_tools()
        self._callbacks: dict[str, object] = {}

    def register_tools(self, *tools: ToolLike) -> Self:
        self._tools |= {tool.name: tool for tool in ToolRegistry(tools)}
        return self

    def register_callback(self, name: str, callback: object) -> Self:
        self._callbacks[name] = callback
        return self

    def from_path(self, path: str | os.PathLike[str]) -> Spec:
        file = Path(path)
        return self.from_string(read_config(file, MAX_SPEC_BYTES), file)

    def from_string(self, text: str, path: str | os.PathLike[str] | None = None) -> Spec:
        """Load a spec from text. `path` names the text in errors.

        Prompt files are found beside `path`, or without one in the current folder.
        """
        parsed = parse_spec(text, os.fspath(path or "<spec>"))
        folder = Path(path).parent if path else Path()
        return _Resolver(self, parsed, folder).resolve()

    def tool_source(self, name: str) -> Callable[[], Iterable[Tool]] | None:
        """Return a function that supplies the named tool before each step, or None if unknown."""
        if name not in self._tools:
            return None
        return lambda: [self._tools[name]]

    def _usual_provider(self, name: str | None, model: str | None) -> Provider:
        default = self._default
        if name and kind_of(name) is None and name != getattr(default, "name", None):
            raise ConfigError(f"unknown provider {name!r}.")
        if default and (name is None or (kind_of(name) or name) == getattr(default, "name", None)):
            return with_model(default, model)
        if name is None:
            raise ConfigError("no provider is named, and the loader has no default.")
        return HttpProvider(name, model or getattr(default, "model", ""))


class _Resolver:
    """Looks up the names in one parsed spec, and builds its agents and workflows."""

    def __init__(self, loader: SpecLoader, parsed: ParsedSpec, folder: Path) -> None:
        self._loader = loader
        self._parsed = parsed
        self._folder = folder.resolve()
        self._runners: dict[str, Runner] = {}
        self._built: list[tuple[AgentSpec, Pipeline]] = []
        self._prompts: dict[str, Prompt] = {}

    def resolve(self) -> Spec:
        parsed = self._parsed
        agents = {id: self._agent(spec) for id, spec in parsed.agents.items()}
        self._runners.update(agents)
        inner = {}
        for id, workflow in parsed.workflows.items():
            nodes = [*workflow.steps, *(task.agent for task in workflow.tasks)]
            inner[id] = [ref for ref in map(self._known_id, nodes) if ref not in agents]
        try:
            order = in_order(inner)
        except CircularDependency as error:
            raise parsed.workflows[error.cycle[0]].id.error(str(error)) from error
        for id in order:
            self._runners[id] = self._workflow(parsed.workflows[id])
        for spec, agent in self._built:  # Last, because agents may name each other.
            for node, policy in spec.sub_agents:
                with _errors_at(node):
                    agent.tools.add(as_tool(self._runners[self._known_id(node)], policy))
        return Spec(agents, {id: self._runners[id] for id in parsed.workflows}, parsed.warnings)

    def _known_id(self, reference: Node) -> str:
        id = reference.word()
        parsed = self._parsed
        if id not in parsed.agents and id not in parsed.workflows:
            hint = nearest(id, [*parsed.agents, *parsed.workflows])
            raise reference.error(f"unknown ref {id!r}: no agent or workflow has that id.{hint}")
        return id

    def _agent(self, spec: AgentSpec, prompt: Prompt | None = None) -> Pipeline:
        """Build an agent. With `prompt`, it is a copy for one task, with that file's settings."""
        loader = self._loader
        tools = {node.word(): node for node in spec.tools}
        sources = [self._tool(node) for node in tools.values()]
        callbacks = [self._callback(node) for node in spec.callbacks]
        provider = self._provider(spec, prompt)
        limits = {}
        if spec.max_iterations:
            limits["max_iterations"] = spec.max_iterations
        options = ModelOptions()
        if spec.options:
            options = ModelOptions(**read_options(spec.options, warn=True))
        system = [spec.system_prompt]
        if prompt:
            options = prompt.options.over(options)
            system.append(prompt.system)
        builder = (
            AgentBuilder(spec.id.word())
            .provider(provider)
            .description(spec.description)
            .system_prompt("\n\n".join(filter(None, system)))
            .memory(spec.memory)
            .criteria(*self._criteria(spec, prompt), mode=spec.criteria_mode)
            .callbacks(*callbacks)
            .limits(loader._preset or spec.preset, **limits | loader._limits)
            .store(loader._store)
            .options(options)
        )
        with _errors_at(spec.id):
            agent = builder.build()
        agent.tools = ToolRegistry(source=lambda: (tool for source in sources for tool in source()))
        agent.setup = replace(agent.setup, tools=agent.tools)
        self._built.append((spec, agent))
        return agent

    def _provider(self, spec: AgentSpec, prompt: Prompt | None) -> Provider:
        """Find the provider. The agent decides which one, and the prompt file which model."""
        name = None
        model = spec.model
        if prompt:
            name = prompt.provider
            model = prompt.model or model
        if spec.provider:
            name = spec.provider.word()
        with _errors_at(spec.provider or spec.id):
            return self._loader._providers(name, model)

    def _criteria(self, spec: AgentSpec, prompt: Prompt | None) -> list[Criterion | MaxIterations]:
        """The agent's criteria, except where the loader's limits or a prompt file replace them."""
        criteria = spec.criteria
        if "max_iterations" in self._loader._limits:
            criteria = [each for each in criteria if not isinstance(each, MaxIterations)]
        if prompt and prompt.output:
            criteria = [each for each in criteria if not isinstance(each, StructuredOutput)]
            criteria.append(prompt.output)
        return criteria

    def _tool(self, node: Node) -> Callable[[], Iterable[Tool]]:
        if source := self._loader.tool_source(node.word()):
            return source
        raise node.error(
            f"unknown tool {node.word()!r}.{nearest(node.word(), self._loader._tools)}"
        )

    def _callback(self, node: Node | None) -> object:
        if node is None:
            return LoggingCallback()
        if node.word() not in self._loader._callbacks:
            raise node.error(f"unknown callback {node.word()!r}: none is registered by that name.")
        return self._loader._callbacks[node.word()]

    def _workflow(self, spec: WorkflowSpec) -> Runner:
        loader = self._loader
        config = Config.preset(loader._preset or spec.preset or "default", **loader._limits)
        options: dict[str, Any] = spec.options | {
            "name": spec.id.word(),
            "config": config,
            "store": loader._store,
        }
        if spec.steps:
            steps = [_require_model(self._runners[node.word()], node) for node in spec.steps]
            if spec.kind == "sequential":
                return Sequential(steps, **options)
            return Parallel(steps, **options)
        ids: dict[str, Node] = {}
        for task in spec.tasks:
            if task.id.word() in ids:
                raise task.id.error(f"duplicate id {task.id.word()!r} among the tasks.")
            ids[task.id.word()] = task.id
        for task in spec.tasks:
            for node in task.dependencies:
                id = node.word()
                if id not in ids:
                    raise node.error(f"missing dependency {id!r}.{nearest(id, ids)}")
        try:
            return Dag([self._task(task) for task in spec.tasks], **options)
        except CircularDependency as error:
            raise ids[error.cycle[0]].error(str(error)) from error

    def _task(self, task: TaskSpec) -> Task:
        runner = self._runners[task.agent.word()]
        text = task.prompt
        if isinstance(text, Node):
            prompt = self._prompt(text)
            agent = self._parsed.agents.get(runner.name)
            if agent:
                _check_same_provider(agent, prompt, text)
                runner = self._agent(agent, prompt)
            text = prompt.text
        after = list(dict.fromkeys(node.word() for node in task.dependencies))
        return Task(
            task.id.word(), _require_model(runner, task.agent), text, after, task.max_retries
        )

    def _prompt(self, node: Node) -> Prompt:
        name = node.word()
        if name not in self._prompts:
            path = Path(os.path.realpath(self._folder / name.replace("\0", "")))
            if not (path.is_relative_to(self._folder) and path.is_file()):
                raise node.error(f"the prompt file {name} was not found inside the spec's folder.")
            with _errors_at(node):
                self._prompts[name] = read_prompt(path)
            self._parsed.warnings += self._prompts[name].warnings
        return self._prompts[name]


def _check_same_provider(agent: AgentSpec, prompt: Prompt, node: Node) -> None:
    if not (prompt.provider and agent.provider):
        return
    names = prompt.provider, agent.provider.word()
    if len({kind_of(name) or name.lower() for name in names}) > 1:
        raise node.error(
            f"provider mismatch: the prompt file has {names[0]}, and the agent {names[1]}."
        )


def _require_model(runner: Runner, reference: Node) -> Runner:
    if isinstance(runner, Pipeline) and getattr(runner.setup.provider, "model", None) == "":
        raise reference.error(
            f"the agent {runner.name!r} has no model, and there is no default model."
        )
    return runner


@contextmanager
def _errors_at(node: Node) -> Iterator[None]:
    try:
        yield
    except SpecError:
        raise
    except ConfigError as error:
        raise node.error(str(error)) from error
