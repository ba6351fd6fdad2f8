"""The approvals and forms that this process is showing. Each is also a row of the store."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tillerman.stages.approving import put_off
from tillerman.tools.tool import Approval, Elicitation, PartialApproval

LEFT_OUT = "The user left these where they are:"


@dataclass(frozen=True, slots=True)
class ApprovalAnswer:
    allow: bool
    always: bool = False
    reason: str = ""
    with_later: bool = False
    """Whether it also answers the later calls of the same reply, as they were shown."""
    with_results: bool = False
    """Whether it also allows reading the pages that this turn's searches of the web find."""


@dataclass(frozen=True, slots=True)
class EarlyAnswer:
    """The answer to a later call, which is kept until its turn, and the warning that it showed."""

    allow: bool
    warning: str


@dataclass(slots=True, eq=False)
class OpenForm:
    """A server's request for input, with what the user has entered so far."""

    request: Elicitation
    entered: dict[str, Any] = field(default_factory=dict)
    problem: str = ""
    answer: "asyncio.Future[dict[str, Any] | None]" = field(default_factory=asyncio.Future)

    def settle(self, values: dict[str, Any] | None) -> None:
        if not self.answer.done():
            self.answer.set_result(values)


class Pending:
    """A chat's approvals and forms, by call. `changed` is called when one comes or goes."""

    def __init__(self, changed: Callable[[], object]) -> None:
        self.approvals: dict[str, Approval] = {}
        self.later: dict[str, Sequence[Approval]] = {}
        """For each approval, those that the later calls of its reply will ask for."""
        self.early: dict[str, EarlyAnswer] = {}
        self.forms: dict[str, OpenForm] = {}
        self.unticked: dict[str, frozenset[int]] = {}
        """For each batch of moves, the positions of those that the user has left out."""
        self._answers: dict[str, asyncio.Future[ApprovalAnswer]] = {}
        self._changed = changed

    @property
    def is_waiting(self) -> bool:
        return bool(self.approvals or self.forms)

    async def elicit(self, request: Elicitation) -> dict[str, Any] | None:
        form = self.forms[request.key] = OpenForm(request)
        self._changed()
        try:
            return await form.answer
        finally:
            del self.forms[request.key]
            self._changed()

    async def ask(self, approval: Approval, later: Sequence[Approval] = ()) -> ApprovalAnswer:
        answer = self._answers[approval.key] = asyncio.Future[ApprovalAnswer]()
        self.approvals[approval.key] = approval
        self.later[approval.key] = later
        self._changed()
        try:
            return await answer
        finally:
            del self.approvals[approval.key], self.later[approval.key], self._answers[approval.key]
            self._changed()

    def show_later(self, key: str, later: Sequence[Approval]) -> None:
        """Replace what is shown of the calls after one that still waits."""
        if key in self.later:
            self.later[key] = later
            self._changed()

    def allow_early(self, later: Sequence[Approval]) -> None:
        """Allow, as they were shown, those of these calls that have no answer yet."""
        for each in later:
            self.early.setdefault(each.key, EarlyAnswer(True, each.preview.warning))

    def put_off(self) -> None:
        """Stop showing the approvals without an answer, which ends their run for now."""
        for key, answer in self._answers.items():
            if not answer.done():
                answer.set_exception(put_off(self.approvals[key].tool))

    def toggle_move(self, key: str, position: int) -> None:
        self.unticked[key] = self.unticked.get(key, frozenset()) ^ {position}

    def answer(self, key: str, answer: ApprovalAnswer) -> None:
        """Settle an approval, or keep the answer to a later call. Any other key is ignored."""
        if key in self._answers and not self._answers[key].done():
            self._answers[key].set_result(answer)
        for later in self.later.values():
            for each in later:
                if each.key == key:
                    self.early[key] = EarlyAnswer(answer.allow, each.preview.warning)


def moves_of(approval: Approval) -> list[dict[str, str]]:
    """List the moves that the user may untick. Only a batch of two or more has any."""
    if approval.tool != "move_files":
        return []
    moves: list[dict[str, str]] = approval.arguments["moves"]
    return moves if len(moves) > 1 else []


def without_moves(approval: Approval, left_out: frozenset[int]) -> PartialApproval:
    moves = list(enumerate(moves_of(approval)))
    names = ", ".join(move["from"] for at, move in moves if at in left_out)
    kept = [move for at, move in moves if at not in left_out]
    return PartialApproval({"moves": kept}, f"{LEFT_OUT} {names}.")
