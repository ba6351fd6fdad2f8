"""Python functions as tools."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, is_dataclass
from functools import partial, wraps
from typing import Annotated, Any

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.messages import Image
from tillerman.core.schemas import map_schema
from tillerman.system import threads
from tillerman.tools.tool import Tool, ToolContext, ToolOutput

MAX_RESULT_CHARACTERS = 20_000_000


def tool(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    **options: Any,
) -> Tool:
    """Make a `Tool` from a Python function.

    The schema comes from the type hints, and the description from the docstring.

    `options` are those of `Tool`, such as `read_only` and `policy`.
    """
    from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
    from pydantic.fields import FieldInfo
    from pydantic_core import PydanticUndefined

    inner, bound = (
        (function.func, function.keywords) if isinstance(function, partial) else (function, {})
    )
    name = name or getattr(inner, "__name__", type(inner).__name__)
    fields: dict[str, Any] = {}
    try:
        context = context_parameter(function)
        hidden = {getattr(context, "name", ""), *bound}
        parameters = _signature(function, True).parameters
        for index, parameter in enumerate(parameters.values()):
            named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if named and parameter.name not in hidden:
                hint = Any if parameter.annotation is parameter.empty else parameter.annotation
                default = (
                    PydanticUndefined if parameter.default is parameter.empty else parameter.default
                )
                if isinstance(default, FieldInfo):
                    hint = Annotated[hint, default]
                    default = PydanticUndefined
                # By alias, since pydantic keeps names such as `schema` and `json` for itself.
                fields[f"field_{index}"] = (hint, Field(default, alias=parameter.name))
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = map_schema(model.model_json_schema(), _without_title)
    except (PydanticUserError, NameError, TypeError) as error:
        raise ConfigError(f"No schema can be made for {name}: {error}") from error

    @wraps(function)
    async def handler(*args: Any, **arguments: Any) -> Any:
        passed = {context.name: arguments.pop(context.name)} if context and not args else {}
        try:
            parsed = model.model_validate(arguments)
        except ValidationError as error:
            raise ToolError(f"The arguments are wrong: {error}") from error
        for key, field in model.model_fields.items():
            default = parameters[alias := str(field.alias)].default
            made = key in parsed.model_fields_set or isinstance(default, FieldInfo)
            made = made or default is inspect.Parameter.empty
            passed[alias] = getattr(parsed, key) if made else default
        in_order = [
            passed.pop(each.name) if each.name in passed else args[0]
            for each in parameters.values()
            if each.kind is each.POSITIONAL_ONLY
        ]
        return await threads.call(function, *in_order, **passed)

    description = description or inspect.getdoc(inner) or name.replace("_", " ")
    return Tool(name, description, {"properties": {}} | schema, handler, **options)


def _without_title(schema: dict[str, Any]) -> dict[str, Any]:
    return {keyword: value for keyword, value in schema.items() if keyword != "title"}


def _signature(function: Callable[..., Any], resolved: bool = False) -> inspect.Signature:
    try:
        return inspect.signature(function, eval_str=resolved)
    except ValueError:
        return inspect.Signature()


def context_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    parameters = _signature(function).parameters.values()
    wanted = (ToolContext, "ToolContext", "tillerman.ToolContext")
    return next((parameter for parameter in parameters if parameter.annotation in wanted), None)


async def invoke(
    function: Callable[..., Any], context: ToolContext, arguments: Mapping[str, Any]
) -> Any:
    if parameter := context_parameter(function):
        if parameter.kind is parameter.POSITIONAL_ONLY:
            function = partial(function, context)
        else:
            arguments = {**arguments, parameter.name: context}
    return await threads.call(function, **arguments)


def as_output(value: Any) -> ToolOutput:
    """Convert a handler's return value to text and images that a model can read."""
    if isinstance(value, Image):
        value = ToolOutput("", (value,))
    elif not isinstance(value, ToolOutput):
        plain = isinstance(value, str)
        value = ToolOutput(
            value if plain else json.dumps(value, ensure_ascii=False, default=_json_fallback)
        )
    text = value.text
    if len(text) > MAX_RESULT_CHARACTERS:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n(Cut at {MAX_RESULT_CHARACTERS:,} characters.)"
    return ToolOutput(well_formed(text), value.images, value.skill)


def _json_fallback(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)
