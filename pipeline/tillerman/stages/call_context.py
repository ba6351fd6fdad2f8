"""What a running tool can do in its run: report, ask the user, cite, and record changes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tillerman.core.messages import Source
from tillerman.core.outcome import Halt
from tillerman.core.records import FileChange, Verdict
from tillerman.runs import waiting
from tillerman.tools.access import FolderContext
from tillerman.tools.tool import (
    Elicitation,
)

if TYPE_CHECKING:
    from tillerman.stages.tool_call import Call


@dataclass(kw_only=True)
class CallContext(FolderContext):
    """The `ToolContext` of a call within a run."""

    call: "Call"
    asked: int = 0
    eliciting: asyncio.Lock = field(default_factory=asyncio.Lock)
    recorded: list[FileChange] = field(default_factory=list)

    def progress(self, text: str) -> None:
        with suppress(RuntimeError):  # An abandoned thread can outlive the loop.
            self.call.loop.call_soon_threadsafe(self.call.report, text)

    async def ask(self, question: str) -> str:
        record = self.call.record
        answers = record.earlier_answers
        if record.answer is not None:
            answers += (record.answer,)
        self.asked += 1
        if self.asked <= len(answers):
            return answers[self.asked - 1]
        self._tell_callers(question)
        await self.call.advance(
            status="asking", question=question, answer=None, earlier_answers=answers
        )
        raise Halt("needs_input", question)

    def _tell_callers(self, question: str) -> None:
        """Note a sub-agent's question on the calls that have started it, which so have asked it."""
        journal = self.call.turn.tree.journal
        for run in self.call.turn.run.lineage():
            if caller := journal.conversation.calls.get(run.record.key):
                journal.add(replace(caller, question=question))

    async def elicit(self, request: Elicitation) -> dict[str, Any] | None:
        tree = self.call.turn.tree
        if tree.elicit is None:
            tree.notice(f"{request.server} asked for input. Without a window, that is declined.")
            return None
        async with self.eliciting:
            call = self.call
            # The address of a visit is not stored, since it may hold a secret.
            form = {"server": request.server, "message": request.message}
            await call.advance(form={**form, "schema": dict(request.schema)}, verdict=None)
            try:
                with call.clock.stopped():
                    request = replace(request, key=call.key)
                    answer = await waiting.ask(tree, call.key, tree.elicit, request)
            finally:
                if not call.signature:
                    tree.journal.add(replace(call.record, form=None))
            await tree.journal.commit()
        if isinstance(answer, Verdict):
            answer = answer.values
        return None if answer is None else dict(answer)

    def cite(self, source: Source) -> str:
        source = self.call.turn.tree.journal.conversation.labelled(source)
        self.call.sources[source.label] = source
        return source.label

    async def record(self, changes: Sequence[FileChange]) -> None:
        tree = self.call.turn.tree
        asked = self.approved is not None and self.approved.sensitive
        recorded = [replace(change, run=tree.root, made=None, asked=asked) for change in changes]
        self.recorded += recorded
        await tree.journal.commit(*recorded)
