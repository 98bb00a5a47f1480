# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "gguf==0.19.0", "huggingface-hub==2.8.0", "ml-dtypes==0.7.0", "safetensors==0.8.0",
# ]
# ///
"""Downloads a SmolLM2 model and writes it as GGUF: fetch_model.py NAME FILE.

llama.cpp's own converter needs PyTorch, which is many times the size of the model.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

name, target = sys.argv[1], Path(sys.argv[2])
files = ["config.json", "tokenizer*.json", "model.safetensors"]
folder = Path(snapshot_download(name, allow_patterns=files))
config = json.loads((folder / "config.json").read_bytes())
tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
draft = target.with_suffix(".part")

writer = gguf.GGUFWriter(draft, "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types(
    [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
)
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
half_head = config["hidden_size"] // config["num_attention_heads"] // 2
for key, tensor in load_file(folder / "model.safetensors").items():
    if key.endswith(("q_proj.weight", "k_proj.weight")):
        # llama.cpp rotates neighbouring rows together, and the original the two halves of a head.
        tensor = (
            tensor.reshape(-1, 2, half_head, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        )
    kind = "float16" if tensor.ndim > 1 else "float32"
    writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), tensor.astype(kind))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
draft.rename(target)
