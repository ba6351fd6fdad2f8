"""Ollama's own chat API, the only one of its APIs that can set the context size."""

from dataclasses import replace

from tillerman.config import ModelOptions
from tillerman.messages import Image, Reasoning, Request, ToolCall, ToolResult
from tillerman.providers.chat import function_tools
from tillerman.providers.dialect import (
    Dialect,
    Fetch,
    Json,
    Reader,
    Target,
    base64_of,
    counted,
    joined,
    present,
    token_count,
)
from tillerman.providers.history import Entry
from tillerman.providers.protocol import ModelInfo

DEFAULT_WINDOW = 16_384
"""The default context size. A model's full window can need more memory than its weights."""


class OllamaReader(Reader):
    def read(self, event: Json) -> None:
        if event.get("error"):
            self.error = event
        message = event.get("message") or {}
        self.reasoning(message.get("thinking"))
        self.text(message.get("content"))
        for call in message.get("tool_calls") or ():
            function = call["function"]
            self.whole_call(call.get("id"), function.get("name"), function.get("arguments"))
        if event.get("done"):
            self.usage = counted(event.get("prompt_eval_count"), event.get("eval_count"))
            self.stop = "length" if event.get("done_reason") == "length" else "end"
            self.ended = True


class Ollama(Dialect):
    """The dialect of Ollama's own chat API."""

    reader = OllamaReader

    def path(self, model: str) -> str:
        return "/api/chat"

    def body(self, request: Request, history: list[Entry], target: Target) -> Json:
        options, effort = target.options, target.options.reasoning_effort
        messages: list[Json] = [{"role": "system", "content": request.system}] * bool(
            request.system
        )
        for role, parts in history:
            if role == "tool":
                messages += [
                    {"role": "tool", "tool_name": part.name, "content": part.content}
                    for part in parts
                    if isinstance(part, ToolResult)
                ]
                continue
            extras = present(
                thinking=joined(parts, Reasoning),
                images=[base64_of(part) for part in parts if isinstance(part, Image)],
                tool_calls=[
                    {"function": {"name": part.name, "arguments": part.arguments}}
                    for part in parts
                    if isinstance(part, ToolCall)
                ],
            )
            messages.append({"role": role, "content": joined(parts), **extras})
        return present(
            model=target.info.id,
            stream=True,
            tools=function_tools(request),
            messages=messages,
            format=request.response_schema,
            think=effort,
            options=present(
                num_ctx=options.context_window or target.info.context_window,
                num_predict=options.max_output_tokens,
                temperature=options.temperature,
                top_p=options.top_p,
                top_k=options.top_k,
                presence_penalty=options.presence_penalty,
                frequency_penalty=options.frequency_penalty,
                stop=options.stop,
            ),
        )

    async def models(self, fetch: Fetch) -> list[ModelInfo]:
        return [ModelInfo(entry["name"]) for entry in (await fetch("/api/tags"))["models"] or ()]

    async def describe(self, fetch: Fetch, model: str) -> ModelInfo:
        shown = await fetch("/api/show", json={"model": model})
        facts, abilities = shown.get("model_info") or {}, shown.get("capabilities")
        window = next((size for key, size in facts.items() if key.endswith(".context_length")), 0)
        return ModelInfo(
            context_window=token_count(window),
            tools="text" if abilities and "tools" not in abilities else "native",
            images="vision" in abilities if abilities else None,
        )

    def settle(self, info: ModelInfo, options: ModelOptions) -> ModelInfo:
        window = min(info.context_window or DEFAULT_WINDOW, DEFAULT_WINDOW)
        return super().settle(replace(info, context_window=window), options)
