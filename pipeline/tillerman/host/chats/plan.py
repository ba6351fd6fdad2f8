"""Deciding where a chat's next run goes: its model, address, folder and agent."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tillerman.core.errors import ConfigError
from tillerman.core.records import RunRecord
from tillerman.host.chats.last_turn import Endpoint, LastTurn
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
    expected: Endpoint
    """What `endpoint` gave when the chat got its model."""
    resumed: RunRecord | None = None
    last_provider: str | None = None
    """The provider of the last turn, if this run stays there."""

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
        name = self.last_provider
        if name and not (provider or providers.knows(name)):
            raise ConfigError(f"This chat's provider, {name}, has been removed. Choose a model.")
        ref = providers.choose(self.flags, self.settings.model, provider, model)
        address = None if ref.base_url else self.expected.address
        if address and self.expected.withheld:
            raise ConfigError(
                f"This chat ran at {address}. The full address was not stored, since it may hold "
                "a secret. Give it again, or choose another model."
            )
        # A removed provider's name may be a vendor's or a newer provider's, at another address.
        added = providers.added(ref)
        is_replaced = added is None or added != self.expected.added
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

    def as_last_turn(self) -> LastTurn:
        """Where this run goes, as the chat keeps it. It holds no secret."""
        flags = LastTurn.from_stored(self.flags.lasting()).flags
        if self.label and not self.agent_name:  # These would override a spec's own.
            provider, _, model = self.label.partition("/")
            flags = replace(flags, provider=provider, model=model or None)
        return LastTurn(flags, self.endpoint())

    def endpoint(self) -> Endpoint:
        """Where the model is now. It has no address if the model is gone."""
        providers = self.host.providers
        with suppress(ConfigError):
            ref = self.model()
            withheld = bool(ref.base_url) and "base_url" not in self.flags.lasting()
            return Endpoint(
                providers.address(ref), providers.added(ref), withheld, providers.has_key(ref)
            )
        return Endpoint()

    def problem(self) -> Problem | None:
        """Say what this plan lacks, as far as that is known without a request. Blocks."""
        host = self.host
        spec = self.flags.spec
        try:
            ref = self.model()
            if ref.provider == "local":
                model = catalogue.find(ref.model)
                if not (host.local.has(model) or host.downloads.is_under_way(model)):
                    return Problem("model", f"{model.title} is not on this machine.")
            elif self.expected.had_key and not host.providers.has_key(ref):
                where = f"{ref.provider} at {self.expected.address}"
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
    last = LastTurn()
    if settings.last_turn and (follows_last_turn or resumed):
        last = settings.last_turn
    limits = {}
    if resumed:
        own = resumed.config.get("metadata", {}).get("launch", {})
        limits = {name: value for name, value in own.items() if name not in CHAT_FLAGS}
    merged = flags.over(limits | last.flags.lasting())
    usual = settings.model or last.usual or default or host.settings.now.model
    plan = RunPlan(host, merged, replace(settings, model=usual), Endpoint(), resumed)
    if last.endpoint and not flags.base_url and merged.provider == last.flags.provider:
        return replace(plan, expected=last.endpoint, last_provider=last.flags.provider)
    return replace(plan, expected=plan.endpoint())
