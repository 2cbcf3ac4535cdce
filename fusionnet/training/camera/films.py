"""Composed scenes for the camera branch to learn from."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from fusionnet.states import State
from fusionnet.training.camera.cutouts import read_photo
from fusionnet.training.camera.props import Actor, Props, random_view, spot_in_view
from fusionnet.training.camera.themes import Theme, Walk
from fusionnet.training.camera.visits import (
    behaviour,
    borrow_track,
    corridor_track,
    cross_track,
    invent_track,
    lingering_track,
)
from fusionnet.training.labels import ANY, IDLE
from sensors.simulator.body import ARMS, HEAD, NECK
from sensors.simulator.figure import Sprite
from sensors.simulator.noise import sometimes
from sensors.simulator.track import Track
from sensors.simulator.view import View

DURATION_S = 16
_NOTICEABLE = 0.003  # of the picture; someone there from the start could be a statue until they move this far


@dataclass(frozen=True)
class Mark:
    """One visitor in one picture."""

    points: np.ndarray  # (n, 2) on their body, as fractions of the picture
    states: np.ndarray  # those that fit


# Gives the RGB picture at a time in seconds, and who is in it.
Film = Callable[[float], tuple[np.ndarray, list[Mark]]]


def to_and_fro(t_s: float, length_s: float) -> float:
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
        while distance_m > theme.within_m:
            view, distance_m = random_view(rng)
        self._view, self._distance_m, self._paths = view, distance_m, paths
        self._room = props.room(rng, view, distance_m)
        visitors = rng.choice(len(theme.visitors), p=theme.visitors)
        if rng.random() < theme.mural_odds:  # of real people
            photo = read_photo(props.photos[rng.integers(len(props.photos))])
            self._room = cv2.resize(photo, (view.width_px, view.height_px))
        for _ in range(rng.choice([0, 1, 2], p=[0.65, 0.25, 0.1] if visitors else [0.3, 0.45, 0.25])):
            spot = Track.still(spot_in_view(rng, view, distance_m))
            if portrait := props.person(rng, 0.15).sprite(spot, 0, view):
                portrait.paste(self._room)
        walks = rng.choice(list(theme.walks), visitors, p=list(theme.walks.values()))
        if visitors > 1 and rng.random() < 0.75:  # or a crowd would nearly always hold a dancer
            walks = np.where(walks == "any", "calm", walks)
        self._movers = [self._visitor(rng, props.person(rng, theme.drawn_share), walk) for walk in walks]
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
        self._shadow = sometimes(rng, 0.4, 0.1, 0.35)
        self._shadow_px = int(rng.integers(-25, 25))
        # Visitors may pass behind something low, such as a table, or tall, such as a wall.
        corner = np.array([rng.uniform(0, 0.75), rng.uniform(0.6, 0.85) if rng.random() < 0.7 else -1])
        width = sometimes(rng, 0.35, 0.15, 0.5 if corner[1] > 0 else 0.3)
        self._hidden = np.array([corner, [corner[0] + width, 2]])

    def _visitor(self, rng: np.random.Generator, actor: Actor, walk: Walk) -> _Mover:
        place = (rng, self._view, self._distance_m)
        match walk:
            case "borrowed":
                return _Mover(actor, borrow_track(*place, self._paths))
            case "pacing":
                return _looped(rng, actor, *cross_track(*place))
            case "corridor":
                return _Mover(actor, corridor_track(*place, DURATION_S))
            case "lingering":
                return _Mover(actor, lingering_track(*place, DURATION_S))
            case mood:
                return _Mover(actor, invent_track(*place, DURATION_S, mood))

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
    repeat = to_and_fro if rng.random() < 0.7 else np.mod
    return _Mover(actor, track, lambda t_s: min(t_s, start_s + repeat(max(t_s - start_s, 0), length_s)))
