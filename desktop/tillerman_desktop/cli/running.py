"""`ask` and `resume`."""

import asyncio
import os
import sys
import time
from argparse import Namespace
from pathlib import Path

from tillerman import events
from tillerman.cancellation import CancellationToken, Cancelled
from tillerman.documents import MAX_FILE_BYTES, decode_text
from tillerman.errors import ConfigError
from tillerman.files import size_label
from tillerman.host.chat import Chat, Verdict
from tillerman.host.host import Host
from tillerman.local import catalogue
from tillerman.local.download import DownloadError
from tillerman.messages import Text, new_id
from tillerman.outcome import Failure
from tillerman.records import Scope
from tillerman.runs.opening import run_to_resume
from tillerman.store.conversation import Conversation
from tillerman.threads import in_thread
from tillerman.tools.tool import Approval
from tillerman_desktop.cli.terminal import say, write, write_json

SERVER_SECONDS = 20
_EXIT_CODES = {"completed": 0, "failed": 1, "cancelled": 130}


async def run_turn(host: Host, arguments: Namespace, token: CancellationToken) -> int:
    launch = host.launch
    scope = Scope(launch.app, launch.user, launch.session or new_id()[:12])
    printer = _Printer(arguments.json, token)
    try:
        with token.interrupts():
            chat = await Chat(host, scope).load()
            if arguments.command == "resume":
                await _check_resumable(chat)
            message = (
                [Text(await _prompt(arguments.prompt))] if arguments.command == "ask" else None
            )
            await _get_ready(host)
        ask = _Asker() if sys.stdin and sys.stdin.isatty() else None
        outcome = await (await chat.start(message, printer.show, ask, token))
    except Cancelled as cancel:
        printer.show(
            outcome := events.Outcome("cancelled", scope.session, "", reason=cancel.reason)
        )
    except DownloadError as error:
        failure = Failure(
            "network", f"{error} The others: {', '.join(m.id for m in catalogue.catalogue())}."
        )
        printer.show(
            outcome := events.Outcome("failed", scope.session, "", failure, failure.message)
        )
    return _EXIT_CODES.get(outcome.status, 3)


async def _check_resumable(chat: Chat) -> None:
    if not chat.exists:
        raise ConfigError(f"There is no session {chat.scope.session!r}.")
    conversation = Conversation(await chat.host.store.load(chat.scope))
    run = run_to_resume(conversation, (), None)
    if run and chat.launch.agent not in (None, run.name):
        raise ConfigError(f"This run is {run.name}'s. To use another agent, use `tillerman ask`.")


async def _prompt(prompt: str) -> str:
    if prompt == "-":
        prompt = await in_thread(_read_input)
    if not prompt.strip():
        raise ConfigError("The message is empty.")
    return prompt


def _read_input() -> str:
    # Unbuffered, because a thread that holds the lock of sys.stdin makes the exit fail.
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > MAX_FILE_BYTES:
            raise ConfigError(f"The message is larger than {size_label(MAX_FILE_BYTES)}.")
    return decode_text(bytes(data), "The input").text.replace("\r\n", "\n").strip("\n")


async def _get_ready(host: Host) -> None:
    await host.servers.sync()
    launch = host.launch
    if launch.provider and host.providers.known_name(launch.provider) == "local" and launch.model:
        model = catalogue.find(launch.model)
        if not model.repository:
            catalogue.check_gguf(Path(model.id))
        elif not host.local.has(model):
            await host.local.fetch(model, _Progress(model.title))
    await host.servers.settled(SERVER_SECONDS)
    for name, server in host.servers.connections.items():
        if server.status != "ready":
            say(
                f"Going on without the MCP server {name}: {server.error or 'it is still starting.'}"
            )


class _Progress:
    def __init__(self, title: str) -> None:
        self._title = title
        self._last: tuple[float, int] | None = None

    def __call__(self, have: int, size: int) -> None:
        now = time.monotonic()
        if self._last is None:
            say(f"Downloading {self._title} ({size_label(size)}). Ctrl+C stops; it can be resumed.")
        elif now - self._last[0] < 2:
            return
        else:
            speed = (have - self._last[1]) / (now - self._last[0])
            say(f"  {have / size:.0%}, {size_label(speed)}/s")
        self._last = now, have


class _Asker:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def __call__(self, approval: Approval) -> Verdict:
        preview = approval.preview
        always = f", a = always ({preview.grant_label})" if preview.grant else ""
        async with self._one_at_a_time:
            say("\n".join(filter(None, (f"\n{approval.tool}:", preview.body, preview.warning))))
            say(f"Allow? y = yes{always}, n = no, or type a reason: ", end="")
            typed = (await in_thread(os.read, 0, 4096)).decode(errors="replace").strip()
        word = typed.lower()
        reason = "" if word in ("n", "no") else typed
        return Verdict(word in ("y", "yes", "a", "always"), word in ("a", "always"), reason)


class _Printer:
    """Replies go to standard output, and all else to standard error."""

    def __init__(self, as_json: bool, token: CancellationToken) -> None:
        self._as_json = as_json
        self._token = token
        self._root = ""
        self._printed: list[str] = []
        self._repeated: tuple[str, int] | None = None
        self._streamed = False

    def show(self, event: events.Event) -> None:
        try:
            if not self._as_json:
                self._show_plainly(event)
            elif not isinstance(event, events.Saved | events.Traced):
                write_json(event.to_dict())
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            self._token.cancel()

    def _show_plainly(self, event: events.Event) -> None:
        match event:
            case events.RunStarted(parent=None):
                self._root = event.run
            case events.TextDelta() if event.run == self._root:
                self._print(event.text)
            case events.TextReset() if event.run == self._root:
                self._repeated = "".join(self._printed), 0
            case events.Replied() if event.run == self._root:
                self._end_line()
            case events.RunStarted():
                say(f"· {event.name}")
            case events.ToolStarted():
                say(f"· {event.name} {str(event.arguments)[:200]}")
            case events.ToolFinished(is_error=True):
                say(f"· {event.name}: {event.content[:300]}")
            case events.Retrying():
                say(f"\n{event.error.message} Retrying in {event.delay:.0f} s.")
            case events.Notice():
                say(event.text)
            case events.Outcome():
                self._conclude(event)

    def _print(self, text: str) -> None:
        """A terminal cannot take text back, so a retry's is skipped for as long as it repeats."""
        if self._repeated:
            before, position = self._repeated
            if before.startswith(text[: len(before) - position], position):
                self._repeated = (
                    (before, position + len(text)) if position + len(text) < len(before) else None
                )
                text = text[len(before) - position :]
            else:
                self._end_line()
                say("(The reply starts again.)")
                text = before[:position] + text
        self._printed.append(text)
        self._streamed = True
        write(text)

    def _end_line(self) -> None:
        if self._printed:
            write("\n")
        self._printed, self._repeated = [], None

    def _conclude(self, outcome: events.Outcome) -> None:
        self._end_line()
        if outcome.status == "needs_input":
            write(f"{outcome.text}\n")
            say(f"To answer: tillerman ask --session {outcome.session} ANSWER")
            return
        if outcome.text and not self._streamed:
            write(f"{outcome.text}\n")
        if outcome.reason:
            say(outcome.reason)
        if outcome.status != "completed" and outcome.run:
            say(f"To continue: tillerman resume --session {outcome.session}")
