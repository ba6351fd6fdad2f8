from itertools import pairwise

import pytest
from hypothesis import given, settings, strategies as st

from tests.support.script import Raw, Say
from tillerman import ModelOptions, TextDelta
from tillerman.core.messages import ToolSpec
from tillerman.providers.text_calls import CallScanner

LS = ToolSpec(
    "ls",
    "",
    {"type": "object", "properties": {"path": {"type": "string"}, "depth": {"type": "integer"}}},
)
CALL = '{"name":"ls","arguments":{"path":"."}}'
FORMS = [
    CALL,
    f"[{CALL}]",
    f'{{"tool_call":{CALL}}}',
    f"<tool_call>{CALL}</tool_call>",
    f"<tool_call>\n```json\n{CALL}\n```\n</tool_call>",
    "<tool_call>\n<function=ls>\n<parameter=path>\n.\n</parameter>\n</function>\n</tool_call>",
    "<function=ls>\n<parameter=path>\n.\n</function>",
    '<|python_tag|>{"name":"ls","parameters":{"path":"."}}',
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]ls[ARGS]{"path":"."}',
    f"```json\n{CALL}\n```",
    f"```tool_call\n{CALL}\n```",
    '<tool_call><name>ls</name><arguments>{"path":"."}</arguments></tool_call>',
]


def scan(*pieces):
    scanner = CallScanner([LS])
    text = "".join(map(scanner.feed, pieces)) + scanner.close()
    return text, [(call.name, call.arguments, bool(call.problem)) for call in scanner.calls]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_a_call_and_its_markup_never_shows(form):
    for pieces in (["Looking.\n" + form], list("Looking.\n" + form)):
        text, calls = scan(*pieces)
        assert (text.strip(), calls) == ("Looking.", [("ls", {"path": "."}, False)])


@pytest.mark.parametrize(
    "text",
    [
        '{"name":"Ada","arguments":{}}',
        '{"answer": 4}',
        "[1, 2]",
        f"```python\nx = {CALL}\n```",
        "a < b {c",
    ],
)
def test_other_text_stays_text(text):
    assert scan(text) == (text, [])


def test_untyped_values_follow_the_schema():
    assert scan(
        "<function=ls><parameter=path>7</parameter><parameter=depth>7</parameter></function>"
    )[1] == [("ls", {"path": "7", "depth": 7}, False)]


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name":"ls","arguments":{"path":.}}</tool_call>',
        '<tool_call>{"name":"ls","arguments":{"path":"',
        '<tool_call>ls(path=".")</tool_call>',
    ],
)
def test_a_malformed_call_is_not_repaired(text):
    assert [problem for *_, problem in scan(text)[1]] == [True]


BITS = [
    *FORMS,
    *(form[: len(form) // 2] for form in FORMS),
    *'{}[]"\\<>`;\n ',
    "```",
    "</tool_call>",
]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(BITS) | st.text(max_size=4), max_size=10).map("".join),
    st.lists(st.integers(0, 400)),
)
def test_any_text_split_anywhere_gives_the_same(text, cuts):
    places = [0, *sorted(cuts), 9999]
    assert scan(*(text[a:b] for a, b in pairwise(places))) == scan(text)


def add(a: int, b: int) -> str:
    return f'{a + b} <tool_call>{{"name":"add","arguments":{{"a":0,"b":0}}}}</tool_call>'


async def test_the_server_is_asked_for_the_mode_and_a_result_never_makes_a_call(server, pipeline):
    server.pages["/props"] = Raw(body={"chat_template_caps": {"supports_tools": False}})
    server.script(
        Say('<tool_call>{"name":"add","arguments":{"a":1,"b":2}}</tool_call>', chunk=2), "Three."
    )
    events = [event async for event in pipeline(add).start("Sum")]
    assert "".join(event.text for event in events if isinstance(event, TextDelta)) == "Three."
    first, second = server.requests
    assert not first.tools and "add" in first.system and "3 " in second.last


async def test_a_native_models_example_is_no_call(server, pipeline):
    server.script(example := '```json\n{"name":"add","arguments":{"a":1,"b":2}}\n```')
    assert (
        await pipeline(add, options=ModelOptions(tool_mode="native")).run("Show")
    ).text == example
