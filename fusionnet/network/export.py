"""Writes torch modules as ONNX graphs whose weights stay in a safetensors file."""

import json
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
import safetensors.torch
import torch
from onnxscript import ir, optimizer
from torch import Tensor, nn

from fusionnet.lessons.describers import EMBEDDING_SIZE
from fusionnet.model.bundle import ARRAYS, MANIFEST, WEIGHTS, Bundle, Manifest, write_manifest
from fusionnet.network.fusion import DeepFusionNet
from sensors.samples import KINDS


def export_graph(
    module: nn.Module, example: tuple[Tensor, ...], weights: Path, prefix: str, to: Path
) -> None:
    """Each weight `name` of the module is found in the file `weights` as `prefix + name`."""
    for chatty in ("torch.onnx", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        # Optimising would merge weights into new ones; onnxruntime does the same when it loads the graph.
        program = torch.onnx.export(module.eval(), example, dynamo=True, optimize=False, verbose=False)
    assert program is not None
    spans = _spans(weights)

    def spare_weights(node: ir.Node) -> bool | None:
        """Folding a step that starts from a weight would copy the weight into the graph."""
        first = node.inputs[0] if node.inputs else None
        return False if first and f"{prefix}{first.name}" in spans and node.op_type != "Shape" else None

    # onnxruntime cannot merge batch norms into convolutions until the small constants are folded.
    optimizer.fold_constants(program.model, onnx_shape_inference=True, should_fold=spare_weights)
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    renamed = {
        tensor.name: prefix + tensor.name
        for tensor in model.graph.initializer
        if prefix + tensor.name in spans
    }
    for tensor in model.graph.initializer:
        if tensor.name in renamed:
            tensor.name = renamed[tensor.name]
            onnx.external_data_helper.set_external_data(tensor, weights.name, *spans[tensor.name])
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    # The exporter's notes hold source paths, and are most of the file.
    model.graph.ClearField("value_info")
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ):
        part.ClearField("metadata_props")
    to.write_bytes(model.SerializeToString())


def _spans(weights: Path) -> dict[str, tuple[int, int]]:
    """The offset and length of each tensor in a safetensors file."""
    with weights.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_bytes))
    header.pop("__metadata__", None)
    offsets = {name: entry["data_offsets"] for name, entry in header.items()}
    return {name: (8 + header_bytes + start, end - start) for name, (start, end) in offsets.items()}


def save_weights(module: nn.Module, path: Path) -> None:
    # Not `save_file`, which leaves the file unreadable to the account that a service runs as.
    path.write_bytes(
        safetensors.torch.save({name: value.contiguous() for name, value in module.state_dict().items()})
    )


def write_bundle(
    network: DeepFusionNet, manifest: Manifest, arrays: Mapping[str, np.ndarray], folder: Path
) -> None:
    """The manifest is written last, so a folder that has one is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).unlink(missing_ok=True)
    save_weights(network, folder / WEIGHTS)
    (folder / ARRAYS).write_bytes(safetensors.numpy.save(dict(arrays)))
    size = network.settings.camera.size_px
    examples: dict[str, tuple[Tensor, ...]] = {
        "cnn": (torch.zeros(1, 3, size, size),),
        "fusion": (torch.zeros(1, len(KINDS), EMBEDDING_SIZE), torch.zeros(1, len(KINDS)), torch.zeros(1, 1)),
    }
    for kind, branch in network.branches.items():
        examples[kind] = (torch.zeros(1, 1, *branch.step_shape), torch.zeros(1, branch.memory_size))
    for name, example in examples.items():
        export_graph(
            network.get_submodule(name), example, folder / WEIGHTS, f"{name}.", folder / f"{name}.onnx"
        )
    write_manifest(manifest, folder)


def read_network(bundle: Bundle) -> DeepFusionNet:
    """The torch network with a bundle's weights."""
    network = DeepFusionNet(bundle.settings)
    network.load_state_dict(safetensors.torch.load_file(bundle.folder / WEIGHTS))
    return network.eval()
