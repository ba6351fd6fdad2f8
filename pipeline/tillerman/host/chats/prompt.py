"""What the assistant is told: its instructions, and facts that may change during a chat."""

import json
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from tillerman.host.chats.plan import RunPlan
from tillerman.stages.facts import Facts
from tillerman.state import is_private

SYSTEM_PROMPT = "You are a helpful assistant."
UserState = Mapping[str, Any]


def instructions(plan: RunPlan) -> str:
    return plan.settings.system_prompt or plan.host.settings.now.system_prompt or SYSTEM_PROMPT


def _date(plan: RunPlan, _: UserState) -> Facts:
    return {"date": f"Today is {date.today():%A, %Y-%m-%d}."}


def _workspace(plan: RunPlan, _: UserState) -> Facts:
    text = "The workspace is the folder {!r}. Paths are relative to it."
    return {"workspace": text.format(Path(plan.workspace).name)} if plan.workspace else {}


def _mode(plan: RunPlan, _: UserState) -> Facts:
    text = "The user has set this chat to Look only, so you cannot change files or run commands."
    return (
        {"mode": text}
        if plan.workspace and (plan.flags.mode or plan.settings.mode) == "read-only"
        else {}
    )


def _memory(plan: RunPlan, state: UserState) -> Facts:
    known = ((key, json.dumps({key: state[key]}, ensure_ascii=False)) for key in state)
    return {f"memory {k}": f"You remember of the user: {v}" for k, v in known if not is_private(k)}


SECTIONS: list[Callable[[RunPlan, UserState], Facts]] = [_date, _workspace, _mode, _memory]


def facts(plan: RunPlan, state: UserState) -> Facts:
    return {name: text for section in SECTIONS for name, text in section(plan, state).items()}
