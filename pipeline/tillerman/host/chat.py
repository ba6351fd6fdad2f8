"""One conversation of the app: what it runs with, and starting a run in it."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tillerman.cancellation import CancellationToken
from tillerman.config import PRESETS, Config
from tillerman.errors import ConfigError
from tillerman.events import Event
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.host.providers import LiveProvider, ModelRef
from tillerman.messages import Part
from tillerman.pipeline import Pipeline
from tillerman.records import RunRecord, Scope
from tillerman.runs.handle import Handle
from tillerman.runs.runner import Runner, RunOptions
from tillerman.state import is_private
from tillerman.store.conversation import Conversation
from tillerman.threads import in_thread
from tillerman.tools.registry import ToolRegistry
from tillerman.tools.tool import Approval, Denial, Tool

if TYPE_CHECKING:
    from tillerman.spec.loader import SpecLoader

SYSTEM_PROMPT = "You are a helpful assistant."
_FLAGS_BEHIND = {
    "model": ("provider", "base_url", "model", "context_window"),
    "workspace": ("workspace",),
    "agent": ("spec", "agent"),
}


@dataclass(frozen=True, slots=True)
class Verdict:
    allow: bool
    always: bool = False
    reason: str = ""


Ask = Callable[[Approval], Awaitable[Verdict]]


class Chat:
    """`settings` has `model`, `agent` (as "file#id"), `workspace`, `system_prompt`, `tools_off`,
    `grants` and `cost_accepted`, and whatever a front end adds.
    """

    def __init__(self, host: Host, scope: Scope) -> None:
        self.host = host
        self.scope = scope
        self.settings: dict[str, Any] = {}
        self.title = ""
        self.exists = False
        self._resumed: dict[str, Any] = {}
        self._picked: set[str] = set()
        self._unsaved: dict[str, Any] = {}
        self._storing = asyncio.Lock()

    async def load(self) -> "Chat":
        async with self._storing:
            if found := await self.host.store.describe(self.scope):
                self.title, self.exists = found[0].title, True
                self.settings = found[1] | self._unsaved
        return self

    async def change(self, **settings: Any) -> None:
        """It holds at once, and is stored after any `load` that is under way."""
        self.settings |= settings
        self._unsaved |= settings
        self._picked.update(settings)
        async with self._storing:
            changes, self._unsaved = self._unsaved, {}
            await self.host.store.change_settings(self.scope, changes)

    @property
    def launch(self) -> Launch:
        """The flags, and those of a resumed run, but for what the user has since chosen here."""
        launch = self.host.launch.over(self._resumed) if self._resumed else self.host.launch
        dropped: dict[str, Any] = {
            flag: None for key in self._picked for flag in _FLAGS_BEHIND.get(key, ())
        }
        return replace(launch, **dropped) if dropped else launch

    @property
    def workspace(self) -> str | None:
        return self.launch.workspace or self.settings.get("workspace")

    def choice(self, provider: str | None = None, model: str | None = None) -> ModelRef:
        return self.host.providers.choose(
            self.launch, self.settings.get("model") or self.host.settings.now.model, provider, model
        )

    def tools(self) -> list[Tool]:
        return self.host.toolbox.enabled(self.settings.get("tools_off", ()))

    def loader(self) -> "SpecLoader":
        from tillerman.host.specs import AppLoader

        def provider(name: str | None, model: str | None) -> LiveProvider:
            self.choice(name, model)
            return LiveProvider(self.host.providers, partial(self.choice, name, model))

        launch = self.launch
        return AppLoader(
            self.host.toolbox.knows,
            self.tools,
            providers=provider,
            preset=launch.preset,
            limits=launch.limits,
        )

    async def prepare(self, answering: bool, resuming: bool) -> tuple[Runner, dict[str, Any]]:
        """What would run now, and what to store with it. An unfinished run keeps its own."""
        run = await self.unfinished(only_asking=not resuming) if answering or resuming else None
        stored = run.config.get("metadata", {}) if run else {}
        self._resumed = stored.get("launch", {})
        if run and run.status == "cost_limit":
            await self.change(cost_accepted=await self.host.store.cost(self.scope))
        spec = (
            stored.get("spec") if run and "metadata" in run.config else await in_thread(self._spec)
        )
        runner = await in_thread(self._from_spec, spec) if spec else await self._assistant()
        accepted, step = (
            self.settings.get("cost_accepted", 0),
            self.host.settings.now.limits.max_session_cost,
        )
        runner.config = replace(runner.config, max_session_cost=step and accepted + step)
        return runner, {"launch": self.launch.lasting(), "spec": spec}

    async def unfinished(self, only_asking: bool = False) -> RunRecord | None:
        if not self.exists:
            return None
        page = await self.host.store.page(self.scope, None, 1)
        run = Conversation(page.records).resumable_run()
        return run if run and (run.status == "needs_input" or not only_asking) else None

    async def start(
        self,
        message: Sequence[Part] | None,
        on_event: Callable[[Event], object],
        ask: Ask | None,
        token: CancellationToken,
        again: str | None = None,
    ) -> Handle:
        """With no message and no `again`, resume."""
        runner, metadata = await self.prepare(not again, message is None and not again)
        if self.workspace and not await in_thread(Path(self.workspace).is_dir):
            raise ConfigError(f"The workspace {self.workspace} is not a folder. Choose another.")
        if self.settings and not self.exists:
            await self.host.store.change_settings(self.scope, self.settings, create=True)
        self.exists = True
        options = self.options() | RunOptions(
            on_event=on_event, token=token, again=again, metadata=metadata
        )
        return runner.start(message, **options | RunOptions(approve=partial(self._approve, ask)))

    def options(self) -> RunOptions:
        folders, scope = self.host.folders, self.scope
        return RunOptions(
            app=scope.app,
            user=scope.user,
            session=scope.session,
            store=self.host.store,
            workspace=self.workspace,
            off_limits=(folders.config, folders.data),
            variables=self.launch.variables,
        )

    async def _approve(self, ask: Ask | None, approval: Approval) -> bool | Denial:
        preview = approval.preview
        if self.host.toolbox.is_allowed(approval.tool) or preview.grant in self.settings.get(
            "grants", {}
        ):
            return True
        if ask is None:
            return Denial(
                f"It needs approval, and nobody is there to ask (see --allow {approval.tool})."
            )
        verdict = await ask(approval)
        if verdict.allow and verdict.always and preview.grant:
            exact = preview.grant.startswith("command:")
            label = preview.body if exact else preview.grant_label
            await self.change(grants=self.settings.get("grants", {}) | {preview.grant: label})
        return verdict.allow or Denial(verdict.reason)

    def _spec(self) -> dict[str, Any] | None:
        launch = self.launch
        if not (launch.spec or launch.agent or self.settings.get("agent")):
            return None
        from tillerman.host import specs

        if launch.spec:
            path, id = Path(launch.spec), launch.agent
        else:
            name, _, id = self.settings.get("agent", "").partition("#")
            if launch.agent:
                listed = specs.list_specs(self.host.folders.agents, self.loader())
                name, id = (
                    next((f.name for f in listed if launch.agent in f.entries), ""),
                    launch.agent,
                )
            if not name:
                raise ConfigError(
                    f"There is no agent or workflow {id!r}. Name its file with --spec."
                )
            path = specs.spec_path(self.host.folders.agents, name)
        return {"path": str(path), "text": specs.read_spec(path), "id": id}

    def _from_spec(self, stored: dict[str, Any]) -> Runner:
        from tillerman.agents.delegation import members
        from tillerman.host.specs import main_runner

        spec = self.loader().from_string(stored["text"], stored["path"])
        runner = spec[stored["id"]] if stored["id"] else main_runner(spec)
        for member in members(runner):
            if isinstance(member, Pipeline) and isinstance(member.setup.provider, LiveProvider):
                self.host.providers.check(member.setup.provider.choose())
        return runner

    async def _assistant(self) -> Pipeline:
        launch, settings = self.launch, self.host.settings.now
        self.host.providers.check(self.choice())
        limits: Config = PRESETS[launch.preset] if launch.preset else settings.limits
        lines = [self.settings.get("system_prompt") or settings.system_prompt or SYSTEM_PROMPT]
        lines.append(f"Today is {date.today():%A, %Y-%m-%d}.")
        if self.workspace:
            folder = Path(self.workspace).name
            lines.append(f"The workspace is the folder {folder!r}. Paths are relative to it.")
        known = await self.host.store.load_user_state(self.scope.app, self.scope.user)
        if known := {key: value for key, value in known.items() if not is_private(key)}:
            lines.append(
                f"What you remember about the user: {json.dumps(known, ensure_ascii=False)}"
            )
        return Pipeline(
            LiveProvider(self.host.providers, self.choice),
            tools=ToolRegistry(source=self.tools),
            system_prompt="\n".join(lines),
            config=replace(limits, **launch.limits),
        )
