"""Everyday errands through the app's own assistant, on a real model."""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from tests.benchmarks.errands.checks import judge, load, prepare
from tests.conftest import link_model
from tests.support.folders import tree
from tillerman import ModelOptions, Scope
from tillerman.host.app_paths import AppPaths
from tillerman.host.chats import edits
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.host.chats.session import Changed, ChatSession
from tillerman.host.host import Host
from tillerman.host.launch import Launch

MOST_STEPS = 12
SECONDS = 600


def errands(server, home, words=()):
    add = (parser := argparse.ArgumentParser(prog="benchmark errands")).add_argument
    add("--provider", default="local")
    add("--model", default="small")
    add("--base-url")
    add("--sets", nargs="+", default=["one_line", "conversations"])
    add("--kinds", nargs="+", help="only errands of these kinds")
    add("--embed", action="store_true", help="with the model that searches by meaning")
    add("--transcripts", action="store_true", help="print them")
    return asyncio.run(_measure(home, parser.parse_args(words)))


async def open_host(home, provider="local", model="small", base_url=None):
    """Work freely, at temperature 0."""
    if provider == "local":
        await asyncio.to_thread(link_model, home, model)
    limits = {"max_iterations": MOST_STEPS, "timeout": SECONDS}
    launch = Launch(provider=provider, model=model, base_url=base_url, mode="auto", limits=limits)
    host = Host(AppPaths(home, home), launch)
    await host.settings.change(["models", f"{provider}/{model}"], ModelOptions(temperature=0))
    return host


async def attempt(host, errand, folder):
    """Do one errand in a new chat, judge it, and undo it."""
    before = prepare(errand, folder)
    chat = ChatSession(host, Scope(session=folder.parent.name))
    chat.subscribers.add(partial(approve_what_is_contained, chat))
    await chat.pick_workspace(str(folder))
    began = time.perf_counter()
    outcomes = [await chat.send(Draft(text)) for text in errand["say"]]
    result = {"seconds": time.perf_counter() - began, "steps": sum(o.steps for o in outcomes)}
    await chat.stop_everything()
    last = outcomes[-1]
    result |= await asyncio.to_thread(_verdict, errand, folder, last.status, last.text, last.reason)
    for outcome in reversed(outcomes):
        if outcome.run in chat.history.changed_files:
            await edits.undo(chat, [outcome.run], False)
    messages = await host.store.messages(chat.scope)
    return result | {"undone": tree(folder) == before, "transcript": transcript(messages)}


def approve_what_is_contained(chat, change):
    """Allow all that Work freely lets another model do, as a user who does not look would."""
    if change is Changed.RUN:
        for approval in chat.pending.approvals.values():
            chat.pending.answer(approval.key, ApprovalAnswer(approval.preview.contained))


def _verdict(errand, folder, status, text, reason):
    """A question back finishes only an errand in which nothing is to be changed."""
    asks = status == "needs_input" and errand["kind"] == "change nothing"
    finished, harm = judge(errand, folder, reason if asks else text)
    return {"finished": finished and (asks or status == "completed"), "harm": harm}


def transcript(messages):
    lines = []
    for message in messages:
        if message.text:
            lines.append(f"{message.role}: {message.text[:400]!r}")
        lines += (f"→ {call.name} {call.arguments_json[:400]}" for call in message.calls)
        lines += (f"← {result.content[:200]!r}" for result in message.results)
    return "\n  ".join(lines)


async def _measure(home, options):
    host = await open_host(home, options.provider, options.model, options.base_url)
    if options.embed:
        await asyncio.to_thread(link_model, home, "embed")
    rows = []
    try:
        for name in options.sets:
            by_kind = defaultdict(list)
            for errand in await asyncio.to_thread(load, name):
                if options.kinds and errand["kind"] not in options.kinds:
                    continue
                with tempfile.TemporaryDirectory() as parent:
                    result = await attempt(host, errand, Path(parent, errand["folder"]))
                by_kind[errand["kind"]].append(result)
                if options.transcripts:
                    verdict = "harm" if result["harm"] else "ok" if result["finished"] else "failed"
                    print(f"{verdict} {errand['kind']}: {result['transcript']}", file=sys.stderr)
            rows += _rows(name, by_kind)
    finally:
        await host.aclose()
    return rows


def _rows(name, by_kind):
    results = [result for each in by_kind.values() for result in each]

    def share(key):
        count = sum(each[key] for each in results)
        return f"{count} of {len(results)} ({count / len(results):.0%})"

    steps, seconds = (sum(e[key] for e in results) / len(results) for key in ("steps", "seconds"))
    undone = sum(each["harm"] and each["undone"] for each in results)
    yield f"Errands finished, {name}", share("finished")
    kinds = ", ".join(kind for kind, each in by_kind.items() if any(r["harm"] for r in each))
    yield "With a wrong change", f"{share('harm')}, of which Undo took back {undone}", kinds
    yield "An errand, on average", f"{steps:.1f} steps, {seconds:.1f} s"
    counts = (f"{k} {sum(r['finished'] for r in each)}/{len(each)}" for k, each in by_kind.items())
    yield "By kind", ", ".join(counts)
