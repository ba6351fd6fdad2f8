"""`ask`, `resume` and `answer`."""

import asyncio
import os
import sys
from argparse import Namespace
from functools import partial

from tillerman.core import events
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Document, new_id
from tillerman.core.outcome import Failure
from tillerman.core.records import Scope
from tillerman.host.chats import projects
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.flags import attachments, with_flags
from tillerman.host.chats.front_end import Approvals, FrontEnd
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.host.chats.plan import RunPlan, plan_run
from tillerman.host.chats.runners import spec_loader
from tillerman.host.chats.session import Changed, ChatSession
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.providers.local import catalogue
from tillerman.providers.local.download import DownloadError
from tillerman.runs.opening import run_to_resume
from tillerman.system.cancellation import CancellationToken, Cancelled, mark_retrieved
from tillerman.system.threads import in_thread
from tillerman_desktop.cli import inbox
from tillerman_desktop.cli.lookups import say_held_back
from tillerman_desktop.cli.printer import Printer
from tillerman_desktop.cli.progress import DownloadProgress, indexing_text
from tillerman_desktop.cli.terminal import (
    has_input_waiting,
    read_input,
    say,
    say_diff,
)

SERVER_SECONDS = 20
ACTIVITY_SECONDS = 1
_EXIT_CODES = {"completed": 0, "failed": 1, "cancelled": 130}


async def run_turn(host: Host, arguments: Namespace, token: CancellationToken) -> int:
    """Run one turn of a chat, print it, and return the exit code."""
    launch = host.launch
    printer = Printer(arguments.json, host, token)
    if arguments.command == "answer":
        scope = (await inbox.answer(host, arguments)).scope
        if await host.store.is_busy(scope):
            say("Answered. The run goes on in the process that has it.")
            return 0
    else:
        scope = Scope(launch.app, launch.user, await _session_name(host))
    chat = ChatSession(host, scope, token, _front_end(launch, arguments))
    chat.subscribers.add(printer.show)
    chat.subscribers.add(partial(_note_instructions, chat))
    host.downloads.progressed.add(DownloadProgress())
    host.server_seconds = SERVER_SECONDS
    try:
        with token.interrupts():
            await chat.refresh()
            if launch.project:
                await projects.enter(chat, await projects.named(host, launch.user, launch.project))
            if arguments.command == "ask":
                draft = await _message(arguments, launch, token)
                _note_another_place(chat)
            else:
                _check_resumable(chat)
            settings = with_flags(chat.settings, launch)
            if settings != chat.settings:
                await chat.stored.save(settings)
            if launch.spec:
                for warning in (await in_thread(spec_loader(host).from_path, launch.spec)).warnings:
                    say(f"warning: {warning}")
            await host.start()
        helpers = asyncio.gather(_answer_approvals(chat), _report_activity(chat))
        try:
            outcome = await (chat.send(draft) if arguments.command == "ask" else chat.resume())
        finally:
            helpers.cancel()
            for job in chat.access.jobs.running():
                say(f"Stopping the background command {job.command[:200]}")
            await chat.stop_everything()
            await asyncio.wait([helpers])
            mark_retrieved(helpers)
    except Cancelled as cancel:
        outcome = events.Outcome("cancelled", chat.scope.session, "", reason=cancel.reason)
        printer.show(outcome)
    except DownloadError as error:
        text = f"{error} The others: {', '.join(model.id for model in catalogue.catalogue())}."
        outcome = events.Outcome("failed", chat.scope.session, "", Failure("network", text), text)
        printer.show(outcome)
    assert outcome
    if outcome.status == "needs_approval":
        say("`tillerman inbox` shows it, and `tillerman answer` goes on.")
    return _EXIT_CODES.get(outcome.status, 3)


def _front_end(launch: Launch, arguments: Namespace) -> FrontEnd:
    approvals: Approvals = "deny"
    if getattr(arguments, "wait", False):
        approvals = "wait"
    elif sys.stdin and sys.stdin.isatty():
        approvals = "ask"
    elif arguments.command == "answer":
        approvals = "wait"
    return FrontEnd(
        approvals=approvals,
        follows_last_turn=launch.continues,
        keeps_working_freely=False,
        shows_forms=False,
        trusts_flagged_folder=True,
    )


async def _session_name(host: Host) -> str:
    launch = host.launch
    if not launch.continues:
        return launch.session or new_id()[:12]
    name = launch.session or await host.store.latest_session(launch.app, launch.user)
    if not (name and await host.store.describe(Scope(launch.app, launch.user, name), "attached")):
        raise ConfigError(f"There is no session {f'{name!r} ' if name else ''}to continue.")
    return name


def _note_instructions(chat: ChatSession, change: events.Event | Changed) -> None:
    if change is Changed.INSTRUCTIONS:
        say_held_back(chat.host.launch, chat.instructions.folder)


def _note_another_place(chat: ChatSession) -> None:
    """Say so if this turn has another model, address or folder than the last."""
    last = chat.settings.last_turn
    run = chat.history.conversation.resumable_run()
    if last is None or chat.front_end.follows_last_turn or (run and run.status == "needs_input"):
        return
    before = _place(plan_run(chat.host, chat.settings, Launch(), True))
    now = _place(chat.plan())
    if now and before != now:
        last_place = f"{before}; --continue goes on there" if before else "a provider that is gone"
        say(f"This turn runs on {now}. The last ran on {last_place}.")


def _place(plan: RunPlan) -> str:
    address = plan.expected.address or plan.endpoint().address
    details = {"at": address != "local" and address, "in": plan.workspace, "as": plan.agent_name}
    return plan.label and plan.label + "".join(f" {k} {v}" for k, v in details.items() if v)


def _check_resumable(chat: ChatSession) -> None:
    if not chat.stored.exists:
        raise ConfigError(f"There is no session {chat.scope.session!r}.")
    run = run_to_resume(chat.history.conversation, (), None)
    if run and chat.flags.agent not in (None, run.name):
        raise ConfigError(f"This run is {run.name}'s. To use another agent, use `tillerman ask`.")


async def _message(arguments: Namespace, launch: Launch, token: CancellationToken) -> Draft:
    prompt = arguments.prompt
    attached = await in_thread(attachments, launch, token)
    if prompt == "-":
        prompt = await in_thread(read_input)
    elif arguments.attaches_input:
        text = await in_thread(read_input)
        if not text.strip():
            raise ConfigError("Standard input is empty, so there is nothing to attach.")
        attached += (Document("Standard input", text),)
    elif has_input_waiting():
        say("Standard input was not read. To attach it, add - after the prompt.")
    if not prompt.strip():
        raise ConfigError("The message is empty.")
    for part in attached:
        if isinstance(part, Document) and part.left_out:
            say(f"Left out of {part.name}: {part.left_out}")
    return Draft(prompt, attached)


async def _report_activity(chat: ChatSession) -> None:
    """Say what a call is waiting for, such as the first scan of a large folder."""
    said = ""
    while True:
        await asyncio.sleep(ACTIVITY_SECONDS)
        index = chat.host.indexes.opened(chat.scope.user, chat.plan().workspace or "\0")
        indexing = indexing_text(index.progress) if index and sys.stderr.isatty() else ""
        activity = chat.access.activity or indexing
        if activity not in ("", said):
            said = activity
            say(said)


async def _answer_approvals(chat: ChatSession) -> None:
    """Ask on the terminal about each call that waits, one at a time."""
    changed = asyncio.Event()
    asked = None
    chat.subscribers.add(lambda change: changed.set() if change is Changed.RUN else None)
    while await changed.wait():
        changed.clear()
        approval = next(iter(chat.pending.approvals.values()), asked)
        if approval is asked or not approval:
            continue
        asked = approval
        preview = approval.preview
        always = f", a = always ({preview.grant_label})" if preview.grant else ""
        later = chat.pending.later[approval.key]
        for each in (approval, *later):
            title = f"\n{each.tool}:" if each is approval else f"\nThen {each.tool}:"
            say(title)
            say_diff(each.preview.body) if each.preview.kind == "diff" else say(each.preview.body)
            if each.preview.warning:
                say(each.preview.warning)
        first, every = (
            (" to the first", f", all = yes to all {len(later) + 1}") if later else ("", "")
        )
        is_search = approval.tool == "web_search" or bool(
            chat.live and chat.live.reads_a_result(approval)
        )
        results = ", r = yes, and read the search's results" * is_search
        say(f"Allow? y = yes{first}{every}{results}{always}, n = no, or type a reason: ", end="")
        typed = (await in_thread(os.read, 0, 4096)).decode(errors="replace").strip()
        word = typed.lower()
        allow = word in ("y", "yes", "a", "always") or (word == "all" and bool(later))
        allow |= (with_results := is_search and word == "r")
        reason = "" if word in ("n", "no") else typed
        answer = ApprovalAnswer(
            allow, word in ("a", "always"), reason, allow and word == "all", with_results
        )
        chat.pending.answer(approval.key, answer)
