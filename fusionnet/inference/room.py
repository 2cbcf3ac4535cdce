"""What a camera's room looks like with nobody in it."""

from dataclasses import dataclass

import cv2
import numpy as np

from sensors.preprocessing.texture import energy, find_shift, misfit, shifted, unlikeness

CHANGED_DISTANCE = 0.25  # the CNN is trained so that two looks this far apart mean a likely change

_LEARN_S = 10  # how long the room takes to absorb a change that is no visitor
_UNCOVER_S = 0.4
_SETTLE_S = 2  # how long a cell's belief in a visitor takes to rise or fall
# How long something may keep perfectly still before it is furniture: if it hardly seems a person who
# came in, and if it clearly does.
_PATIENCE_S = (15, 900)
_FORGET_S = 4 * 3600  # nothing, however much it stirs, can hold the room for ever
_RECENT_S, _STIRRED = 1.0, 0.1
_RELATED, _UNRELATED = 0.5, 0.75  # misfits between a picture and the room
_PERSON, _SAME_DETAIL = 0.3, 0.35


@dataclass
class Glimpse:
    """One picture as the CNN and the eye for detail see it, or a running average of such."""

    person: np.ndarray  # (grid, grid)
    look: np.ndarray  # (features, grid, grid)
    texture: np.ndarray  # (side, side)

    def copy(self) -> "Glimpse":
        return Glimpse(self.person.copy(), self.look.copy(), self.texture.copy())

    def contrast(self, seen: "Glimpse") -> np.ndarray:
        """Three planes: how far the look has moved, the person map that was, and how far the detail has."""
        length = np.sqrt(np.einsum("fyx,fyx->yx", self.look, self.look)) + 1e-6
        novelty = 1 - np.einsum("fyx,fyx->yx", seen.look, self.look) / length
        return np.stack([novelty, self.person, unlikeness(seen.texture, self.texture)])

    def absorb(self, seen: "Glimpse", share: np.ndarray) -> None:
        self.person += share * (seen.person - self.person)
        self.look += share * (seen.look - self.look)
        self.texture += cv2.resize(share, self.texture.shape) * (seen.texture - self.texture)

    def moved(self, matrix: np.ndarray, seen: "Glimpse") -> "Glimpse":
        def move(plane: np.ndarray, fill: np.ndarray) -> np.ndarray:
            return shifted(plane, matrix, len(self.texture), fill)

        look = np.array(list(map(move, self.look, seen.look)))
        return Glimpse(move(self.person, seen.person), look, move(self.texture, seen.texture))


def visitor_map(person: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """People who are no part of the room."""
    return np.asarray(person * np.clip(novelty / CHANGED_DISTANCE, 0, 1) ** 2)


def _around(cells: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(cells, np.ones((2 * reach + 1,) * 2, np.uint8))


@dataclass
class _View:
    """All that is known of one view of the room."""

    usual: Glimpse
    figures: Glimpse  # portraits and mannequins, kept apart so that one is known after hours in shadow
    belief: np.ndarray  # (grid, grid): that a visitor has been there for a moment

    def contrast(self, seen: Glimpse) -> np.ndarray:
        if self.figures.person.max() <= _PERSON:
            return self.usual.contrast(seen)
        usual, figures = self.usual.contrast(seen), self.figures.contrast(seen)
        # A figure matches to the pixel, which a person who returns to the same chair does not.
        is_figure = (figures[0] < usual[0]) & (figures[1] > _PERSON) & (figures[2] < _SAME_DETAIL)
        return np.where(is_figure, figures, usual)

    def retaken(self, seen: Glimpse, kept: np.ndarray) -> "_View":
        """From the present picture, except in some cells and around an established visitor."""
        share = (~kept & (_around(self.belief * seen.person, 2) < 0.4)).astype(np.float32)
        view = _View(self.usual.copy(), self.figures.copy(), self.belief.copy())
        view.usual.absorb(seen, share)
        view.figures.absorb(seen, share)
        return view

    def moved(self, matrix: np.ndarray, seen: Glimpse) -> "_View":
        belief = shifted(self.belief, matrix, len(seen.texture), np.zeros_like(self.belief))
        return _View(self.usual.moved(matrix, seen), self.figures.moved(matrix, seen), belief)


class EmptyRoom:
    """It begins as the first picture, keeps learning wherever no visitor is, and moves with the camera."""

    def __init__(self, seen: Glimpse) -> None:
        self._view = _View(seen.copy(), seen.copy(), np.zeros_like(seen.person))
        self._former = self._view  # before the last fresh start, in case that was only a change of light
        self._still_s = np.zeros_like(seen.person)
        self._previous, self._recent = seen.texture, seen.texture.copy()
        self._usual_misfit = 0.0
        self._lost = self.is_unsettled = False

    def see(self, seen: Glimpse, elapsed_s: float, unseen_s: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """The three planes of `Glimpse.contrast`, and the stir. `unseen_s` is what only `stir` saw."""
        self._follow_camera(seen, elapsed_s + unseen_s)
        stir, planes = self.stir(seen.texture, elapsed_s), self._view.contrast(seen)
        self._learn(seen, visitor_map(seen.person, planes[0]), planes[1], stir, elapsed_s + unseen_s)
        return planes, stir

    def stir(self, texture: np.ndarray, elapsed_s: float) -> np.ndarray:
        """How much each cell's detail has lately changed."""
        stir = unlikeness(texture, self._recent)
        self._recent += min(elapsed_s / _RECENT_S, 1) * (texture - self._recent)
        return stir

    def _learn(
        self, seen: Glimpse, visitor: np.ndarray, in_room: np.ndarray, stir: np.ndarray, elapsed_s: float
    ) -> None:
        view = self._view
        if not self._lost:
            view.belief += min(elapsed_s / _SETTLE_S, 1) * (visitor - view.belief)
        likely = _around(np.maximum(visitor, view.belief), 1)
        stirred = _around(stir * (likely > 0.15), 3) > _STIRRED
        self._still_s = np.where(stirred | (likely < 0.03), 0, self._still_s + elapsed_s)
        patience_s = np.interp(_around(view.belief * (1 - in_room), 4), (0.2, 0.45), _PATIENCE_S)
        shelter = np.clip(6 * likely, 0, 1) * (self._still_s < patience_s)
        share = elapsed_s * ((1 - shelter) / _LEARN_S + 1 / _FORGET_S)
        # What someone who was there from the start uncovers must be learned before it can pass for a ghost.
        now, before = (cv2.blur(person, (5, 7)) for person in (seen.person, view.usual.person))
        vacated = (now < before / 2) & (_around(view.usual.person, 1) > _PERSON / 2)
        view.usual.absorb(seen, np.where(vacated, min(elapsed_s / _UNCOVER_S, 1), share).astype(np.float32))
        if (is_figure := (view.usual.person > _PERSON) & (seen.person > _PERSON)).any():
            view.figures.absorb(seen, share * is_figure)

    def _follow_camera(self, seen: Glimpse, elapsed_s: float) -> None:
        clear = 1 - _around(np.maximum(seen.person, self._view.usual.person), 1)
        previous, self._previous = self._previous, seen.texture
        apart = misfit(seen.texture, self._view.usual.texture, clear)
        self._lost = apart > _UNRELATED and self._usual_misfit < _RELATED
        surprising = apart > 1.3 * self._usual_misfit + 0.015
        # A knock comes to rest, and a moving projection does not.
        self.is_unsettled = surprising and misfit(seen.texture, previous, clear) > 0.7 * apart
        if self.is_unsettled:
            elapsed_s /= 5
        elif surprising and (view := self._recovered(seen, apart, clear)):
            self._view, self._recent = view, seen.texture.copy()
            return
        self._usual_misfit += min(elapsed_s / _SETTLE_S, 1) * (apart - self._usual_misfit)

    def _recovered(self, seen: Glimpse, apart: float, clear: np.ndarray) -> _View | None:
        """The room moved with a camera that was knocked, or a new one for a camera that was turned away."""
        view = self._view
        matrix = find_shift(seen.texture, view.usual.texture, search_widely=apart > 0.3)
        if matrix is not None and self._explains((moved := view.moved(matrix, seen)).usual, seen, clear):
            # A moved look is only roughly right, so it is taken afresh wherever the detail agrees.
            differs = seen.person * unlikeness(seen.texture, moved.usual.texture)
            return moved.retaken(seen, _around(differs, 2) > _SAME_DETAIL)
        if not self._lost:
            return None
        former, self._former = self._former, view
        if misfit(seen.texture, former.usual.texture, clear) < _RELATED:
            return former
        return view.retaken(seen, np.zeros_like(clear, bool))

    def _explains(self, moved: Glimpse, seen: Glimpse, clear: np.ndarray) -> bool:
        """Whether most of the room agrees. Something large that slides past a still camera is outvoted."""
        before, after = (energy(seen.texture - room.texture) for room in (self._view.usual, moved))
        telling = np.maximum(before, after) > 0.03 * energy(seen.texture).mean()
        better = (clear * telling * (after < 0.6 * before)).sum()
        return bool(better > 0.06 * clear.size and (telling & (before < 0.6 * after)).sum() < better / 4)
