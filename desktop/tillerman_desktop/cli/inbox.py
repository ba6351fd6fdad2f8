"""`inbox`, and the first half of `answer`: what waits for the user, in any chat."""

import json
from argparse import Namespace

from tillerman.core.errors import ConfigError
from tillerman.core.records import Verdict
from tillerman.host.chats.forms import values_of
from tillerman.host.chats.questions import question_of
from tillerman.host.host import Host
from tillerman.store.waits import Wait
from tillerman_desktop.cli.asking import choices_text
from tillerman_desktop.cli.terminal import report, say


async def inbox(host: Host, arguments: Namespace) -> None:
    waits = await host.store.open_waits(host.launch.app, host.launch.user)
    if not waits:
        say("Nothing is waiting.")
    for wait in waits:
        session = wait.scope.session
        text = _description(wait)
        fields: dict[str, object] = {"key": wait.key, "session": session, "tool": wait.call.name}
        fields |= {"kind": wait.kind, "text": text}
        if wait.kind == "question":
            question = question_of(wait.call, wait.record)
            text = f"{text}\n{choices_text(question)}".strip()
            if question.options:
                fields["options"] = question.options
        report(arguments, fields, f"Key {wait.key}\n{wait.call.name}, in {session}:\n{text}\n")
    if waits:
        say("Answer one with `tillerman answer KEY` and --yes, --no or a text.")


async def answer(host: Host, arguments: Namespace) -> Wait:
    """Store the answer, and return what it was for."""
    launch = host.launch
    for wait in await host.store.open_waits(launch.app, launch.user):
        if wait.key == arguments.key and launch.session in (None, wait.scope.session):
            verdict = await _verdict(wait, arguments.allow_call, arguments.text)
            await host.store.answer(wait, verdict)
            return wait
    raise ConfigError(f"Nothing waits under {arguments.key!r}. `tillerman inbox` lists the keys.")


def _description(wait: Wait) -> str:
    record = wait.record
    if wait.kind == "approval" and record.preview:
        return f"{record.preview.body}\n{record.preview.warning}".strip()
    if wait.kind == "form" and record.form:
        fields = json.dumps(record.form["schema"].get("properties", {}), ensure_ascii=False)
        return f"{record.form['server']} asks: {record.form['message']}\n{fields}"
    return record.question


async def _verdict(wait: Wait, allow: bool | None, text: str | None) -> Verdict:
    """Read the typed text as a question's answer, a form's JSON, or the reason for a denial."""
    if wait.kind == "question":
        yes_or_no = "Yes" if allow else "No"
        return Verdict(True, text or yes_or_no)
    if wait.kind == "approval" or allow is False:
        return Verdict(bool(allow), text or "")
    assert wait.record.form
    try:
        entered = json.loads(text or "{}")
    except json.JSONDecodeError:
        entered = None
    if not isinstance(entered, dict):
        raise ConfigError('Answer a form with a JSON object, such as {"name": "Ada"}, or --no.')
    return Verdict(True, values=await values_of(wait.record.form["schema"], entered))
