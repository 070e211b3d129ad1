"""Download SmolLM2-135M-Instruct, by Hugging Face under Apache 2.0, and write it as llama.cpp reads it.

Usage: to_gguf.py FILE. llama.cpp's own converter needs PyTorch, which is twenty times the size of the model.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy the weights' type.
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]

folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=FILES))
config, tokenizer = (json.loads((folder / name).read_bytes()) for name in ("config.json", "tokenizer.json"))
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(sys.argv[1], "llama")
for add, value in {
    writer.add_block_count: config["num_hidden_layers"],
    writer.add_context_length: config["max_position_embeddings"],
    writer.add_embedding_length: config["hidden_size"],
    writer.add_feed_forward_length: config["intermediate_size"],
    writer.add_head_count: heads["q_proj"],
    writer.add_head_count_kv: heads["k_proj"],
    writer.add_layer_norm_rms_eps: config["rms_norm_eps"],
    writer.add_rope_dimension_count: config["hidden_size"] // heads["q_proj"],
    writer.add_rope_freq_base: config["rope_theta"],
    writer.add_tokenizer_model: "gpt2",
    writer.add_tokenizer_pre: "smollm",
    writer.add_add_bos_token: False,
}.items():
    add(value)

tokens = [token for token, _ in sorted(tokenizer["model"]["vocab"].items(), key=lambda pair: pair[1])]
controls = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in controls else gguf.TokenType.NORMAL for token in tokens])
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, weights in load_file(folder / "model.safetensors").items():
    if count := heads.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring rows of a head, where the original rotates its two halves.
        weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    writer.add_tensor(
        names.get_name(name, try_suffixes=[".weight"]), weights.astype("float16" if weights.ndim > 1 else "float32")
    )

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
