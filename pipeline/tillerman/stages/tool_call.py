"""One call, from requested to finished: checks, approval, the handler, and its result."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from tillerman.core.errors import StoreError, TillermanError, ToolError
from tillerman.core.events import ToolFinished, ToolProgress, ToolStarted
from tillerman.core.messages import CallEnding, Message, Source, ToolCall, ToolResult
from tillerman.core.outcome import Halt
from tillerman.core.records import CallRecord, FileChange, call_key
from tillerman.core.state import UNCONFINED_RUN
from tillerman.runs.opening import UNKNOWN
from tillerman.stages import budget, offer
from tillerman.stages.approving import Approving, Denied
from tillerman.stages.call_context import CallContext
from tillerman.stages.helper_effects import effects_of, note_changes
from tillerman.stages.recorder import CallRecorder
from tillerman.stages.turn import Turn
from tillerman.system import threads
from tillerman.system.cancellation import Cancelled, mark_retrieved, uninterrupted
from tillerman.system.clock import Clock
from tillerman.system.threads import in_thread
from tillerman.tools.commands.change_list import change_notes
from tillerman.tools.commands.output import with_notes
from tillerman.tools.commands.python import with_saved_images
from tillerman.tools.functions import as_output, invoke
from tillerman.tools.registry import argument_problem
from tillerman.tools.tool import (
    Denial,
    PartialApproval,
    Tool,
    ToolOutput,
)
from tillerman.undo.in_use import overwriting_notes
from tillerman.undo.restore import never_made

CLEAN_UP_SECONDS = 0.7
"""How long a cancelled handler has before it is abandoned."""
BEHIND_QUESTION = (
    "This call was not run, because it came after a question to the user in the same reply. "
    "Read the answer, and call again only if the answer allows it."
)


class Call:
    """Takes one tool call through its checks, approval and handler, and stores the result."""

    def __init__(self, turn: Turn, reply: Message, call: ToolCall) -> None:
        self.turn = turn
        self.name = call.name
        self.key = call_key(reply, call.id)
        self.token = turn.token.child()
        self.clock = Clock()
        self.loop = asyncio.get_running_loop()
        self.signature: tuple[str, ...] = ()
        self.later: Sequence[Call] = ()
        """The calls of the same reply that come after this one."""
        self.sources: dict[str, Source] = {}
        self.request = call
        self._has_timed_out = False
        self._tool: Tool | None = None
        self._partial: PartialApproval | None = None
        self._began: float | None = None
        self._live_output: list[str] = []
        self._recorder: CallRecorder | None = None

    @property
    def record(self) -> CallRecord:
        calls = self.turn.tree.journal.conversation.calls
        return calls.get(self.key) or CallRecord(self.key, self.turn.run.id)

    @property
    def has_asked(self) -> bool:
        """True if the call, or a sub-agent that it has started, has put a question to the user."""
        return bool(self.record.question) or self.record.answer is not None

    async def advance(self, **changes: Any) -> None:
        await self.turn.tree.journal.commit(replace(self.record, **changes))

    def report(self, text: str) -> None:
        if not self.signature:
            self._live_output = [*self._live_output[-50:], text]
            self.turn.tree.emit(ToolProgress(self.request.id, text, self.key, run=self.turn.run.id))

    async def answer(self) -> None:
        turn = self.turn
        tree = turn.tree
        behind_question = self.later if self.has_asked else ()
        with tree.cancellable(self.key, self.token), tree.span("tool", self.name) as span:
            span.call = self.request
            try:
                with self.token.interrupts():
                    result = await self._attempt()
            except Cancelled as cancel:
                if turn.token.cancelled:
                    return
                result = self._interrupted(cancel.reason)
            result = await self._with_effects(result)
            span.failed = result.is_error
            span.result = result.content
        results = [self._finish(result)]
        # In one commit with the answer, so that no crash leaves them to be run.
        for call in behind_question:
            if call.signature:  # Another helper has asked too.
                continue
            results.append(call._finish(call._error(BEHIND_QUESTION, "not run")))
        await tree.journal.commit()
        for each in results:
            self._announce(each)
        with turn.token.interrupts():
            await turn.notify("after_tool_call", self.request, result)

    def withdraw(self) -> None:
        """Give an unfinished call an error result after the run was stopped.

        A started resumable call, such as a sub-agent, stays open so that resuming enters it again.
        """
        tool = self._tool or offer.usable(self.turn).get(self.name)
        stays_open = self.record.status == "started" and tool and tool.resumable
        if not (self.signature or stays_open):
            self._announce(self._finish(self._interrupted("The run was stopped.")))

    async def _with_effects(self, result: ToolResult) -> ToolResult:
        """Add what documents have lost and what has changed, also if the call has failed."""
        if result.is_error and self._tool and self._tool.delegates and self._began:
            return replace(result, content=f"{result.content}\n{effects_of(self.turn, self.key)}")
        if self._recorder is None:
            return result
        token = self.turn.token if self.token.cancelled else self.token
        notes = await self._recorder.losses(token)
        notes += change_notes(self._recorder.changes)
        if self._recorder.changes:
            notes += await in_thread(overwriting_notes, self._recorder.changes)
        self._recorder = None  # It refers back to this call, and would keep the run in memory.
        return replace(result, content=with_notes(result.content, notes))

    def _error(self, text: str, ending: CallEnding = "failed") -> ToolResult:
        return ToolResult(self.request.id, self.name, text, is_error=True, ending=ending)

    def _interrupted(self, why: str) -> ToolResult:
        if self._began is None and self.record.status == "started":
            return self._error(UNKNOWN, "unknown")
        if self._began is None:
            return self._error(f"{why} It was not run.", "not run")
        text = why
        if not (self._tool and (self._tool.read_only or self._tool.delegates)):
            text += " It may have had some effect."
        if output := "".join(self._live_output)[-4000:]:
            text += f" Its output until then:\n{output}"
        if self._has_timed_out:
            return self._error(text, "failed")
        return self._error(text, "cancelled")

    async def _attempt(self) -> ToolResult:
        turn = self.turn
        tool = self._tool = offer.usable(turn).get(self.name) or self._answered_proposal()
        if self.record.status == "started" and not (tool and (tool.read_only or tool.resumable)):
            return self._error(UNKNOWN, "unknown")
        for hook in turn.hooks("before_tool_call"):
            denial = await threads.call(hook, turn, self.request)
            if isinstance(denial, Denial):
                return self._error(_denied(denial), "denied")
        if self.request.problem:
            return self._error(self.request.problem)
        if tool is None:
            names = ", ".join(offer.offer(turn, shortened=False)) or "none"
            return self._error(f"There is no tool {self.name!r} here. The tools are: {names}.")
        context = self.new_context()
        try:
            output = await self._output(tool, context)
            change = context.state.take_change()
        except (Halt, StoreError):
            raise
        except Denied as denied:
            return self._error(str(denied), "denied")
        except TillermanError as error:
            return replace(self._error(str(error)), blocked=context.blocked)
        except Exception as error:
            return self._error(f"{type(error).__name__}: {error}")
        turn.state.merge(change, private=True)
        result = ToolResult(
            self.request.id, self.name, output.text, images=output.images, skill=output.skill
        )
        result = replace(result, blocked=context.blocked)
        if self._partial:
            text = f"{output.text} {self._partial.note}"
            return replace(result, content=text, ending="done in part")
        return result

    def _answered_proposal(self) -> Tool | None:
        """Find the tool of a plan that the user has accepted, which has ended the tool's mode."""
        if self.record.answer is None:
            return None
        return next((t for t in self.turn.setup.tools if t.proposes and t.name == self.name), None)

    async def _output(self, tool: Tool, context: CallContext) -> ToolOutput:
        """Check the arguments, get the approval, and run the handler under Undo."""
        problem = await argument_problem(tool, self.request.arguments)
        if problem:
            raise ToolError(problem)
        approving = Approving(self, tool, context)
        self._partial = await approving.get()
        recorder = self._recorder = approving.recorder
        async with self._in_turn(tool, approving), recorder.around(context.recorded):
            if recorder.reaches_outside:
                self.turn.state[UNCONFINED_RUN] = self.turn.tree.root
            await self.advance(status="started", preview=None, verdict=None)
            self.token.check()
            value = await self._run(tool, context)
            if isinstance(value, Denial):
                raise Denied(_denied(value))
        output = as_output(value)
        if context.shows_images and recorder.changes:
            return await in_thread(with_saved_images, output, context, recorder.changes)
        return output

    @asynccontextmanager
    async def _in_turn(self, tool: Tool, approving: Approving) -> AsyncIterator[None]:
        """Let helpers change the folder one at a time, so that a scan finds one call's changes."""
        if not (self.turn.setup.is_helper and (tool.changes_folder or tool.writes_in_folder)):
            yield
            return
        async with self.turn.tree.changing:
            if self._partial is None:  # Another helper may have changed what was approved.
                self._partial = await approving.get()
            try:
                yield
            finally:
                note_changes(self.turn, approving.recorder.changes)

    def new_context(self) -> CallContext:
        turn = self.turn
        access = self.turn.tree.access
        context = CallContext(
            token=self.token,
            state=turn.state.fork(),
            scope=turn.scope,
            workspace=turn.tree.workspace,
            off_limits=turn.tree.off_limits,
            messages=turn.messages,
            sees_images=turn.info.images is not False,
            page_size=max(turn.result_limit * (budget.BYTES_PER_TOKEN - 1), 200),
            access=access,
            mode=access.mode() if access else "ask",
            call=self,
        )
        context.state.take_change()
        return context

    async def _run(self, tool: Tool, context: CallContext) -> Any:
        call = self.request
        turn = self.turn
        if self._partial:
            call = replace(call, arguments=self._partial.arguments)
        self._began = time.monotonic()
        turn.tree.emit(ToolStarted(call.id, call.name, call.arguments, self.key, run=turn.run.id))
        limit = tool.timeout or turn.config.tool_timeout
        arguments = json.loads(call.arguments_json)  # The handler's own copy.
        task = asyncio.create_task(invoke(tool.handler, context, arguments))

        def time_out() -> None:
            self._has_timed_out = True
            self.token.cancel(f"The call timed out after {limit:g} s.")

        try:
            with self.clock.running(limit and limit + self.clock.seconds, time_out):
                await asyncio.wait([task])
        except asyncio.CancelledError:
            finished = task.done()
            task.cancel()
            task.add_done_callback(mark_retrieved)
            patience = None if tool.resumable else CLEAN_UP_SECONDS
            await asyncio.wait([task], timeout=patience)
            if not finished:
                raise
        finally:
            if context.recorded and task.done():  # An abandoned handler may still make them.
                failed = task.cancelled() or task.exception() is not None
                await uninterrupted(self._confirm(context.recorded, failed))
        if task.cancelled():
            raise ToolError("The tool cancelled itself.")
        return task.result()

    async def _confirm(self, recorded: list[FileChange], failed: bool) -> None:
        """Mark which of the recorded changes to files were really made."""
        unmade = await in_thread(never_made, recorded) if failed else set()
        self.turn.tree.journal.add(*(replace(c, made=c.id not in unmade) for c in recorded))
        note_changes(self.turn, (each for each in recorded if each.id not in unmade))

    def _finish(self, result: ToolResult) -> ToolResult:
        call = self.request
        seconds = round(time.monotonic() - self._began, 4) if self._began else 0
        sources = () if result.is_error else tuple(self.sources.values())
        self.turn.run.append(Message("tool", (result,), seconds=seconds, sources=sources))
        self.turn.tree.journal.add(CallRecord(self.key, self.turn.run.id, "finished"))
        self.signature = call.name, call.raw or call.arguments_json, result.content
        return result

    def _announce(self, result: ToolResult) -> None:
        details = result.call_id, result.name, result.content, result.is_error, result.ending
        self.turn.tree.emit(ToolFinished(*details, run=self.turn.run.id))


def _denied(denial: Denial) -> str:
    return f"This call was denied. {denial.reason}".strip()
