"""The settings that a page's own style sheets give its elements, as far as they can hide text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import soupsieve
from bs4 import BeautifulSoup, Tag

MOST_MATCHES = 300_000
"""How often a selector is tried on an element, in one page."""
UNKNOWN = "?"
"""The value of a setting that depends on the screen, or on something else that is not known."""
_WATCHED = re.compile(
    r"display|visibility|opacity|color|background(-color|-image)?|font(-size)?|text-(indent|shadow)"
    r"|position|(margin-)?(left|top)|overflow|(max-)?(height|width)"
)
_TOKEN = re.compile(r"/\*.*?(?:\*/|\Z)|[{}]|[^{}/]+|/", re.DOTALL)
_ANY = ("", "all", "screen")
_NAME = re.compile(r"[#.]?-?[^\W\d][\w-]*")


class TooComplex(Exception):
    """A page has more rules and elements than are worth comparing."""


@dataclass(frozen=True, slots=True)
class _Rule:
    weight: tuple[int, ...]
    """Of two rules, the heavier one holds."""
    selector: str
    settings: dict[str, str]


class Sheets:
    def __init__(self, page: BeautifulSoup) -> None:
        self._rules: dict[str, list[_Rule]] = {}
        """By a name that an element needs to have: its tag, ".class" or "#id". Or else by ""."""
        self._compiled: dict[str, Any] = {}
        self._matches = 0
        for position, (selectors, settings) in enumerate(_rules(page)):
            for selector in map(str.strip, re.split(r",(?![^()]{0,200}\))", selectors)):
                bare = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|::?[\w-]+", "", selector)
                names = _NAME.findall(re.split(r"[\s>+~]", bare)[-1])
                weight = (bare.count("#"), bare.count("."), len(_NAME.findall(bare)), position)
                key = names[-1].lower() if names else ""
                self._rules.setdefault(key, []).append(_Rule(weight, selector, settings))

    def settings(self, element: Tag) -> dict[str, str]:
        """What the sheets and an element's own style set. Raises `TooComplex`."""
        classes = (f".{each}" for each in element.get_attribute_list("class") if each)
        keys = dict.fromkeys(map(str.lower, ("", element.name, f"#{element.get('id')}", *classes)))
        rules = [rule for key in keys for rule in self._rules.get(key, ())]
        self._matches += len(rules)
        if self._matches > MOST_MATCHES:
            raise TooComplex
        rules.sort(key=lambda rule: rule.weight)
        groups = [rule.settings for rule in rules if self._applies(rule, element)]
        groups.append(_settings(str(element.get("style", ""))))
        settings: dict[str, str] = {}
        for group in groups:
            for name, value in group.items():
                if "!" in value or "!" not in settings.get(name, ""):
                    settings[name] = value
        return {name: value.partition("!")[0].strip() for name, value in settings.items()}

    def _applies(self, rule: _Rule, element: Tag) -> bool:
        if rule.selector not in self._compiled:
            try:
                self._compiled[rule.selector] = soupsieve.compile(rule.selector)
            except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError):
                self._compiled[rule.selector] = None
        compiled = self._compiled[rule.selector]
        return compiled is not None and bool(compiled.match(element))


def _rules(page: BeautifulSoup) -> Iterator[tuple[str, dict[str, str]]]:
    """Each rule's selectors and settings. One for some screens only makes its settings unknown."""
    for sheet in page("style"):
        heads = [f"@media {sheet['media']}"] if sheet.get("media", "all") not in _ANY else []
        text = ""
        for token in _TOKEN.findall(sheet.string or ""):
            if token == "{":
                heads.append(text.rpartition(";")[2].strip().removeprefix("<!--"))
                text = ""
            elif token == "}" and heads:
                selectors = heads.pop()
                settings = _settings(text)
                text = ""
                if heads:
                    settings = dict.fromkeys(settings, f"{UNKNOWN}!")
                is_printed = any(each.startswith("@media print") for each in heads[:1])
                if settings and not is_printed and not selectors.startswith("@"):
                    yield selectors, settings
            elif not token.startswith("/*"):
                text += token


def _settings(declarations: str) -> dict[str, str]:
    settings = {}
    for each in declarations.lower().split(";"):
        name, _, value = each.partition(":")
        name = name.strip()
        if _WATCHED.fullmatch(name):
            settings[name] = value.strip()
    if "background" in settings:  # It sets both.
        value = settings.pop("background")
        settings.setdefault("background-color", value)
        settings.setdefault("background-image", value if "url(" in value else "none")
    if "font" in settings:
        settings.setdefault("font-size", UNKNOWN)
    return settings
