import json
import random

import pytest

from tests.support.script import Raw
from tillerman import Message, ProviderError, Reasoning, Reply, Request, Text

KINDS = {
    "openai-chat": "vllm",
    "openai-responses": "openai-responses",
    "anthropic": "anthropic",
    "gemini": "gemini",
}


@pytest.mark.parametrize("cuts", [0, 25])
async def test_every_recording_gives_what_it_expects(shared_data, server, provider, cuts):
    paths, chance = sorted((shared_data / "wire").glob("*/*.json")), random.Random(1)
    assert len(paths) >= 77
    for path in paths:
        recording = json.loads(path.read_text("utf-8"))
        body, expected = recording["body"].encode(), recording["expect"]
        places = sorted(chance.sample(range(len(body)), min(cuts, len(body))))
        server.script(
            Raw(
                recording["status"],
                body,
                {"content-type": recording["content_type"]},
                tuple(places),
            )
        )
        pieces, failed = [], False
        try:
            async for piece in provider(KINDS[path.parent.name]).stream(
                Request([Message("user", (Text("Hi"),))])
            ):
                pieces.append(piece)
        except ProviderError:
            failed = True
        found = {"error": failed, "tool_calls": []}
        for name, kind in (("text", Text), ("reasoning", Reasoning)):
            found[name] = "".join(piece.text for piece in pieces if isinstance(piece, kind))
        if not failed:
            reply = pieces[-1]
            assert isinstance(reply, Reply)
            assert (reply.text, reply.reasoning) == (found["text"], found["reasoning"]), path.name
            found["tool_calls"] = [
                {"name": c.name, "arguments": c.arguments} for c in reply.calls if c.raw is None
            ]
            assert reply.stop_reason != "length" or not reply.calls or reply.calls[-1].problem
            found |= {
                "input_tokens": reply.usage.input_tokens,
                "output_tokens": reply.usage.output_tokens,
            }
        expected["error"] = bool(expected["error"])
        assert found == {name: expected[name] for name in found}, path.name
