"""One call, from requested to finished: checks, approval, the handler, and its result."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from tillerman.core.errors import StoreError, TillermanError, ToolError
from tillerman.core.events import ToolFinished, ToolProgress, ToolStarted
from tillerman.core.messages import Message, Source, ToolCall, ToolResult
from tillerman.core.outcome import Halt
from tillerman.core.records import CallRecord, FileChange, Preview, call_key
from tillerman.core.state import UNCONFINED_RUN
from tillerman.runs.opening import NOT_RUN, UNKNOWN
from tillerman.stages import budget, offer
from tillerman.stages.approval import (
    as_shown,
    is_doubted,
    needs_approval,
    plain_preview,
    preview_of,
    with_warning,
)
from tillerman.stages.recorder import CallRecorder
from tillerman.stages.turn import Turn
from tillerman.system import threads
from tillerman.system.cancellation import Cancelled, mark_retrieved, uninterrupted
from tillerman.system.clock import Clock
from tillerman.tools.access import FolderContext
from tillerman.tools.commands.python import with_saved_images
from tillerman.tools.functions import as_output, invoke
from tillerman.tools.modes import is_withheld
from tillerman.tools.registry import argument_problem
from tillerman.tools.tool import (
    Approval,
    Denial,
    Elicitation,
    PartialApproval,
    Tool,
    ToolOutput,
)
from tillerman.undo.restore import never_made

CallEnding = Literal["done", "failed", "denied", "cancelled", "not run", "unknown"]
MOST_UPCOMING = 50
UPCOMING_SECONDS = 0.5
"""Past this, later calls are shown by their arguments, so that the approval is not held up."""
CLEAN_UP_SECONDS = 0.7
"""How long a cancelled handler has before it is abandoned."""
DENIED_BY_USER = "The user denied this call."
BEHIND_QUESTION = (
    "This call was not run, because it came after a question to the user in the same reply. "
    "Read the answer, and call again only if the answer allows it."
)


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
        answers = record.earlier_answers + (() if record.answer is None else (record.answer,))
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
            with tree.clock.stopped(), self.call.clock.stopped():
                answer = await threads.call(tree.elicit, replace(request, key=self.call.key))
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
        self._call = call
        self._tool: Tool | None = None
        self._partial: PartialApproval | None = None
        self._began: float | None = None
        self._live_output: list[str] = []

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
            self.turn.tree.emit(ToolProgress(self._call.id, text, self.key, run=self.turn.run.id))

    async def answer(self) -> None:
        turn = self.turn
        tree = self.turn.tree
        behind_question = self.later if self.has_asked else ()
        with tree.cancellable(self.key, self.token), tree.span("tool", self.name) as span:
            span.call = self._call
            try:
                with self.token.interrupts():
                    output = await self._attempt()
                    span.failed = False
            except Cancelled as cancel:
                if turn.token.cancelled:
                    return
                output = ToolOutput(self._interruption_text(cancel.reason))
                span.failed = True
            except _CallFailed as failure:
                output = ToolOutput(str(failure))
                span.failed = True
            span.result = output.text
        result = self._finish(output, span.failed)
        # In one commit with the answer, so that no crash leaves them to be run.
        skipped = [call._finish(ToolOutput(BEHIND_QUESTION), True) for call in behind_question]
        await tree.journal.commit()
        for each in (result, *skipped):
            self._announce(each)
        with turn.token.interrupts():
            await turn.notify("after_tool_call", self._call, result)

    def withdraw(self) -> None:
        """Give an unfinished call an error result after the run was stopped.

        A started resumable call, such as a sub-agent, stays open so that resuming enters it again.
        """
        started = self.record.status == "started"
        tool = self._tool or offer.usable(self.turn).get(self.name)
        if not self.signature and not (started and tool and tool.resumable):
            self._announce(
                self._finish(ToolOutput(self._interruption_text("The run was stopped.")), True)
            )

    def _interruption_text(self, why: str) -> str:
        if self._began is None:
            return UNKNOWN if self.record.status == "started" else f"{why} It was not run."
        text = why if self._tool and self._tool.read_only else f"{why} It may have had some effect."
        output = "".join(self._live_output)[-4000:]
        return f"{text} Its output until then:\n{output}" if output else text

    async def _attempt(self) -> ToolOutput:
        turn = self.turn
        call = self._call
        tools = offer.usable(turn)
        tool = self._tool = tools.get(call.name)
        if self.record.status == "started" and not (tool and (tool.read_only or tool.resumable)):
            raise _CallFailed(UNKNOWN)
        for hook in turn.hooks("before_tool_call"):
            denial = await threads.call(hook, turn, call)
            if isinstance(denial, Denial):
                raise _CallFailed(_denied(denial))
        if call.problem:
            raise _CallFailed(call.problem)
        if tool is None:
            names = ", ".join(offer.offer(turn, shortened=False)) or "none"
            raise _CallFailed(f"There is no tool {call.name!r} here. The tools are: {names}.")
        context = self._context()
        recorder = CallRecorder(
            turn.tree, tool, context, partial(self._confirm_despite, tool, context)
        )
        try:
            if problem := await argument_problem(tool, call.arguments):
                raise ToolError(problem)
            await self._get_approval(tool, context, recorder)
            async with recorder.around(context.recorded):
                if recorder.reaches_outside:
                    turn.state[UNCONFINED_RUN] = turn.tree.root
                await self.advance(status="started", preview=None)
                self.token.check()
                value = await self._run(tool, context)
                if isinstance(value, Denial):
                    raise ToolError(_denied(value))
            output = as_output(value)
            if context.shows_images and recorder.changes:
                output = await threads.in_thread(
                    with_saved_images, output, context, recorder.changes
                )
            if self._partial:
                output = replace(output, text=f"{output.text} {self._partial.note}")
            change = context.state.take_change()
        except (Halt, StoreError):
            raise
        except TillermanError as error:
            raise _CallFailed(str(error)) from error
        except Exception as error:
            raise _CallFailed(f"{type(error).__name__}: {error}") from error
        turn.state.merge(change, private=True)
        return output

    def _context(self) -> CallContext:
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

    async def _get_approval(self, tool: Tool, context: CallContext, recorder: CallRecorder) -> None:
        if tool.preview is None and tool.policy == "allow" and not is_doubted(self.turn, tool):
            return
        decision: object = True
        entered_before = self.record.status in ("started", "asking")
        while True:
            preview = await preview_of(tool, context, self._call.arguments)
            if preview == context.approved:
                if isinstance(decision, PartialApproval):
                    self._partial = decision
                    context.approved = await preview_of(tool, context, decision.arguments)
                return
            context.approved = preview
            shown = as_shown(self.turn, tool, preview)
            if entered_before or not needs_approval(tool, context, shown):
                return
            decision = await self._ask(tool, with_warning(shown, await recorder.warning()))
            if context.access and is_withheld(tool, context.access.mode()):
                raise ToolError("The chat is now set to look only, so this was not run.")

    async def _confirm_despite(self, tool: Tool, context: CallContext, warning: str) -> None:
        preview = context.approved or plain_preview(tool, self._call.arguments)
        await self._ask(tool, replace(preview, warning=warning, grant="", sensitive=True))

    async def _ask(self, tool: Tool, preview: Preview) -> object:
        """Return the user's approval. Raises `ToolError` for a denial."""
        tree = self.turn.tree
        if tree.approve is None:
            raise ToolError("This call needs the user's approval, and nobody can be asked.")
        if self.key in tree.answers and _covers(self.record.preview, preview):
            return _allowed(tree.answers[self.key])
        tree.answers.pop(self.key, None)
        await self.advance(status="approving", preview=preview)
        if isinstance(tree.approve, str):
            raise Halt("needs_approval", f"A call of {tool.name} waits for approval.")
        tree.upcoming[self.key] = self._upcoming
        try:
            with tree.clock.stopped():
                request = Approval(tool.name, self._call.arguments, preview, self.key)
                decision = await threads.call(tree.approve, request)
        finally:
            del tree.upcoming[self.key]
        return _allowed(decision)

    async def _upcoming(self) -> list[Approval]:
        """The approvals that the later calls would ask for, if they ran now."""
        tools = offer.usable(self.turn)
        found = []
        about_undo = None
        late = time.monotonic() + UPCOMING_SECONDS
        for other in self.later[:MOST_UPCOMING]:
            call = other._call
            context = other._context()
            tool = tools.get(call.name)
            if not tool or call.problem or other.signature:
                continue
            if tool.asks:
                break  # What is behind a question will not run.
            preview = replace(plain_preview(tool, call.arguments), grant="", contained=True)
            with suppress(Exception):  # It may rest on what an earlier call is still to do.
                if time.monotonic() < late and not await argument_problem(tool, call.arguments):
                    preview = await preview_of(tool, context, call.arguments)
            preview = as_shown(self.turn, tool, preview)
            if needs_approval(tool, context, preview):
                if tool.changes_folder:
                    recorder = CallRecorder(
                        self.turn.tree,
                        tool,
                        context,
                        partial(other._confirm_despite, tool, context),
                    )
                    about_undo = await recorder.warning() if about_undo is None else about_undo
                    preview = with_warning(preview, about_undo)
                found.append(Approval(tool.name, call.arguments, preview, other.key))
        return found

    async def _run(self, tool: Tool, context: CallContext) -> Any:
        call = self._call
        turn = self.turn
        if self._partial:
            call = replace(call, arguments=self._partial.arguments)
        self._began = time.monotonic()
        turn.tree.emit(ToolStarted(call.id, call.name, call.arguments, self.key, run=turn.run.id))
        limit = tool.timeout or turn.config.tool_timeout
        arguments = json.loads(call.arguments_json)  # The handler's own copy.
        task = asyncio.create_task(invoke(tool.handler, context, arguments))
        try:
            with self.clock.running(
                limit and limit + self.clock.seconds,
                lambda: self.token.cancel(f"The call timed out after {limit:g} s."),
            ):
                await asyncio.wait([task])
        except asyncio.CancelledError:
            finished = task.done()
            task.cancel()
            task.add_done_callback(mark_retrieved)
            await asyncio.wait([task], timeout=None if tool.resumable else CLEAN_UP_SECONDS)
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
        unmade = await threads.in_thread(never_made, recorded) if failed else set()
        self.turn.tree.journal.add(*(replace(c, made=c.id not in unmade) for c in recorded))

    def _finish(self, output: ToolOutput, is_error: bool) -> ToolResult:
        call = self._call
        result = ToolResult(call.id, call.name, output.text, is_error, output.images)
        seconds = round(time.monotonic() - self._began, 4) if self._began else 0
        sources = () if is_error else tuple(self.sources.values())
        self.turn.run.append(Message("tool", (result,), seconds=seconds, sources=sources))
        self.turn.tree.journal.add(CallRecord(self.key, self.turn.run.id, "finished"))
        self.signature = call.name, call.raw or call.arguments_json, output.text
        return result

    def _announce(self, result: ToolResult) -> None:
        event = ToolFinished(
            result.call_id, result.name, result.content, result.is_error, run=self.turn.run.id
        )
        self.turn.tree.emit(event)


class _CallFailed(Exception):
    """Ends a call with this exception's message as its error result."""


def ending_of(result: ToolResult) -> CallEnding:
    """How a call ended. Only its text for the model is stored, so that is what tells."""
    text = result.content
    if not result.is_error:
        return "done"
    if text == BEHIND_QUESTION:
        return "not run"
    if text.startswith((DENIED_BY_USER, "This call was denied.")):
        return "denied"
    if text.startswith((NOT_RUN, "The user cancelled this.", "The run was stopped.", "Stopped.")):
        return "not run" if text == NOT_RUN or text.endswith("It was not run.") else "cancelled"
    return "unknown" if text == UNKNOWN else "failed"


def _allowed(decision: object) -> object:
    if not decision:
        reason = getattr(decision, "reason", "")
        raise ToolError(f"{DENIED_BY_USER} {reason}".strip())
    return decision


def _covers(answered: Preview | None, now: Preview) -> bool:
    """Whether an answer to one preview holds for another. A second warning includes the first."""
    if answered is None or (answered.body, answered.fingerprint) != (now.body, now.fingerprint):
        return False
    return answered.warning == now.warning or (answered.sensitive and not now.sensitive)


def _denied(denial: Denial) -> str:
    return f"This call was denied. {denial.reason}".strip()
