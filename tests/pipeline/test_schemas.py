from functools import partial

import pytest
from pydantic import Field

from tests.support.script import call
from tillerman import ConfigError, ToolContext, tool
from tillerman.core.schemas import check_schema, violations


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^\p{L}+$"}, "café", "a1"),
        ({"minimum": 5, "exclusiveMinimum": True}, 6, 5),
        ({"maximum": 5, "exclusiveMaximum": False}, 5, 6),
        ({"exclusiveMinimum": 0}, 1, 0),
    ],
)
def test_schemas_from_other_languages_hold(schema, good, bad):
    schema = {"type": "object", "properties": {"a": schema}}
    assert not violations({"a": good}, schema) and violations({"a": bad}, schema)


@pytest.mark.parametrize("part", [{"$ref": "#/$defs/gone"}, {"pattern": "("}])
def test_a_schema_that_cannot_be_applied_is_refused_at_once(part):
    with pytest.raises(ConfigError, match="Bad schema"):
        check_schema({"properties": {"a": part}})


async def test_a_function_is_called_as_python_would_call_it(server, pipeline):
    def find(context: ToolContext, text: str, /, most: int = Field(3, le=9), key: str = "") -> str:
        """Finds things."""
        return f"{context.scope.user} {text} {most} {key}"

    made = tool(partial(find, key="hidden"))
    assert (made.name, made.description) == ("find", "Finds things.")
    assert made.schema["properties"] == {
        "text": {"type": "string"},
        "most": {"type": "integer", "default": 3, "maximum": 9},
    }
    server.script(call("find", text="x"), "Done.")
    await pipeline(made).run("Go")
    assert server.requests[-1].last == "default x 3 hidden"
