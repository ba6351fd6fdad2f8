"""What went wrong with a model call, and whether trying again can help."""

import json
import random
import re
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import httpx2

from tillerman.core.config import Config
from tillerman.core.errors import ErrorKind, ProviderError

MAX_SERVER_DELAY = 120
_CODES: dict[str, ErrorKind] = {
    "context_length_exceeded": "context_overflow",
    "exceed_context_size_error": "context_overflow",
    "request_too_large": "context_overflow",
    "insufficient_quota": "quota",
    "billing_error": "quota",
    "invalid_api_key": "auth",
    "authentication_error": "auth",
    "API_KEY_INVALID": "auth",
}
# Errors inside a stream have no HTTP status of their own.
_STATUSES = {
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "permission_error": 403,
    "not_found_error": 404,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
}
_OVERFLOW = re.compile(
    "exceeds the context window|maximum context length is|prompt (is )?too long"
    "|exceeds the maximum number of tokens|context size has been exceeded"
    "|reduce the length of the messages|too large for model with|greater than the context length"
    "|exceeds the available context size|exceed context limit|maximum prompt length is"
    "|context length of only|cannot truncate prompt with n_keep|exceeds the context length",
    re.IGNORECASE,
)
_OVER_ALLOWANCE = re.compile(r"request too large.*?limit:? (\d+), requested", re.IGNORECASE)
_WORDING: tuple[tuple[str, ErrorKind], ...] = (
    ("incorrect api key", "auth"),
    ("api key not valid", "auth"),
    ("credit balance is too low", "quota"),
    ("--jinja", "invalid_request"),
    ("image input is not supported", "invalid_request"),
)
_EXPLANATIONS: dict[ErrorKind, str] = {
    "auth": "{who} did not accept the API key: {what} Check the key.",
    "quota": "The quota at {who} is used up: {what} Add credit, or choose another model.",
    "rate_limit": "{who} is limiting requests: {what} Try again later.",
    "server": "{who} had an error: {what} Try again later.",
    "invalid_request": "{who} refused the request: {what}",
    "context_overflow": "The conversation is too long for the model at {who}: {what}",
}
_Denial = Literal["content", "place", "model", "spending", "gateway", "unknown"]
_DENIALS: dict[_Denial, tuple[ErrorKind, str]] = {
    "content": (
        "invalid_request",
        "The content filter at {who} blocked this: {what} Reword it, or choose another model.",
    ),
    "place": (
        "network",
        "{who} does not serve the place that you connect from: {what} Choose another provider.",
    ),
    "model": (
        "invalid_request",
        "Your account at {who} may not use this model: {what} Choose another model.",
    ),
    "spending": ("quota", _EXPLANATIONS["quota"]),
    "gateway": (
        "network",
        "The request to {who} was blocked with no reason given: {what} "
        "A firewall, a proxy or a VPN may be in the way, or the key may be wrong.",
    ),
    "unknown": (
        "auth",
        "{who} denied access: {what} Check what your account and its key are allowed to do.",
    ),
}
_PLACE = re.compile(r"\byour (region|country)\b|user location is not supported", re.IGNORECASE)


def from_response(who: str, status: int, headers: Mapping[str, str], body: bytes) -> ProviderError:
    text = body.decode(errors="replace")
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError):
        payload = text
        if text.lstrip().startswith("<"):  # A web page.
            payload = ""
    return from_payload(who, payload, status, headers)


def from_payload(
    who: str, payload: Any, status: int | None = None, headers: Mapping[str, str] | None = None
) -> ProviderError:
    """Convert a server's error payload to a `ProviderError`.

    The kind is judged by code, then by status, and by wording only where those say too little.
    """
    error = _unwrap(payload)
    details = [item for item in _as_list(error.get("details")) if isinstance(item, dict)]
    codes = [str(error.get(name)) for name in ("code", "type")]
    codes += [str(detail.get("reason")) for detail in details]
    status = status or _status_in_payload(error, codes)
    what = _message(error) or f"HTTP {status}"
    kind = next((_CODES[code] for code in codes if code in _CODES), None) or _kind(status, what)
    if status == 429 and any("PerDay" in str(detail.get("violations")) for detail in details):
        kind = "quota"
    if allowance := _OVER_ALLOWANCE.search(what):  # Waiting cannot help, and shortening can.
        kind = "context_overflow"
    explanation = _EXPLANATIONS[kind]
    denial = _denial(status, error, codes, what)
    if denial:
        kind, explanation = _DENIALS[denial]
    if "tool_use_failed" in codes:  # The model's slip, which it may not make again.
        kind = "server"
        explanation = "{who} could not read the model's tool call: {what}"
    sentence = what if what[-1] in ".!?" else f"{what}."
    text = explanation.format(who=who, what=sentence) + _advice(status, codes, what)
    headers = headers or {}
    is_settled = kind in ("auth", "quota", "context_overflow") or "tool_use_failed" in codes
    retryable = None
    if denial:
        retryable = False
    elif not is_settled:
        retryable = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    failure = ProviderError(
        kind,
        text,
        retryable=retryable,
        retry_after=_retry_after(headers, details),
    )
    named = (str(error[name]) for name in ("param", "code") if error.get(name))
    failure.status = status
    failure.detail = " ".join([*named, what])
    failure.token_limit = int(allowance[1]) if allowance else None
    return failure


def _denial(status: int, error: dict[str, Any], codes: list[str], what: str) -> _Denial | None:
    """Why access was denied, unless the key itself is at fault. A 403 has many causes."""
    metadata = error.get("metadata")
    is_flagged = isinstance(metadata, dict) and "flagged_input" in metadata
    if is_flagged or "content_filter" in codes:
        return "content"
    if "unsupported_country_region_territory" in codes:
        return "place"
    if status in (400, 403) and _PLACE.search(what):
        return "place"
    if status != 403 or any(code in _CODES for code in codes):
        return None
    if "model_not_found" in codes:
        return "model"
    if "key limit exceeded" in what.lower():
        return "spending"
    return "unknown" if _message(error) else "gateway"


def _advice(status: int, codes: list[str], what: str) -> str:
    """A further sentence, with its leading space, for the errors whose usual cause is known."""
    if "DeploymentNotFound" in codes:
        return " As the model, give the name of your deployment."
    if status in (404, 405) or 300 <= status < 400:
        return " Check the model's name and the address."
    if "Function tools with reasoning_effort" in what:
        return " Give this provider the kind OpenAI Responses."
    return ""


def from_transport(who: str, url: str, error: httpx2.HTTPError) -> ProviderError:
    where = f"{who} at {httpx2.URL(url).netloc.decode()}"
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if cause and isinstance(error, httpx2.ConnectError):
        text = f"No secure connection to {where}: {cause}. Check the address and certificate."
        return ProviderError("network", text, retryable=False)
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        text = f"Cannot reach {where}. Check the address, the network and that the server runs."
    elif isinstance(error, httpx2.TimeoutException):
        text = f"{who} stopped answering. Try again."
    else:
        text = f"The connection to {who} broke off. Try again."
    return ProviderError("network", text)


def backoff(error: ProviderError, attempt: int, config: Config) -> float | None:
    """Seconds to wait before retry number `attempt`, or None to give up."""
    asked = error.retry_after
    if not error.retryable or attempt > config.max_retries or (asked or 0) > MAX_SERVER_DELAY:
        return None
    ceiling = min(config.retry_delay * 2.0 ** min(attempt - 1, 30), config.max_retry_delay)
    return asked or ceiling * random.uniform(0.75, 1)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _unwrap(payload: Any) -> dict[str, Any]:
    if isinstance(payload, list) and payload:
        return _unwrap(payload[0])
    if not isinstance(payload, dict):
        return {"message": payload}
    inner = payload.get("error")
    if isinstance(inner, dict):
        return _unwrap(inner)
    if isinstance(inner, str):
        return payload | {"message": inner}
    return payload


def _status_in_payload(error: dict[str, Any], codes: list[str]) -> int:
    for value in (error.get("status_code"), error.get("code")):
        if isinstance(value, int) and 400 <= value < 600:
            return value
    return next((_STATUSES[code] for code in codes if code in _STATUSES), 500)


def _message(error: dict[str, Any]) -> str:
    pieces = [error.get("message") or error.get("detail")]
    metadata = error.get("metadata")
    if isinstance(metadata, dict):
        pieces.append(metadata.get("raw"))
    texts = []
    for piece in filter(None, pieces):
        if not isinstance(piece, str):
            piece = json.dumps(piece)
        texts.append(piece)
    return " ".join(": ".join(texts)[:1000].split())


def _kind(status: int, what: str) -> ErrorKind:
    by_status: dict[int, ErrorKind] = {401: "auth", 403: "auth", 402: "quota", 429: "rate_limit"}
    if status in by_status:
        return by_status[status]
    if status == 413 or _OVERFLOW.search(what):
        return "context_overflow"
    for words, kind in _WORDING:
        if words in what.lower():
            return kind
    if status >= 499 or status in (408, 409):
        return "server"
    return "invalid_request"


def _retry_after(headers: Mapping[str, str], details: list[dict[str, Any]]) -> float | None:
    after = headers.get("retry-after", "")
    candidates = [(headers.get("retry-after-ms", ""), 0.001), (after, 1.0)]
    candidates += [(str(detail.get("retryDelay")).removesuffix("s"), 1.0) for detail in details]
    for text, unit in candidates:
        if re.fullmatch(r"\d+(\.\d+)?", text.strip()) and float(text) > 0:
            return float(text) * unit
    try:
        return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
    except ValueError:
        return None
