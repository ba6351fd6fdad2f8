"""Answering a chat's approvals: from its flags and grants, from an earlier answer, or by asking."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from tillerman.core.records import reply_of
from tillerman.host.chats.front_end import Approvals
from tillerman.host.chats.live_run import LiveRun
from tillerman.host.chats.pending import ApprovalAnswer, Pending, without_moves
from tillerman.host.chats.settings import StoredSettings
from tillerman.host.toolbox import Toolbox
from tillerman.stages.approving import put_off
from tillerman.system.cancellation import mark_retrieved
from tillerman.tools.tool import Approval, Decision, Denial

HURRIED_SECONDS = 0.5
"""How long the previews of later calls may hold up an approval."""
PATIENT_SECONDS = 60


class Approver:
    """The `approve` function of one run."""

    def __init__(
        self,
        toolbox: Toolbox,
        stored: StoredSettings,
        pending: Pending,
        live: LiveRun,
        approvals: Approvals,
    ) -> None:
        self._toolbox = toolbox
        self._stored = stored
        self._pending = pending
        self._live = live
        self._approvals = approvals
        pending.early.clear()  # They were given in another run.
        self._reads_results = False

    async def approve(self, approval: Approval) -> Decision:
        pending = self._pending
        live = self._live
        preview = approval.preview
        key = approval.key
        early = pending.early.get(key)
        if early and not early.allow:
            return Denial(live.objections.get(reply_of(key), ""))
        if self._is_granted(approval):
            return True
        if self._approvals == "wait":
            raise put_off(approval.tool)
        if self._approvals == "deny":
            why = f"It needs approval, and nobody is there to ask (see --allow {approval.tool})."
            if preview.sensitive:
                why = f"{preview.warning} {why}"
            return Denial(why)
        if reply_of(key) in live.objections:
            return Denial(live.objections[reply_of(key)])
        if early:
            del pending.early[key]
            if _sentences(preview.warning) <= _sentences(early.warning):
                return True
        later = await self._later(key, HURRIED_SECONDS)
        answer = await self._ask(approval, later)
        live.insist_on_asking(key for key, each in pending.early.items() if not each.allow)
        if answer.with_later and answer.allow:
            pending.allow_early(later)
        elif answer.with_later:
            live.objections[reply_of(key)] = answer.reason
        if not answer.allow:
            return Denial(answer.reason)
        if answer.with_results:
            self._reads_results = True
            for other in filter(self._is_granted, pending.approvals.values()):
                pending.answer(other.key, ApprovalAnswer(True))
        if answer.always and preview.grant:
            await self._grant(approval)
        if left_out := pending.unticked.pop(key, None):
            return without_moves(approval, left_out)
        return True

    async def _later(self, key: str, seconds: float) -> list[Approval]:
        upcoming = await self._live.upcoming(key, seconds)
        return [each for each in upcoming if not self._is_granted(each)]

    async def _ask(self, approval: Approval, later: Sequence[Approval]) -> ApprovalAnswer:
        """Ask the user, and meanwhile complete the previews that there was no time for."""

        async def complete() -> None:
            if any(each.preview.is_provisional for each in later):
                whole = await self._later(approval.key, PATIENT_SECONDS)
                self._pending.show_later(approval.key, whole)

        completing = asyncio.create_task(complete())
        try:
            return await self._pending.ask(approval, later)
        finally:
            completing.cancel()
            completing.add_done_callback(mark_retrieved)

    def _is_granted(self, approval: Approval) -> bool:
        is_allowed = self._toolbox.is_allowed(approval.tool)
        if self._reads_results and self._live.reads_a_result(approval):
            is_allowed = True
        return is_allowed or approval.preview.grant in self._stored.now.grants

    async def _grant(self, approval: Approval) -> None:
        """Always allow its kind of call, and settle those of that kind that wait."""
        preview = approval.preview
        pending = self._pending
        label = preview.body if preview.grant.startswith("command:") else preview.grant_label
        grants = {**self._stored.now.grants, preview.grant: label}
        await self._stored.save(replace(self._stored.now, grants=grants))
        for other in pending.approvals.values():
            if other.preview.grant == preview.grant and not pending.unticked.get(other.key):
                pending.answer(other.key, ApprovalAnswer(True))


def _sentences(text: str) -> set[str]:
    return {each for each in f"{text} ".split(". ") if each.strip()}
