"""The first step of loading: what a spec says, with none of its names looked up yet."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from tillerman.agents.criteria import Keyword, MaxIterations, StructuredOutput
from tillerman.agents.delegation import SubAgentPolicy
from tillerman.agents.memory import PersistentMemory, UnboundedMemory, WindowedMemory
from tillerman.agents.spec.nodes import Node, SpecError, read_yaml
from tillerman.core.config import PRESETS
from tillerman.core.errors import ConfigError
from tillerman.stages.turn import Criterion, Memory

Fields = dict[str, Node]
_COMMON = ("id", "description", "preset")
_AGENT_KEYS = (
    *_COMMON,
    *("provider", "model", "options", "system_prompt", "max_iterations", "memory", "criteria"),
    *("criteria_mode", "callbacks", "tools", "sub_agents"),
)
_WORKFLOW_KEYS = {
    "sequential": ("steps", "pass_output"),
    "parallel": ("steps", "merge_strategy"),
    "workflow": ("tasks", "concurrency"),
    "dag": ("tasks", "concurrency"),
}


@dataclass(slots=True, kw_only=True)
class AgentSpec:
    """An agent as a spec declares it."""

    id: Node
    description: str
    preset: str | None
    provider: Node | None
    model: str | None
    options: Node | None
    system_prompt: str
    max_iterations: int | None
    memory: Memory | None
    criteria: list[Criterion | MaxIterations]
    criteria_mode: Literal["all", "any"]
    callbacks: list[Node | None]
    """The names of registered callbacks. None is the logging callback."""
    tools: list[Node]
    sub_agents: list[tuple[Node, SubAgentPolicy]]


@dataclass(slots=True)
class TaskSpec:
    """A task of a DAG as a spec declares it."""

    id: Node
    agent: Node
    prompt: str | Node
    """The prompt's text, or a node with the path of a prompt file."""
    dependencies: list[Node]
    max_retries: int


@dataclass(slots=True)
class WorkflowSpec:
    """A workflow as a spec declares it."""

    id: Node
    kind: str
    preset: str | None
    options: dict[str, Any]
    steps: list[Node]
    tasks: list[TaskSpec]


@dataclass(slots=True)
class ParsedSpec:
    """The declarations of one spec, by id. Inline agents are among `agents`."""

    warnings: list[SpecError]
    agents: dict[str, AgentSpec] = field(default_factory=dict)
    workflows: dict[str, WorkflowSpec] = field(default_factory=dict)

    def claim(self, id: Node) -> str:
        if earlier := self.agents.get(id.word()) or self.workflows.get(id.word()):
            raise id.error(f"duplicate id {id.word()!r}: it is also on line {earlier.id.line}.")
        return id.word()


def parse_spec(text: str, file: str = "<spec>") -> ParsedSpec:
    root = read_yaml(text, file)
    spec = ParsedSpec(root.source.warnings)
    fields = root.fields(("agents", "workflows"))
    for node in _each(fields, "agents"):
        _add_agent(spec, node)
    for node in _each(fields, "workflows"):
        workflow = _workflow(spec, node)
        spec.workflows[spec.claim(workflow.id)] = workflow
    if not (spec.agents or spec.workflows):
        cause = "the file has no agents and no workflows."
        if spec.warnings:
            cause += f" There is an {spec.warnings[0].cause}"
        raise root.error(cause)
    return spec


def _each(fields: Fields, key: str) -> list[Node]:
    return fields[key].items() if key in fields else []


def read_field(fields: Fields, key: str, read: Callable[[Node], Any], default: Any = None) -> Any:
    return read(fields[key]) if key in fields else default


def _preset(fields: Fields) -> str | None:
    if "preset" not in fields:
        return None
    return fields["preset"].choice("preset", PRESETS)


def _add_agent(spec: ParsedSpec, node: Node) -> Node:
    fields = node.fields(_AGENT_KEYS, ["id"])
    spec.agents[spec.claim(fields["id"])] = AgentSpec(
        id=fields["id"],
        description=read_field(fields, "description", Node.text, ""),
        preset=_preset(fields),
        provider=fields.get("provider"),
        model=read_field(fields, "model", Node.word),
        options=fields.get("options"),
        system_prompt=read_field(fields, "system_prompt", Node.text, ""),
        max_iterations=read_field(fields, "max_iterations", lambda n: n.integer(1)),
        memory=read_field(fields, "memory", _memory),
        criteria=[_criterion(each) for each in _each(fields, "criteria")],
        criteria_mode=read_field(
            fields, "criteria_mode", lambda n: n.choice("mode", ("all", "any")), "all"
        ),
        callbacks=[_callback(each) for each in _each(fields, "callbacks")],
        tools=[_name(each, "name") for each in _each(fields, "tools")],
        sub_agents=[_sub_agent(each) for each in _each(fields, "sub_agents")],
    )
    return fields["id"]


def _name(node: Node, key: str) -> Node:
    if isinstance(node.value, str):
        return node
    return node.fields([key], [key])[key]


def _type(node: Node, what: str, options: tuple[str, ...]) -> str:
    return node.fields(None, ["type"])["type"].choice(what, options)


def _memory(node: Node) -> Memory:
    kind = _type(node, "memory type", ("in_memory", "windowed", "persistent"))
    if kind == "in_memory":
        node.fields(["type"])  # For its warnings.
        return UnboundedMemory()
    required = ["window_size"] if kind == "windowed" else []
    fields = node.fields(["type", "window_size"], required)
    size = read_field(fields, "window_size", lambda n: n.integer(0))
    if kind == "persistent":
        return PersistentMemory(window=size)
    return WindowedMemory(size)


def _criterion(node: Node) -> Criterion | MaxIterations:
    kind = _type(node, "criterion", ("max_iterations", "keyword", "structured_output"))
    if kind == "max_iterations":
        return MaxIterations(node.fields(("type", "max"), ["max"])["max"].integer(1))
    if kind == "keyword":
        keyword = node.fields(("type", "keyword"), ["keyword"])["keyword"]
        keyword.word()  # It raises if the keyword is blank.
        return Keyword(keyword.text())
    return structured(node.fields(("type", "schema")).get("schema"))


def structured(schema: Node | None) -> StructuredOutput:
    if schema is None:
        return StructuredOutput()
    if not isinstance(schema.value, dict):
        raise schema.error("bad schema: it must be a mapping.")
    value = schema.plain()
    try:
        return StructuredOutput(value)
    except ConfigError as error:
        raise schema.error(str(error).replace("Bad", "bad", 1)) from error


def _callback(node: Node) -> Node | None:
    if isinstance(node.value, str):
        return node
    fields = node.fields(("type", "name"))
    if "name" not in fields:
        _type(node, "callback", ("logging",))
    return fields.get("name")


def _sub_agent(node: Node) -> tuple[Node, SubAgentPolicy]:
    if isinstance(node.value, str):
        return node, SubAgentPolicy()
    fields = node.fields(("ref", "allow_sub_agents", "deny", "max_depth"), ["ref"])
    return fields["ref"], SubAgentPolicy(
        allow_sub_agents=read_field(fields, "allow_sub_agents", Node.boolean, True),
        deny=[each.word() for each in _each(fields, "deny")],
        max_depth=read_field(fields, "max_depth", lambda n: n.integer(1)),
    )


def _workflow(spec: ParsedSpec, node: Node) -> WorkflowSpec:
    kind = _type(node, "workflow type", tuple(_WORKFLOW_KEYS))
    members = _WORKFLOW_KEYS[kind][0]
    fields = node.fields((*_COMMON, "type", *_WORKFLOW_KEYS[kind]), ["id", members])
    if not fields[members].items():
        raise fields[members].error(f"{members} is empty.")
    readers: dict[str, Callable[[Node], Any]] = {
        "description": Node.text,
        "pass_output": Node.boolean,
        "merge_strategy": lambda n: n.choice("merge strategy", ("collect_all", "first")),
        "concurrency": lambda n: n.integer(1),
    }
    return WorkflowSpec(
        fields["id"],
        kind,
        _preset(fields),
        {key: read(fields[key]) for key, read in readers.items() if key in fields},
        [_step(spec, each) for each in _each(fields, "steps")],
        [_task(each) for each in _each(fields, "tasks")],
    )


def _step(spec: ParsedSpec, node: Node) -> Node:
    is_reference = isinstance(node.value, str) or "ref" in node.fields(None)
    if is_reference:
        return _name(node, "ref")
    return _add_agent(spec, node)


def _task(node: Node) -> TaskSpec:
    required = ("id", "agent", "prompt")
    fields = node.fields((*required, "dependencies", "max_retries"), required)
    return TaskSpec(
        fields["id"],
        fields["agent"],
        _prompt(fields["prompt"]),
        _each(fields, "dependencies"),
        read_field(fields, "max_retries", lambda n: n.integer(0), 3),
    )


def _prompt(node: Node) -> str | Node:
    if isinstance(node.value, dict) and "path" in node.fields(None):
        return _name(node, "path")
    return node.text()
