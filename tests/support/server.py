"""A model's API in five dialects. It follows a script, and refuses what the real one would."""

import json
import time
from collections import deque

from tests.support import rules, wire
from tests.support.script import Raw, Say, Seen, refusal
from tests.support.web import Web

KINDS = {
    "openai": "chat",
    "openai-responses": "responses",
    "anthropic": "anthropic",
    "gemini": "gemini",
    "ollama": "ollama",
}
_ENDS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "anthropic",
    "=sse": "gemini",
    "/api/chat": "ollama",
}


class Server(Web):
    """When the script has run out, `otherwise` answers. A step may be a function of the request."""

    def __init__(self):
        super().__init__(
            {
                "/v1/models": Raw(body={"data": [{"id": "m"}, {"id": "other"}]}),
                "/api/tags": Raw(body={"models": [{"name": "m"}]}),
            }
        )
        self.steps, self.otherwise = deque(), "Fine."
        self.requests, self.rejected = [], []
        self.window = self.key = None

    def script(self, *steps):
        self.steps += steps

    def answer(self, exchange):
        if self.key and self.key not in str(exchange.headers):
            return refusal(401, "Incorrect API key provided.")
        dialect = next((name for end, name in _ENDS.items() if exchange.path.endswith(end)), None)
        if dialect is None:
            return super().answer(exchange)
        body, headers = (
            json.loads(exchange.content),
            {k.lower(): v for k, v in exchange.headers.items()},
        )
        model = body.get("model") or exchange.path.split("/")[-1].split(":")[0]
        seen = Seen(dialect, model, body, headers, size=len(exchange.content) // 4)
        try:
            rules.check(seen)
        except (rules.Invalid, LookupError, ValueError) as error:
            self.rejected.append((repr(error), body))
            return refusal(400, f"Invalid history: {error!r}")
        if self.window and seen.size > self.window:
            return refusal(
                400,
                f"This model's maximum context length is {self.window} tokens.",
                code="context_length_exceeded",
            )
        step = self.steps.popleft() if self.steps else self.otherwise
        self.requests.append(seen)
        step = step(seen) if callable(step) else step
        if isinstance(step, Raw):
            return step
        try:
            self._stream(exchange, seen, Say(step) if isinstance(step, str) else step)
        except ConnectionError:
            seen.hung_up, exchange.close_connection = time.perf_counter(), True
        return None

    def _stream(self, exchange, seen, say):
        tokens = say.tokens or (seen.size, len(say.text) // 4 + 1)
        exchange.begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        began = time.monotonic()
        for count, event in enumerate(wire.STREAMS[seen.dialect](say, seen.model, tokens)):
            if count == say.hold_at:
                exchange.wait(say.release)
            if count == say.error_at:
                error = {
                    "type": "error",
                    "error": {"type": "overloaded_error", "code": 503, "message": "Overloaded"},
                }
                exchange.chunk(wire.framed(seen.dialect, error))
            if count in (say.break_at, say.error_at):
                break
            exchange.chunk(wire.framed(seen.dialect, event))
            if say.pace:
                time.sleep(max(began + count * say.pace - time.monotonic(), 0))
        exchange.chunk(b"")
