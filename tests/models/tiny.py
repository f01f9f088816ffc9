"""A Llama of random weights, small enough to convert in every test. It writes nonsense, quickly."""

import json
import string

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models

WIDTH, INNER, SHARED = 32, 64, 16
TEMPLATE = (
    "{% for message in messages %}{% if message.role == 'tool' %}{{ raise_exception('no tools here') }}"
    "{% endif %}{{ message.content }}.{% endfor %}"
)


def write_tiny_model(folder, **config_changes):
    """Every character is one token. At temperature 0 an answer never ends."""
    folder.mkdir(exist_ok=True)
    vocabulary = {character: number for number, character in enumerate(string.ascii_letters + " .?$")}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "model_type": "llama",
        "vocab_size": len(vocabulary),
        "num_hidden_layers": 1,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "max_position_embeddings": 200,
        "eos_token_id": vocabulary["$"],
    }
    (folder / "config.json").write_text(json.dumps(config | config_changes), encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}), encoding="utf-8")
    save_file(_weights(len(vocabulary)), folder / "model.safetensors")
    return folder


def _weights(tokens):
    layer = {
        "input_layernorm": (WIDTH,),
        "post_attention_layernorm": (WIDTH,),
        "self_attn.q_proj": (WIDTH, WIDTH),
        "self_attn.k_proj": (SHARED, WIDTH),
        "self_attn.v_proj": (SHARED, WIDTH),
        "self_attn.o_proj": (WIDTH, WIDTH),
        "mlp.gate_proj": (INNER, WIDTH),
        "mlp.up_proj": (INNER, WIDTH),
        "mlp.down_proj": (WIDTH, INNER),
    }
    shapes = {f"model.layers.0.{name}": shape for name, shape in layer.items()}
    shapes |= {"model.embed_tokens": (tokens, WIDTH), "model.norm": (WIDTH,), "lm_head": (tokens, WIDTH)}
    random = np.random.default_rng(0)
    weights = {f"{name}.weight": random.normal(0, 0.5, shape) for name, shape in shapes.items()}
    weights["lm_head.weight"][-1] = 0
    return {name: weight.astype(ml_dtypes.bfloat16) for name, weight in weights.items()}
