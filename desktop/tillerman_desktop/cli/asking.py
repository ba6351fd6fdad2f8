"""The assistant's questions and plans on a terminal."""

import os
from dataclasses import replace
from string import ascii_lowercase

from tillerman.host.chats import questions
from tillerman.host.chats.questions import Question
from tillerman.host.chats.session import ChatSession
from tillerman.system.threads import in_thread
from tillerman.tools.access import Mode
from tillerman_desktop.cli.terminal import say

_STARTS: dict[str, Mode] = {"Start in Ask first": "ask", "Start in Work freely": "auto"}


def choices_text(question: Question) -> str:
    """Say what the answer can be, where the question is not asked in place."""
    if question.is_plan:
        return (
            "This is a plan. Answer with --mode ask or auto to start it, or read-only to revise it."
        )
    return "\n".join(f"- {option}" for option in question.options)


async def ask_in_place(chat: ChatSession, question: Question) -> bool:
    """Ask, and store the answer. False if none is typed, which leaves the question waiting."""
    options = tuple(_STARTS) if question.is_plan else question.options
    lettered = dict(zip(ascii_lowercase, options, strict=False))
    say(f"\n{question.text}")
    for letter, option in lettered.items():
        say(f"  {letter}) {option}")
    say("A letter, or your own words: " if options else "Your answer: ", end="")
    typed = await read_line()
    if not typed:
        return False
    chosen = None if typed in question.options else lettered.get(typed.lower())
    await questions.answer(chat, question.key, chosen or typed)
    if question.is_plan and chosen:
        chat.flags = replace(chat.flags, mode=_STARTS[chosen])
    return True


async def read_line() -> str:
    typed = await in_thread(os.read, 0, 4096)
    encoding = os.device_encoding(0) or "utf-8"  # A Windows console has its own code page.
    return typed.decode(encoding, "replace").strip()
