"""Where a chat's last turn ran, so that the next one can go to the same place."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from tillerman.host.launch import CHAT_FLAGS, Launch


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where a model's requests go. It holds no secret."""

    address: str = ""
    added: int | None = None
    """When the provider was added to the settings, which tells it from a later one of its name."""
    withheld: bool = False
    """True if a part of the address may be secret, and was not stored."""
    had_key: bool = False


@dataclass(frozen=True, slots=True)
class LastTurn:
    flags: Launch = field(default_factory=Launch)
    """Only those in `CHAT_FLAGS` are set."""
    endpoint: Endpoint | None = None
    usual: str = ""
    """The default model at the time, for a chat that has none of its own."""
    trusted: str | None = None
    """The folder that `--workspace` has trusted."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "LastTurn":
        flags = Launch(**_only(stored, CHAT_FLAGS))
        endpoint = None
        if "address" in stored:
            endpoint = Endpoint(**_only(stored, Endpoint.__match_args__))
        return cls(flags, endpoint, stored.get("usual", ""), stored.get("trusted"))

    def stored(self) -> dict[str, Any]:
        """The form in a chat's settings, whose keys are a stored format."""
        stored = _only(self.flags.lasting(), CHAT_FLAGS)
        if self.endpoint:
            stored |= asdict(self.endpoint)
        if self.usual:
            stored["usual"] = self.usual
        if self.trusted:
            stored["trusted"] = self.trusted
        return stored


def _only(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}
