"""The library and the command line, beside a bare httpx2 loop and three frameworks."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

from tests.benchmarks.measuring import compared, in_turns, result_of, shown
from tests.support.command import TILLERMAN, flags
from tests.support.script import Say, call
from tests.support.waiting import alive, until
from tillerman import Config, HttpProvider, Pipeline, SqliteStore, builtin_tools

HERE = Path(__file__).parent
PEERS = {"openai_agents": "OpenAI Agents", "langgraph": "LangGraph", "pydantic_ai": "Pydantic AI"}
QUIET = {
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "NO_PROXY": "127.0.0.1",
}
BARE_ASK = """import httpx2, json, sys
body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
with httpx2.stream("POST", sys.argv[1] + "/v1/chat/completions", json=body, trust_env=False) as r:
    print([json.loads(line[6:]) for line in r.iter_lines() if line.startswith("data: {")])"""


@cache
def peers_python():
    folder = HERE.parent.parent / ".cache" / "peers"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run(
        [folder / "bin/pip", "install", "-q", "-r", HERE / "peers.txt"], check=True, stdout=2
    )
    return folder / "bin/python"


def model(seen):
    kind, count = seen.turns[0][1].split()
    if kind == "chunks":
        return Say("word" * int(count) + "done", chunk=4)
    return call("noop", n=len(seen.results)) if len(seen.results) < int(count) else "done"


def cpu(server, folder, name, prompt):
    python = peers_python() if name in PEERS else sys.executable
    return result_of(
        "-P",
        HERE / "clients.py",
        name,
        server.url,
        folder,
        prompt,
        python=python,
        env=os.environ | QUIET,
    )


def side_by_side(server, folder, measure, kind, count, target):
    server.otherwise = model
    measures = (
        partial(cpu, server, folder, name, f"{kind} {count}")
        for name in ("tillerman", "bare", *PEERS)
    )
    ours, bare, *peers = (seconds / count for seconds in in_turns(3, *measures))
    yield compared(measure, ours, "bare httpx2", bare, target)
    others = ", ".join(
        f"{name} {shown(seconds)}" for name, seconds in zip(PEERS.values(), peers, strict=True)
    )
    yield "", "", others, f"{ours / min(peers):.2f}", "< 1"


def steps(server, folder):
    for count in (20, 200):
        yield from side_by_side(
            server, folder, f"CPU per step, at {count} steps", "steps", count, "≤ 4"
        )


def chunks(server, folder):
    yield from side_by_side(server, folder, "CPU per streamed chunk", "chunks", 20_000, "≤ 2")


def database(server, folder):
    async def size(count):
        async def noop(n: int) -> str:
            return "ok"

        config, store = (
            Config(max_iterations=9999, timeout=None, compact_above_messages=None),
            SqliteStore(folder / f"{count}.db"),
        )
        await Pipeline(
            provider := HttpProvider("vllm", "m", base_url=server.url),
            tools=[noop],
            store=store,
            config=config,
        ).run(f"steps {count}")
        await provider.aclose()
        await store.aclose()
        return (folder / f"{count}.db").stat().st_size / 2**20

    server.otherwise = model
    small, large = asyncio.run(size(200)), asyncio.run(size(2000))
    yield "Database after 200 steps", f"{small:.2f} MiB", "", "", "≤ 1 MiB"
    yield compared(
        "Database after 2,000 steps", large, "200 steps", small, "≤ 10", "{:.2f} MiB".format
    )


def timed(*command):
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def ask(server, folder):
    ours = partial(timed, TILLERMAN, "ask", "Hi", *flags(server, provider="openai"))
    ours, bare = in_turns(11, ours, partial(timed, sys.executable, "-c", BARE_ASK, server.url))
    yield compared("`tillerman ask`, whole process", ours, "bare httpx2 script", bare, "≤ 2")


def run_due(server, folder):
    """The call that a scheduler makes every minute, with nothing due."""
    model = ["--provider", "vllm", "--base-url", server.url, "--model", "m"]
    ours = partial(timed, TILLERMAN, "routines", "run-due", "--scheduled", folder, folder)
    sessions = partial(timed, TILLERMAN, "sessions")
    with tempfile.TemporaryDirectory() as watched:
        for number in range(1000):
            Path(watched, f"{number}.pdf").write_bytes(b"%PDF")
        triggers = {
            "a timed routine": ["--at", "0 0 29 2 *"],
            "also 1,000 watched files": ["--on-files", "*.pdf", "--workspace", watched],
        }
        for name, trigger in triggers.items():
            timed(TILLERMAN, "routines", "add", name, "Go", *trigger, *model)
            idle, listing = in_turns(11, ours, sessions)
            yield compared(f"`routines run-due`, {name}", idle, "`sessions`", listing, "≤ 1")


def stop(server, folder):
    async def socket_closed(agent):
        server.script(Say("Some text", hold_at=2))
        async for event in (handle := agent.start("Go", session=str(time.time()))):
            if event.type == "text_delta":
                began = time.perf_counter()
                handle.stop()
        return await until(lambda: server.requests[-1].hung_up) - began

    async def tree_gone(agent):
        server.script(call("shell", command="sleep 99 & a=$!; (sleep 99; :) & echo $$ $a $!; wait"))
        async for event in (
            handle := agent.start(
                "Go", session=str(time.time()), workspace=folder, approve=lambda _: True
            )
        ):
            if event.type == "tool_progress":
                began, pids = time.perf_counter(), list(map(int, event.text.split()))
                handle.stop()
                while alive(*pids):
                    await asyncio.sleep(0.001)
                seconds = time.perf_counter() - began
        return seconds

    async def sample(measure):
        provider, store = HttpProvider("vllm", "m", base_url=server.url), SqliteStore(folder / "db")
        agent = Pipeline(provider, tools=[builtin_tools()["shell"]], store=store)
        cuts = statistics.quantiles([await measure(agent) for _ in range(200)], n=100)
        await provider.aclose()
        return f"p50 {shown(cuts[49])}, p99 {shown(cuts[98])}"

    yield "Stop to socket closed", asyncio.run(sample(socket_closed)), "", "", "< 50 ms"
    yield "Stop to process tree gone", asyncio.run(sample(tree_gone)), "", "", "< 50 ms"


ALL = steps, chunks, database, ask, run_due, stop
