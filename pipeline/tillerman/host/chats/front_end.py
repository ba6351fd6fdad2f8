"""What differs between a chat in the window and one on the command line."""

from dataclasses import dataclass
from typing import Literal

Approvals = Literal["ask", "wait", "deny"]


@dataclass(frozen=True, slots=True, kw_only=True)
class FrontEnd:
    """The defaults are the window's."""

    approvals: Approvals = "ask"
    """With nobody to ask, an approval can wait in the store and end the run, or be denied."""
    follows_last_turn: bool = True
    keeps_working_freely: bool = True
    """False where Work freely, picked in the window, is not to carry over."""
    shows_forms: bool = True
    """False where a server's form cannot be shown, so that it is declined."""
    trusts_flagged_folder: bool = False
    """True where `--workspace` also trusts that folder's skills and instructions."""


WINDOW = FrontEnd()
