"""The resources and prompts of an MCP server, for the user to pick from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from tillerman.core.errors import ToolError
from tillerman.core.messages import Text
from tillerman.system.threads import in_thread
from tillerman.tools.mcp import content
from tillerman.tools.mcp.connection import McpConnection
from tillerman.tools.mcp.session import list_all, list_if_any

OfferKind = Literal["resources", "prompts"]


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    description: str = ""
    is_required: bool = True


@dataclass(frozen=True, slots=True)
class Offer:
    """A resource or a prompt. `id` is its name or URI, which with arguments is a template."""

    kind: OfferKind
    id: str
    title: str
    description: str
    arguments: tuple[Argument, ...] = ()


async def list_offers(connection: McpConnection, kind: OfferKind) -> list[Offer]:
    from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

    found = []
    for each in await connection._request(partial(list_all, kind=kind)):
        given = getattr(each, "arguments", None) or ()
        arguments = tuple(Argument(a.name, a.description or "", bool(a.required)) for a in given)
        id = each.name if kind == "prompts" else str(each.uri)
        found.append(Offer(kind, id, each.title or each.name, each.description or "", arguments))
    if kind == "prompts":
        return found
    for each in await connection._request(partial(list_if_any, kind="resource_templates")):
        try:
            template = UriTemplate.parse(each.uri_template)
        except InvalidUriTemplate:
            continue
        optional = template.query_variable_names
        arguments = tuple(Argument(n, "", n not in optional) for n in template.variable_names)
        title = each.title or each.name
        found.append(Offer(kind, each.uri_template, title, each.description or "", arguments))
    return found


async def fetch_offer(
    connection: McpConnection, offer: Offer, arguments: Mapping[str, str]
) -> list[content.Content]:
    """A resource's contents, or a prompt's text and attachments."""
    from mcp.shared.uri_template import UriTemplate

    if offer.kind == "resources":
        uri = offer.id
        if offer.arguments:
            uri = UriTemplate.parse(offer.id).expand(arguments)
        contents = (await connection._request(lambda client: client.read_resource(uri))).contents
        if not contents:
            raise ToolError(f"{offer.title} is empty.")
        title = ""
        if len(contents) == 1:
            title = " ".join([offer.title, *arguments.values()])
        return await in_thread(lambda: [content.from_resource(each, title) for each in contents])
    result = await connection._request(lambda client: client.get_prompt(offer.id, dict(arguments)))
    parts = await in_thread(content.from_blocks, [each.content for each in result.messages])
    is_dialogue = any(each.role != "user" for each in result.messages)
    labelled = []
    for message, part in zip(result.messages, parts, strict=True):
        if is_dialogue and isinstance(part, Text):
            part = Text(f"{message.role.title()}: {part.text}")
        labelled.append(part)
    return labelled
