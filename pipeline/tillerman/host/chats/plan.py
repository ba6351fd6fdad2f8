"""Deciding where a chat's next run goes: its model, address, folder and agent."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from tillerman.core.errors import ConfigError
from tillerman.core.records import RunRecord
from tillerman.host.chats.settings import ChatSettings
from tillerman.host.host import Host
from tillerman.host.launch import CHAT_FLAGS, MODEL_FLAGS, Launch
from tillerman.host.providers import ModelRef
from tillerman.providers.local import catalogue


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a chat cannot go on where it was. `kind` is what the user has to choose anew."""

    kind: Literal["model", "key", "workspace", "agent"]
    text: str


@dataclass(frozen=True, slots=True)
class RunPlan:
    """What one run uses. Keys, model options and tool policies are read at each use instead."""

    host: Host
    flags: Launch
    """The launch's, over those that the chat carries."""
    settings: ChatSettings
    """The chat's, with the default model filled in."""
    expected: Mapping[str, Any]
    """What `reached_at` gave when the chat got its model."""
    resumed: RunRecord | None = None

    @property
    def workspace(self) -> str | None:
        return self.flags.workspace or self.settings.workspace

    @property
    def label(self) -> str:
        """The model as "provider/model". Empty if none is chosen, or it is gone."""
        with suppress(ConfigError):
            return self.model().label
        return ""

    @property
    def agent_name(self) -> str:
        """The name of the agent or workflow. Empty is the assistant."""
        flags = self.flags
        return flags.agent or Path(flags.spec or "").stem or self.settings.agent.partition("#")[2]

    def model(self, provider: str | None = None, model: str | None = None) -> ModelRef:
        """The chat's model, or that of a spec's agent. Raises `ConfigError` if it is gone."""
        providers = self.host.providers
        name = self.expected.get("provider")
        if name and not (provider or providers.knows(name)):
            raise ConfigError(f"This chat's provider, {name}, has been removed. Choose a model.")
        ref = providers.choose(self.flags, self.settings.model, provider, model)
        address = None if ref.base_url else self.expected.get("address")
        if address and self.expected.get("withheld"):
            raise ConfigError(
                f"This chat ran at {address}. The full address was not stored, since it may hold "
                "a secret. Give it again, or choose another model."
            )
        # A removed provider's name may be a vendor's or a newer provider's, at another address.
        added = providers.added(ref)
        is_replaced = added is None or added != self.expected.get("added")
        if address and not provider and is_replaced and providers.address(ref) != address:
            raise ConfigError(
                f"This chat ran on {ref.provider} at {address}, which is no longer among your "
                "providers. Choose another model."
            )
        return ref

    def with_model(self, label: str) -> "RunPlan":
        """This plan after the user has picked a model in the chat."""
        flags = self.flags.without(MODEL_FLAGS)
        settings = replace(self.settings, model=label)
        return replace(plan_run(self.host, settings, flags, False), resumed=self.resumed)

    def record(self) -> dict[str, Any]:
        """Where this run goes, as `ChatSettings.last_turn` keeps it. It holds no secret."""
        kept = {key: value for key, value in self.flags.lasting().items() if key in CHAT_FLAGS}
        if self.label and not self.agent_name:  # These would override a spec's own.
            kept["provider"], _, kept["model"] = self.label.partition("/")
        return kept | self.reached_at()

    def reached_at(self) -> dict[str, Any]:
        """The model's address now, whether part of it may be secret, and whether it has a key."""
        with suppress(ConfigError):
            providers = self.host.providers
            ref = self.model()
            withheld = bool(ref.base_url) and "base_url" not in self.flags.lasting()
            place = {"address": providers.address(ref), "added": providers.added(ref)}
            return place | {"withheld": withheld, "had_key": providers.has_key(ref)}
        return {"address": "", "withheld": False, "had_key": False}

    def problem(self) -> Problem | None:
        """What is missing for this plan, as far as can be told without a request. Blocks."""
        host = self.host
        spec = self.flags.spec
        try:
            ref = self.model()
            if ref.provider == "local":
                model = catalogue.find(ref.model)
                if not (host.local.has(model) or host.downloads.is_under_way(model)):
                    return Problem("model", f"{model.title} is not on this machine.")
            elif self.expected.get("had_key") and not host.providers.has_key(ref):
                where = f"{ref.provider} at {self.expected['address']}"
                return Problem("key", f"There is no key for {where} any more.")
        except ConfigError as error:
            return Problem("model", str(error))
        if self.workspace and not Path(self.workspace).is_dir():
            return Problem("workspace", f"This chat's folder, {self.workspace}, is gone.")
        if spec and not Path(spec).is_file():
            return Problem("agent", f"This chat's agent was in {spec}, which is gone.")
        return None


def plan_run(
    host: Host,
    settings: ChatSettings,
    flags: Launch,
    follows_last_turn: bool,
    resumed: RunRecord | None = None,
    default: str = "",
) -> RunPlan:
    """Take each part from the flags, else the last turn, else the chat, else the app.

    A pick in the chat beats them all, since it removes its part from the flags and the last turn.
    A resumed run also keeps its limits. Nothing is changed here.
    """
    stored = dict(settings.last_turn or {}) if follows_last_turn or resumed else {}
    own = resumed.config.get("metadata", {}).get("launch", {}) if resumed else {}
    merged = flags.over({k: v for k, v in own.items() if k not in CHAT_FLAGS} | stored)
    usual = settings.model or stored.get("usual") or default or host.settings.now.model
    settings = replace(settings, model=usual)
    plan = RunPlan(host, merged, settings, {}, resumed)
    stays = "address" in stored and not flags.base_url and merged.provider == stored.get("provider")
    return replace(plan, expected=stored if stays else plan.reached_at())
