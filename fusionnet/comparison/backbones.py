"""The networks whose frozen features are compared."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from fusionnet.comparison.recipes import BUILT_IN, NEAREST
from fusionnet.errors import SceneError
from fusionnet.places.encoder import PlaceEncoder, overview
from fusionnet.scenes.features import Backbone, Embed, Vectors, scene_backbone
from sensors.preprocessing.camera import resized


def check_name(name: str) -> None:
    if name in BUILT_IN:
        return
    try:
        import timm
    except ModuleNotFoundError as error:
        raise SceneError(f"{name} needs {error.name}; in a clone, run: pip install '.[train]'") from error
    if ":" in name or "/" in name or not timm.is_model(name):
        raise SceneError(
            f"{name!r} is neither siglip, dinov2 nor one of timm's models, such as resnet50.a1_in1k"
        )


def pretrained(name: str, **options: Any) -> Any:
    check_name(name)
    import timm

    for chatty in ("huggingface_hub", "timm"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    try:
        return timm.create_model(name, pretrained=True, **options).eval()
    except Exception as error:  # the hub client lets through the errors of its HTTP library
        raise SceneError(f"the weights of {name} could not be had from the hub") from error


def as_input(pictures: np.ndarray, model: Any) -> Any:
    """(n, height, width, 3) bytes, as one of timm's models takes them, on its device."""
    import torch

    scaled = (pictures / np.float32(255) - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    return torch.from_numpy(scaled).permute(0, 3, 1, 2).to(next(model.parameters()).device, torch.float32)


def _timm(name: str) -> Embed:
    model = pretrained(name, num_classes=0).requires_grad_(False)
    from fusionnet.teaching.deep.loop import DEVICE

    model, (_, height_px, width_px) = model.to(DEVICE), model.pretrained_cfg["input_size"]
    return lambda picture: (
        model(as_input(resized(picture, width_px, height_px)[None], model))[0].cpu().numpy()
    )


def _dinov2(folder: Path | None) -> Embed:
    encoder = PlaceEncoder(folder)
    return lambda picture: overview(encoder.describe(picture))


def backbone(name: str, folder: Path | None, vectors: Vectors, notes: list[str]) -> Backbone:
    if name == "siglip":
        return scene_backbone(folder, vectors)
    found = Backbone(name, lambda: _dinov2(folder) if name == "dinov2" else _timm(name), vectors)
    if name in NEAREST:
        try:
            found.load()
        except SceneError as error:
            nearest = backbone(NEAREST[name], folder, vectors, notes)
            notes.append(f"{nearest.name} stands in for {name}, since {error}.")
            return nearest
    return found
