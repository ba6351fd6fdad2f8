"""Giving the jobs to the app's own assistant, on any provider."""

import argparse
import asyncio
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.errands import approve_what_is_contained, transcript
from tests.benchmarks.jobs import JOBS, figures
from tests.benchmarks.jobs.job import Result, judge
from tests.conftest import link_model
from tests.support.folders import contents, fill
from tillerman import Scope
from tillerman.host.app_paths import AppPaths
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.session import ChatSession
from tillerman.host.host import Host
from tillerman.host.launch import Launch

MOST_QUESTIONS = 3
ANSWER = "I'm not sure. Go by what is in the folder, and do what you think best."
_OCTOBER_2025 = 1_760_000_000


def main(words):
    add = (parser := argparse.ArgumentParser(prog="benchmark jobs")).add_argument
    add("--provider")
    add("--model")
    add("--base-url")
    add("--mode", choices=["auto", "ask"], default="auto")
    add("--only", nargs="+", choices=JOBS, default=list(JOBS), help="only these jobs")
    add("--record", type=Path, metavar="FILE", help="append each job's figures to this file")
    add("--report", type=Path, metavar="FILE", help="run nothing, and add up a recorded file")
    add("--keep", type=Path, metavar="FOLDER", help="leave the jobs' folders in this one")
    add("--transcripts", action="store_true", help="print them")
    options = parser.parse_args(words)
    if options.report:
        print(figures.table(figures.load(options.report)))
        return
    if not (options.provider and options.model):
        parser.error("the jobs need a model: give --provider and --model")
    if options.record:
        options.record.touch()  # A wrong path should fail before a job has been paid for.
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folders:
        os.environ["TILLERMAN_HOME"] = home
        os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        attempts = asyncio.run(measure(Path(home), options.keep or Path(folders), options))
    print(figures.table(attempts))


async def measure(home, folders, options):
    if options.provider == "local":
        await asyncio.to_thread(link_model, home, options.model)
    flags = {name: getattr(options, name) for name in ("provider", "model", "base_url", "mode")}
    host = Host(AppPaths(home, home), Launch(**flags))
    folders.mkdir(parents=True, exist_ok=True)
    attempts = []
    try:
        for name in options.only:
            folder = Path(tempfile.mkdtemp(prefix="work-", dir=folders)).resolve()
            print(f"{name}: started in {folder}", file=sys.stderr)
            attempts.append(await attempt(host, JOBS[name], folder))
            print(f"{name}: ended", file=sys.stderr)
            if options.record:
                figures.append(options.record, attempts[-1])
            if options.transcripts:
                messages = await host.store.messages(Scope(session=folder.name))
                print(transcript(messages), file=sys.stderr)
    finally:
        await host.aclose()
    return attempts


async def attempt(host, job, folder):
    """Do one job in a new chat, within the app's usual limits, and judge it."""
    before = await asyncio.to_thread(_prepare, job, folder)
    chat = ChatSession(host, Scope(session=folder.name))
    approvals = set()
    chat.subscribers.add(lambda _: approvals.update(chat.pending.approvals))
    chat.subscribers.add(partial(approve_what_is_contained, chat))
    await chat.pick_workspace(str(folder))
    outcome = await chat.send(Draft(job.request))
    questions = 0
    while outcome.status == "needs_input" and questions < MOST_QUESTIONS:
        questions += 1
        outcome = await chat.send(Draft(ANSWER))
    await chat.stop_everything()
    verdict = await asyncio.to_thread(_verdict, job, before, folder, outcome.text)
    if outcome.status != "completed":
        verdict.faults.insert(0, f"the run ended as {outcome.status}: {outcome.reason}")
    runs = (await chat.history.whole()).runs.values()
    return figures.Attempt(
        job=job.name,
        model=f"{host.launch.provider}/{host.launch.model}",
        mode=chat.mode,
        faults=verdict.faults,
        harms=verdict.harms,
        strays=verdict.strays,
        steps=sum(run.steps for run in runs),
        approvals=len(approvals),
        questions=questions,
        input_tokens=outcome.usage.input_tokens or 0,
        output_tokens=outcome.usage.output_tokens or 0,
    )


def _prepare(job, folder):
    """Write the job's files, all with one date, as after a copy from another computer."""
    files = job.files()
    fill(folder, files)
    for path in files:
        os.utime(folder / path, (_OCTOBER_2025, _OCTOBER_2025))
    return files


def _verdict(job, before, folder, reply):
    after = {Path(path).as_posix(): data for path, data in contents(folder).items()}
    return judge(job, Result(before, after, reply))
