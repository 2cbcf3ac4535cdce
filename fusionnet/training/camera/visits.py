"""Invents visits, and says what state each moment of one is in."""

from typing import Literal

import numpy as np

from fusionnet.states import STAY_S, State
from fusionnet.training.camera.props import spot_in_view
from fusionnet.training.datasets import CAVIAR_RATE_HZ
from fusionnet.training.labels import only
from sensors.simulator.noise import sometimes
from sensors.simulator.track import RATE_HZ, Route, Track, smoothed
from sensors.simulator.view import View

# Someone who keeps within the first distance is surely in one spot, and past the second surely is not.
SPOT_M = (0.3, 0.55)
RUNNING_MPS = (2.1, 2.7)  # surely not, and surely

Mood = Literal["calm", "any", "staying", "dancing", "bending"]
# The odds of a visitor who does a bit of everything, wanders, stays, or dances.
_MOODS: dict[Mood, list[float]] = {
    "calm": [0, 0.65, 0.35, 0],
    "any": [0.22, 0.17, 0.28, 0.33],
    "staying": [0, 0, 1, 0],
    "dancing": [0, 0, 0, 1],
    "bending": [0, 0, 1, 0],
}


def invent_track(
    rng: np.random.Generator, view: View, distance_m: float, duration_s: float, mood: Mood
) -> Track:
    def spot() -> np.ndarray:
        if rng.random() < 0.15 and route.here_m[1] > 1:  # along the line of sight, where least shows
            return np.asarray(route.here_m * distance_m * rng.uniform(0.6, 2) / route.here_m[1])
        return spot_in_view(rng, view, distance_m)

    def outside() -> np.ndarray:
        if rng.random() < 0.15:  # past the camera
            return np.array([rng.choice([-1, 1]) * 1.1, 0.0])
        away = distance_m * rng.uniform(0.7, 1.7)
        return np.array([rng.choice([-1, 1]) * (1.15 * away * np.tan(view.field_rad / 2) + 0.7), away])

    def pace() -> float:
        return float(rng.uniform(0.35, 1.8))

    route = Route(spot_in_view(rng, view, distance_m) if (there := rng.random() < 0.3) else outside())
    route.stay(
        float(rng.choice([0.1, rng.uniform(0.3, 9 if there else 3)])),
        gesture=float(rng.choice([0, rng.random()])),
    )
    odds = [[4, 3, 1.5, 0.7, 1.5], [0, 8, 0, 0, 0.5], [6, 0.5, 0, 0, 1.5], [1, 0.5, 6, 1.5, 1]][
        rng.choice(4, p=_MOODS[mood])
    ]
    while route.duration_s < duration_s + 1:
        match rng.choice(["stay", "wander", "dance", "run", "leave"], p=np.array(odds) / sum(odds)):
            case "stay":
                route.walk(spot(), pace())
                for _ in range(rng.integers(1, 5)):  # people shift their feet as they look
                    if mood == "bending" and rng.random() < 0.7:
                        route.bow(
                            rng.uniform(0.5, 1), rng.uniform(0.6, 1.4), rng.exponential(0.7), rng.random()
                        )
                        continue
                    route.stay(rng.uniform(1, 4), gesture=float(rng.choice([0, 0.3, 0.7, 1.0, 1.3])))
                    route.go(route.here_m + rng.normal(0, 0.07, 2), 0.7, gesture=rng.random())
            case "wander":
                route.walk(spot(), pace(), gesture=float(rng.choice([0, 0, 0.6])))
                route.stay(float(rng.choice([0, rng.uniform(0.2, 1.3)])))
            case "dance":
                route.walk(spot(), pace())
                route.stay(float(rng.choice([0, rng.uniform(0.5, 3)])))
                _dance(rng, route)
                route.stay(float(rng.choice([0, rng.uniform(1, 4)])))
            case "run":
                for _ in range(rng.integers(1, 5)):
                    route.walk(spot(), rng.uniform(2.9, 4.5))
            case "leave":
                route.walk(outside(), pace())
                route.stay(rng.uniform(1, 4))
    return route.track()


def _dance(rng: np.random.Generator, route: Route) -> None:
    """On the spot, drifting across the floor, or with steps and turns."""
    span_s, vigour, centre_m = rng.uniform(3, 9), rng.uniform(0.8, 1), route.here_m
    if rng.random() < 0.55:
        route.go(centre_m + rng.normal(0, rng.choice([0, 0.1]) * span_s, 2), span_s, vigour=vigour)
        return
    reach_m, step_s = rng.uniform(0.1, 0.35), rng.uniform(0.4, 0.9)
    for _ in range(round(span_s / step_s)):
        route.go(centre_m + rng.normal(0, reach_m, 2), step_s, vigour=vigour)


def lingering_track(rng: np.random.Generator, view: View, distance_m: float, duration_s: float) -> Track:
    """There from the first frame, and told from a portrait only by swaying."""
    route = Route(spot_in_view(rng, view, distance_m))
    route.stay(rng.uniform(0.5, 1.5) * duration_s, gesture=sometimes(rng, 0.3, 0, 0.3))
    route.walk(spot_in_view(rng, view, distance_m), rng.uniform(0.5, 1.4))
    route.stay(STAY_S + 1)
    return route.track()


def corridor_track(rng: np.random.Generator, view: View, distance_m: float, duration_s: float) -> Track:
    """Strolls towards the camera and away, which show mostly in the legs, with a stop now and then."""
    across_m, speed_mps = spot_in_view(rng, view, distance_m)[0] / 2, rng.uniform(0.45, 1.3)
    ends_m = rng.permutation([0.7 * distance_m, 1.4 * distance_m + 2])
    route = Route(np.array([across_m, ends_m[0]]))
    while route.duration_s < duration_s + 1:
        for share in (rng.uniform(0.3, 0.7), 1):
            away_m = ends_m[0] + share * (ends_m[1] - ends_m[0])
            route.walk(np.array([across_m + rng.normal(0, 0.2), away_m]), speed_mps)
            route.stay(sometimes(rng, 0.25, 3, 6), gesture=rng.random())
        ends_m = ends_m[::-1]
    return route.track()


def cross_track(rng: np.random.Generator, view: View, distance_m: float) -> tuple[Track, float, float]:
    """A steady walk into view, and the start and length in seconds of a stretch of it that can be seen."""
    first, heading_rad = spot_in_view(rng, view, distance_m), rng.normal(0, 0.9)
    speed_mps, length_s, start_s = rng.uniform(0.8, 1.8), rng.uniform(1.1, 2.5), rng.uniform(2, 5)
    velocity = speed_mps * np.array([-np.sign(first[0]) * np.cos(heading_rad), np.sin(heading_rad)])
    route = Route(first - velocity * start_s)
    route.go(first + velocity * (length_s + 1), start_s + length_s + 1)
    return route.track(), start_s, length_s


def borrow_track(
    rng: np.random.Generator, view: View, distance_m: float, paths_px: list[np.ndarray]
) -> Track:
    """A real person's path, scaled so that their brisker moments are a walk, and laid through the view."""
    path = smoothed(paths_px[rng.integers(len(paths_px))], CAVIAR_RATE_HZ // 2)[:: CAVIAR_RATE_HZ // 5]
    brisk_px_per_s = max(np.percentile(np.linalg.norm(np.diff(path, axis=0), axis=1), 90) * 5, 25)
    turn = rng.uniform(0, 2 * np.pi)
    path = path[rng.integers(len(path) // 3) :] @ [
        [np.cos(turn), np.sin(turn)],
        [-np.sin(turn), np.cos(turn)],
    ]
    path = (path - np.median(path[:60], 0)) * 1.3 / brisk_px_per_s + spot_in_view(rng, view, distance_m)
    route, gesture = Route(path[0]), rng.random()
    for point in path[1:]:
        route.go(point, 0.2, gesture)
    route.stay(STAY_S + 1, gesture)
    return route.track()


def behaviour(track: Track, t_s: float, in_view_s: float) -> np.ndarray:
    """The states that fit a visitor who has been in view for `in_view_s`."""
    now = min(round(t_s * RATE_HZ), len(track.position_m) - 1)

    def strayed_m(span_s: float) -> float:
        recent = track.position_m[max(now - round(span_s * RATE_HZ), 0) : now + 1]
        return float(np.linalg.norm(recent - recent[-1], axis=1).max())

    speed, vigour = track.speed_mps[now], track.vigour[now]
    if vigour > 0.6 or speed > RUNNING_MPS[1]:
        return only(np.array(State.Active))
    allowed = np.zeros(len(State), bool)
    allowed[State.Active] = vigour > 0.1 or speed > RUNNING_MPS[0]
    allowed[State.Engaged] = in_view_s > STAY_S - 0.2 and strayed_m(STAY_S) < SPOT_M[1]
    allowed[State.Exploratory] = in_view_s < STAY_S + 0.2 or strayed_m(STAY_S + 0.1) > SPOT_M[0]
    return allowed
