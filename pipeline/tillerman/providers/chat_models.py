"""What the servers that speak Chat Completions tell of their models, each in its own way."""

from dataclasses import replace

from tillerman.core.errors import ProviderError
from tillerman.providers.dialect import (
    Fetch,
    can_chat,
    token_count,
)
from tillerman.providers.protocol import ModelInfo
from tillerman.providers.replies import Json

_WINDOW_FIELDS = ("context_length", "context_window", "max_context_length", "max_model_len")


async def listed(fetch: Fetch) -> list[ModelInfo]:
    entries = filter(_is_for_chat, (await fetch("/models"))["data"])
    newest = sorted(entries, key=lambda entry: -(token_count(entry.get("created")) or 0))
    return list(map(_listed_model, newest))


async def from_own_server(fetch: Fetch, model: str) -> ModelInfo | None:
    """Ask the pages that llama.cpp and LM Studio have beside the API. None if it is neither."""
    for path, read in (("/../props", _from_llama_cpp), ("/../api/v1/models", _from_lm_studio)):
        try:
            if info := read(await fetch(path, own_server=True), model):
                return info
        except (ProviderError, AttributeError, LookupError, TypeError, ValueError) as error:
            if getattr(error, "retryable", False):  # It is busy while it loads a model.
                raise
    return None


def _from_llama_cpp(props: Json, model: str) -> ModelInfo | None:
    native = props.get("chat_template_caps", {}).get("supports_tools", True)
    settings = props.get("default_generation_settings") or {}
    if not ("chat_template_caps" in props or settings):
        return None
    return ModelInfo(
        context_window=token_count(settings.get("n_ctx")),
        tools="native" if native else "text",
        images=props.get("modalities", {}).get("vision"),
    )


def _from_lm_studio(page: Json, model: str) -> ModelInfo | None:
    for entry in page["models"]:
        loaded = entry.get("loaded_instances") or []
        named = [each for each in loaded if each.get("id") == model]
        if named or entry["key"] == model:
            # Until the model is loaded, nothing tells which size it will get.
            sizes = (each["config"].get("context_length") for each in named or loaded)
            window = min(filter(token_count, sizes), default=None)
            return ModelInfo("", window, images=(entry.get("capabilities") or {}).get("vision"))
    return None


def _is_for_chat(entry: Json) -> bool:
    abilities = entry.get("capabilities")
    if isinstance(abilities, dict) and "completion_chat" in abilities:
        return bool(abilities["completion_chat"])
    outputs = (entry.get("architecture") or {}).get("output_modalities")
    if outputs:
        return "text" in outputs
    return can_chat(entry["id"])


def _listed_model(entry: Json) -> ModelInfo:
    abilities = entry.get("capabilities")
    if not isinstance(abilities, dict):
        abilities = {}
    native = abilities.get("function_calling", True)
    if parameters := entry.get("supported_parameters"):
        native = "tools" in parameters
    images = abilities.get("vision")
    inputs = (entry.get("architecture") or {}).get("input_modalities")
    if inputs:
        images = "image" in inputs
    windows = (token_count(entry.get(name)) for name in _WINDOW_FIELDS)
    window = next(filter(None, windows), None)
    info = ModelInfo(entry["id"], window, tools="native" if native else "text", images=images)
    outputs = (entry.get("architecture") or {}).get("output_modalities") or ()
    return replace(info, draws="image" in outputs)
