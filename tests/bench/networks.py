"""ResNet-18 and DistilGPT-2 as functions of tinygrad's tensors, with their published weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from tinygrad import Tensor
from tinygrad.helpers import fetch

Weights = Mapping[str, Tensor]

TOKENS = 64


def resnet18(weights: Weights, image: Tensor) -> Tensor:
    def layer(x: Tensor, convolution: str, norm: str, stride: int) -> Tensor:
        kernel = weights[f"{convolution}.weight"]
        x = x.conv2d(kernel, stride=stride, padding=int(kernel.shape[-1]) // 2)
        scale, shift, mean, variance = (
            weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        return x.batchnorm(scale, shift, mean, (variance + 1e-5).rsqrt())

    x = cast(Tensor, layer(image, "conv1", "bn1", 2).relu().max_pool2d((3, 3), stride=2, padding=1))
    for name in (f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)):
        shrinks = f"{name}.downsample.0.weight" in weights
        y = layer(x, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1).relu()
        if shrinks:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        x = (x + layer(y, f"{name}.conv2", f"{name}.bn2", 1)).relu()
    return x.mean((2, 3)).linear(weights["fc.weight"].T, weights["fc.bias"])


def distilgpt2(weights: Weights, tokens: Tensor) -> Tensor:
    """The logits of the token that follows a prompt."""

    def parameters(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"transformer.{name}.weight"], weights[f"transformer.{name}.bias"]

    def norm(x: Tensor, name: str) -> Tensor:
        scale, shift = parameters(name)
        return x.layernorm() * scale + shift

    vocabulary = weights["transformer.wte.weight"]
    x = vocabulary[tokens] + weights["transformer.wpe.weight"][:TOKENS]
    for block in (f"h.{index}" for index in range(6)):
        packed = norm(x, f"{block}.ln_1").linear(*parameters(f"{block}.attn.c_attn"))
        query, key, value = packed.reshape(TOKENS, 3, 12, 64).permute(1, 2, 0, 3).chunk(3)
        heads = query.scaled_dot_product_attention(key, value, is_causal=True)[0]
        x = x + heads.transpose(0, 1).flatten(1).linear(*parameters(f"{block}.attn.c_proj"))
        hidden = norm(x, f"{block}.ln_2").linear(*parameters(f"{block}.mlp.c_fc")).gelu()
        x = x + hidden.linear(*parameters(f"{block}.mlp.c_proj"))
    return norm(x[-1:], "ln_f") @ vocabulary.T


@dataclass(frozen=True)
class Network:
    repository: str
    forward: Callable[[Weights, Tensor], Tensor]
    sample: Callable[[np.random.Generator], np.ndarray]

    def weights_file(self) -> Path:
        """Downloads it once, into tinygrad's cache."""
        return fetch(f"https://huggingface.co/{self.repository}/resolve/main/model.safetensors")


NETWORKS = {
    "ResNet-18": Network(
        "timm/resnet18.a1_in1k",
        resnet18,
        lambda random: random.standard_normal((1, 3, 224, 224), "float32"),
    ),
    "DistilGPT-2": Network(
        "distilbert/distilgpt2",
        distilgpt2,
        lambda random: random.integers(0, 50257, TOKENS, "int32"),
    ),
}
