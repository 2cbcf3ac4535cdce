"""Labelled footage for the camera branch, seen through the same code that serves."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from fusionnet.inference.sight import Cnn, Sight
from fusionnet.states import State
from fusionnet.training.camera.light import Light
from fusionnet.training.camera.props import Actor, Props, random_view, spot_in_view, tilt_and_flip
from fusionnet.training.camera.visits import STAY_S, behaviour, borrow_track, invent_track
from fusionnet.training.datasets import Clip
from fusionnet.training.labels import ANY, livelier, only, with_grace
from sensors.files.video import read_pictures
from sensors.preprocessing.blocks import Metronome
from sensors.preprocessing.camera import squared
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import SECOND_NS
from sensors.simulator.body import ARMS, HEAD, NECK, PELVIS
from sensors.simulator.track import Track
from sensors.simulator.view import View

DURATION_S = 16
_FRAME_RATES_HZ = (3, 5, 5, 7.5, 10, 10, 10, 12, 15, 25, 30, 30)
_IDLE = only(np.array(State.Idle))

# Gives the RGB picture at a time in seconds, and the states that fit it.
Film = Callable[[float], tuple[np.ndarray, np.ndarray]]


@dataclass
class _Mover:
    actor: Actor
    track: Track
    is_visitor: bool
    entered_s: float | None = None
    first_px: np.ndarray | None = None  # set while they could still be a statue that was always there

    def states(self, t_s: float, view: View) -> np.ndarray:
        points = view.project(self.actor.joints_m(self.track, t_s))[0]
        in_front = self.track.at(self.track.position_m, t_s)[1] > 0.3
        inside = in_front & ((points > 0) & (points < (view.width_px, view.height_px))).all(1)
        seen = inside.any()
        if t_s == 0 and seen:
            self.first_px = points
        if self.first_px is not None and np.abs(points - self.first_px).max() > 4:
            self.first_px = None
        if not seen:
            self.entered_s = None
            near_edge = abs(points[PELVIS, 0] / view.width_px - 0.5) < 0.56
            return ANY if near_edge else _IDLE
        if self.entered_s is None:
            self.entered_s = t_s
        fitting = behaviour(self.track, t_s, t_s - self.entered_s)
        if inside.mean() < 0.3 and not inside[[HEAD, NECK]].all():
            return ANY
        if fitting[State.Active] and inside[np.ravel(ARMS)].mean() < 0.6:  # the vigour may be out of view
            fitting = ~_IDLE
        fitting[State.Idle] = self.first_px is not None
        return fitting


class ComposedFilm:
    """Visitors in a room, among things that must not count: portraits, moving objects and shadows."""

    def __init__(self, rng: np.random.Generator, props: Props, paths: list[np.ndarray]) -> None:
        view, distance_m = random_view(rng)
        self._view = view
        self._room = props.room(rng, view, distance_m)
        for _ in range(rng.choice([0, 1, 2], p=[0.65, 0.25, 0.1])):
            portrait = props.person(rng, 0.15).sprite(
                Track.still(spot_in_view(rng, view, distance_m)), 0, view
            )
            if portrait:
                portrait.paste(self._room)
        self._movers = []
        for _ in range(rng.choice([0, 1, 2, 3], p=[0.16, 0.7, 0.1, 0.04])):
            if rng.random() < 0.12:
                track = borrow_track(rng, paths[rng.integers(len(paths))], view, distance_m)
            else:
                track = invent_track(rng, view, distance_m, DURATION_S)
            self._movers.append(_Mover(props.person(rng, drawn_share=0.5), track, is_visitor=True))
        if rng.random() < (0.05 if self._movers else 0.25):
            self._movers.append(
                _Mover(props.thing(rng), invent_track(rng, view, distance_m, DURATION_S), False)
            )
        self._shadow = rng.uniform(0.1, 0.35) * (rng.random() < 0.4)
        self._shadow_px = int(rng.integers(-25, 25))
        # Something low that visitors pass behind, such as a table.
        left, top = int(rng.uniform(0, 0.6) * view.width_px), int(rng.uniform(0.68, 0.85) * view.height_px)
        self._table = np.s_[
            top:, left : left + int(rng.uniform(0.2, 0.5) * view.width_px) * (rng.random() < 0.3)
        ]

    def __call__(self, t_s: float) -> tuple[np.ndarray, np.ndarray]:
        picture, allowed = self._room.copy(), _IDLE
        for mover in sorted(self._movers, key=lambda m: -float(m.track.at(m.track.position_m, t_s)[1])):
            if mover.is_visitor:
                allowed = livelier(allowed, mover.states(t_s, self._view))
            behind_camera = mover.track.at(mover.track.position_m, t_s)[1] < 0.3
            sprite = None if behind_camera else mover.actor.sprite(mover.track, t_s, self._view)
            if sprite:
                if self._shadow:
                    shade: np.ndarray = np.zeros(picture.shape[:2], np.uint8)
                    shade[sprite.window] = sprite.rgba[..., 3] * self._shadow
                    shade = cv2.warpAffine(
                        shade, np.array([[1.0, 0, self._shadow_px], [0, 1, 4]]), shade.shape[::-1]
                    )
                    lit = cv2.cvtColor(255 - cv2.blur(shade, (7, 7)), cv2.COLOR_GRAY2RGB)
                    picture = cv2.multiply(picture, lit, scale=1 / 255)
                sprite.paste(picture)
        picture[self._table] = self._room[self._table]
        return picture, allowed


class RealFilm:
    """A short clip that has someone in it throughout, played to and fro from a random point."""

    def __init__(self, rng: np.random.Generator, clip: Clip, size_px: int) -> None:
        times_ns, self._pictures = zip(
            *((t, squared(rgb, size_px)) for t, rgb in read_pictures(clip.path)), strict=True
        )
        self._length_s = times_ns[-1] / SECOND_NS
        self._start_s, self._speed = rng.uniform(0, self._length_s), rng.uniform(0.6, 1.0)
        self._stays = clip.stays
        zoom = rng.uniform(0.4, 1.0) if clip.stays else 1.0  # these were all filmed from close by
        self._place = np.column_stack([np.eye(2) * zoom, size_px * (1 - zoom) * np.array([rng.random(), 1])])

    def __call__(self, t_s: float) -> tuple[np.ndarray, np.ndarray]:
        phase = (self._start_s + self._speed * t_s) / self._length_s % 2
        picture = self._pictures[round(min(phase, 2 - phase) * (len(self._pictures) - 1))]
        picture = cv2.warpAffine(picture, self._place, picture.shape[:2], borderMode=cv2.BORDER_REPLICATE)
        if t_s < STAY_S + 1:
            return picture, ANY
        return picture, only(np.array(State.Engaged)) if self._stays else ~_IDLE


def watch(
    rng: np.random.Generator, film: Film, props: Props, cnn: Cnn, settings: Preprocessing
) -> tuple[np.ndarray, np.ndarray]:
    """Films it with a random camera under random light: each step's maps, and the states that fit."""
    size, steps = settings.camera.size_px, DURATION_S * settings.steps_per_s
    sight, metronome = Sight(cnn, settings.camera), Metronome(settings.steps_per_s)
    light = Light(rng, props.nobody(rng))
    mount = tilt_and_flip(rng, (size, size))
    tremor_px = 0.4 * (rng.random() < 0.1)
    frame_s, lateness_s = 1 / rng.choice(_FRAME_RATES_HZ), rng.choice([0, 0.004, 0.012])
    maps: list[np.ndarray] = []
    labels: list[np.ndarray] = []
    previous_s = 0.0
    for t_s in np.arange(0, DURATION_S + 1, frame_s).tolist():
        stamp_s = t_s + rng.exponential(lateness_s)
        if count := metronome.steps(round(stamp_s * SECOND_NS)):
            picture, allowed = film(t_s)
            shaken = mount + np.column_stack([np.zeros((2, 2)), rng.normal(0, tremor_px, 2)])
            picture = cv2.warpAffine(
                squared(picture, size), shaken, (size, size), borderMode=cv2.BORDER_REPLICATE
            )
            maps += [sight.look(light.apply(picture, t_s), stamp_s - previous_s)] * count
            labels += [allowed] * count
            previous_s = stamp_s
    return np.array(maps[:steps], np.float16), with_grace(np.array(labels[:steps]), 3, 5)
