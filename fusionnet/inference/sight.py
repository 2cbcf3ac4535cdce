"""What the camera branch is shown: people, change from the empty room, and motion, cell by cell."""

from collections.abc import Callable
from enum import IntEnum

import cv2
import numpy as np

from fusionnet.inference.room import EmptyRoom, Glimpse
from fusionnet.inference.thrift import Thrift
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

    DERIVED = ("_cnn", "_settings", "backbone", "_prepared")

    def __init__(self, cnn: Cnn, settings: CameraSettings) -> None:
        self._cnn = cnn
        self._settings = settings
        self._flow = Flow()
        self._room: EmptyRoom | None = None
        self._thrift = Thrift()
        self._prepared: tuple[np.ndarray, list[np.ndarray]] | None = None
        self._planes = np.empty(0, np.float32)  # those that come from the CNN
        self.backbone = np.empty(0)  # the CNN's own features of the last picture that it saw

    def prepare(self, picture: np.ndarray, elapsed_s: float, may_skip: bool) -> None:
        """Runs the CNN ahead of `look`, if that will need it."""
        if not may_skip or self._thrift.is_due(levelled_grey(picture), _bounded(elapsed_s)):
            self._outputs(picture)

    def look(self, picture: np.ndarray, elapsed_s: float, may_skip: bool = False) -> np.ndarray:
        """A square RGB picture, `elapsed_s` after the last, to (len(Map), grid, grid).

        Motion and stirring are always this picture's own. If little has changed, the rest may be older.
        """
        elapsed_s, grey = _bounded(elapsed_s), levelled_grey(picture)
        texture = texture_of(grey)
        if self._room and may_skip and not self._thrift.is_due(grey, elapsed_s):
            self._thrift.skipped(grey, elapsed_s)
            stir = self._room.stir(texture, elapsed_s)
        else:
            (logits,), (look,), *more = self._outputs(picture)
            if more:  # a bundle of format 1 has none
                self.backbone = more[0][0]
            seen = Glimpse(0.5 + 0.5 * np.tanh(logits / 2), look, texture)
            self._room = self._room or EmptyRoom(seen)
            contrast, stir = self._room.see(seen, elapsed_s, self._thrift.age_s)
            self._planes, self._prepared = np.concatenate([seen.person[None], contrast]), None
            self._thrift.looked(grey, seen.person, self._room.is_unsettled)
        velocity, flicker = self._flow.step(grey, elapsed_s, may_skip)
        right, down = cv2.split(velocity)
        motion = cv2.merge([right, down, cv2.magnitude(right, down), flicker])
        cells = cv2.resize(motion, stir.shape, interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
        return np.concatenate([self._planes, stir[None], cells])

    def _outputs(self, picture: np.ndarray) -> list[np.ndarray]:
        if not self._prepared or self._prepared[0] is not picture:
            self._prepared = picture, self._cnn(normalised(picture, self._settings)[None])
        return self._prepared[1]


def _bounded(elapsed_s: float) -> float:
    return min(max(elapsed_s, 0.05), 2.0)
