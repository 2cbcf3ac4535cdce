"""From a picture to the CNN's input, and to optical flow."""

import cv2
import numpy as np

from sensors.preprocessing.settings import CameraSettings
from sensors.preprocessing.texture import CELL_PX, changed_cells

DARKEST_MEAN = 12  # of 255; brightening a darker picture any further would only amplify noise
_MOVED_LEVELS, _MARGIN_PX, _LEAST_SEARCH_PX = 3, 8, 48
_BRIGHTEST = 4.0  # deviations; a lamp in a dark room would otherwise swamp the CNN


def squared(picture: np.ndarray, size_px: int) -> np.ndarray:
    """The whole picture, squeezed and not cropped, so that a visitor at the edge is still seen."""
    # Halving is a fast special case, and leaves too little to shrink for the last step to alias.
    while picture.shape[0] >= 2 * size_px or picture.shape[1] >= 2 * size_px:
        height, width = (side // 2 if side >= 2 * size_px else side for side in picture.shape[:2])
        picture = cv2.resize(picture, (width, height))
    return cv2.resize(picture, (size_px, size_px))


def resized(picture: np.ndarray, width_px: int, height_px: int) -> np.ndarray:
    """With more care than `squared`, for models that were trained on photos of any size."""
    smaller = min(picture.shape[1], width_px), min(picture.shape[0], height_px)
    picture = cv2.resize(picture, smaller, interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, (width_px, height_px), interpolation=cv2.INTER_CUBIC)


def normalised(picture: np.ndarray, settings: CameraSettings) -> np.ndarray:
    """(size, size, 3) RGB bytes to (3, size, size) floats, normalised per channel.

    Each channel is first brought to the usual brightness, which undoes dim and coloured light.
    """
    mean, deviation = np.array(settings.mean), np.array(settings.deviation)
    gain = mean / np.maximum(cv2.mean(picture)[:3], DARKEST_MEAN)
    planes = picture.transpose(2, 0, 1).astype(np.float32, order="C")
    planes *= (gain / deviation).astype(np.float32)[:, None, None]
    planes -= (mean / deviation).astype(np.float32)[:, None, None]
    return np.minimum(planes, _BRIGHTEST, out=planes)


def levelled_grey(picture: np.ndarray) -> np.ndarray:
    """At half size and always one mean brightness, so that neither a fade nor a dim room alters it."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (len(picture) // 2,) * 2)
    return cv2.convertScaleAbs(grey, alpha=110 / max(cv2.mean(grey)[0], DARKEST_MEAN))


class Flow:
    """Dense motion between consecutive grey pictures of one camera."""

    DERIVED = ("_search",)

    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._previous: np.ndarray | None = None

    def step(
        self, grey: np.ndarray, elapsed_s: float, may_skip: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Velocity (side, side, 2) in pictures a second, and how much each pixel changed (side, side).

        With `may_skip`, only the part around what has changed is searched.
        """
        side = len(grey)
        previous, self._previous = grey if self._previous is None else self._previous, grey
        velocity = np.zeros((side, side, 2), np.float32)
        if part := _around_change(grey, previous) if may_skip else np.s_[:, :]:
            # Searching backwards puts each vector where the thing is now, beside the person map.
            found = self._search.calc(grey[part].copy(), previous[part].copy(), None)  # type: ignore[call-overload]
            velocity[part] = found * np.float32(-1 / (side * elapsed_s))
        return velocity, cv2.absdiff(grey, previous) * np.float32(1 / 255)


def _around_change(grey: np.ndarray, previous: np.ndarray) -> tuple[slice, ...]:
    left, top, width, height = cv2.boundingRect(changed_cells(grey, previous, _MOVED_LEVELS).view(np.uint8))
    spans = []
    for first, count in ((top, height), (left, width)) if width else ():
        length = min(max(count * CELL_PX + 2 * _MARGIN_PX, _LEAST_SEARCH_PX), len(grey))
        start = min(max(first * CELL_PX - (length - count * CELL_PX) // 2, 0), len(grey) - length)
        spans.append(slice(start, start + length))
    return tuple(spans)
