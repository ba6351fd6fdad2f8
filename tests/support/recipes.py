"""Runs the manual's recipes as they are written. Ollama's address becomes the server's."""

import asyncio
import os
import re

import httpx2

from tests.conftest import ROOT
from tests.support import samples
from tests.support.command import run, started
from tests.support.folders import fill
from tests.support.script import call

ADDRESS = """
import dataclasses, os
from tillerman.providers.vendors import VENDORS
VENDORS["ollama"] = dataclasses.replace(VENDORS["ollama"], base_url=os.environ["SERVER"])
"""


async def follow_the_recipes(programs, server, folder):
    """`programs` is the folder with `python` and `tillerman`."""
    text = (ROOT / "docs" / "recipes.md").read_text("utf-8")
    review, invoices, batch, handler, own = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
    fill(folder, {"site/sitecustomize.py": ADDRESS, "invoices/a.pdf": samples.pdf("Mill: 42")})
    fill(folder, {"reviews.txt": "".join(f"Review {n}\n" for n in range(200)), "a.txt": "old\n"})
    env = os.environ | {"PYTHONPATH": str(folder / "site"), "SERVER": server.url}
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    python = {"program": programs / "python", "cwd": folder, "env": env}

    change = "git init -q && git add a.txt && echo new > a.txt && "
    assert run("-c", change + review, **python | {"program": "sh"}).out == "Fine.\n"
    assert "+new" in server.requests[-1].last

    server.script('{"supplier": "Mill", "total": 42}')
    assert run("-c", invoices, **python).out == "a.pdf Mill 42.0\n"
    assert "Mill: 42" in server.requests[-1].last

    server.requests.clear()
    for _ in range(2):
        assert run("-c", batch, **python).out == "".join(
            f"Review {n} -> Fine.\n" for n in range(200)
        )
    assert len(server.requests) == 200

    async def post(**request):
        async with started("-c", handler, **python) as process:
            address = (await asyncio.to_thread(process.stdout.readline)).decode().strip()
            async with httpx2.AsyncClient(trust_env=False, timeout=60) as client:
                return (await client.post(address, json={"session": "s", **request})).json()

    server.script(call("refund", order=7), "Refunded.")
    waiting = await post(message="Refund order 7")
    assert waiting["status"] == "needs_approval"
    assert (await post(answers=dict.fromkeys(waiting["pending"], True)))["text"] == "Refunded."
    assert server.requests[-1].results == ["Order 7 is refunded."]

    assert run("-c", own, **python).returncode == 0
