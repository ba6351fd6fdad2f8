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
    from pydantic import ConfigDict, PydanticUserError, ValidationError, create_model
    from pydantic.fields import FieldInfo

    inner = function
    bound: Mapping[str, Any] = {}
    if isinstance(function, partial):
        inner = function.func
        bound = function.keywords
    name = name or getattr(inner, "__name__", type(inner).__name__)
    fields: dict[str, Any] = {}
    try:
        context = context_parameter(function)
        hidden = {getattr(context, "name", ""), *bound}
        parameters = _signature(function, resolved=True).parameters
        for index, parameter in enumerate(parameters.values()):
            named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if named and parameter.name not in hidden:
                fields[f"field_{index}"] = _field(parameter)
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = map_schema(model.model_json_schema(), _without_title)
    except (PydanticUserError, NameError, TypeError) as error:
        raise ConfigError(f"No schema can be made for {name}: {error}") from error

    @wraps(function)
    async def handler(*args: Any, **arguments: Any) -> Any:
        passed = {}
        if context and not args:
            passed[context.name] = arguments.pop(context.name)
        try:
            parsed = model.model_validate(arguments)
        except ValidationError as error:
            raise ToolError(f"The arguments are wrong: {error}") from error
        for key, field in model.model_fields.items():
            alias = str(field.alias)
            default = parameters[alias].default
            has_plain_default = not (
                default is inspect.Parameter.empty or isinstance(default, FieldInfo)
            )
            if has_plain_default and key not in parsed.model_fields_set:
                passed[alias] = default
            else:
                passed[alias] = getattr(parsed, key)
        in_order = []
        for each in parameters.values():
            if each.kind is not each.POSITIONAL_ONLY:
                continue
            if each.name in passed:
                in_order.append(passed.pop(each.name))
            else:
                in_order.append(args[0])  # The context.
        return await threads.call(function, *in_order, **passed)

    description = description or inspect.getdoc(inner) or name.replace("_", " ")
    return Tool(name, description, {"properties": {}} | schema, handler, **options)


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    """Return the type and the pydantic field for a function's parameter."""
    from pydantic import Field
    from pydantic.fields import FieldInfo
    from pydantic_core import PydanticUndefined

    hint = parameter.annotation
    if hint is parameter.empty:
        hint = Any
    default = parameter.default
    if default is parameter.empty:
        default = PydanticUndefined
    elif isinstance(default, FieldInfo):
        hint = Annotated[hint, default]
        default = PydanticUndefined
    # By alias, since pydantic keeps names such as `schema` and `json` for itself.
    return hint, Field(default, alias=parameter.name)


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
    elif isinstance(value, str):
        value = ToolOutput(value)
    elif not isinstance(value, ToolOutput):
        value = ToolOutput(json.dumps(value, ensure_ascii=False, default=_json_fallback))
    text = value.text
    if len(text) > MAX_RESULT_CHARACTERS:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n(Cut at {MAX_RESULT_CHARACTERS:,} characters.)"
    return ToolOutput(well_formed(text), value.images, value.skill)


def _json_fallback(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return str(value)
