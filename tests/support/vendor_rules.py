"""The rules of single vendors and models, which go by the request's host and the model's name."""

import base64
import io
import json
import re

import PIL.Image

from tests.support.script import refusal


class Refused(Exception):
    """`is_foreseeable` is false where a client can learn the rule only from the refusal."""

    def __init__(self, message, status=400, is_foreseeable=True, **fields):
        super().__init__(message)
        self.answer, self.is_foreseeable = refusal(status, message, **fields), is_foreseeable


def refuse(when, *details, **fields):
    if when:
        raise Refused(*details, **fields)


def check(seen, server):
    host, body = seen.headers["host"], seen.body
    is_openai = host == "api.openai.com" or host.endswith(".azure.com")
    refuse(
        is_openai and seen.dialect == "chat" and seen.tools and seen.model.startswith("gpt-6"),
        "Function tools with reasoning_effort are not supported",
        param="reasoning_effort",
    )
    most = 512 if seen.dialect == "gemini" else 128 if seen.dialect == "chat" else None
    refuse(most and len(seen.tools) > most, "Too many tools", code="array_above_max_length")
    _schemas(seen)
    _images(seen, host)
    for name in ("temperature", "top_p"):
        refuse(
            name in body and re.match(r"gpt-6|claude-\w+-5", seen.model),
            f"Unsupported parameter: '{name}' is not supported with this model.",
            is_foreseeable=False,
        )
    refuse(
        server.is_unverified and "summary" in body.get("reasoning", ()),
        "Your organization must be verified to generate reasoning summaries.",
        is_foreseeable=False,
        param="reasoning.summary",
        code="unsupported_value",
    )
    refuse(
        seen.model.startswith("gemma") and _asks_for_thoughts(seen),
        "Thinking is not supported by this model.",
    )
    wanted = seen.size + body.get("max_completion_tokens", 0)
    refuse(
        wanted > (server.tokens_per_minute or wanted),
        f"Request too large for model `m` on tokens per minute (TPM): "
        f"Limit {server.tokens_per_minute}, Requested {wanted}, please reduce your message size.",
        413,
        is_foreseeable=False,
        type="tokens",
        code="rate_limit_exceeded",
    )


def shows_reasoning(seen):
    """Models with a real name keep their reasoning to themselves, unless they are asked for it."""
    is_real = re.match(r"gpt-|claude-\w+-5|gemini-", seen.model) and seen.dialect != "chat"
    return not is_real or _asks_for_thoughts(seen)


def _asks_for_thoughts(seen):
    body = seen.body
    return (
        "summary" in body.get("reasoning", ())
        or body.get("thinking", {}).get("display") == "summarized"
        or body.get("generationConfig", {}).get("thinkingConfig", {}).get("includeThoughts")
    )


def _schemas(seen):
    for at, tool in enumerate(seen.body.get("tools", ())):
        schema = tool.get("input_schema") or tool.get("function", tool).get("parameters") or {}
        combined = schema.keys() & {"oneOf", "anyOf", "allOf"}
        if seen.dialect == "anthropic":
            where = f"tools.{at}.custom.input_schema"
            refuse(combined, f"{where}: input_schema does not support oneOf, allOf, or anyOf")
            names = (re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", n) for n in schema.get("properties", ()))
            refuse(not all(names), f"{where}.properties: Property keys should match pattern")
        else:
            refuse(
                combined or schema.keys() & {"enum", "const", "not"},
                f"Invalid schema for function '{seen.tools[at]}'",
                code="invalid_function_parameters",
            )


def pictures(body):
    """Each image of a request, with the type that the request gives it."""
    if isinstance(body, str) and (url := re.match(r"data:(image/\w+);base64,", body)):
        yield url[1], PIL.Image.open(io.BytesIO(base64.b64decode(body[url.end() :])))
    elif isinstance(body, dict) and (kind := body.get("media_type") or body.get("mimeType")):
        yield from pictures(f"data:{kind};base64,{body['data']}")
    elif isinstance(body, dict | list):
        for each in body.values() if isinstance(body, dict) else body:
            yield from pictures(each)


def _images(seen, host):
    if not seen.images:
        return
    refuse(seen.model.startswith("deepseek-v4"), "unknown variant `image_url`, expected `text`")
    found, size = list(pictures(seen.body)), len(json.dumps(seen.body))
    for kind, picture in found:
        refuse(kind != picture.get_format_mimetype(), "The image is not of its media type.")
        refuse(kind == "image/gif" and seen.dialect == "gemini", "Unsupported MIME type")
        refuse(kind[6:] not in ("png", "jpeg", "gif", "webp"), "Unsupported image type")
    longest = max((max(picture.size) for _, picture in found), default=0)
    if seen.dialect == "anthropic":
        most = 2000 if len(found) > 20 else 8000
        refuse(longest > most, f"image dimensions exceed max allowed size: {most} pixels")
        refuse(len(found) > 100, "too many images")
    limit = {"anthropic": 32e6, "gemini": 20e6}.get(seen.dialect, 512e6)
    refuse(size > (4e6 if "groq" in host else limit), "Too large", 413, type="request_too_large")
    refuse("groq" in host and len(found) > 5, "Too many images provided.")
