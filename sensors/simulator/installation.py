"""A whole simulated installation, as the messages that its three devices would send."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count

import cv2
import numpy as np

from sensors.feed import (
    CHUNK_SAMPLES,
    SOUND_RATE_HZ,
    Message,
    camera_feed,
    imu_feed,
    in_turn,
    merged,
    mic_feed,
)
from sensors.samples import KINDS, SECOND_NS, Kind, Sound
from sensors.simulator import motion, sounds
from sensors.simulator.body import Body
from sensors.simulator.figure import Figure
from sensors.simulator.gallery import draw_gallery
from sensors.simulator.script import VISIT, Script
from sensors.simulator.track import Route, Track
from sensors.simulator.view import View

_DOOR_M = np.array([-3.9, 4.0])  # just out of view
_WORK_M = np.array([0.3, 3.8])
_TURNS_M = np.array([(1.9, 4.6), (-1.7, 3.6), (1.6, 3.4), (-1.9, 4.9)])
_STROLL_MPS = 0.95


def simulate(
    script: Script = VISIT,
    seed: int = 0,
    kinds: Collection[Kind] = KINDS,
    size_px: tuple[int, int] = (640, 360),
    frames_per_s: int = 15,
) -> Iterator[Message]:
    """The script once through. Each seed gives another visitor, always in the same room."""
    feeds = {
        "camera": lambda rng: camera_feed(_pictures(rng, script, View(*size_px), frames_per_s)),
        "mic": lambda rng: mic_feed(_sound(rng, script)),
        "imu": lambda rng: imu_feed(_motion(rng, script)),
    }
    return merged(
        [feeds[kind](np.random.default_rng([seed, KINDS.index(kind)])) for kind in KINDS if kind in kinds]
    )


def simulate_forever(script: Script = VISIT, kinds: Collection[Kind] = KINDS) -> Iterator[Message]:
    """One visitor after another. Each finds the IMU as the last left it, since a jump would be handling."""
    up = np.array([0.0, 0.0, 1.0])

    def visit(seed: int) -> Iterator[Message]:
        nonlocal up
        axis = np.cross([0, 0, 1], up)
        tilt = cv2.Rodrigues(axis * np.arctan2(np.linalg.norm(axis), up[2]) / (np.linalg.norm(axis) or 1))[0]
        for message in simulate(script, seed, kinds):
            if isinstance(message.data, list):
                rows = np.reshape(np.reshape(message.data, (-1, 3)) @ tilt.T, (-1, 6))
                message, up = replace(message, data=list(rows)), rows[:, :3].mean(0)
            yield message

    return in_turn(map(visit, count()))


def _pictures(
    rng: np.random.Generator, script: Script, view: View, frames_per_s: int
) -> Iterator[tuple[int, np.ndarray]]:
    room = draw_gallery(np.random.default_rng(1), view)
    body, figure, track = Body(rng), Figure(rng), _track(script)
    for index in range(round(sum(seconds for _, seconds in script) * frames_per_s)):
        picture = cv2.add(room, np.full(4, index % 7 / 2))  # a trace of flicker, or it would pass for frozen
        if sprite := figure.sprite(body.joints_m(track, index / frames_per_s), view):
            sprite.paste(picture)
        yield index * SECOND_NS // frames_per_s, picture


def _track(script: Script) -> Track:
    route = Route(_DOOR_M if script[0][0] in ("away", "walk") else _WORK_M)
    for (activity, seconds), (following, _) in zip(script, [*script[1:], ("away", 0)], strict=True):
        if activity == "walk":
            _stroll(route, _DOOR_M if following == "away" else _WORK_M, seconds)
        else:
            route.go(_DOOR_M if activity == "away" else _WORK_M, 0)
            route.stay(seconds, gesture=0.6 * (activity == "stay"), vigour=float(activity == "dance"))
    return route.track()


def _stroll(route: Route, to_m: np.ndarray, seconds: float) -> None:
    """Takes as many turns about the room as fill the time at an easy pace."""
    ways = [
        np.vstack([route.here_m, np.resize(_TURNS_M, (turns, 2)), to_m]) for turns in range(int(seconds) + 1)
    ]
    lengths_m = np.array([np.linalg.norm(np.diff(way, axis=0), axis=1).sum() for way in ways])
    best = int(np.abs(lengths_m - seconds * _STROLL_MPS).argmin())
    for point_m in ways[best][1:]:
        route.walk(point_m, max(lengths_m[best] / seconds, 0.01))


def _sound(rng: np.random.Generator, script: Script) -> Iterator[Sound]:
    pieces = []
    for activity, seconds in script:
        length = round(seconds * SOUND_RATE_HZ)
        match activity:
            case "away":
                pieces.append(np.zeros(length))
            case "walk":
                pieces.append(0.01 * sounds.footsteps(rng, length, SOUND_RATE_HZ))
            case "stay":
                pieces.append(0.02 * sounds.voice(rng, length, SOUND_RATE_HZ))
            case "dance":
                pieces.append(0.06 * sounds.clapping(rng, length, SOUND_RATE_HZ))
    heard = sounds.reverberant(rng, np.concatenate(pieces), SOUND_RATE_HZ, 0.4)
    heard += 0.001 * sounds.room_tone(rng, len(heard), SOUND_RATE_HZ)
    for start in range(0, len(heard), CHUNK_SAMPLES):
        yield Sound(heard[start : start + CHUNK_SAMPLES], SOUND_RATE_HZ)


def _motion(rng: np.random.Generator, script: Script) -> Iterator[tuple[int, np.ndarray]]:
    rows = motion.simulate_motion(rng, script)
    rows += rng.normal(0, [0.02] * 3 + [0.003] * 3, rows.shape)
    return ((index * SECOND_NS // motion.RATE_HZ, row) for index, row in enumerate(rows))
