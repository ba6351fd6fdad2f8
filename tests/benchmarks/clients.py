"""The same tool loop in each library. Prints the CPU seconds of one run, after a warm-up.

It runs in the peers' environment too, so it imports nothing at the top but the standard library.
"""

import asyncio
import itertools
import json
import sys
import time
from contextlib import suppress
from pathlib import Path

URL, FOLDER, SESSIONS = (
    f"{sys.argv[2]}/v1",
    sys.argv[3],
    (f"s{time.time()}-{n}" for n in itertools.count()),
)


async def noop(n: int) -> str:
    """Does nothing."""
    return "ok"


async def bare():
    import httpx2

    client = httpx2.AsyncClient(timeout=600, trust_env=False)
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    tools = [
        {
            "type": "function",
            "function": {"name": "noop", "description": "Does nothing.", "parameters": schema},
        }
    ]

    opening = []
    with suppress(FileNotFoundError), open(f"{FOLDER}/sent.json") as file:  # By the assistant.
        sent = json.load(file)
        tools, opening = sent["tools"], sent["messages"][:1]

    async def run(prompt):
        messages = [*opening, {"role": "user", "content": prompt}]
        while True:
            text, call = [], None
            body = {"model": "m", "stream": True, "messages": messages, "tools": tools}
            async with client.stream("POST", f"{URL}/chat/completions", json=body) as response:
                async for line in response.aiter_lines():
                    for choice in (
                        json.loads(line[6:])["choices"] if line.startswith("data: {") else ()
                    ):
                        text.append(choice["delta"].get("content") or "")
                        for piece in choice["delta"].get("tool_calls", ()):
                            call = call or piece
                            call["function"]["arguments"] += piece["function"]["arguments"]
            if call is None:
                return "".join(text)
            messages.append({"role": "assistant", "tool_calls": [call]})
            result = await noop(*json.loads(call["function"]["arguments"]).values())
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    return run


async def tillerman():
    from tillerman import Config, HttpProvider, Pipeline, SqliteStore

    config = Config(max_iterations=9999, timeout=None, compact_above_messages=None)
    agent = Pipeline(
        HttpProvider("vllm", "m", base_url=URL),
        tools=[noop],
        store=SqliteStore(f"{FOLDER}/db"),
        config=config,
    )

    async def run(prompt):
        async for event in agent.start(prompt, session=next(SESSIONS)):
            last = event
        return last.text

    return run


async def assistant():
    from tillerman import Scope
    from tillerman.host.app_paths import AppPaths
    from tillerman.host.chats.drafts import Draft
    from tillerman.host.chats.session import ChatSession
    from tillerman.host.host import Host
    from tillerman.host.launch import Launch

    limits = {"max_iterations": 9999, "timeout": None, "compact_above_messages": None}
    launch = Launch(provider="vllm", model="m", base_url=URL, limits=limits)
    host = Host(AppPaths(Path(FOLDER, "home"), Path(FOLDER, "home")), launch)
    (work := Path(FOLDER, "work")).mkdir(exist_ok=True)

    async def run(prompt):
        await (chat := ChatSession(host, Scope(session=next(SESSIONS)))).pick_workspace(str(work))
        return (await chat.send(Draft(prompt))).text

    return run


async def openai_agents():
    from agents import (
        Agent,
        OpenAIChatCompletionsModel,
        Runner,
        SQLiteSession,
        function_tool,
        set_tracing_disabled,
    )
    from openai import AsyncOpenAI

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=URL, api_key="none"))
    agent = Agent(name="a", model=model, tools=[function_tool(noop)])

    async def run(prompt):
        result = Runner.run_streamed(
            agent,
            prompt,
            max_turns=9999,
            session=SQLiteSession(next(SESSIONS), f"{FOLDER}/agents.db"),
        )
        async for _ in result.stream_events():
            pass
        return result.final_output

    return run


async def langgraph():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async def run(prompt):
        async with AsyncSqliteSaver.from_conn_string(f"{FOLDER}/graph.db") as saver:
            agent, text = create_agent(model, [noop], checkpointer=saver), []
            config = {"configurable": {"thread_id": next(SESSIONS)}, "recursion_limit": 9999}
            async for chunk, _ in agent.astream(
                {"messages": [prompt]}, config, stream_mode="messages"
            ):
                text.append(chunk.content)
        return "".join(text)

    model = ChatOpenAI(model="m", base_url=URL, api_key="none", use_responses_api=False)
    return run


async def pydantic_ai():
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(
        OpenAIChatModel("m", provider=OpenAIProvider(base_url=URL, api_key="none")), tools=[noop]
    )

    async def drain(_, events):
        async for _ in events:
            pass

    async def run(prompt):
        return (
            await agent.run(
                prompt, usage_limits=UsageLimits(request_limit=None), event_stream_handler=drain
            )
        ).output

    return run


async def main(name, prompt):
    run = await globals()[name]()
    await run("steps 3")
    began = time.process_time()
    assert (await run(prompt)).endswith("done")
    print(time.process_time() - began)


asyncio.run(main(sys.argv[1], sys.argv[4]))
