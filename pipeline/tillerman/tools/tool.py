"""A tool, and what it can reach while it runs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.messages import Image, Message, valid_tool_name
from tillerman.core.records import FileChange, Preview, Scope
from tillerman.core.state import State
from tillerman.system.cancellation import CancellationToken

Policy = Literal["allow", "ask", "deny"]
POLICIES: tuple[Policy, ...] = ("ask", "allow", "deny")


@dataclass(frozen=True, slots=True)
class Elicitation:
    """An MCP server's request to the user: a form with a flat `schema`, or a visit to `url`.

    `key` is that of the call that it belongs to.
    """

    server: str
    message: str
    schema: Mapping[str, Any] = field(default_factory=dict)
    url: str = ""
    key: str = ""


Elicit = Callable[[Elicitation], dict[str, Any] | Awaitable[dict[str, Any] | None] | None]


@dataclass(kw_only=True)
class ToolContext:
    """The state, workspace and services that a tool can use during a call.

    A parameter with this annotation is filled in, and hidden from the model. Changes to `state` are
    kept if the call succeeds.
    """

    token: CancellationToken = field(default_factory=CancellationToken)
    state: State = field(default_factory=State)
    scope: Scope = field(default_factory=Scope)
    workspace: Path | None = None
    off_limits: Sequence[Path] = ()
    """Folders that file tools stay out of, even inside the workspace."""
    messages: Sequence[Message] = ()
    sees_images: bool = True
    page_size: int = 30_000
    """The bytes of UTF-8 that a result can hold without being shortened."""
    approved: Preview | None = None
    """The preview that the user approved, or would have been shown if approval were needed."""

    def progress(self, text: str) -> None:
        """Show more live output. Any thread may call this."""

    async def ask(self, question: str) -> str:
        """Suspend the run until the user answers.

        The tool is then called again from its start, and its questions get their answers in order.
        The later calls of the same reply are not run, as they were made without the answer.
        """
        raise ToolError("Nobody can be asked outside a conversation.")

    async def elicit(self, request: Elicitation) -> dict[str, Any] | None:
        """Wait for the user's values, which are empty for a visit. None is a refusal."""
        return None

    async def record(self, changes: Sequence[FileChange]) -> None:
        """Note changes for undo, before making them."""


@dataclass(frozen=True, slots=True)
class ToolOutput:
    """A tool's result as text and images. Return one to give the model images."""

    text: str
    images: tuple[Image, ...] = ()
    skill: str = ""
    """The name of the skill whose instructions `text` is, which then outlast a summary."""


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that a model can call, with its name, description and argument schema.

    The handler, sync or async, takes the arguments by name.

    Read-only calls run concurrently, and again after a crash. `timeout` overrides the config's.
    `preview` takes the context and the arguments, and says what the call would do.
    """

    name: str
    description: str
    schema: Mapping[str, Any]
    handler: Callable[..., Any]
    read_only: bool = field(default=False, kw_only=True)
    policy: Policy = field(default="allow", kw_only=True)
    timeout: float | None = field(default=None, kw_only=True)
    preview: Callable[..., Preview | Awaitable[Preview]] | None = field(default=None, kw_only=True)
    source: str = field(default="", kw_only=True)
    needs_workspace: bool = field(default=False, kw_only=True)
    on_demand: bool = field(default=False, kw_only=True)
    """Whether the tool may be left for `find_tools` to load when schemas crowd the context."""
    title: str = field(default="", kw_only=True)
    """The name that people see, such as "Get current time". By default it is made from `name`."""
    instructions: str = field(default="", kw_only=True)
    """Guidance on all tools of its `source`, which the model is given once."""
    resumable: bool = field(default=False, kw_only=True)
    """Whether all effects are in the store, so a call is entered again after a stop or crash."""

    changes_folder: bool = field(default=False, kw_only=True)
    """Whether it may change files without recording them. The app then compares the folder."""
    asks: bool = field(default=False, kw_only=True)
    """Whether a read-only tool may ask the user, so that no later call starts alongside it."""
    delegates: bool = field(default=False, kw_only=True)
    """Whether it only starts a helper, whose own calls do the work. Neighbours run together."""
    proposes: bool = field(default=False, kw_only=True)
    """Whether it asks the user to leave Look only, and so is offered in no other mode."""
    is_for_user: bool = field(default=False, kw_only=True)
    """Whether it only shows the user an offer, and so is not for a helper or a routine's run."""

    @property
    def writes_in_folder(self) -> bool:
        return self.needs_workspace and not (self.read_only or self.delegates)

    def __post_init__(self) -> None:
        if valid_tool_name(self.name) != self.name:
            raise ConfigError(
                f"{self.name!r} cannot name a tool. Use up to 64 letters, digits, _ and -, "
                "starting with a letter."
            )
        if self.schema.get("type") != "object":
            raise ConfigError(f'The schema of {self.name} must have "type": "object".')
        if self.policy not in POLICIES:
            raise ConfigError(f"The policy of {self.name} must be ask, allow or deny.")


@dataclass(frozen=True, slots=True)
class Approval:
    """A tool call that waits for the user's approval. `key` is the same as in its events."""

    tool: str
    arguments: dict[str, Any]
    preview: Preview
    key: str


@dataclass(frozen=True, slots=True)
class Denial:
    """A refusal with a reason for the model."""

    reason: str = ""

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True, slots=True)
class PartialApproval:
    """An approval of a call with fewer arguments. `note` tells the model what was left out."""

    arguments: dict[str, Any]
    note: str


Decision = bool | Denial | PartialApproval
Approve = Callable[[Approval], Decision | Awaitable[Decision]]
