"""Chat Completions: OpenAI's, and the many servers that resemble it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tillerman.core.messages import (
    Image,
    Part,
    Reasoning,
    Request,
    StopReason,
    Text,
    ToolCall,
    ToolResult,
)
from tillerman.core.schemas import is_closed
from tillerman.providers import chat_models, llama_cpp
from tillerman.providers.dialect import (
    Dialect,
    Fetch,
    Target,
    counted,
    data_url,
    joined,
    present,
)
from tillerman.providers.framing import DONE
from tillerman.providers.history import HistoryEntry
from tillerman.providers.payload import Encoded
from tillerman.providers.protocol import ModelInfo
from tillerman.providers.replies import Block, Json, Reader, TaggedReader
from tillerman.providers.search import openai as search
from tillerman.providers.vendors import Vendor

_STOPS: dict[str | None, StopReason] = {
    "length": "length",
    "model_length": "length",
    "max_tokens": "length",
    "MAX_TOKENS": "length",
    "max_output_tokens": "length",
    "content_filter": "refusal",
}


class ChatReader(TaggedReader):
    def __init__(self) -> None:
        super().__init__()
        self._at_index: dict[int | None, Block] = {}
        self._refused = False

    def read(self, event: Json) -> None:
        if event is DONE:
            self.stop = self.stop or "end"
            self.ended = True
            return
        usage = event.get("usage") or (event.get("x_groq") and event["x_groq"].get("usage"))
        if usage:
            self._read_usage(usage)
        if event.get("error") or event.get("object") == "error":
            self.error = event
        progress = event.get("prompt_progress")
        if progress and progress["total"] > progress["processed"]:
            cached = progress["cache"]
            self.prompt_read = max(progress["processed"] - cached, 0) / (progress["total"] - cached)
        else:
            self.prompt_read = None
        choices = event.get("choices")
        if not choices:
            return
        choice = choices[0]
        self._read_delta(choice.get("delta") or choice.get("message") or {})
        if reason := choice.get("finish_reason"):
            if reason in ("error", "insufficient_system_resource"):
                self.error = self.error or choice.get("error") or "the reply was broken off"
            stop = _STOPS.get(choice.get("native_finish_reason")) or _STOPS.get(reason)
            if self._refused:
                stop = "refusal"
            self.stop = stop or self.stop or "end"

    def _read_usage(self, usage: Json) -> None:
        search.read_count(self, usage)
        details = usage.get("prompt_tokens_details") or {}
        cost = usage.get("cost")
        if not isinstance(cost, int | float):
            cost = None
        self.usage = counted(
            usage.get("prompt_tokens"),
            usage.get("completion_tokens"),
            details.get("cached_tokens", usage.get("prompt_cache_hit_tokens")),
            details.get("cache_write_tokens"),
            cost=cost,
        )

    def _read_delta(self, delta: Json) -> None:
        content = delta.get("content")
        if len(delta) == 1 and isinstance(content, str):
            self.text(content)
            return
        self.reasoning(delta.get("reasoning_content") or delta.get("reasoning"))
        for detail in delta.get("reasoning_details") or ():
            self._read_detail(detail)
        if isinstance(content, list):
            for item in content:
                for thought in item.get("thinking") or ():
                    self.reasoning(thought.get("text"))
                self.text(item.get("text"))
        else:
            self.text(content)
        search.read_annotations(self, delta.get("annotations") or ())
        if refusal := delta.get("refusal"):
            self._refused = True
            self.text(refusal)
        for picture in delta.get("images") or ():  # Only a data URL is read. Nothing is fetched.
            url = (picture.get("image_url") or {}).get("url") or ""
            self.image(url.partition(";base64,")[2])
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)

    def _read_detail(self, detail: Json) -> None:
        details = self.block("reasoning").native.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
        if not same or "data" in detail:
            details.append(dict(detail))
            return
        for name, value in detail.items():
            if value and name in ("text", "summary"):
                last[name] = (last.get(name) or "") + value
            elif value:
                last[name] = value

    def _read_call(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call_id = str(fragment.get("id") or "")
        name = function.get("name")
        index = fragment.get("index")
        block = self._at_index.get(index)
        if block is None or _is_other_call(block, call_id, name):
            calls = (known for known in self.blocks.values() if known.kind == "call")
            block = next((known for known in calls if not name and known.id == call_id), None)
            block = block or self.block("call", len(self.blocks))
            self._at_index[index] = block
        block.id = call_id or block.id
        block.name = name or block.name
        if arguments := function.get("arguments"):
            if not isinstance(arguments, str):
                arguments = json.dumps(arguments)
            block.chunks.append(arguments)
        if extra := fragment.get("extra_content"):
            block.native["extra_content"] = extra


def _is_other_call(block: Block, call_id: str, name: str | None) -> bool:
    """True if a fragment belongs to another call than the one that has its index so far.

    Some servers number every call 0, or none at all, and some give no ids either.
    """
    if call_id:
        return call_id != block.id
    return bool(name) and _has_complete_arguments(block)


def _has_complete_arguments(block: Block) -> bool:
    with suppress(ValueError, RecursionError):
        return bool(block.chunks) and isinstance(json.loads("".join(block.chunks)), dict)
    return False


class Chat(Dialect):
    """The dialect of the Chat Completions API."""

    reader: type[Reader] = ChatReader
    takes_schema_with_tools = False

    def path(self, model: str) -> str:
        return "/chat/completions"

    def body(self, request: Request, history: list[HistoryEntry], target: Target) -> Json:
        vendor = target.vendor
        options = target.options
        messages: list[Json] = []
        if request.system:
            messages.append({"role": "system", "content": request.system})
        for role, parts, sent in history:
            if not sent:
                sent += map(Encoded, _messages(role, parts, vendor))
            messages += sent
        stream_options = {"include_usage": True} if vendor.asks_for_usage else None
        tools = function_tools(request)
        if request.web_search:
            tools.append(search.OPENROUTER_TOOL)
        cache_control = None
        if target.info.id.startswith(vendor.marks_cache_for):
            cache_control = {"type": "ephemeral"}
        return present(
            model=target.info.id,
            stream=True,
            stream_options=stream_options,
            return_progress=vendor.reports_progress or None,
            tools=tools,
            messages=messages,
            response_format=_response_format(request.response_schema, vendor),
            cache_control=cache_control,
            modalities=["image", "text"] if target.info.draws else None,
            temperature=options.temperature,
            top_p=options.top_p,
            presence_penalty=options.presence_penalty,
            frequency_penalty=options.frequency_penalty,
            stop=options.stop,
            reasoning_effort=options.reasoning_effort,
            **{vendor.limit_field: options.max_output_tokens},
            **(llama_cpp.own_fields(options) if vendor.is_llama_cpp else {}),
        )

    async def models(self, fetch: Fetch) -> list[ModelInfo]:
        return await chat_models.listed(fetch)

    async def describe(self, fetch: Fetch, model: str) -> ModelInfo:
        info = await chat_models.from_own_server(fetch, model)
        return info or await super().describe(fetch, model)


def function_tools(request: Request) -> list[Json]:
    return [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.schema},
        }
        for t in request.tools
    ]


def named_schema(schema: Mapping[str, Any]) -> Json:
    # Strict mode refuses a schema with optional or open properties.
    return {"name": "response", "schema": schema, "strict": is_closed(schema)}


def _response_format(schema: Mapping[str, Any] | None, vendor: Vendor) -> Json | None:
    if not schema:
        return None
    if vendor.schemas:
        return {"type": "json_schema", "json_schema": named_schema(schema)}
    return {"type": "json_object"}


def _messages(role: str, parts: list[Part], vendor: Vendor) -> list[Json]:
    if role == "user":
        return [{"role": "user", "content": _content(parts)}]
    if role == "assistant":
        return [_assistant_message(parts, vendor)]
    results = (part for part in parts if isinstance(part, ToolResult))
    return [{"role": "tool", "tool_call_id": r.call_id, "content": r.content} for r in results]


def _content(parts: list[Part]) -> str | list[Json]:
    if not any(isinstance(part, Image) for part in parts):
        return joined(parts)
    content: list[Json] = []
    for part in parts:
        if isinstance(part, Text):
            content.append({"type": "text", "text": part.text})
        elif isinstance(part, Image):
            content.append({"type": "image_url", "image_url": {"url": data_url(part)}})
    return content


def _assistant_message(parts: list[Part], vendor: Vendor) -> Json:
    message: Json = {"role": "assistant", "content": joined(parts) or None}
    for part in parts:
        if isinstance(part, ToolCall):
            function = {"name": part.name, "arguments": part.arguments_json}
            call = {"id": part.id, "type": "function", "function": function, **(part.native or {})}
            message.setdefault("tool_calls", []).append(call)
        elif isinstance(part, Reasoning) and part.native:
            message.update(part.native)
    if vendor.reasoning_field:
        thought = joined(parts, Reasoning)
        if thought or vendor.requires_reasoning:
            message[vendor.reasoning_field] = thought
    return message
