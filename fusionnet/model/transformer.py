"""Runs a transformer from the hub's safetensors without torch, one shipped block graph at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnxruntime import OrtValue

from fusionnet.model.graph import Graph, one_thread

BLOCK_VALUES = 128  # that share one scale
LAYERS = 12

Weights = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class Shape:
    width: int
    gelu: str
    layers: str  # the names of the hub's weights, from here on
    norms: tuple[str, str]
    linears: tuple[str, ...]  # query, key, value, out, up and down
    gains: tuple[str, str] | None = None  # on the outputs of attention and of the perceptron

    @property
    def graph(self) -> Path:
        return Path(__file__).with_name(f"block-{self.width}.onnx")


SIGLIP = Shape(
    768,
    "tanh",
    "encoder.layers",
    ("layer_norm1", "layer_norm2"),
    (*(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")), "mlp.fc1", "mlp.fc2"),
)
DINOV2 = Shape(
    384,
    "none",
    "encoder.layer",
    ("norm1", "norm2"),
    (
        *(f"attention.attention.{name}" for name in ("query", "key", "value")),
        "attention.output.dense",
        "mlp.fc1",
        "mlp.fc2",
    ),
    ("layer_scale1.lambda1", "layer_scale2.lambda1"),
)


def _block(shape: Shape, every: Weights, layer: int) -> Graph:
    def weights(name: str) -> np.ndarray:
        return every(f"{shape.layers}.{layer}.{name}")

    own = {
        f"norm{n}.{part}": weights(f"{name}.{part}")
        for n, name in enumerate(shape.norms, 1)
        for part in ("weight", "bias")
    }
    gains = dict(zip(("out", "down"), map(weights, shape.gains), strict=True)) if shape.gains else {}
    for name, source in zip(("query", "key", "value", "out", "up", "down"), shape.linears, strict=True):
        matrix, gain = weights(f"{source}.weight"), gains.get(name, np.ones(1, np.float32))
        blocks = (matrix * gain[:, None]).reshape(len(matrix), -1, BLOCK_VALUES)
        scales = np.abs(blocks).max(2) / 127 + np.float32(1e-20)
        steps = (blocks / scales[..., None] + 128.5).astype(np.uint8)
        own |= {
            f"{name}.steps": steps,
            f"{name}.scales": scales,
            f"{name}.bias": weights(f"{source}.bias") * gain,
        }
    options, values = one_thread(), [OrtValue.ortvalue_from_numpy(array) for array in own.values()]
    options.enable_cpu_mem_arena = False  # or each block would keep its own working memory
    options.add_external_initializers(list(own), values)
    return Graph(shape.graph.read_bytes(), options)


class Transformer:
    """In 8 bits, it takes a quarter of the memory and well under half of the time."""

    def __init__(self, shape: Shape, weights: Weights) -> None:
        self.blocks = [_block(shape, weights, layer) for layer in range(LAYERS)]

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        """(batch, count, width)."""
        for block in self.blocks:
            [tokens] = block(tokens)
        return tokens


def normed(tokens: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    centred = tokens - tokens.mean(-1, keepdims=True)
    scaled = centred / np.sqrt((centred**2).mean(-1, keepdims=True) + np.float32(1e-6))
    return np.asarray(scaled * weights(f"{name}.weight") + weights(f"{name}.bias"))


def linear(tokens: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    matrix = weights(f"{name}.weight")
    return np.asarray(tokens @ matrix.reshape(len(matrix), -1).T + weights(f"{name}.bias"))


def patches(planes: np.ndarray, side_px: int) -> np.ndarray:
    """(height, width, 3) to (patches, 3 × side × side), laid out as a convolution's weights are."""
    cut = planes.reshape(-1, side_px, planes.shape[1] // side_px, side_px, 3)
    return cut.transpose(0, 2, 4, 1, 3).reshape(-1, 3 * side_px**2)


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-12)))
