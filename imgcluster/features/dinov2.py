"""The forward pass of DINOv2's small vision transformer, in NumPy.

Oquab et al., "DINOv2: Learning Robust Visual Features without Supervision" (2023), with the
registers of Darcet et al., "Vision Transformers Need Registers" (2023).
``benchmarks/examples.py oracle`` compares it with the transformers library.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgcluster.features.weights import read_weights
from imgcluster.frozen import frozen
from imgcluster.parallel import spans, thread_map

Floats = NDArray[np.float32]

PATCH = 14  # pixels a side
WIDTH = 384  # values a token
_HEADS = 6
_DEPTH = 12
_TRAINED_SIDE = 37  # patches
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
# Threads share the tokens in blocks of a size that does not depend on their number, so neither
# does the rounding.
_BLOCKS = 4


@frozen()
class Linear:
    weights: Floats  # (outputs, inputs)
    bias: Floats

    def __call__(self, values: Floats) -> Floats:
        out = values @ self.weights.T
        out += self.bias
        return out


@frozen()
class Block:
    """One layer. Each norm is a row of gains and a row of offsets."""

    attention_norm: Floats
    queries_keys_values: Linear
    attention_out: Linear
    attention_scale: Floats
    mlp_norm: Floats
    widen: Linear
    narrow: Linear
    mlp_scale: Floats


@frozen()
class Transformer:
    embed: Linear
    leading_tokens: Floats  # the class token, then the registers
    positions: Floats  # (side, side, WIDTH)
    blocks: tuple[Block, ...]
    final_norm: Floats


@cache
def transformer() -> Transformer:
    """Return the pretrained network; the first call reads, and perhaps downloads, its weights."""
    tensors = read_weights()

    def linear(*names: str) -> Linear:
        weights, bias = (
            np.concatenate([tensors.pop(f"{name}.{part}") for name in names])
            for part in ("weight", "bias")
        )
        return Linear(weights, bias)

    def norm(name: str) -> Floats:
        return np.stack([tensors[f"{name}.weight"], tensors[f"{name}.bias"]])

    def block(name: str) -> Block:
        return Block(
            norm(f"{name}.norm1"),
            linear(*(f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))),
            linear(f"{name}.attention.output.dense"),
            tensors[f"{name}.layer_scale1.lambda1"],
            norm(f"{name}.norm2"),
            linear(f"{name}.mlp.fc1"),
            linear(f"{name}.mlp.fc2"),
            tensors[f"{name}.layer_scale2.lambda1"],
        )

    embed = linear("embeddings.patch_embeddings.projection")
    positions = tensors["embeddings.position_embeddings"][0]
    class_token = tensors["embeddings.cls_token"][0] + positions[:1]
    return Transformer(
        Linear(embed.weights.reshape(WIDTH, -1), embed.bias),
        np.vstack([class_token, tensors["embeddings.register_tokens"][0]]),
        positions[1:].reshape(_TRAINED_SIDE, _TRAINED_SIDE, WIDTH),
        tuple(block(f"encoder.layer.{layer}") for layer in range(_DEPTH)),
        norm("layernorm"),
    )


@lru_cache(maxsize=4)
def _positions(rows: int, columns: int) -> Floats:
    """Resample the position embeddings as in training: bicubic, with antialiasing."""
    identity = Image.fromarray(np.eye(_TRAINED_SIDE, dtype=np.float32))
    down, across = (
        np.asarray(identity.resize((_TRAINED_SIDE, length), Image.Resampling.BICUBIC))
        for length in (rows, columns)
    )
    resampled = across @ np.tensordot(down, transformer().positions, 1)
    return np.asarray(resampled.reshape(-1, WIDTH), np.float32)


def _normalized(tokens: Floats, norm: Floats) -> Floats:
    out = tokens - tokens.mean(1, keepdims=True)
    out /= np.sqrt(np.einsum("ij,ij->i", out, out) / WIDTH + 1e-6)[:, None]
    out *= norm[0]
    out += norm[1]
    return np.asarray(out)


def _gelu(values: Floats) -> Floats:
    """The tanh form, which is within 0.0005 of the exact one; NumPy has no erf."""
    gate = values * values
    gate *= 0.044715 * math.sqrt(2 / math.pi)
    gate += math.sqrt(2 / math.pi)
    gate *= values
    np.tanh(gate, out=gate)
    gate += 1
    gate *= values
    gate *= 0.5
    return gate


def _project(block: Block, tokens: Floats, projected: Floats, part: slice) -> None:
    projected[part] = block.queries_keys_values(_normalized(tokens[part], block.attention_norm))


def _update(block: Block, tokens: Floats, projected: Floats, part: slice) -> None:
    """Add attention and the perceptron to some tokens, in place."""
    own, size = tokens[part], WIDTH // _HEADS
    queries, keys, values = projected.reshape(-1, 3, _HEADS, size).transpose(1, 2, 0, 3)
    attended = np.empty((len(own), _HEADS, size), np.float32)
    for head in range(_HEADS):
        odds = (queries[head, part] / math.sqrt(size)) @ keys[head].T
        odds -= odds.max(1, keepdims=True)
        np.exp(odds, out=odds)
        attended[:, head] = odds @ values[head] / odds.sum(1, keepdims=True)
    own += block.attention_scale * block.attention_out(attended.reshape(-1, WIDTH))
    own += block.mlp_scale * block.narrow(_gelu(block.widen(_normalized(own, block.mlp_norm))))


def forward(pixels: NDArray[np.uint8], layers: Sequence[int], jobs: int | None = 1) -> Floats:
    """Return (rows, columns, len(layers), WIDTH) tokens of RGB whose sides are whole patches.

    Layers count from 1, in rising order, and each is given the final norm.
    """
    network, rows, columns = transformer(), len(pixels) // PATCH, pixels.shape[1] // PATCH
    patches = ((pixels - _MEAN) / _SPREAD).reshape(rows, PATCH, columns, PATCH, 3)
    embedded = network.embed(patches.transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1))
    tokens = np.vstack([network.leading_tokens, embedded + _positions(rows, columns)])
    projected = np.empty((len(tokens), 3 * WIDTH), np.float32)
    parts, outputs = spans(len(tokens), -(-len(tokens) // _BLOCKS)), []
    for layer, block in enumerate(network.blocks[: layers[-1]], 1):
        thread_map(partial(_project, block, tokens, projected), parts, jobs)
        thread_map(partial(_update, block, tokens, projected), parts, jobs)
        if layer in layers:
            outputs.append(_normalized(tokens[len(network.leading_tokens) :], network.final_norm))
    return np.stack(outputs, axis=1).reshape(rows, columns, len(layers), WIDTH)
