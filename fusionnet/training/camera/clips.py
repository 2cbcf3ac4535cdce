"""Real clips, with the teacher's person boxes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from fusionnet.training.camera.cutouts import read_photo
from fusionnet.training.datasets import Photo
from fusionnet.training.teachers import Detector
from sensors.files.video import read_pictures
from sensors.preprocessing.blocks import Metronome
from sensors.samples import SECOND_NS

_STILLS_PER_S = 2
_STILL_WIDTH_PX = 320


@dataclass(frozen=True)
class Clip:
    path: Path
    times_s: np.ndarray  # of the stills in which the teacher found the one person
    stills: list[Photo]

    @property
    def size_px(self) -> np.ndarray:
        """Width and height twice over, to scale a box by."""
        return np.tile(read_photo(self.stills[0]).shape[1::-1], 2)

    @classmethod
    def load(cls, path: Path, work: Path) -> "Clip":
        folder = work / "clips" / path.stem
        if not (folder / "boxes.npy").exists():
            _take_stills(path, folder)
        rows = np.load(folder / "boxes.npy")
        return cls(
            path, rows[:, 0], [Photo(folder / f"{n}.jpg", row[None, 1:]) for n, row in enumerate(rows)]
        )


_detector = cache(Detector)


def _take_stills(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    metronome = Metronome(_STILLS_PER_S)
    rows: list[list[float]] = []
    for t_ns, picture in read_pictures(path):
        if metronome.steps(t_ns) and len(boxes := _detector().boxes(picture)) == 1:
            zoom = _STILL_WIDTH_PX / picture.shape[1]
            still = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            cv2.imwrite(str(folder / f"{len(rows)}.jpg"), still[..., ::-1])
            rows.append([t_ns / SECOND_NS, *boxes[0] / np.tile(picture.shape[1::-1], 2)])
    np.save(folder / "boxes.npy", np.reshape(rows, (-1, 5)))
