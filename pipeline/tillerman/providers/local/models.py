"""The models on this machine: fetching and removing them, and asking them."""

import asyncio
import hashlib
import math
import shutil
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from tillerman.core.config import ModelOptions
from tillerman.core.errors import ConfigError, ProviderError
from tillerman.core.messages import Reply, Request, Usage
from tillerman.providers.http import HttpProvider
from tillerman.providers.local import catalogue
from tillerman.providers.local.catalogue import LocalModel
from tillerman.providers.local.download import DownloadError, Progress, default_hub, download
from tillerman.providers.local.engine import Engine
from tillerman.providers.local.options import settled
from tillerman.providers.protocol import ModelInfo, Piece, closing_stream
from tillerman.providers.replies import Json
from tillerman.system import features, spawn
from tillerman.system.cancellation import uninterrupted
from tillerman.system.locks import FileLock
from tillerman.system.threads import in_thread

IDLE_SECONDS = 600
BATCH_SECONDS = 0.06
"""The pause between reads of streamed tokens.

The engine uses every core, and waking for each token would hold all of its threads up.
"""
NO_ENGINE = (
    "Built-in models cannot run here: their engine, xllamacpp, is not installed, and some systems "
    "have no build of it. Use an API key, or a server such as Ollama."
)


class LocalModels:
    """The folder of downloaded models, and the engines that are running them."""

    def __init__(self, folder: Path, changed: Callable[[], object] = lambda: None) -> None:
        self.folder = folder
        self.hub = default_hub()
        self.idle_seconds: float = IDLE_SECONDS
        self.engines: dict[tuple[Path, int], Engine] = {}
        self._changed = changed
        self._device = ""
        self._starting = asyncio.Lock()

    @cached_property
    def available_memory(self) -> int:
        """Available memory in bytes. Read once, or a loaded model would count against itself."""
        import psutil

        return int(psutil.virtual_memory().available)

    @cached_property
    def has_engine(self) -> bool:
        return features.ENGINE.is_installed()

    async def require_engine(self) -> None:
        if not await in_thread(lambda: self.has_engine):
            raise ConfigError(NO_ENGINE)

    @property
    def loading(self) -> bool:
        return any(engine.loading for engine in self.engines.values())

    @property
    def prompt_read(self) -> float | None:
        """How much of a prompt an engine has read, while one is reading."""
        shares = (engine.prompt_read for engine in self.engines.values())
        return next((each for each in shares if each is not None), None)

    @property
    def is_busy(self) -> bool:
        return any(engine.users for engine in self.engines.values())

    async def device(self) -> str:
        """What the engine computes on, such as "the CPU", or "" if it does not start.

        A child asks, since drivers can crash.
        """
        if not self._device:
            command = [*spawn.helper_command("tillerman.providers.local.server"), "device"]
            async with spawn.supervised(
                command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
            ) as child:
                lines = (await child.communicate())[0].decode(errors="replace").splitlines()
            if lines and not child.returncode:
                self._device = lines[-1]
        return self._device

    def path(self, model: LocalModel) -> Path:
        if not model.repository:
            return Path(model.id)
        digest = hashlib.sha256(model.id.encode()).hexdigest()[:8]
        return self.folder / (
            f"{model.title}-{digest}.gguf" if "/" in model.id else f"{model.id}.gguf"
        )

    def has(self, model: LocalModel) -> bool:
        return self.path(model).is_file()

    async def fetch(self, model: LocalModel, progress: Progress = lambda *_: None) -> None:
        await self.require_engine()
        target = self.path(model)
        staging = target.with_suffix(".download")
        lock = FileLock(target.with_suffix(".lock"))
        try:
            if not await uninterrupted(in_thread(lock.take)):
                raise DownloadError(f"{model.title} is being downloaded already. Wait for that.")
            if not await in_thread(self.has, model):
                await self._fetch(model, staging, target, progress)
        except OSError as error:
            raise DownloadError(f"{self.folder} cannot be written: {error.strerror}.") from error
        finally:
            lock.release()
        self._changed()

    async def _fetch(
        self, model: LocalModel, staging: Path, target: Path, progress: Progress
    ) -> None:
        before = 0
        for file in model.files:
            path = staging / Path(file.name).name

            def report(have: int, size: int, before: int = before) -> None:
                progress(before + have, model.size or size)

            if not await in_thread(path.exists):
                await download(self.hub, model, file, path, report)
            before += file.size or 0
        try:
            if model.converted:
                await _convert(staging, target)
            else:
                await in_thread(catalogue.check_gguf, path)
                await in_thread(path.replace, target)
        except ConfigError:
            await in_thread(shutil.rmtree, staging)
            raise
        await in_thread(shutil.rmtree, staging)

    async def remove(self, model: LocalModel) -> None:
        """Stop the model's engines and delete its download. A user's own file is never deleted."""
        target = self.path(model)
        for key in [key for key in self.engines if key[0] == target]:
            await self.engines.pop(key).aclose()
        if model.repository:
            await in_thread(target.unlink, missing_ok=True)
            await in_thread(shutil.rmtree, target.with_suffix(".download"), ignore_errors=True)
        self._changed()

    @asynccontextmanager
    async def engine(self, model: LocalModel, context: int) -> AsyncIterator[Engine]:
        key = self.path(model), context
        async with self._starting:
            if key not in self.engines or not self.engines[key].alive:
                await self.require_engine()
                if model.repository and not await in_thread(self.has, model):
                    raise ConfigError(
                        f"{model.title} is not downloaded. Get it in Settings, under Models."
                    )
                await in_thread(catalogue.check_gguf, key[0])
                for idle in [
                    k for k, engine in self.engines.items() if k == key or not engine.users
                ]:
                    await self.engines.pop(idle).aclose()
                available = await in_thread(lambda: self.available_memory)
                room = model.room_for_other_chats(available, context)
                self.engines[key] = Engine(
                    *key, self.idle_seconds, self._changed, other_chats_bytes=room
                )
                self._changed()
            engine = self.engines[key]
        with engine.in_use():
            try:
                yield engine
            except ProviderError as error:
                raise await engine.explain(error) if engine.address else error from None

    async def aclose(self) -> None:
        while self.engines:
            await self.engines.popitem()[1].aclose()


@dataclass(frozen=True, slots=True)
class Continuation:
    """What a model wrote after the given start of its reply, and a single token's probability."""

    text: str
    probability: float
    usage: Usage


class LocalProvider:
    """A provider that runs a model on the built-in engine."""

    def __init__(self, models: LocalModels, model: LocalModel, options: ModelOptions) -> None:
        if model.embeds:
            raise ConfigError(f"{model.title} is for searching, and cannot chat. Choose another.")
        self._models = models
        self._model = model
        self._options = options
        self._context = options.context_window or model.context_within(models.available_memory)

    async def describe(self) -> ModelInfo:
        info = ModelInfo(tools="native" if self._model.tools else "none")
        if self._model.tools is None:  # Only the engine can tell, from the file's template.
            async with self._models.engine(self._model, self._context) as engine:
                info = await (await engine.provider(self._model.id)).describe()
        mode = self._options.tool_mode
        return replace(
            info,
            id=self._model.title,
            context_window=min(info.context_window or self._context, self._context),
            reply_tokens=self._options.max_output_tokens,
            tools=mode if mode == "native" or mode == "text" else info.tools,
            images=False,
            is_small=self._model.is_small and mode in (None, "auto"),
            changes_ask=self._model.is_small,
        )

    async def preview(self, request: Request) -> tuple[str, Json]:
        unconnected = HttpProvider("llamacpp", self._model.id, name="local")
        unconnected.assume(ModelInfo(self._model.id, images=False))
        return "(the built-in engine)", (await unconnected.preview(self._settled(request)))[1]

    async def stream(self, request: Request) -> AsyncIterator[Piece]:
        request = self._settled(request)
        async with (
            self._models.engine(self._model, self._context) as engine,
            closing_stream(await engine.provider(self._model.id), request) as pieces,
        ):
            asked = time.monotonic()
            async for piece in pieces:
                had_to_wait = time.monotonic() - asked > 0.002
                yield piece
                if had_to_wait and not isinstance(piece, Reply):
                    await asyncio.sleep(BATCH_SECONDS)
                asked = time.monotonic()

    async def continue_reply(
        self,
        request: Request,
        start: str,
        most_tokens: int = 300,
        grammar: str = "",
        documents: Sequence[Mapping[str, str]] = (),
    ) -> Continuation:
        """Have the model go on from `start`, at temperature 0 and within a GBNF grammar."""
        _, chat = await self.preview(request)
        chat["chat_template_kwargs"] = {"documents": documents}
        async with self._models.engine(self._model, self._context) as engine:
            prompt = (await engine.post("apply-template", chat))["prompt"]
            body = {"prompt": prompt + start, "grammar": grammar, "n_predict": most_tokens}
            body |= {"temperature": 0, "n_probs": int(most_tokens == 1)}
            answer = await engine.post("completion", body)
        tokens = answer.get("completion_probabilities")
        probability = math.exp(tokens[0]["logprob"]) if tokens else 0
        usage = Usage(answer["tokens_evaluated"], answer["tokens_predicted"], cost=0)
        return Continuation(answer["content"], probability, usage)

    def _settled(self, request: Request) -> Request:
        given = request.options.over(self._options)
        return replace(request, options=settled(given, self._model, self._context))


async def _convert(folder: Path, target: Path) -> None:
    command = [*spawn.helper_command("tillerman.providers.local.convert"), str(folder), str(target)]
    async with spawn.supervised(command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT) as process:
        output, _ = await process.communicate()
    if process.returncode:
        last = output.decode(errors="replace").strip().rpartition("\n")[2]
        raise DownloadError(f"The model could not be converted: {last}")
