"""One errand under way: the calls that it makes, and its questions to the model.

An errand's code runs again from its start at each step. A call that has its result returns it, and
so does a question that the model has answered. So an errand goes on after a stop or a crash.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, NoReturn

from tillerman.core.config import ModelOptions
from tillerman.core.messages import (
    Message,
    Reply,
    Request,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
    new_id,
)
from tillerman.guide.listing import Listing
from tillerman.stages.model import Listener, ask_model
from tillerman.stages.turn import Turn
from tillerman.tools.titles import title_of

MOST_TOKENS = 300


@dataclass(slots=True)
class Progress:
    """What is kept in the session's state. The fields are a stored format."""

    request: str = ""
    """The id of the user's message."""
    errands: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    """The answers to the errands that are done."""
    answer: str = ""
    """That of the errand before, if it was a question."""
    since: str = ""
    """The id of the last message before the current errand."""
    filled: dict[str, Any] = field(default_factory=dict)
    """The model's answers for the current errand."""
    if_done: str = ""
    """What to say if the call that was just made, which is the errand's last, succeeds."""
    file: str = ""
    """The file that was dealt with last."""
    unclear: str = ""
    """The errand about which the user was asked."""
    tools: list[str] = field(default_factory=list)
    """If the model has begun with other tools, those with which it goes on by itself."""


class NextStep(Exception):
    """Ends a step with this reply, which has a call."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class Refusal(Exception):
    """Ends the turn with this text for the user."""


@dataclass(slots=True)
class Errand:
    turn: Turn
    request: Request
    """What a larger model would have been sent."""
    progress: Progress
    listing: Listing
    listen: Listener
    usage: Usage = field(default_factory=Usage)
    """That of the model's last answer in the conversation."""

    @property
    def text(self) -> str:
        return self.progress.errands[0]

    def can(self, tool: str) -> bool:
        return any(each.name == tool for each in self.request.tools)

    def result(self, tool: str, /, **arguments: Any) -> Message:
        """The message with that call's result. The call is made if this errand has not yet."""
        own = self.turn.messages[
            [each.id for each in self.turn.messages].index(self.progress.since) :
        ]
        calls = (call for each in own for call in each.calls)
        ids = [call.id for call in calls if (call.name, call.arguments) == (tool, arguments)]
        found = [m for m in own if m.results and m.results[0].call_id in ids]
        if not (found := [each for each in found if not was_stopped_first(each.results[0])]):
            self._call(tool, arguments)
        return found[0]

    def output(self, tool: str, /, **arguments: Any) -> str:
        if (result := self.result(tool, **arguments).results[0]).is_error:
            raise Refusal(result.content)
        return result.content

    def finish(self, if_done: str, tool: str, /, **arguments: Any) -> NoReturn:
        """Make the errand's last call."""
        if self.can(tool):
            self.progress.if_done = if_done
        self._call(tool, arguments)

    def ask_user(self, question: str) -> NoReturn:
        self.progress.unclear = self.text
        raise Refusal(question)

    async def fill(self, prompt: str, tools: Sequence[ToolSpec]) -> list[dict[str, Any]]:
        """The calls that the model makes for this prompt, each with its tool under "tool"."""
        if (key := _key(prompt, tools)) not in self.progress.filled:
            calls = (await self._ask(prompt, tools)).calls
            self.progress.filled[key] = [
                {name: str(value) for name, value in call.arguments.items()} | {"tool": call.name}
                for call in calls
            ]
        return list(self.progress.filled[key])

    async def write(self, prompt: str) -> str:
        if (key := _key(prompt, ())) not in self.progress.filled:
            self.progress.filled[key] = (await self._ask(prompt, ())).text
        return str(self.progress.filled[key])

    async def answer(self, prompt: str = "", most_tokens: int | None = None) -> str:
        """The model's answer in the conversation, or to this prompt alone.

        Given a passage and earlier turns, such a model copies what it has said before.
        """
        is_whole = len(self.progress.errands) == 1 and not self.progress.said
        request = plain_request(self.turn, self.request, prompt or self.text)
        options = ModelOptions(max_output_tokens=most_tokens).over(request.options)
        messages = request.messages[-1:] if prompt else request.messages
        request = replace(request, messages=messages, options=options)
        reply = await ask_model(self.turn, request, self.listen if is_whole else lambda _: None)
        self.usage = reply.usage
        return reply.text

    async def _ask(self, prompt: str, tools: Sequence[ToolSpec]) -> Reply:
        return await ask_model(self.turn, narrow_request(prompt, tools))

    def _call(self, tool: str, arguments: dict[str, Any]) -> NoReturn:
        if not self.can(tool):
            raise Refusal(
                f"That needs the tool “{title_of(tool)}”, which this chat does not offer. "
                "See its mode, since Look only changes nothing, and its tools."
            )
        raise NextStep(Reply((ToolCall(f"call_{new_id()}", tool, arguments),), "tool_calls"))


def was_stopped_first(result: ToolResult) -> bool:
    """Whether a stop came before the call, which is made anew if the run is continued."""
    return result.ending == "not run" and result.content.startswith("The run was stopped")


def plain_request(turn: Turn, request: Request, text: str) -> Request:
    """The request without tools or a word about them, and with this text as the last message."""
    *earlier, last = spoken(request.messages)
    last = replace(last, parts=(*(p for p in last.parts if not isinstance(p, Text)), Text(text)))
    system = request.system
    for name in {"workspace", *(tool.source for tool in turn.setup.tools)} & turn.facts.keys():
        system = system.replace(f"\n{turn.facts[name]}", "")
    return replace(request, messages=[*earlier, last], system=system, tools=())


def narrow_request(prompt: str, tools: Sequence[ToolSpec]) -> Request:
    """With no instructions and no history, either of which leads such a model astray."""
    options = ModelOptions(temperature=0, max_output_tokens=MOST_TOKENS + len(prompt) // 2)
    return Request([Message("user", (Text(prompt),))], tools=tools, options=options)


def spoken(messages: Sequence[Message]) -> list[Message]:
    """The conversation up to the user's last message, without calls and their results."""
    is_users = [m.role == "user" and not m.id.startswith("facts:") for m in messages]
    last = len(messages) - 1 - is_users[::-1].index(True)
    return [each for each in messages[: last + 1] if each.role != "tool" and not each.calls]


def _key(prompt: str, tools: Sequence[ToolSpec]) -> str:
    return sha256(json.dumps([prompt, [each.name for each in tools]]).encode()).hexdigest()[:16]
