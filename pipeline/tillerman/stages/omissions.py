"""Leaving out of a request the images, signed reasoning or tools that a provider refuses.

What was left out of a request that then succeeded is kept in the session's state, by model.
"""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tillerman.core.errors import ProviderError
from tillerman.core.messages import (
    Image,
    Part,
    Reasoning,
    Request,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    images_of,
)
from tillerman.core.state import LEFT_OUT
from tillerman.providers.blame import Item, blamed_item, blamed_tool, is_refusal
from tillerman.stages.image_text import read_images, with_texts
from tillerman.stages.turn import Turn

IMAGE_LEFT_OUT = "(An image that the provider refused, so you cannot see it.)"
MOST_NAMED_TOOLS = 8
"""After so many refused tools in one step, all of the servers' tools are left out."""
Omissions = Mapping[Item, Sequence[str]]
"""The ids of the messages whose images or reasoning are left out, and the keys of tools."""


def remembered(turn: Turn) -> Omissions:
    found: Omissions = turn.state.get(LEFT_OUT, {}).get(_model(turn), {})
    return found


def without(request: Request, omissions: Omissions) -> Request:
    if not omissions:
        return request
    images = set(omissions.get("images", ()))
    signed = set(omissions.get("reasoning", ()))
    tools = set(omissions.get("tools", ()))
    messages = []
    for message in request.messages:
        drops_images = message.id in images
        drops_reasoning = message.id in signed
        if drops_images or drops_reasoning:
            parts = tuple(_stripped(part, drops_images, drops_reasoning) for part in message.parts)
            message = replace(message, parts=parts)
        messages.append(message)
    kept = [tool for tool in request.tools if not tools or _key(tool) not in tools]
    return replace(request, messages=messages, tools=kept)


class Trial:
    """Looks for what a provider refuses in one request.

    What a refusal names stays out. If it names nothing, each suspect is left out once, alone.
    """

    def __init__(self, turn: Turn, request: Request) -> None:
        self.request = self._whole = request
        """What to send next."""
        self._turn = turn
        self._named: list[Omissions] = []
        self._guesses: list[Omissions] = []
        self._guess: Omissions = {}
        self._reason = ""

    async def leave_out_more(self, error: ProviderError) -> bool:
        """Change `request` after a failure. Returns False if nothing is left to try."""
        if not is_refusal(error):
            return False
        self._reason = self._reason or error.detail or str(error)
        item = blamed_item(error)
        rest = without(self._whole, _joined(self._named))
        tool = blamed_tool(error, [each.name for each in self.request.tools])
        suspects = self._suspects(rest, is_too_large=error.status == 413)
        if item == "tools" and tool and len(self._named) < MOST_NAMED_TOOLS:
            self._named.append({item: [_key(each) for each in rest.tools if each.name == tool]})
        elif named := next((each for each in suspects if item in each), None):
            self._named.append(named)
        elif guess := next((each for each in suspects if each not in self._guesses), None):
            self._guesses.append(guess)
            self._guess = guess
        else:
            return False
        omissions = _joined([*self._named, self._guess])
        turn = self._turn
        unseen = set(omissions.get("images", ()))
        await read_images(turn, (each for each in self._whole.messages if each.id in unseen))
        read = []
        for message in self._whole.messages:
            if message.id in unseen:
                message = with_texts(message, turn.image_texts)
            read.append(message)
        self.request = without(replace(self._whole, messages=read), omissions)
        return True

    def confirm(self) -> None:
        """Remember what the successful request went without, and tell the user."""
        turn = self._turn
        found = _joined([*self._named, self._guess])
        if not found:
            return
        known = turn.state.get(LEFT_OUT, {})
        turn.state[LEFT_OUT] = known | {_model(turn): _joined([remembered(turn), found])}
        holders = (m for m in self._whole.messages if m.id in found.get("images", ()))
        names = [each.name or "from a tool" for m in holders for each in images_of(m)]
        tools = [tool.name for tool in self._whole.tools if _key(tool) in found.get("tools", ())]
        things = [_listed("image", names), _listed("tool", tools)]
        if "reasoning" in found:
            things.append("its earlier reasoning")
        turn.tree.notice(
            f"The provider refused the request, so {turn.info.id or 'the model'} goes on without "
            f"{' and '.join(filter(None, things))} in this chat. It said: {self._reason[:300]}"
        )

    def _suspects(self, request: Request, is_too_large: bool) -> list[Omissions]:
        """The groups of items that could be left out, the likeliest first."""
        messages = request.messages
        model = _model(self._turn)
        accepted = max((at for at, m in enumerate(messages) if m.model == model), default=0)
        old = [message.id for message in messages[:accepted] if images_of(message)]
        new = [message.id for message in messages[accepted:] if images_of(message)]
        if is_too_large:
            return [{"images": ids} for ids in (old, old + new) if ids]
        signed = [m.id for m in messages if m.model == model and any(map(_is_signed, m.parts))]
        foreign = {tool.name for tool in self._turn.setup.tools if tool.on_demand}
        groups: list[tuple[Item, list[str]]] = [("images", new), ("images", old + new)]
        groups.append(("reasoning", signed))
        groups.append(("tools", [_key(tool) for tool in request.tools if tool.name in foreign]))
        return [{item: ids} for item, ids in groups if ids]


def _model(turn: Turn) -> str:
    return f"{turn.info.provider}/{turn.info.id}"


def _key(tool: ToolSpec) -> str:
    """Identify a tool by name and schema, so that a changed tool is tried again."""
    return f"{tool.name}:{zlib.crc32(json.dumps(tool.schema).encode()):x}"


def _joined(groups: Iterable[Omissions]) -> Omissions:
    joined: dict[Item, list[str]] = {}
    for group in groups:
        for item, ids in group.items():
            joined.setdefault(item, []).extend(ids)
    return joined


def _is_signed(part: Part) -> bool:
    return isinstance(part, Text | Reasoning | ToolCall) and bool(part.native)


def _stripped(part: Part, of_images: bool, of_signatures: bool) -> Part:
    match part:
        case Image() if of_images:
            return Text(IMAGE_LEFT_OUT)
        case ToolResult() if of_images and part.images:
            return replace(part, content=f"{part.content}\n{IMAGE_LEFT_OUT}", images=())
        case Text() | Reasoning() | ToolCall() if of_signatures:
            return replace(part, native=None)
    return part


def _listed(kind: str, names: Sequence[str]) -> str:
    if not names:
        return ""
    shown = ", ".join(dict.fromkeys(names[:5]))
    if len(names) == 1:
        return f"the {kind} {shown}"
    if len(names) > 5:
        shown += ", …"
    return f"{len(names)} {kind}s ({shown})"
