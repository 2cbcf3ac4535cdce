"""Large pretrained models that label pictures for the small one. Neither is shipped."""

from pathlib import Path

import cv2
import numpy as np
import torch
import transformers
from torch import Tensor

from fusionnet.evaluation.tracks import Sighting
from fusionnet.training.precision import quick_precision
from sensors.files.video import read_pictures
from sensors.preprocessing.blocks import Metronome
from sensors.preprocessing.settings import CameraSettings
from sensors.samples import SECOND_NS

DETECTOR, DESCRIBER = "facebook/detr-resnet-50", "facebook/dinov2-small"
PATCH_PX = 14
_PERSON = 1  # among COCO's classes
_SURE = 0.85
_DETECTOR_WIDTH_PX = 640


class Detector:
    """DETR's person boxes."""

    def __init__(self) -> None:
        transformers.logging.set_verbosity_error()
        self._model = transformers.DetrForObjectDetection.from_pretrained(DETECTOR).eval()

    @torch.no_grad()
    def boxes(self, picture: np.ndarray) -> np.ndarray:
        """(people, 4): left, top, right and bottom, in pixels."""
        zoom = _DETECTOR_WIDTH_PX / picture.shape[1]
        with quick_precision():
            found = self._model(pixel_values=_as_input(cv2.resize(picture, None, fx=zoom, fy=zoom)[None]))
        sure = found.logits[0].float().softmax(-1)[:, _PERSON] > _SURE
        centres, sizes = found.pred_boxes[0, sure].float().split(2, 1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, 1)
        return np.asarray(corners.numpy() * np.tile(picture.shape[1::-1], 2))

    def sightings(self, video: Path, per_s: int) -> list[Sighting]:
        metronome = Metronome(per_s)
        return [
            Sighting(t_ns / SECOND_NS, self.boxes(picture))
            for t_ns, picture in read_pictures(video)
            if metronome.steps(t_ns)
        ]


class Describer:
    """DINOv2's features, in which a person and their surroundings are far apart."""

    def __init__(self) -> None:
        self._model = transformers.AutoModel.from_pretrained(DESCRIBER).eval()

    @torch.no_grad()
    def patches(self, pictures: np.ndarray) -> np.ndarray:
        """(n, height, width, 3) to (n, height / PATCH_PX, width / PATCH_PX, features)."""
        with quick_precision():
            tokens = self._model(pixel_values=_as_input(pictures)).last_hidden_state[:, 1:]
        return np.asarray(tokens.half().unflatten(1, (pictures.shape[1] // PATCH_PX, -1)))


def _as_input(pictures: np.ndarray) -> Tensor:
    scaled = (pictures / 255 - CameraSettings.mean) / CameraSettings.deviation
    return torch.from_numpy(scaled).float().permute(0, 3, 1, 2)
