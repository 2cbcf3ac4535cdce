"""Runs an ONNX graph, and reads its logits."""

from pathlib import Path

import numpy as np
import onnxruntime

CPU = "CPU"


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def one_thread() -> onnxruntime.SessionOptions:
    """More threads would spin between frames, and cost more CPU than they save time."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures are raised, and explained by the caller
    return options


class Graph:
    def __init__(
        self, source: Path | bytes, options: onnxruntime.SessionOptions | None = None, provider: str = CPU
    ) -> None:
        providers = [f"{name}ExecutionProvider" for name in dict.fromkeys([provider, CPU])]
        # Its own fallback would print to standard output, among the readings.
        self._session = onnxruntime.InferenceSession(
            source, options or one_thread(), providers, enable_fallback=0
        )
        self.provider: str = self._session.get_providers()[0].removesuffix("ExecutionProvider")
        self._names = [entry.name for entry in self._session.get_inputs()]
        self.input_shapes: list[tuple[int, ...]] = [
            tuple(entry.shape) for entry in self._session.get_inputs()
        ]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        outputs: list[np.ndarray] = self._session.run(None, dict(zip(self._names, inputs, strict=True)))
        return outputs
