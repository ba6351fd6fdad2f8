"""Hooks into an agent's run."""

import logging
from typing import Any

from tillerman.core.messages import Reply, Request, ToolCall, ToolResult
from tillerman.stages.turn import Turn

log = logging.getLogger("tillerman.agent")


class Callback:
    """Hooks that are called around each model call and tool call.

    Any object with some of these methods, sync or async, will do. Raise `Abort` to end the run.
    """

    def before_model_call(self, turn: Turn, request: Request) -> Any:
        pass

    def after_model_call(self, turn: Turn, reply: Reply) -> Any:
        """Return text or a `Reply` to replace the model's."""

    def before_tool_call(self, turn: Turn, call: ToolCall) -> Any:
        """Return a `Denial` to keep the call from running. From other hooks, one aborts the run."""

    def after_tool_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> Any:
        """Called with the result of each tool call, including a failed one."""


class LoggingCallback(Callback):
    """Logs at level INFO to `tillerman.agent`: names and counts, never content."""

    async def before_model_call(self, turn: Turn, request: Request) -> None:
        log.info(
            "before_model_call %s: step %d, %d messages",
            turn.name,
            turn.step + 1,
            len(request.messages),
        )

    async def after_model_call(self, turn: Turn, reply: Reply) -> None:
        log.info(
            "after_model_call %s: %s, %s tokens",
            turn.name,
            reply.stop_reason,
            reply.usage.output_tokens,
        )

    async def before_tool_call(self, turn: Turn, call: ToolCall) -> None:
        log.info("before_tool_call %s: %r", turn.name, call.name)

    async def after_tool_call(self, turn: Turn, call: ToolCall, result: ToolResult) -> None:
        outcome = "failed" if result.is_error else "succeeded"
        log.info("after_tool_call %s: %r %s", turn.name, call.name, outcome)
