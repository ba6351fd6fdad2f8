"""The process that searches the web through `ddgs`, whose threads Stop could not otherwise end."""

import json

from tillerman.core.errors import ConfigError
from tillerman.system.worker import Fields, serve

NAMES = ("duckduckgo", "brave", "mojeek")


def main(arguments: list[str]) -> None:
    serve(_search)


def _search(request: Fields, query: bytes) -> tuple[Fields, bytes]:
    from ddgs import DDGS
    from ddgs.engines import ENGINES
    from ddgs.engines.duckduckgo import Duckduckgo
    from ddgs.exceptions import DDGSException

    wanted: tuple[str, ...] = NAMES
    if address := request["address"]:
        Duckduckgo.search_url = address
        wanted = NAMES[:1]
    names = [each for each in wanted if each in ENGINES["text"]]
    if not names:  # ddgs would then ask engines that the user has not been told of.
        raise ConfigError("This version of ddgs has none of the search engines that are used.")
    try:
        found = DDGS(request["proxy"], timeout=15).text(
            query.decode(),
            max_results=request["most"],
            backend=",".join(names),
        )
    except DDGSException as error:
        raise ConfigError(
            f"The search gave nothing ({str(error)[:300]}). The engines may be refusing requests "
            "for now."
        ) from None
    results = [{"title": e["title"], "url": e["href"], "content": e["body"]} for e in found]
    return {}, json.dumps({"results": results}).encode()
