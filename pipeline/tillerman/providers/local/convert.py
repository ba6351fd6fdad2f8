"""A helper process that turns the published files of a catalogue model into a GGUF file.

Arguments: the folder with those files, and the file to write.
"""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy

_FAMILIES = {"llama": ("llama", "smollm"), "granitemoehybrid": ("granite", "dbrx")}
"""By `model_type`: the architecture and the pre-tokenizer. This Granite is all attention."""
_UNUSED_POSITIONS = 2
"""RoBERTa counts positions from after its padding token."""
_HYPERPARAMETERS = {
    "add_block_count": "num_hidden_layers",
    "add_context_length": "max_position_embeddings",
    "add_embedding_length": "hidden_size",
    "add_feed_forward_length": "intermediate_size",
    "add_head_count": "num_attention_heads",
    "add_head_count_kv": "num_key_value_heads",
    "add_layer_norm_rms_eps": "rms_norm_eps",
    "add_rope_freq_base": "rope_theta",
    "add_bos_token_id": "bos_token_id",
    "add_eos_token_id": "eos_token_id",
    "add_attention_scale": "attention_multiplier",
    "add_embedding_scale": "embedding_multiplier",
    "add_residual_scale": "residual_multiplier",
    "add_logit_scale": "logits_scaling",
}


def main(arguments: list[str]) -> None:
    folder, target = map(Path, arguments)
    config = json.loads((folder / "config.json").read_bytes())
    is_encoder = config["model_type"] == "xlm-roberta"
    architecture = "bert" if is_encoder else _FAMILIES[config["model_type"]][0]
    output = gguf.GGUFWriter(folder / "converted.gguf", arch=architecture)
    if is_encoder:
        config["max_position_embeddings"] -= _UNUSED_POSITIONS
    for method, key in _HYPERPARAMETERS.items():
        if key in config:
            getattr(output, method)(config[key])
    for name, values in (_encoder if is_encoder else _decoder)(output, folder, config):
        is_exact = values.ndim == 1 or name.startswith(("position_embd", "token_types"))
        kind = gguf.GGMLQuantizationType["F32" if is_exact else "Q8_0"]
        output.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    for section in ("header", "kv_data", "tensors"):
        getattr(output, f"write_{section}_to_file")()
    output.close()
    (folder / "converted.gguf").replace(target)


def _decoder(output: Any, folder: Path, config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Describe a chat model, and yield its tensors."""
    head_size = config["hidden_size"] // config["num_attention_heads"]
    output.add_rope_dimension_count(head_size)
    _describe_tokenizer(output, folder, _FAMILIES[config["model_type"]][1])
    renamer = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for published, values in _in_llama_layout(_tensors(folder / "model.safetensors")):
        name = f"{renamer.get_name(published.removesuffix('.weight'))}.weight"
        is_rotated = ".attn_q." in name or ".attn_k." in name
        yield name, values[_paired_rows(len(values), head_size)] if is_rotated else values


def _encoder(output: Any, folder: Path, config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Describe an XLM-RoBERTa embedding model, and yield its tensors."""
    output.add_layer_norm_eps(config["layer_norm_eps"])
    output.add_causal_attention(False)
    output.add_pooling_type(gguf.PoolingType.CLS)
    output.add_token_type_count(config["type_vocab_size"])
    _describe_unigrams(output, json.loads((folder / "tokenizer.json").read_bytes()))
    output.add_pad_token_id(config["pad_token_id"])
    renamer = gguf.TensorNameMap(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for published, values in _tensors(folder / "model.safetensors"):
        if not published.startswith("pooler."):
            name = str(renamer.get_name(published, try_suffixes=(".weight", ".bias")))
            yield name, values[_UNUSED_POSITIONS:] if name.startswith("position_embd") else values


def _describe_unigrams(output: Any, published: dict[str, Any]) -> None:
    tokens, scores = zip(*published["model"]["vocab"], strict=True)
    kinds = {added["id"]: "CONTROL" for added in published["added_tokens"]}
    kinds[unknown := published["model"]["unk_id"]] = "UNKNOWN"
    output.add_tokenizer_model("t5")
    output.add_token_list(tokens)
    output.add_token_scores(scores)
    output.add_token_types([gguf.TokenType[kinds.get(n, "NORMAL")] for n in range(len(tokens))])
    output.add_unk_token_id(unknown)
    normalizer = published["normalizer"]
    steps = normalizer.get("normalizers", [normalizer])
    (table,) = (step["precompiled_charsmap"] for step in steps if step["type"] == "Precompiled")
    output.add_precompiled_charsmap(base64.b64decode(table))
    for switch in (
        "add_space_prefix",
        "remove_extra_whitespaces",
        "add_bos_token",
        "add_eos_token",
    ):
        getattr(output, f"add_{switch}")(True)


def _describe_tokenizer(output: Any, folder: Path, pre_tokenizer: str) -> None:
    published = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: token for token, number in published["model"]["vocab"].items()}
    kinds = dict.fromkeys(tokens, "NORMAL")
    for added in published["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = "CONTROL" if added["special"] else "USER_DEFINED"
    output.add_token_list([tokens[number] for number in range(len(tokens))])
    output.add_token_types([gguf.TokenType[kinds[number]] for number in range(len(tokens))])
    merges = published["model"]["merges"]
    output.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    output.add_tokenizer_model("gpt2")
    output.add_tokenizer_pre(pre_tokenizer)
    output.add_add_bos_token(False)
    if (template := folder / "chat_template.jinja").exists():
        output.add_chat_template(template.read_text("utf-8"))
    else:
        settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        output.add_chat_template(settings["chat_template"])


def _in_llama_layout(tensors: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Yield tensors under Llama's names, splitting Granite's fused gate and up projections."""
    for name, values in tensors:
        if (fused := "shared_mlp.input_linear") in name:
            gate, up = numpy.split(values, 2)
            yield name.replace(fused, "mlp.gate_proj"), gate
            yield name.replace(fused, "mlp.up_proj"), up
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), values


def _tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the tensors of a safetensors file: a length, a JSON index, then bfloat16 numbers."""
    content = numpy.memmap(path, mode="r")
    body = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for name, entry in json.loads(content[8:body].tobytes()).items():
        if "shape" in entry:
            first, last = (body + offset for offset in entry["data_offsets"])
            stored = numpy.asarray(content[first:last])
            yield (
                name,
                gguf.dequantize(stored, gguf.GGMLQuantizationType.BF16).reshape(entry["shape"]),
            )


def _paired_rows(rows: int, head_size: int) -> list[int]:
    """Return the row order that converts rotary weights to llama.cpp's layout.

    Transformers rotates row i of a head with row i + half. llama.cpp rotates neighbours.
    """
    half = head_size // 2
    heads = range(0, rows, head_size)
    return [head + row + side for head in heads for row in range(half) for side in (0, half)]
