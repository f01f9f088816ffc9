"""Safetensors of the Llama family as an int8 CTranslate2 model. The stock converter needs PyTorch."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerDecoderModelSpec
from safetensors.numpy import load_file


def convert(source: Path, config: dict[str, Any], vocabulary: list[str], target: Path) -> None:
    # Teaches numpy bfloat16, in which most weights are published.
    importlib.import_module("ml_dtypes")
    tensors = {
        name: tensor for file in source.glob("*.safetensors") for name, tensor in load_file(file).items()
    }
    spec = _empty_spec(config)
    _fill(spec.decoder, tensors)
    spec.register_vocabulary(vocabulary)
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    # The runtime wants these three in the vocabulary. Prompts and end tokens are given with each call.
    spec.config.unk_token = spec.config.bos_token = spec.config.eos_token = vocabulary[0]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))


def _empty_spec(config: dict[str, Any]) -> Any:
    heads = config["num_attention_heads"]
    shared_heads = config.get("num_key_value_heads", heads)
    return TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        num_heads_kv=None if shared_heads == heads else shared_heads,
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=(config.get("rope_parameters") or config).get("rope_theta", 10_000),
    )


def _fill(decoder: Any, tensors: dict[str, Any]) -> None:
    def weight(*names: str) -> Any:
        return np.concatenate([tensors[f"{name}.weight"] for name in names]).astype(np.float32)

    decoder.scale_embeddings = False
    decoder.embeddings.weight = weight("model.embed_tokens")
    decoder.projection.weight = weight("lm_head" if "lm_head.weight" in tensors else "model.embed_tokens")
    decoder.layer_norm.gamma = weight("model.norm")
    for number, layer in enumerate(decoder.layer):
        stem = f"model.layers.{number}"
        attention, feed_forward = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = weight(f"{stem}.input_layernorm")
        attention.linear[0].weight = weight(*(f"{stem}.self_attn.{part}_proj" for part in "qkv"))
        attention.linear[1].weight = weight(f"{stem}.self_attn.o_proj")
        feed_forward.layer_norm.gamma = weight(f"{stem}.post_attention_layernorm")
        feed_forward.linear_0.weight = weight(f"{stem}.mlp.gate_proj")
        feed_forward.linear_0_noact.weight = weight(f"{stem}.mlp.up_proj")
        feed_forward.linear_1.weight = weight(f"{stem}.mlp.down_proj")
