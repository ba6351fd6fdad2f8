"""Fetching one file from a model hub, so that it can be cancelled and resumed."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import httpx2

from tillerman.core.errors import TillermanError
from tillerman.providers.local.catalogue import LocalModel, RemoteFile
from tillerman.system import network
from tillerman.system.cancellation import uninterrupted
from tillerman.system.files import size_label
from tillerman.system.threads import in_thread

SPARE_BYTES = 300_000_000
_BATCH_BYTES = 1 << 20
Progress = Callable[[int, int], object]
"""A callback that takes the bytes downloaded so far and the total."""


class DownloadError(TillermanError):
    pass


def default_hub() -> str:
    return os.environ.get("HF_ENDPOINT") or "https://huggingface.co"


async def download(
    hub: str, model: LocalModel, file: RemoteFile, target: Path, progress: Progress
) -> None:
    part = target.with_name(f"{target.name}.part")
    url = f"{hub.rstrip('/')}/{model.repository}/resolve/{model.revision}/{quote(file.name)}"
    have = await in_thread(lambda: part.stat().st_size if part.exists() else 0)
    if have != file.size:
        try:
            await _fetch(url, part, have, file.size, progress)
        except httpx2.HTTPError as error:
            host = httpx2.URL(url).host
            raise DownloadError(
                f"The download from {host} failed ({str(error) or type(error).__name__}). "
                "Check the network and try again: it goes on from where it was."
            ) from error
    await in_thread(_verify_and_move, part, target, file.sha256)


async def _fetch(url: str, part: Path, have: int, size: int | None, progress: Progress) -> None:
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    if token := os.environ.get("HF_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    client = await in_thread(network.client, patience=120, follow_redirects=True)
    async with client, client.stream("GET", url, headers=headers) as response:
        if response.status_code == 416 and have:
            if response.headers.get("content-range", "").endswith(f"/{have}"):
                return None
            return await _fetch(url, part, 0, size, progress)
        if not response.is_success:
            why = {
                401: "it needs a sign-in (set HF_TOKEN) or does not exist",
                403: "access is denied",
                404: "there is no such file",
                429: "there were too many requests",
            }.get(response.status_code, "it had an error")
            raise DownloadError(
                f"{response.url.host} refused the download: {why} "
                f"(HTTP {response.status_code}). Try another model."
            )
        have = have if response.status_code == 206 else 0
        size = size or have + int(response.headers.get("content-length", 0))
        await in_thread(_prepare, part, have, size)
        batch = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                batch += chunk
                have += len(chunk)
                if len(batch) >= _BATCH_BYTES:
                    full, batch = batch, bytearray()
                    await uninterrupted(in_thread(_append, part, full))
                progress(have, max(size, have))
        finally:
            await uninterrupted(in_thread(_append, part, batch))


def _prepare(part: Path, have: int, size: int) -> None:
    part.parent.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(part.parent).free
    needed = size - have + SPARE_BYTES
    if free < needed:
        raise DownloadError(
            f"The download needs {size_label(needed)} in {part.parent}, where {size_label(free)} "
            "is free. Free some space, or choose a smaller model."
        )
    if not have:
        part.write_bytes(b"")


def _append(part: Path, data: bytearray) -> None:
    with part.open("ab") as file:
        file.write(data)


def _verify_and_move(part: Path, target: Path, sha256: str) -> None:
    with part.open("rb") as file:
        sound = not sha256 or hashlib.file_digest(file, "sha256").hexdigest() == sha256
    if not sound:
        part.unlink()
        raise DownloadError(f"{target.name} arrived damaged, and was discarded. Try again.")
    part.replace(target)
