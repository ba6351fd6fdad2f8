"""What is known of a request to an MCP server while it is under way."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from tillerman.tools.tool import Elicitation, ToolContext


@dataclass(eq=False)
class Attempt:
    """One sending of a request. `context` is that of a tool call, whose user can be asked."""

    context: ToolContext | None
    has_bounced: bool = False
    """True if one of its messages certainly did not reach the server's session."""
    may_have_arrived: bool = False
    asking: set["asyncio.Task[dict[str, Any] | None]"] = field(default_factory=set)

    @property
    def is_unsent(self) -> bool:
        return self.has_bounced and not self.may_have_arrived

    async def elicit(self, server: str, params: Any) -> Any:
        """Put a server's request for input to the user, and return the protocol's result."""
        from mcp.types import ElicitResult

        if self.context is None:
            return ElicitResult(action="decline")
        if params.mode == "url":
            request = Elicitation(server, params.message, url=params.url)
        else:
            request = Elicitation(server, params.message, dict(params.requested_schema))
        task = asyncio.create_task(self.context.elicit(request))
        self.asking.add(task)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            self.asking.discard(task)
        if task.cancelled():
            return ElicitResult(action="cancel")
        answer = task.result()
        if answer is None:
            return ElicitResult(action="decline")
        if request.url:
            return ElicitResult(action="accept", content=None)
        return ElicitResult(action="accept", content=answer)

    def withdraw_questions(self) -> None:
        for task in self.asking:
            task.cancel()


current_attempt = ContextVar[Attempt | None]("MCP request", default=None)
"""The SDK sends each HTTP request in the context of the task that made it."""
