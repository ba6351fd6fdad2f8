"""Run options, which override the settings for one launch."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    app: str = "tillerman"
    user: str = "default"
    session: str | None = None
    provider: str | None = None
    base_url: str | None = None
    model: str | None = None
    context_window: int | None = None
    preset: str | None = None
    limits: dict[str, Any] = field(default_factory=dict)
    workspace: str | None = None
    allow: tuple[str, ...] = ()
    mcp_config: str | None = None
    spec: str | None = None
    agent: str | None = None
    variables: dict[str, str] = field(default_factory=dict)

    def lasting(self) -> dict[str, Any]:
        """What a run stores, so that resuming needs no flags. An approval never lasts,
        nor an address that may hold a secret.
        """
        kept = {
            name: value for name, value in asdict(self).items() if value and name not in _PASSING
        }
        address, _, query = (self.base_url or "").partition("?")
        if "@" in address or any(name != "api-version" for name, _ in parse_qsl(query)):
            del kept["base_url"]
        return kept

    def over(self, stored: dict[str, Any]) -> "Launch":
        if self.provider and self.provider != stored.get("provider"):
            stored = {k: v for k, v in stored.items() if k not in ("base_url", "model")}
        if self.preset:
            stored = stored | {"limits": {}}
        merged = {
            name: stored.get(name, {}) | getattr(self, name) for name in ("limits", "variables")
        }
        missing = {name: value for name, value in stored.items() if not getattr(self, name, True)}
        return replace(self, **missing | merged)


_PASSING = ("app", "user", "session", "allow", "mcp_config")
