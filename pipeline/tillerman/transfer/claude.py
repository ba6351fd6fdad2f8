"""Claude's export. The format is undocumented, so every field is optional."""

from typing import Any

from tillerman.messages import Document, Message, Part, Reasoning, Text, ToolCall, ToolResult
from tillerman.store.chat_data import ChatData
from tillerman.store.sessions import SessionInfo
from tillerman.transfer.reading import linked, moment, objects, session_name, text_of


def read(conversation: dict[str, Any]) -> ChatData:
    listed, created = conversation["chat_messages"], moment(conversation.get("created_at"))
    if not isinstance(listed, list):
        raise ValueError("it has no messages")
    nodes: dict[str, tuple[Any, list[Message]]] = {}
    previous = None
    for position, raw in enumerate(objects(listed)):
        key, time = text_of(raw.get("uuid")), moment(raw.get("created_at"), created)
        key = key if key and key not in nodes else f"message-{position}"
        is_user = text_of(raw.get("sender")).lower() in ("human", "user")
        messages = _request(raw, time) if is_user else _replies(raw, key, time)
        nodes[key], previous = (raw.get("parent_message_uuid") or previous, messages), key
    info = SessionInfo(
        session_name("claude", conversation.get("uuid"), conversation),
        text_of(conversation.get("name")),
        created,
        moment(conversation.get("updated_at"), created),
    )
    return ChatData(info, linked(nodes, conversation.get("current_leaf_message_uuid")))


def _texts(blocks: Any) -> str:
    return text_of(blocks) or "\n\n".join(
        filter(None, (text_of(b.get("text")) for b in objects(blocks)))
    )


def _request(raw: dict[str, Any], time: float) -> list[Message]:
    parts: list[Part] = [
        Document(
            text_of(each.get("file_name")) or "Pasted text", text_of(each.get("extracted_content"))
        )
        for each in objects(raw.get("attachments"))
    ]
    names = [text_of(each.get("file_name")) for each in objects(raw.get("files"))]
    names = [name for name in names if all(name != getattr(part, "name", "") for part in parts)]
    pieces = [_texts(raw.get("content")) or text_of(raw.get("text"))]
    pieces += [f"[Attached: {', '.join(names)}]"] if names else []
    if text := "\n\n".join(filter(None, pieces)):
        parts.append(Text(text))
    return [Message("user", tuple(parts), created=time)] if parts else []


def _replies(raw: dict[str, Any], key: str, time: float) -> list[Message]:
    """Split a Claude message, which holds both calls and results, into replies and results.

    Each result becomes a message of its own.
    """
    messages: list[Message] = []
    parts: list[Part] = []
    unpaired: list[str] = []

    def close_reply() -> None:
        if parts:
            messages.append(
                Message("assistant", tuple(parts), created=time, model="claude.ai/", ending="end")
            )
            parts.clear()

    for position, block in enumerate(objects(raw.get("content"))):
        kind, name = block.get("type"), text_of(block.get("name")) or "tool"
        if kind == "tool_use":
            arguments = block.get("input")
            unpaired.append(text_of(block.get("id")) or f"{key}-{position}")
            parts.append(
                ToolCall(unpaired[-1], name, arguments if isinstance(arguments, dict) else {})
            )
        elif kind == "tool_result":
            close_reply()
            named = text_of(block.get("tool_use_id"))
            call = (
                unpaired.pop(unpaired.index(named) if named in unpaired else 0)
                if unpaired
                else named
            )
            result = ToolResult(
                call, name, _texts(block.get("content")), bool(block.get("is_error"))
            )
            messages.append(Message("tool", (result,), created=time))
        elif thought := text_of(block.get("thinking")):
            parts.append(Reasoning(thought))
        elif text := text_of(block.get("text")):
            parts.append(Text(f"\n\n{text}" if any(isinstance(p, Text) for p in parts) else text))
    if not (messages or parts) and (text := text_of(raw.get("text"))):
        parts.append(Text(text))
    close_reply()
    return messages
