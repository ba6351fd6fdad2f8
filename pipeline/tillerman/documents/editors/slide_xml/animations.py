"""Keeping a slide's animations with their paragraphs, which they name by position."""

from typing import Any

from tillerman.core.errors import ConfigError


class Animations:
    """Made before a slide is changed, and told to `follow` afterwards."""

    def __init__(self, slide: Any) -> None:
        shapes = {x.get("id"): x for x in slide.iterfind(".//{*}sp/{*}nvSpPr/{*}cNvPr")}
        self._ranges: list[tuple[Any, Any, list[Any]]] = []
        """Each range of paragraphs that is animated, with its text's body and those paragraphs."""
        for animated in slide.iterfind(".//{*}spTgt/{*}txEl/{*}pRg"):
            name = shapes.get(animated.getparent().getparent().get("spid"))
            first = animated.get("st", "")
            last = animated.get("end", "")
            if name is None or not (first.isdecimal() and last.isdecimal()):
                continue
            for body in name.getparent().getparent().iterfind("{*}txBody"):
                paragraphs = body.findall("{*}p")[int(first) : int(last) + 1]
                if paragraphs:
                    self._ranges.append((animated, body, paragraphs))

    def follow(self) -> None:
        for animated, body, paragraphs in self._ranges:
            positions = [i for i, each in enumerate(body.findall("{*}p")) if each in paragraphs]
            if not positions:
                raise ConfigError(
                    "That paragraph has an animation of its own, so it cannot be deleted or "
                    "joined. Change its words, or ask the user to delete it in PowerPoint."
                )
            animated.set("st", str(positions[0]))
            animated.set("end", str(positions[-1]))
