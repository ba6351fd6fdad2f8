"""Turning texts into vectors, with the `embed` model on the built-in engine."""

import asyncio
from collections.abc import Sequence
from typing import Any

import httpx2

from tillerman.core.errors import ProviderError
from tillerman.providers.local import catalogue
from tillerman.providers.local.engine import Engine
from tillerman.providers.local.models import LocalModels
from tillerman.system import network
from tillerman.system.threads import in_thread

IDLE_SECONDS = 120


class Embedder:
    """Embeds on an engine of its own, so that it and a chat's model never unload each other."""

    def __init__(self, models: LocalModels) -> None:
        self._models = models
        self._engine: Engine | None = None
        self._client: httpx2.AsyncClient | None = None
        self._starting = asyncio.Lock()

    async def is_present(self) -> bool:
        models = self._models
        return await in_thread(lambda: models.has_engine and models.has(catalogue.embedding()))

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """A unit vector for each text, or for as much of its start as the model takes."""
        model = catalogue.embedding()
        async with self._starting:
            self._client = self._client or await in_thread(network.client, patience=300)
            if not (self._engine and self._engine.alive):
                path = self._models.path(model)
                self._engine = Engine(path, model.context, IDLE_SECONDS, lambda: None, embeds=True)
        with (engine := self._engine).in_use():
            await engine.ready()
            inputs = []
            for text in texts:
                request = {"content": text[:20_000], "add_special": True, "parse_special": False}
                *tokens, end = (await self._post(engine, "tokenize", request))["tokens"]
                inputs.append([*tokens[: model.context - 2], end])
            answer = await self._post(engine, "v1/embeddings", {"input": inputs})
        return [each["embedding"] for each in sorted(answer["data"], key=lambda e: e["index"])]

    async def aclose(self) -> None:
        """Unload the model. The next use loads it again."""
        engine = self._engine
        client = self._client
        self._engine = self._client = None
        await asyncio.gather(*(each.aclose() for each in (engine, client) if each))

    async def _post(self, engine: Engine, path: str, body: object) -> Any:
        if self._client is None:
            raise ProviderError("server", "The search model was unloaded.")
        # The engine drops a connection after some requests, which a next one could run into.
        headers = {"Authorization": f"Bearer {engine.key}", "Connection": "close"}
        try:
            response = await self._client.post(
                f"{engine.address}/{path}", json=body, headers=headers
            )
            return response.raise_for_status().json()
        except httpx2.HTTPError as error:
            raise ProviderError("server", f"The search model failed: {error!r}.") from error
