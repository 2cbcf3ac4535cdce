"""Scenes for the camera branch to learn from: composed ones, and real clips."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fusionnet.evaluation.tracks import BoxTrack
from fusionnet.states import STAY_S, State
from fusionnet.training.camera.clips import Clip
from fusionnet.training.camera.cutouts import read_photo
from fusionnet.training.camera.props import Actor, Props, random_view, spot_in_view
from fusionnet.training.camera.visits import (
    Mood,
    behaviour,
    borrow_track,
    corridor_track,
    cross_track,
    invent_track,
)
from fusionnet.training.labels import ANY, IDLE, only
from sensors.files.video import read_pictures
from sensors.preprocessing.camera import squared
from sensors.samples import SECOND_NS
from sensors.simulator.body import ARMS, HEAD, NECK
from sensors.simulator.figure import Sprite
from sensors.simulator.track import Track
from sensors.simulator.view import View

DURATION_S = 16
_NOTICEABLE = 0.005  # of the picture; someone there from the start could be a statue until they move this far

Theme = Literal[
    "any", "portraits", "dancing", "bending", "pacing", "corridor"
]  # all but the first are the hardest cases


@dataclass(frozen=True)
class Mark:
    """One visitor in one picture."""

    points: np.ndarray  # (n, 2) on their body, as fractions of the picture
    states: np.ndarray  # those that fit


# Gives the RGB picture at a time in seconds, and who is in it.
Film = Callable[[float], tuple[np.ndarray, list[Mark]]]


def _to_and_fro(t_s: float, length_s: float) -> float:
    return length_s - abs(t_s % (2 * length_s) - length_s)


@dataclass
class _Mover:
    actor: Actor
    track: Track
    clock: Callable[[float], float] = float  # from the film's time to the track's
    is_visitor: bool = True
    entered_s: float | None = None
    began_at: np.ndarray | None = None

    def away_m(self, t_s: float) -> float:
        return float(self.track.at(self.track.position_m, self.clock(t_s))[1])

    def mark(self, t_s: float, view: View, hidden: np.ndarray) -> Mark | None:
        points = view.project(self.actor.joints_m(self.track, self.clock(t_s)))[0]
        fractions = points / (view.width_px, view.height_px)
        inside = ((fractions > 0) & (fractions < 1)).all(1) & (self.away_m(t_s) > 0.3)
        inside &= ~((fractions > hidden[0]) & (fractions < hidden[1])).all(1)
        if t_s == 0 and inside.any():
            self.began_at = fractions
        if self.began_at is not None and (np.abs(fractions - self.began_at)[inside] > _NOTICEABLE).any():
            self.began_at = None
        if not inside.any():
            self.entered_s = None
            margin = 0.02 + 0.12 * np.ptp(fractions[:, 1])  # a body is wider than its joints
            peeks = ((fractions > -margin) & (fractions < 1 + margin)).all(1)
            peeks &= ~((fractions > hidden[0] + margin) & (fractions < hidden[1] - margin)).all(1)
            return Mark(fractions[peeks], ANY) if peeks.any() else None
        if self.entered_s is None:
            self.entered_s = t_s
        fitting = behaviour(self.track, self.clock(t_s), t_s - self.entered_s)
        if inside.mean() < 0.25 and not inside[[HEAD, NECK]].all():
            return Mark(fractions[inside], ANY)
        if fitting[State.Active] and inside[np.ravel(ARMS)].mean() < 0.6:  # the vigour may be out of view
            fitting = ~IDLE
        fitting[State.Idle] = self.began_at is not None
        return Mark(fractions[inside], fitting)


class ComposedFilm:
    """Visitors in a room, among things that must not count: portraits, moving objects and shadows."""

    def __init__(self, rng: np.random.Generator, props: Props, paths: list[np.ndarray], theme: Theme) -> None:
        view, distance_m = random_view(rng)
        while theme not in ("any", "corridor") and distance_m > 5:
            view, distance_m = random_view(rng)
        self._view = view
        self._room = props.room(rng, view, distance_m)
        visitors = rng.choice([0, 1, 2, 3, 4], p=[0.17, 0.56, 0.17, 0.07, 0.03])
        if theme != "any":
            visitors = int(theme != "portraits" or rng.random() < 0.3)
            visitors += theme == "corridor" and rng.random() < 0.35
        if theme == "portraits" and rng.random() < 0.4:  # a mural of real people
            photo = read_photo(props.photos[rng.integers(len(props.photos))])
            self._room = cv2.resize(photo, (view.width_px, view.height_px))
        for _ in range(rng.choice([0, 1, 2], p=[0.65, 0.25, 0.1] if visitors else [0.3, 0.45, 0.25])):
            spot = Track.still(spot_in_view(rng, view, distance_m))
            if portrait := props.person(rng, 0.15).sprite(spot, 0, view):
                portrait.paste(self._room)
        self._movers = []
        mood: Mood = theme if theme in ("dancing", "bending") else "any"
        if visitors > 1 and rng.random() < 0.75:  # or a crowd would nearly always hold a dancer
            mood = "calm"
        for _ in range(visitors):
            actor, choice = (
                props.person(rng, drawn_share=0.65 if theme in ("dancing", "bending", "corridor") else 0.45),
                rng.random(),
            )
            if theme == "any" and choice < 0.1:
                self._movers.append(_Mover(actor, borrow_track(rng, paths, view, distance_m)))
            elif theme == "corridor":
                self._movers.append(_Mover(actor, corridor_track(rng, view, distance_m, DURATION_S)))
            elif theme == "pacing" or (theme == "any" and choice < 0.22):
                self._movers.append(_looped(rng, actor, *cross_track(rng, view, distance_m)))
            else:
                self._movers.append(_Mover(actor, invent_track(rng, view, distance_m, DURATION_S, mood)))
        if rng.random() < (0.15 if visitors else 0.3):
            track = invent_track(rng, view, distance_m, DURATION_S, "calm")
            carried = bool(visitors) and rng.random() < 0.7  # and then left behind
            if carried:
                lead = self._movers[0].track
                track = Track(lead.position_m + np.array([0.5, 0.1]), *np.zeros((3, len(lead.bow))))
            left_s = rng.uniform(2, 9 if carried else 20)
            self._movers.append(
                _Mover(props.thing(rng), track, lambda t_s: min(t_s, left_s), is_visitor=False)
            )
        self._shadow = rng.uniform(0.1, 0.35) * (rng.random() < 0.4)
        self._shadow_px = int(rng.integers(-25, 25))
        # Visitors may pass behind something low, such as a table, or tall, such as a wall.
        corner = np.array([rng.uniform(0, 0.75), rng.uniform(0.6, 0.85) if rng.random() < 0.7 else -1])
        width = rng.uniform(0.15, 0.5 if corner[1] > 0 else 0.3) * (rng.random() < 0.35)
        self._hidden = np.array([corner, [corner[0] + width, 2]])

    def __call__(self, t_s: float) -> tuple[np.ndarray, list[Mark]]:
        picture, view = self._room.copy(), self._view
        for mover in sorted(self._movers, key=lambda mover: -mover.away_m(t_s)):
            if mover.away_m(t_s) > 0.3 and (
                sprite := mover.actor.sprite(mover.track, mover.clock(t_s), view)
            ):
                picture = self._shaded(picture, sprite) if self._shadow else picture
                sprite.paste(picture)
        (left, top), (right, _) = (self._hidden.clip(0, 1) * (view.width_px, view.height_px)).astype(int)
        picture[top:, left:right] = self._room[top:, left:right]
        marks = (mover.mark(t_s, view, self._hidden) for mover in self._movers if mover.is_visitor)
        return picture, [mark for mark in marks if mark]

    def _shaded(self, picture: np.ndarray, sprite: Sprite) -> np.ndarray:
        shade: np.ndarray = np.zeros(picture.shape[:2], np.uint8)
        shade[sprite.window] = sprite.rgba[..., 3] * self._shadow
        shade = cv2.warpAffine(shade, np.array([[1.0, 0, self._shadow_px], [0, 1, 4]]), shade.shape[::-1])
        lit = cv2.cvtColor(255 - cv2.blur(shade, (7, 7)), cv2.COLOR_GRAY2RGB)
        return cv2.multiply(picture, lit, scale=1 / 255)


def _looped(rng: np.random.Generator, actor: Actor, track: Track, start_s: float, length_s: float) -> _Mover:
    """A walker who keeps turning on the spot, or jumping back as when frames are lost. Neither is a dance."""
    repeat = _to_and_fro if rng.random() < 0.7 else np.mod
    return _Mover(actor, track, lambda t_s: min(t_s, start_s + repeat(max(t_s - start_s, 0), length_s)))


class RealFilm:
    """A short clip played to and fro, labelled from the teacher's boxes."""

    def __init__(self, rng: np.random.Generator, clip: Clip, size_px: int) -> None:
        times_ns, self._pictures = zip(
            *((t, squared(rgb, size_px)) for t, rgb in read_pictures(clip.path)), strict=True
        )
        self._first = self._pictures[0]
        self._length_s = times_ns[-1] / SECOND_NS
        self._start_s, self._speed = rng.uniform(0, 0.4 * self._length_s), rng.uniform(0.7, 1.1)
        self._size_px, self._falls = clip.size_px, "fall" in clip.path.name
        self._track = BoxTrack(
            clip.times_s, np.concatenate([still.boxes for still in clip.stills]) * self._size_px
        )
        zoom = rng.uniform(0.4 if "signing" in clip.path.parts else 0.6, 1.15)
        self._place = np.column_stack([np.eye(2) * zoom, (1 - zoom) * np.array([rng.random(), 1])])

    def __call__(self, t_s: float) -> tuple[np.ndarray, list[Mark]]:
        recent_s = np.linspace(max(t_s - STAY_S, 0), t_s, 11)
        times_s = np.array([_to_and_fro(self._start_s + self._speed * t, self._length_s) for t in recent_s])
        picture = self._pictures[round(times_s[-1] / self._length_s * (len(self._pictures) - 1))]
        self._first = picture if t_s == 0 else self._first
        has_moved = (cv2.absdiff(picture, self._first) > 25).mean() > 0.003
        place = self._place * (1, 1, len(picture))
        picture = cv2.warpAffine(picture, place, picture.shape[:2], borderMode=cv2.BORDER_REPLICATE)
        corners = (self._track.at(times_s[-1]) / self._size_px).reshape(2, 2)
        states = self._states(t_s, times_s) | (IDLE & ~has_moved)
        return picture, [Mark(corners @ self._place[:, :2] + self._place[:, 2], states)]

    def _states(self, t_s: float, times_s: np.ndarray) -> np.ndarray:
        if t_s < 0.5 or np.abs(self._track.times_s - times_s[-1]).min() > 0.6:
            return ANY
        if t_s < STAY_S + 0.5:
            return np.asarray(~IDLE)
        strayed = self._track.strayed(times_s)
        if strayed < 0.6 and not self._falls:
            return only(np.array(State.Engaged))
        return np.array([False, True, strayed < 2, self._falls])
