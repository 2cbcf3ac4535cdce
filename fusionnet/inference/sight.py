"""What the camera branch is shown: people, change from the empty room, and motion, cell by cell."""

from collections.abc import Callable
from enum import IntEnum

import cv2
import numpy as np

from sensors.preprocessing.camera import Flow, normalised
from sensors.preprocessing.settings import CameraSettings

CHANGED_DISTANCE = 0.25  # the CNN is trained so that two looks this far apart mean a likely change

_LEARN_S = 10  # how long the room takes to absorb a change that is no visitor
_FORGET_S = 3600  # and one that seems to be, so that a coat on a chair cannot hold the room for ever
_SHELTER_S = 2  # how long a cell stays sheltered from learning after the person map loses a visitor

Cnn = Callable[[np.ndarray], list[np.ndarray]]


class Map(IntEnum):
    """The planes of `Sight.look`."""

    PERSON = 0
    NOVELTY = 1  # distance from the empty room's look
    PERSON_IN_ROOM = 2  # the empty room's own person map: portraits, mannequins, chairs
    RIGHTWARD = 3  # these three are in pictures a second
    DOWNWARD = 4
    SPEED = 5
    FLICKER = 6  # change of brightness since the last picture


def visitor_map(person: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """People who are no part of the room."""
    return np.asarray(person * np.clip(novelty / CHANGED_DISTANCE, 0, 1) ** 2)


class EmptyRoom:
    """How each cell looks with nobody there. It begins as the first picture and keeps learning."""

    def __init__(self, person: np.ndarray, look: np.ndarray) -> None:
        self.person = person.copy()
        self._look = look.copy()
        self._shelter = np.zeros_like(person)

    def novelty(self, look: np.ndarray) -> np.ndarray:
        return np.asarray(1 - (look * self._look).sum(0) / np.linalg.norm(self._look, axis=0).clip(1e-6))

    def learn(self, person: np.ndarray, look: np.ndarray, visitor: np.ndarray, elapsed_s: float) -> None:
        near_visitor = cv2.dilate(visitor, np.ones((3, 3), np.uint8))
        self._shelter = np.maximum(near_visitor, self._shelter * np.float32(np.exp(-elapsed_s / _SHELTER_S)))
        rate = elapsed_s * (np.clip(1 - 3 * self._shelter, 0, 1) / _LEARN_S + 1 / _FORGET_S)
        self.person += rate * (person - self.person)
        self._look += rate * (look - self._look)


class Sight:
    """One camera's pictures, turned into maps that say nothing about which room it is in."""

    def __init__(self, cnn: Cnn, settings: CameraSettings) -> None:
        self._cnn = cnn
        self._settings = settings
        self._flow = Flow()
        self._room: EmptyRoom | None = None

    def look(self, picture: np.ndarray, elapsed_s: float) -> np.ndarray:
        """A square RGB picture, `elapsed_s` after the last, to (len(Map), grid, grid)."""
        elapsed_s = min(max(elapsed_s, 0.05), 2.0)
        (logits,), (look,) = self._cnn(normalised(picture, self._settings)[None])
        person = 0.5 + 0.5 * np.tanh(logits / 2)
        if self._room is None:
            self._room = EmptyRoom(person, look)
        novelty = self._room.novelty(look)
        self._room.learn(person, look, visitor_map(person, novelty), elapsed_s)
        velocity, flicker = self._flow.step(picture, elapsed_s)
        right, down = cv2.split(velocity)
        motion = cv2.merge([right, down, cv2.magnitude(right, down), flicker])
        cells = cv2.resize(motion, person.shape, interpolation=cv2.INTER_AREA)
        return np.concatenate([[person, novelty, self._room.person], cells.transpose(2, 0, 1)])
