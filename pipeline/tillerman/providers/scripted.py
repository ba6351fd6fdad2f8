"""A provider that follows a script, for tests of one's own agents."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from typing import Any

from tillerman.core.errors import ProviderError
from tillerman.core.messages import Reply, Request, Text, ToolCall, Usage, new_id
from tillerman.providers.protocol import Piece

Step = str | ToolCall | Sequence[ToolCall] | Reply | ProviderError


class ScriptedProvider:
    """Gives one step for each model call, with no server. `requests` has what it was sent.

    A step is a text, one or several calls, a whole `Reply`, an error to raise, or a function of
    the request that returns one of those. A call past the script's end fails the run.
    """

    def __init__(self, *steps: Step | Callable[[Request], Step]) -> None:
        self.steps = deque(steps)
        self.requests = list[Request]()

    @staticmethod
    def call(tool: str, /, **arguments: Any) -> ToolCall:
        """The step that calls this tool."""
        return ToolCall(f"call_{new_id()}", tool, arguments)

    async def stream(self, request: Request) -> AsyncIterator[Piece]:
        self.requests.append(replace(request, messages=tuple(request.messages)))
        if not self.steps:
            raise ProviderError("invalid_request", "The script has no step left.")
        step = self.steps.popleft()
        if callable(step):
            step = step(request)
        match step:
            case ProviderError():
                raise step
            case Reply():
                yield step
            case str():
                yield Text(step)
                yield Reply((Text(step),), usage=Usage(cost=0))
            case ToolCall():
                yield Reply((step,), "tool_calls", Usage(cost=0))
            case _:
                yield Reply(tuple(step), "tool_calls", Usage(cost=0))
