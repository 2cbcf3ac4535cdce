"""What the camera branch is shown: people, change from the empty room, and motion, cell by cell."""

from collections.abc import Callable
from enum import IntEnum

import cv2
import numpy as np

from fusionnet.inference.room import EmptyRoom, Glimpse
from sensors.preprocessing.camera import Flow, levelled_grey, normalised
from sensors.preprocessing.settings import CameraSettings
from sensors.preprocessing.texture import texture_of

CELLS_PER_PATCH = 4  # along each side; the branch has an opinion about each patch

Cnn = Callable[[np.ndarray], list[np.ndarray]]


class Map(IntEnum):
    """The planes of `Sight.look`."""

    PERSON = 0
    NOVELTY = 1  # distance from the empty room's look, which light does not move
    PERSON_IN_ROOM = 2  # the empty room's own person map: portraits, mannequins, chairs
    CHANGE = 3  # of the fine detail, from the empty room's
    STIR = 4  # and from that of the last second
    RIGHTWARD = 5  # these three are in pictures a second
    DOWNWARD = 6
    SPEED = 7
    FLICKER = 8  # change of brightness since the last picture


class Sight:
    """One camera's pictures, turned into maps that say nothing about which room it is in."""

    DERIVED = ("_cnn", "_settings", "backbone")

    def __init__(self, cnn: Cnn, settings: CameraSettings) -> None:
        self._cnn = cnn
        self._settings = settings
        self._flow = Flow()
        self._room: EmptyRoom | None = None
        self.backbone = np.empty(0)  # the CNN's own features of the last picture

    def look(self, picture: np.ndarray, elapsed_s: float) -> np.ndarray:
        """A square RGB picture, `elapsed_s` after the last, to (len(Map), grid, grid)."""
        elapsed_s = min(max(elapsed_s, 0.05), 2.0)
        (logits,), (look,), *more = self._cnn(normalised(picture, self._settings)[None])
        if more:  # a bundle of format 1 has none
            self.backbone = more[0][0]
        grey = levelled_grey(picture)
        seen = Glimpse(0.5 + 0.5 * np.tanh(logits / 2), look, texture_of(grey))
        self._room = self._room or EmptyRoom(seen)
        velocity, flicker = self._flow.step(grey, elapsed_s)
        right, down = cv2.split(velocity)
        motion = cv2.merge([right, down, cv2.magnitude(right, down), flicker])
        cells = cv2.resize(motion, logits.shape, interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
        return np.concatenate([[seen.person], self._room.see(seen, elapsed_s), cells])
