"""ChatGPT's export. The format is undocumented, so every field is optional."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tillerman.core.messages import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult
from tillerman.host.import_export.reading import (
    Labels,
    linked,
    moment,
    objects,
    session_name,
    text_of,
)
from tillerman.store.chat_data import ChatData
from tillerman.store.sessions import SessionInfo

Media = Callable[[str], Image | None]
_CITATION = re.compile("\ue200([^\ue200\ue201]*)\ue201|【[^【】†]{0,20}†[^【】]*】|[\ue200-\ue206]")
_HIDDEN_CONTENT_TYPES = ("user_editable_context", "model_editable_context", "reasoning_recap")


def read(conversation: dict[str, Any], media: Media) -> ChatData:
    mapping = conversation["mapping"]
    created = moment(conversation.get("create_time"))
    if not isinstance(mapping, dict):
        raise ValueError("it has no messages")
    nodes: dict[str, tuple[Any, list[Message]]] = {}
    labels = Labels()
    for key, node in mapping.items():
        node = node or {}
        parent = node.get("parent")
        messages = []
        if raw := node.get("message"):
            message = _message(raw, key, parent, mapping, created, media, labels)
            if message:
                messages.append(message)
        nodes[key] = parent, messages
    info = SessionInfo(
        session_name(
            "chatgpt", conversation.get("conversation_id") or conversation.get("id"), conversation
        ),
        text_of(conversation.get("title")),
        created,
        moment(conversation.get("update_time"), created),
        bool(conversation.get("is_starred")),
        bool(conversation.get("is_archived")),
    )
    return ChatData(info, linked(nodes, conversation.get("current_node")))


def _message(
    raw: dict[str, Any],
    key: str,
    parent: Any,
    mapping: dict[str, Any],
    default_time: float,
    media: Media,
    labels: Labels,
) -> Message | None:
    author = raw.get("author") or {}
    metadata = raw.get("metadata") or {}
    content = raw.get("content") or {}
    role = author.get("role")
    created = moment(raw.get("create_time"), default_time)
    if (
        metadata.get("is_visually_hidden_from_conversation")
        or content.get("content_type") in _HIDDEN_CONTENT_TYPES
    ):
        return None
    parts = _parts(content, media)
    last = parts[-1] if parts else None
    if isinstance(last, Text):
        references = metadata if role == "assistant" else {}
        resolved = _with_citations(last.text, references, labels)
        parts.pop()
        if resolved.strip():
            parts.append(Text(resolved))
    text = "".join(part.text for part in parts if isinstance(part, Text))
    if role == "user":
        names = [text_of(each.get("name")) for each in objects(metadata.get("attachments"))]
        if names and not any(isinstance(part, Image) for part in parts):
            parts.append(Text(f"\n\n[Attached: {', '.join(names)}]"))
        if not parts:
            return None
        return Message("user", tuple(parts), created=created)
    if role == "tool" and parts:
        caller = (mapping.get(parent) or {}).get("message") or {}
        name = text_of(author.get("name")) or "tool"
        images = tuple(part for part in parts if isinstance(part, Image))
        call_id = parent if _is_call(caller) else key
        result = ToolResult(call_id, name, text, images=images)
        return Message("tool", (result,), created=created)
    if role not in ("assistant", None):
        return None
    if _is_call(raw):
        parts = [ToolCall(key, str(raw["recipient"]), {"input": text})]
    if not parts:
        return None
    model = f"chatgpt/{text_of(metadata.get('model_slug'))}"
    reply = Message("assistant", tuple(parts), created=created, model=model, ending="end")
    return replace(reply, sources=labels.cited_in(parts))


def _is_call(raw: dict[str, Any]) -> bool:
    return (raw.get("author") or {}).get("role") == "assistant" and raw.get("recipient") not in (
        None,
        "",
        "all",
    )


def _parts(content: dict[str, Any], media: Media) -> list[Part]:
    if thoughts := objects(content.get("thoughts")):
        pieces = (text_of(each.get("content")) or text_of(each.get("summary")) for each in thoughts)
        return [Reasoning("\n\n".join(pieces))]
    texts = [text_of(content.get(name)) for name in ("text", "result", "output_str")]
    images: list[Part] = []
    listed = content.get("parts") or []
    if isinstance(listed, str):
        listed = [listed]
    for part in listed:
        if not isinstance(part, dict):
            texts.append(text_of(part))
        elif part.get("content_type") != "image_asset_pointer":
            texts.append(text_of(part.get("text")))
        elif image := media(text_of(part.get("asset_pointer")).rpartition("/")[2]):
            images.append(image)
        else:
            texts.append("[An image that the export does not include]")
    text = "\n\n".join(filter(str.strip, texts))
    if not text.strip():
        return images
    return [*images, Text(text)]


def _with_citations(text: str, metadata: dict[str, Any], labels: Labels) -> str:
    """Turn the markers into labels. Sources whose marker is not found are cited at the end."""
    spans = list(_CITATION.finditer(text))
    unplaced = {span.start(): span for span in spans if len(span[0]) > 1}
    placed: dict[int, str] = {}
    rest = ""
    for reference in (
        *objects(metadata.get("content_references")),
        *objects(metadata.get("citations")),
    ):
        marker = labels.marker(_pages(reference))
        if not marker:
            continue
        # Offsets count UTF-16 units, so they only choose among the markers.
        matched = text_of(reference.get("matched_text"))
        at = _offset(reference)
        fitting = [start for start, span in unplaced.items() if matched in ("", span[0])]
        if fitting and reference.get("type") != "sources_footnote":
            start = min(fitting, key=lambda start: abs(start - at))
            del unplaced[start]
            placed[start] = marker
        else:
            rest += marker
    text = _CITATION.sub(lambda span: placed.get(span.start()) or _entity_name(span), text)
    missing = [each for each in dict.fromkeys(re.findall(r"\[\w+\]", rest)) if each not in text]
    if missing:
        text += "\n\n" + "".join(missing)
    return text


def _offset(reference: dict[str, Any]) -> int:
    """Return where a reference starts in the text. Exports spell the key in two ways."""
    for key in ("start_ix", "start_idx"):
        offset = reference.get(key)
        if isinstance(offset, int):
            return offset
    return 0


def _pages(reference: dict[str, Any]) -> list[dict[str, Any]]:
    """The pages or files that one entry of `citations` or `content_references` names."""
    if reference.get("type") in ("hidden", "entity"):
        return []
    listed = [each for key in ("items", "sources") for each in objects(reference.get(key))]
    listed += [more for each in listed for more in objects(each.get("supporting_websites"))]
    if listed:
        return listed
    if own := objects([reference.get("metadata")]):
        return own
    if reference.get("url"):
        return [reference]
    addresses = reference.get("safe_urls")
    if isinstance(addresses, list):
        return [{"url": url} for url in addresses]
    return []


def _entity_name(span: re.Match[str]) -> str:
    """Return "" for a citation, or an entity's name, which belongs to the sentence."""
    kind, _, rest = (span[1] or "").partition("\ue202")
    if kind != "entity":
        return ""
    names = re.findall(r'"((?:[^"\\]|\\.)*)"', rest)
    return str(names[1]) if len(names) > 1 else ""
