"""A helper process that turns SmolLM2's published files into a GGUF file.

Arguments: the folder with those files, and the file to write.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy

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
}


def main(arguments: list[str]) -> None:
    folder, target = map(Path, arguments)
    config = json.loads((folder / "config.json").read_bytes())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    output = gguf.GGUFWriter(folder / "converted.gguf", arch="llama")
    for method, key in _HYPERPARAMETERS.items():
        getattr(output, method)(config[key])
    output.add_rope_dimension_count(head_size)
    _describe_tokenizer(output, folder)
    renamer = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for published, values in _tensors(folder / "model.safetensors"):
        name = f"{renamer.get_name(published.removesuffix('.weight'))}.weight"
        if ".attn_q." in name or ".attn_k." in name:
            values = values[_paired_rows(len(values), head_size)]
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        output.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    for section in ("header", "kv_data", "tensors"):
        getattr(output, f"write_{section}_to_file")()
    output.close()
    (folder / "converted.gguf").replace(target)


def _describe_tokenizer(output: Any, folder: Path) -> None:
    published = json.loads((folder / "tokenizer.json").read_bytes())
    by_number = {number: token for token, number in published["model"]["vocab"].items()}
    controls = {token["id"] for token in published["added_tokens"]}
    numbers = range(len(by_number))
    output.add_token_list([by_number[number] for number in numbers])
    output.add_token_types(
        [gguf.TokenType["CONTROL" if n in controls else "NORMAL"] for n in numbers]
    )
    output.add_token_merges(published["model"]["merges"])
    output.add_tokenizer_model("gpt2")
    output.add_tokenizer_pre("smollm")
    output.add_add_bos_token(False)
    output.add_chat_template(
        json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"]
    )


def _tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """The file is a length, a JSON index of that length, and then bfloat16 numbers."""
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
    """Transformers rotates row i of a head with row i + half. llama.cpp rotates neighbours."""
    half = head_size // 2
    heads = range(0, rows, head_size)
    return [head + row + side for head in heads for row in range(half) for side in (0, half)]
