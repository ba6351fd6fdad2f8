"""The assistant's system prompt."""

import json
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from tillerman.host.chats.plan import RunPlan
from tillerman.state import is_private

SYSTEM_PROMPT = "You are a helpful assistant."
UserState = Mapping[str, Any]


def _instructions(plan: RunPlan, _: UserState) -> str:
    return plan.settings.system_prompt or plan.host.settings.now.system_prompt or SYSTEM_PROMPT


def _date(plan: RunPlan, _: UserState) -> str:
    return f"Today is {date.today():%A, %Y-%m-%d}."


def _workspace(plan: RunPlan, _: UserState) -> str:
    text = "The workspace is the folder {!r}. Paths are relative to it."
    return text.format(Path(plan.workspace).name) if plan.workspace else ""


def _memory(plan: RunPlan, state: UserState) -> str:
    known = {key: value for key, value in state.items() if not is_private(key)}
    text = f"What you remember about the user: {json.dumps(known, ensure_ascii=False)}"
    return text if known else ""


SECTIONS: list[Callable[[RunPlan, UserState], str]] = [_instructions, _date, _workspace, _memory]


def system_prompt(plan: RunPlan, state: UserState) -> str:
    return "\n".join(filter(None, (section(plan, state) for section in SECTIONS)))
