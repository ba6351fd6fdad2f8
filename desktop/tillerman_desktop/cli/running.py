"""`ask`, `resume` and `answer`."""

import asyncio
import sys
from argparse import Namespace
from functools import partial

from tillerman.core import events
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Document, new_id
from tillerman.core.outcome import Failure
from tillerman.core.records import Scope
from tillerman.host.chats import projects, web_switch
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.flags import attachments, with_flags
from tillerman.host.chats.front_end import Approvals, FrontEnd
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.host.chats.plan import RunPlan, plan_run
from tillerman.host.chats.questions import Question, open_question
from tillerman.host.chats.runners import spec_loader
from tillerman.host.chats.session import Changed, ChatSession
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.providers.local import catalogue
from tillerman.providers.local.download import DownloadError
from tillerman.runs.opening import run_to_resume
from tillerman.system.cancellation import CancellationToken, Cancelled, mark_retrieved
from tillerman.system.console import has_input_waiting, is_terminal
from tillerman.system.threads import in_thread
from tillerman.tools.tool import Approval
from tillerman_desktop.cli import inbox
from tillerman_desktop.cli.asking import ask_in_place, choices_text, read_line
from tillerman_desktop.cli.lookups import say_held_back
from tillerman_desktop.cli.printer import Printer
from tillerman_desktop.cli.progress import DownloadProgress, indexing_text
from tillerman_desktop.cli.proposals import Proposals
from tillerman_desktop.cli.terminal import (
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
            say("Answered. The chat goes on in the window or the command where it is running.")
            return 0
    else:
        scope = Scope(launch.app, launch.user, await _session_name(host))
    chat = ChatSession(host, scope, token, _front_end(launch, arguments))
    is_attended = chat.front_end.approvals == "ask" and is_terminal(sys.stderr)
    asks_in_place = is_attended and not arguments.json
    printer.shows_questions = not asks_in_place
    chat.subscribers.add(printer.show)
    chat.subscribers.add(Proposals(chat))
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
            printer.awaits_citations = chat.provider_may_search()
            if launch.web_search and not web_switch.is_on(host, settings):
                raise ConfigError("The settings do not allow web_search. See --allow web_search.")
            if launch.spec:
                for warning in (await in_thread(spec_loader(host).from_path, launch.spec)).warnings:
                    say(f"warning: {warning}")
            await host.start()
        helpers = asyncio.gather(_answer_approvals(chat), _report_activity(chat))
        try:
            if arguments.command == "ask":
                outcome = await chat.send(draft)
            else:
                outcome = await chat.resume()
            while asks_in_place and (question := _question_after(chat, outcome)):
                with token.interrupts():
                    if not await ask_in_place(chat, question):
                        break
                outcome = await chat.resume()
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
    question = _question_after(chat, outcome)
    if question and not arguments.json:
        if choices := choices_text(question):
            say(choices)
        say(f"To answer: tillerman ask --session {outcome.session} ANSWER")
    return exit_code(outcome.status)


def exit_code(status: str) -> int:
    return _EXIT_CODES.get(status, 3)


def _question_after(chat: ChatSession, outcome: events.Outcome | None) -> Question | None:
    if outcome and outcome.status == "needs_input":
        return open_question(chat)
    return None


def _front_end(launch: Launch, arguments: Namespace) -> FrontEnd:
    approvals: Approvals = "deny"
    if getattr(arguments, "wait", False):
        approvals = "wait"
    elif is_terminal(sys.stdin):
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
    if not name:
        raise ConfigError("There is no session to continue.")
    if not await host.store.describe(Scope(launch.app, launch.user, name), "attached"):
        raise ConfigError(f"There is no session {name!r} to continue.")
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
    """Such as "ollama/qwen3 at ADDRESS in FOLDER as AGENT". Empty without a model."""
    address = plan.expected.address or plan.endpoint().address
    details = {"at": address != "local" and address, "in": plan.workspace, "as": plan.agent_name}
    said = "".join(f" {word} {detail}" for word, detail in details.items() if detail)
    return plan.label and plan.label + said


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
        if isinstance(part, Document) and part.hidden:
            say(f"Hidden text in {part.name}, which the model reads: {part.hidden}")
        if isinstance(part, Document) and part.left_out:
            say(f"Left out of {part.name}: {part.left_out}")
    return Draft(prompt, attached)


async def _report_activity(chat: ChatSession) -> None:
    """Say what a call is waiting for, such as the first scan of a large folder."""
    said = ""
    while True:
        await asyncio.sleep(ACTIVITY_SECONDS)
        index = chat.host.indexes.opened(chat.scope.user, chat.plan().workspace or "\0")
        activity = chat.access.activity
        if not activity and index and is_terminal(sys.stderr):
            activity = indexing_text(index.progress)
        if activity not in ("", said):
            said = activity
            say(said)


async def _answer_approvals(chat: ChatSession) -> None:
    """Ask on the terminal about each call that waits, one at a time."""
    changed = asyncio.Event()
    asked = None

    def hear(change: object) -> None:
        if change is Changed.RUN:
            changed.set()

    chat.subscribers.add(hear)
    while await changed.wait():
        changed.clear()
        approval = next(iter(chat.pending.approvals.values()), asked)
        if approval is asked or not approval:
            continue
        asked = approval
        later = chat.pending.later[approval.key]
        _show_call(f"{approval.tool}:", approval)
        for each in later:
            _show_call(f"Then {each.tool}:", each)
        is_search = approval.tool == "web_search" or bool(
            chat.live and chat.live.reads_a_result(approval)
        )
        say(_question(approval, len(later), is_search), end="")
        typed = await read_line()
        chat.pending.answer(approval.key, _answer_of(typed, bool(later), is_search))


def _show_call(title: str, approval: Approval) -> None:
    preview = approval.preview
    say(f"\n{title}")
    if preview.purpose:
        say(f"The model says that this is for: {preview.purpose}")
    if preview.kind == "diff":
        say_diff(preview.body)
    else:
        say(preview.body)
    if preview.warning:
        say(preview.warning)


def _question(approval: Approval, later_calls: int, is_search: bool) -> str:
    """Build the prompt that lists the answers which this approval takes."""
    if later_calls:
        choices = ["y = yes to the first", f"all = yes to all {later_calls + 1}"]
    else:
        choices = ["y = yes"]
    if is_search:
        choices.append("r = yes, and read the search's results")
    if approval.preview.grant:
        choices.append(f"a = always ({approval.preview.grant_label})")
    return f"Allow? {', '.join(choices)}, n = no, or type a reason: "


def _answer_of(typed: str, has_later_calls: bool, is_search: bool) -> ApprovalAnswer:
    """Read what the user typed. What is no word for yes denies, and is the reason."""
    word = typed.lower()
    always = word in ("a", "always")
    with_later = has_later_calls and word == "all"
    with_results = is_search and word == "r"
    allow = word in ("y", "yes") or always or with_later or with_results
    reason = "" if word in ("n", "no") else typed
    return ApprovalAnswer(allow, always, reason, with_later, with_results)
