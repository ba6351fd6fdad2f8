"""A run with text, parallel tools, a retry and a compaction. As a program, it runs one."""

import asyncio
import os
import sys

from tests.support.script import Say, refusal
from tillerman import Config, HttpProvider, Pipeline, SqliteStore, tool
from tillerman.core.events import Saved

STEPS = 4


def model():
    """Each side effect is asked for once, so one that happens twice is the loop's fault."""
    asked = []

    def answer(seen):
        if seen.system.startswith("Summarise"):
            return "A summary."
        asked.append(seen)
        if len(asked) == 2:
            return refusal(503)
        if len(asked) > STEPS or seen.last == "Something new":
            return Say("All done, at last.", pace=0.002)
        return Say(
            "Working on it.",
            [("look", {}), ("look", {}), ("act", {"n": len(asked)})],
            "Hm.",
            chunk=9,
            pace=0.002,
        )

    return answer


def agent(provider, store, effects):
    async def look() -> str:
        await asyncio.sleep(0.003)
        return "Seen."

    async def act(n: int) -> str:
        with open(effects, "a") as file:
            file.write(f"{n}\n")
        await asyncio.sleep(0.005)
        return f"Did {n}."

    config = Config(retry_delay=0.005, compact_above_messages=8, keep_messages=2)
    return Pipeline(provider, tools=[tool(look, read_only=True), act], store=store, config=config)


async def main(url, database, effects):
    def tell(event):
        for record in event.records if isinstance(event, Saved) else ():
            if hasattr(record, "role"):
                os.write(1, f"{record.id}\n".encode())

    import jsonschema  # noqa: F401  Loaded first, so that the kill falls within the run.

    runner = agent(HttpProvider("vllm", "m", base_url=url), SqliteStore(database), effects)
    await runner.run("Begin", on_event=tell)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
