"""Puts a graph on a GPU or another accelerator, where the installed onnxruntime has one."""

import logging
import os
import threading
from pathlib import Path

import numpy as np
import onnxruntime

from fusionnet.errors import BundleError
from fusionnet.model.graph import CPU, Graph

log = logging.getLogger(__name__)

VARIABLE = "FUSIONNET_PROVIDER"
# Azure's is a remote service, and TensorRT takes minutes to start where CUDA's would do.
_PASSED_OVER = ("Azure", "Tensorrt", "NvTensorRTRTX", CPU)
_TOLERANCE = 0.05  # of an output's spread; half precision stays well within it


class _Accelerated(Graph):
    """The artwork shares the GPU, which can run out of memory or be reset. The CPU then takes over."""

    def __init__(self, path: Path, provider: str, plain: Graph) -> None:
        super().__init__(path, provider=provider)
        self._plain, self._turn = plain, threading.Lock()  # some providers take one run at a time

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._turn:
            try:
                if self.provider != CPU:
                    return super().__call__(*inputs)
            except Exception as error:  # noqa: BLE001 - each provider's driver has errors of its own
                log.warning("going back to the CPU from %s: %s", self.provider, _brief(error))
                self.provider = CPU
        return self._plain(*inputs)


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


def accelerated(path: Path) -> Graph:
    """On the first provider that gives the CPU's answer, or else on the CPU."""
    plain = Graph(path)
    for name in _wanted():
        example = np.random.default_rng(0).standard_normal(plain.input_shapes[0], np.float32)
        try:
            graph = _Accelerated(path, name, plain)
            pairs = list(zip(graph(example), plain(example), strict=True))
            if graph.provider == name and all(
                np.abs(a - b).mean() <= _TOLERANCE * np.std(b) for a, b in pairs
            ):
                return graph
            reason = "its answers differ" if graph.provider == name else "it did not start"
        except Exception as error:  # noqa: BLE001
            reason = _brief(error)
        log.warning("not using %s: %s", name, reason)
    return plain


def _wanted() -> list[str]:
    present = [name.removesuffix("ExecutionProvider") for name in onnxruntime.get_available_providers()]
    if not (named := os.environ.get(VARIABLE, "").removesuffix("ExecutionProvider")):
        return [name for name in present if name not in _PASSED_OVER]
    if not (found := [name for name in present if name.lower() == named.lower() and name != "Azure"]):
        raise BundleError(f"{VARIABLE}: this onnxruntime has no {named}; unset it, or use {CPU}")
    return [name for name in found if name != CPU]
