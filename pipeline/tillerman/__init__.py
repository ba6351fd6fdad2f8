"""Agents that can be stopped at any instant, inspected, undone and resumed.

The names here are the public API. Each is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tillerman import version as _version

__version__ = _version.VERSION

_EXPORTS = {
    "agents.builder": "AgentBuilder",
    "agents.callbacks": "Callback LoggingCallback",
    "agents.criteria": "Keyword MaxIterations StructuredOutput",
    "agents.dag": "Dag Task",
    "agents.delegation": "SubAgentPolicy as_tool",
    "agents.memory": "PersistentMemory UnboundedMemory WindowedMemory",
    "agents.workflows": "Parallel Sequential",
    "cancellation": "CancellationToken",
    "config": "Config ModelOptions",
    "errors": ("ConfigError ProviderError SessionBusyError StoreError TillermanError ToolError "),
    "events": (
        "CallArriving Compacting Event Notice Outcome ReasoningDelta Replied Retrying "
        "RunEnded RunStarted StepStarted TaskChanged TextDelta TextReset ToolFinished "
        "ToolProgress ToolStarted "
    ),
    "host.working_folder": "Folder",
    "messages": (
        "Document Image Message Reasoning Reply Request Source StateChange Text ToolCall "
        "ToolResult Usage "
    ),
    "outcome": "Abort Failure",
    "pipeline": "Pipeline Stages",
    "providers.http": "HttpProvider",
    "providers.protocol": "ModelInfo Provider",
    "providers.scripted": "ScriptedProvider",
    "records": "Preview Record Scope",
    "runs.handle": "Handle",
    "runs.output": "TypedOutcome",
    "runs.runner": "Runner",
    "spec.loader": "Spec SpecLoader",
    "spec.nodes": "SpecError",
    "stages.turn": "Criterion Memory Turn",
    "state": "State",
    "store.protocols": (
        "AppStateStore ConversationStore MemoryStore SessionStateStore UserStateStore "
    ),
    "store.sqlite": "SqliteStore",
    "tools.builtin": "builtin_tools",
    "tools.functions": "tool",
    "tools.mcp.connection": "McpConnection",
    "tools.mcp.config": "McpServer",
    "tools.registry": "ToolRegistry",
    "tools.tool": "Approval Denial Elicitation Tool ToolContext ToolOutput",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if TYPE_CHECKING:
    from tillerman.agents.builder import AgentBuilder as AgentBuilder
    from tillerman.agents.callbacks import Callback as Callback, LoggingCallback as LoggingCallback
    from tillerman.agents.criteria import (
        Keyword as Keyword,
        MaxIterations as MaxIterations,
        StructuredOutput as StructuredOutput,
    )
    from tillerman.agents.dag import Dag as Dag, Task as Task
    from tillerman.agents.delegation import SubAgentPolicy as SubAgentPolicy, as_tool as as_tool
    from tillerman.agents.memory import (
        PersistentMemory as PersistentMemory,
        UnboundedMemory as UnboundedMemory,
        WindowedMemory as WindowedMemory,
    )
    from tillerman.agents.workflows import Parallel as Parallel, Sequential as Sequential
    from tillerman.cancellation import CancellationToken as CancellationToken
    from tillerman.config import Config as Config, ModelOptions as ModelOptions
    from tillerman.errors import (
        ConfigError as ConfigError,
        ProviderError as ProviderError,
        SessionBusyError as SessionBusyError,
        StoreError as StoreError,
        TillermanError as TillermanError,
        ToolError as ToolError,
    )
    from tillerman.events import (
        CallArriving as CallArriving,
        Compacting as Compacting,
        Event as Event,
        Notice as Notice,
        Outcome as Outcome,
        ReasoningDelta as ReasoningDelta,
        Replied as Replied,
        Retrying as Retrying,
        RunEnded as RunEnded,
        RunStarted as RunStarted,
        StepStarted as StepStarted,
        TaskChanged as TaskChanged,
        TextDelta as TextDelta,
        TextReset as TextReset,
        ToolFinished as ToolFinished,
        ToolProgress as ToolProgress,
        ToolStarted as ToolStarted,
    )
    from tillerman.host.working_folder import Folder as Folder
    from tillerman.messages import (
        Document as Document,
        Image as Image,
        Message as Message,
        Reasoning as Reasoning,
        Reply as Reply,
        Request as Request,
        Source as Source,
        StateChange as StateChange,
        Text as Text,
        ToolCall as ToolCall,
        ToolResult as ToolResult,
        Usage as Usage,
    )
    from tillerman.outcome import Abort as Abort, Failure as Failure
    from tillerman.pipeline import Pipeline as Pipeline, Stages as Stages
    from tillerman.providers.http import HttpProvider as HttpProvider
    from tillerman.providers.protocol import ModelInfo as ModelInfo, Provider as Provider
    from tillerman.providers.scripted import ScriptedProvider as ScriptedProvider
    from tillerman.records import Preview as Preview, Record as Record, Scope as Scope
    from tillerman.runs.handle import Handle as Handle
    from tillerman.runs.output import TypedOutcome as TypedOutcome
    from tillerman.runs.runner import Runner as Runner
    from tillerman.spec.loader import Spec as Spec, SpecLoader as SpecLoader
    from tillerman.spec.nodes import SpecError as SpecError
    from tillerman.stages.turn import Criterion as Criterion, Memory as Memory, Turn as Turn
    from tillerman.state import State as State
    from tillerman.store.protocols import (
        AppStateStore as AppStateStore,
        ConversationStore as ConversationStore,
        MemoryStore as MemoryStore,
        SessionStateStore as SessionStateStore,
        UserStateStore as UserStateStore,
    )
    from tillerman.store.sqlite import SqliteStore as SqliteStore
    from tillerman.tools.builtin import builtin_tools as builtin_tools
    from tillerman.tools.functions import tool as tool
    from tillerman.tools.mcp.config import McpServer as McpServer
    from tillerman.tools.mcp.connection import McpConnection as McpConnection
    from tillerman.tools.registry import ToolRegistry as ToolRegistry
    from tillerman.tools.tool import (
        Approval as Approval,
        Denial as Denial,
        Elicitation as Elicitation,
        Tool as Tool,
        ToolContext as ToolContext,
        ToolOutput as ToolOutput,
    )
else:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'tillerman' has no attribute {name!r}")
        return getattr(importlib.import_module(f"tillerman.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
