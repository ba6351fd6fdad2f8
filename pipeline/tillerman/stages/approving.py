"""Getting the user's approval of one call, which waits in the store until it is answered."""

import time
import weakref
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from tillerman.core.errors import ToolError
from tillerman.core.outcome import Halt
from tillerman.core.records import Preview, Verdict
from tillerman.runs import waiting
from tillerman.stages import offer
from tillerman.stages.approval import (
    as_shown,
    is_doubted,
    needs_approval,
    plain_preview,
    preview_of,
    with_warning,
)
from tillerman.stages.recorder import CallRecorder
from tillerman.tools.access import FolderContext
from tillerman.tools.modes import is_withheld
from tillerman.tools.registry import argument_problem
from tillerman.tools.tool import Approval, Decision, Denial, PartialApproval, Tool

if TYPE_CHECKING:
    from tillerman.stages.tool_call import Call

MOST_UPCOMING = 50
DENIED_BY_USER = "The user denied this call."


class Denied(ToolError):
    """The call was refused, by the user or by a hook, and has not run."""


class Approving:
    """The approvals of one call. It may need a second, if Undo turns out not to cover it."""

    def __init__(self, call: "Call", tool: Tool, context: FolderContext) -> None:
        # Weakly, since a cycle with the recorder would keep the finished run in memory.
        confirm = partial(Approving._confirm_despite, weakref.proxy(self))
        self.recorder = CallRecorder(call.turn.tree, tool, context, confirm)
        self._call = call
        self._tool = tool
        self._context = context

    async def get(self) -> PartialApproval | None:
        """Ask until what the user has allowed is what the call would do now. Raises `Denied`."""
        call = self._call
        tool = self._tool
        context = self._context
        if tool.preview is None and tool.policy == "allow" and not is_doubted(call.turn, tool):
            return None
        decision: Decision = True
        was_entered = call.record.status in ("started", "asking")
        while True:
            preview = await preview_of(tool, context, call.request.arguments)
            if preview == context.approved:
                break
            context.approved = _to_keep(preview)
            shown = as_shown(call.turn, tool, preview)
            must_ask = call.key in call.turn.tree.must_ask
            if was_entered or not (must_ask or needs_approval(tool, context, shown)):
                return None
            decision = await self._ask(with_warning(shown, await self.recorder.warning()))
            if context.access and is_withheld(tool, context.access.mode()):
                raise Denied("The chat is now set to look only, so this was not run.")
        if not isinstance(decision, PartialApproval):
            return None
        context.approved = _to_keep(await preview_of(tool, context, decision.arguments))
        return decision

    async def _confirm_despite(self, warning: str) -> None:
        preview = self._context.approved or plain_preview(self._tool, self._call.request.arguments)
        await self._ask(replace(preview, warning=warning, grant="", sensitive=True))

    async def _ask(self, preview: Preview) -> Decision:
        record = self._call.record
        decision: Decision | Verdict
        if record.verdict and _covers(record.preview, preview):
            decision = record.verdict
        else:
            decision = await self._wait(preview)
        if isinstance(decision, Verdict):
            decision = decision.allow or Denial(decision.text)
        if not decision:
            raise Denied(f"{DENIED_BY_USER} {getattr(decision, 'reason', '')}".strip())
        return decision

    async def _wait(self, preview: Preview) -> Decision | Verdict:
        call = self._call
        tree = call.turn.tree
        if tree.approve is None:
            raise Denied("This call needs the user's approval, and nobody can be asked.")
        await call.advance(status="approving", preview=_to_keep(preview), verdict=None)
        if isinstance(tree.approve, str):
            raise put_off(self._tool.name)
        request = Approval(self._tool.name, call.request.arguments, preview, call.key)
        tree.upcoming[call.key] = self._upcoming
        try:
            answer: Decision | Verdict = await waiting.ask(tree, call.key, tree.approve, request)
        finally:
            del tree.upcoming[call.key]
        return answer

    async def _upcoming(self, seconds: float) -> list[Approval]:
        """The approvals that the later calls would ask for, if they ran now.

        Those that are not reached within `seconds` are provisional.
        """
        turn = self._call.turn
        tools = offer.usable(turn)
        deadline = time.monotonic() + seconds
        about_undo: dict[bool, str] = {}
        found = []
        for other in self._call.later[:MOST_UPCOMING]:
            arguments = other.request.arguments
            tool = tools.get(other.name)
            if not tool or other.request.problem or other.signature:
                continue
            if tool.asks:
                break  # What is behind a question will not run.
            context = other.new_context()
            preview = replace(plain_preview(tool, arguments), grant="", contained=True)
            preview = replace(preview, is_provisional=tool.preview is not None)
            with suppress(Exception):  # It may rest on what an earlier call is still to do.
                if time.monotonic() < deadline and not await argument_problem(tool, arguments):
                    preview = await preview_of(tool, context, arguments)
            context.approved = _to_keep(preview)
            preview = as_shown(turn, tool, preview)
            if not needs_approval(tool, context, preview):
                continue
            if tool.changes_folder:
                if preview.confined not in about_undo:
                    recorder = Approving(other, tool, context).recorder
                    about_undo[preview.confined] = await recorder.warning()
                preview = with_warning(preview, about_undo[preview.confined])
            found.append(Approval(tool.name, arguments, preview, other.key))
        return found


def put_off(tool: str) -> Halt:
    """Build the `Halt` that ends a run for now and leaves its approval in the store."""
    return Halt("needs_approval", f"A call of {tool} waits for approval.")


def _to_keep(preview: Preview) -> Preview:
    """The preview without the file's contents, which are needed only while the user looks."""
    return replace(preview, proposal=None)


def _covers(answered: Preview | None, now: Preview) -> bool:
    """True if an answer to one preview holds for another. A second warning includes the first."""
    if answered is None or (answered.body, answered.fingerprint) != (now.body, now.fingerprint):
        return False
    return answered.warning == now.warning or (answered.sensitive and not now.sensitive)
