"""Invents visits, and says what state each moment of one is in."""

import numpy as np

from fusionnet.states import State
from fusionnet.training.camera.props import spot_in_view
from fusionnet.training.datasets import CAVIAR_RATE_HZ
from fusionnet.training.labels import only
from sensors.simulator.track import RATE_HZ, Route, Track, smoothed
from sensors.simulator.view import View

STAY_S = 2.0
# Someone who keeps within the first distance is surely in one spot, and past the second surely is not.
SPOT_M = (0.3, 0.5)
RUNNING_MPS = (1.9, 2.4)  # surely not, and surely


def invent_track(rng: np.random.Generator, view: View, distance_m: float, duration_s: float) -> Track:
    def spot() -> np.ndarray:
        return spot_in_view(rng, view, distance_m)

    def outside() -> np.ndarray:
        if rng.random() < 0.15:  # past the camera
            return np.array([rng.choice([-1, 1]) * 1.1, 0.0])
        away = distance_m * rng.uniform(0.7, 1.7)
        return np.array([rng.choice([-1, 1]) * (1.15 * away * np.tan(view.field_rad / 2) + 0.7), away])

    def pace() -> float:
        return float(rng.uniform(0.4, 1.6))

    route = Route(spot() if rng.random() < 0.2 else outside())
    route.stay(rng.choice([0.1, rng.uniform(0.3, 4)]), gesture=rng.random())
    odds = [[4, 3, 1.5, 0.7, 1.5], [0, 8, 0, 0, 0.5], [6, 0.5, 0, 0, 1.5], [1, 0.5, 6, 2, 1]][
        rng.choice(4, p=[0.25, 0.17, 0.3, 0.28])
    ]
    while route.duration_s < duration_s + 1:
        match rng.choice(["stay", "wander", "dance", "run", "leave"], p=np.array(odds) / sum(odds)):
            case "stay":
                route.walk(spot(), pace())
                for _ in range(rng.integers(1, 5)):  # people shift their feet as they look
                    route.stay(rng.uniform(1, 4), gesture=rng.choice([0, 0.3, 0.7, 1.0, 1.3]))
                    route.go(route.here_m + rng.normal(0, 0.07, 2), 0.7, gesture=rng.random())
            case "wander":
                route.walk(spot(), pace(), gesture=rng.choice([0, 0, 0.6]))
                route.stay(rng.choice([0, rng.uniform(0.2, 1.3)]))
            case "dance":
                route.walk(spot(), pace())
                route.stay(rng.choice([0, rng.uniform(0.5, 3)]))
                span_s = rng.uniform(3, 9)
                route.go(
                    route.here_m + rng.normal(0, rng.choice([0, 0.1]) * span_s, 2),
                    span_s,
                    vigour=rng.uniform(0.8, 1),
                )
                route.stay(rng.choice([0, rng.uniform(1, 4)]))
            case "run":
                for _ in range(rng.integers(1, 5)):
                    route.walk(spot(), rng.uniform(2.6, 4.2))
            case "leave":
                route.walk(outside(), pace())
                route.stay(rng.uniform(1, 4))
    return route.track()


def borrow_track(rng: np.random.Generator, path_px: np.ndarray, view: View, distance_m: float) -> Track:
    """A real person's path, scaled so that their brisker moments are a walk, and laid through the view."""
    path = smoothed(path_px, CAVIAR_RATE_HZ // 2)[:: CAVIAR_RATE_HZ // 5]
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
