"""Real clips for the camera branch to learn from."""

import cv2
import numpy as np

from fusionnet.evaluation.tracks import BoxTrack
from fusionnet.states import STAY_S, State
from fusionnet.training.camera.clips import Clip
from fusionnet.training.camera.films import Mark, to_and_fro
from fusionnet.training.labels import ANY, IDLE, only
from sensors.files.video import read_pictures
from sensors.preprocessing.camera import squared
from sensors.samples import SECOND_NS

_VIGOROUS = 0.65  # of a person's box, which must change with each stroke; a quick hand alone is a gesture


class RealFilm:
    """A short clip played to and fro, labelled from the teacher's boxes.

    No clip that may be trained on shows dancing. A lively film stands in: for some seconds it rocks
    quickly over a second in which the person moves a lot, which gives vigour to real limbs and clothes.
    """

    def __init__(self, rng: np.random.Generator, clip: Clip, size_px: int, lively: bool) -> None:
        times_ns, self._pictures = zip(
            *((t, squared(rgb, size_px)) for t, rgb in read_pictures(clip.path)), strict=True
        )
        self._length_s = times_ns[-1] / SECOND_NS
        self._size_px, self._falls = clip.size_px, "fall" in clip.path.name
        self._track = BoxTrack(
            clip.times_s, np.concatenate([still.boxes for still in clip.stills]) * self._size_px
        )
        zoom = rng.uniform(0.4 if "signing" in clip.path.parts else 0.6, 1.15)
        self._place = np.column_stack([np.eye(2) * zoom, (1 - zoom) * np.array([rng.random(), 1])])

        self._start_s, self._speed = rng.uniform(0, 0.4 * self._length_s), rng.uniform(0.8, 1.25)
        self._reach_s, self._beat_s = rng.uniform(0.6, 1.2), rng.uniform(0.45, 0.9)
        self._rocks_from_s, self._rocks_for_s = rng.uniform(1, 6), lively * rng.integers(7, 16) * self._beat_s
        self._is_vigorous = False
        if lively:
            from_s = max(rng.uniform(0, self._length_s - self._reach_s, 6), key=self._stroke)
            self._start_s = from_s - self._speed * self._rocks_from_s
            self._is_vigorous = self._stroke(from_s) > _VIGOROUS

    def __call__(self, t_s: float) -> tuple[np.ndarray, list[Mark]]:
        times_s = np.array([self._clock(t) for t in np.linspace(max(t_s - STAY_S, 0), t_s, 11)])
        picture = self._picture(times_s[-1])
        place = self._place * (1, 1, len(picture))
        picture = cv2.warpAffine(picture, place, picture.shape[:2], borderMode=cv2.BORDER_REPLICATE)
        corners = (self._track.at(times_s[-1]) / self._size_px).reshape(2, 2)
        states = self._states(t_s, times_s) | (IDLE & (self._changed(self._clock(0), times_s[-1]) < 0.003))
        return picture, [Mark(corners @ self._place[:, :2] + self._place[:, 2], states)]

    def _clock(self, t_s: float) -> float:
        """From the film's time to the clip's."""
        rocked_s = min(max(t_s - self._rocks_from_s, 0), self._rocks_for_s)
        swing_s = self._reach_s * np.sin(np.pi * rocked_s / self._beat_s) ** 2
        return to_and_fro(self._start_s + self._speed * (t_s - rocked_s) + swing_s, self._length_s)

    def _picture(self, clip_s: float) -> np.ndarray:
        return np.asarray(self._pictures[round(clip_s / self._length_s * (len(self._pictures) - 1))])

    def _changed(self, first_s: float, second_s: float) -> float:
        return float((cv2.absdiff(self._picture(first_s), self._picture(second_s)) > 25).mean())

    def _stroke(self, from_s: float) -> float:
        left, top, right, bottom = self._track.at(np.array(from_s)) / self._size_px
        return self._changed(from_s, from_s + self._reach_s) / float((right - left) * (bottom - top))

    def _states(self, t_s: float, times_s: np.ndarray) -> np.ndarray:
        if t_s < 0.5 or np.abs(self._track.times_s - times_s[-1]).min() > 0.6:
            return ANY
        rocked_s = t_s - self._rocks_from_s
        if self._is_vigorous and 0.3 < rocked_s < self._rocks_for_s:
            return only(np.array(State.Active))
        if t_s < STAY_S + 0.5 or 0 < rocked_s < self._rocks_for_s:
            return np.asarray(~IDLE)
        strayed = self._track.strayed(times_s)
        if strayed < 0.6 and not self._falls:
            return only(np.array(State.Engaged))
        return np.array([False, True, strayed < 2, self._falls])
