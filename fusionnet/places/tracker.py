"""The place of a camera that is carried about, steadied over its recent frames."""

from collections.abc import Callable

import numpy as np

from fusionnet.places.map import UNKNOWN, Location, PlaceMap
from sensors.payloads.jpeg import decode_frame
from sensors.preprocessing.thumbnail import UNCHANGED, changed, thumbnail_of
from sensors.samples import Frame

_KEPT = 0.6  # of the evidence, from one frame to the next: one stray frame is outweighed, and two are not
_LEAST_SIDE_PX = 280


class PlaceTracker:
    def __init__(self, describe: Callable[[np.ndarray], np.ndarray], place_map: PlaceMap) -> None:
        self._describe, self._map = describe, place_map
        self._last: tuple[np.ndarray, Location] | None = None
        self._evidence: dict[str, float] = {}

    def see(self, frame: Frame) -> str | None:
        """A picture with nothing in it, as in a pocket, changes nothing."""
        if (thumbnail := thumbnail_of(frame)) is not None:
            if not self._last or changed(thumbnail, self._last[0]) > UNCHANGED:
                self._last = thumbnail, self._map.locate(self._describe(decode_frame(frame, _LEAST_SIDE_PX)))
            place = self._last[1].place or UNKNOWN
            self._evidence = {name: _KEPT * own for name, own in self._evidence.items() if own > 0.01}
            self._evidence[place] = self._evidence.get(place, 0) + 1
        return max(self._evidence, key=self._evidence.__getitem__, default=None)
