"""A jointed body that walks, gestures and dances along a track."""

from typing import Literal

import numpy as np

from sensors.simulator.track import Track

Move = Literal["dance", "wave", "jump", "box"]
MOVES: tuple[Move, ...] = ("dance", "wave", "jump", "box")

# Joints. Each limb lists its three from the trunk outwards.
PELVIS, NECK, HEAD = 0, 1, 2
ARMS = ((3, 4, 5), (6, 7, 8))
LEGS = ((9, 10, 11), (12, 13, 14))
JOINTS = 15


def _bone(length: float, forward_rad: float, outward_rad: float) -> np.ndarray:
    """A bone that hangs straight down when both angles are 0."""
    down, forward = length * np.cos(forward_rad), length * np.sin(forward_rad)
    return np.array([down * np.sin(outward_rad), -down * np.cos(outward_rad), forward])


class Body:
    """One person's build and habits, drawn at random."""

    def __init__(self, rng: np.random.Generator, move: Move = "dance", sway: float = 1.0) -> None:
        self.height_m = rng.uniform(1.5, 1.9)
        self.move = move
        self._sway = sway
        self._beat_hz = rng.uniform(1.3, 2.6)
        self._arm_swing = rng.uniform(0.1, 0.8)
        self._elbow_rest = rng.choice([0.15, 0.15, 0.8, 1.6])
        self._wave_arms = (1, 1) if rng.random() < 0.5 else (0, 1)
        self._drift_hz = rng.uniform(0.03, 0.3, (2, 6))
        self._gesture_hz = rng.uniform(0.15, 0.8, (2, 6)) * rng.uniform(0.6, 1.3)
        self._stoop = rng.choice([0.3, 0.7, 1.1])
        self._phases = rng.uniform(0, 2 * np.pi, (2, 6))
        self._squats = float(self._stoop < 0.5)

    def joints_m(self, track: Track, t_s: float) -> np.ndarray:
        """(JOINTS, 3) in the room: right of the camera, up from the floor, away from the camera."""
        joints = self.pose(track, t_s) * self.height_m
        turn = track.at(track.heading_rad, t_s) + 0.7 * self._sway * self._wobble(self._drift_hz, t_s)[5]
        cos, sin = np.cos(turn), np.sin(turn)
        right, away = track.at(track.position_m, t_s)
        return np.asarray(joints @ np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]) + (right, 0, away))

    def pose(self, track: Track, t_s: float) -> np.ndarray:
        """(JOINTS, 3) in body heights: to the body's right, up, and forward."""
        speed = float(track.at(track.speed_mps, t_s))
        gesture, vigour = float(track.at(track.gesture, t_s)), float(track.at(track.vigour, t_s))
        gait = 2 * np.pi * float(track.at(track.strides, t_s))
        beat = 2 * np.pi * self._beat_hz * t_s + 0.6 * np.sin(0.9 * t_s)
        drift, hands = self._sway * self._wobble(self._drift_hz, t_s), self._wobble(self._gesture_hz, t_s)
        reach, running = min(0.42 * speed**0.6, 0.8), float(np.clip(speed - 1.8, 0, 1))
        bounce = vigour * {"dance": 0.4, "wave": 0.0, "jump": 1.0, "box": 0.2}[self.move]
        rock = vigour * {"dance": 1.0, "wave": 0.2, "jump": 0.1, "box": 0.5}[self.move]

        bow = float(track.at(track.bow, t_s))
        squat = bow * (0.25 + 0.9 * self._squats)

        joints = np.zeros((JOINTS, 3))
        joints[PELVIS] = (
            0.015 * drift[0] + 0.025 * reach * np.sin(gait) + 0.07 * rock * np.sin(beat / 2),
            0.52 + (0.03 * reach + 0.02 * running) * np.cos(2 * gait) + bounce * (0.04 + 0.08 * np.sin(beat)),
            0.01 * drift[1],
        )
        joints[PELVIS] -= (0, 0.49 * (1 - np.cos(squat)), 0.06 * bow)
        lean = (
            0.04 * drift[2]
            + self._stoop * gesture * min(max(drift[3], 0), 1)
            + 0.2 * running
            + bow * (1.7 - 1.1 * self._squats)
            + 0.15 * rock * np.sin(beat)
        )
        spine = _bone(1, lean, 0.05 * drift[4] + 0.2 * rock * np.cos(beat / 2)) * (1, -1, 1)
        joints[NECK] = joints[PELVIS] + 0.31 * spine
        joints[HEAD] = joints[NECK] + 0.1 * spine + 0.015 * gesture * hands[:3]

        for index, side in enumerate((-1, 1)):
            hip, knee, ankle = LEGS[index]
            swing = side * reach * np.sin(gait) + 0.35 * rock * max(side * np.sin(beat / 2), 0)
            bend = reach * (1.6 + running) * max(side * np.cos(gait), 0) + 0.5 * bounce * (1 - np.sin(beat))
            spread = side * (0.04 + 0.15 * bounce * (1 + np.sin(beat)))
            joints[hip] = joints[PELVIS] + (0.05 * side, 0, 0)
            joints[knee] = joints[hip] + _bone(0.245, swing + 0.3 * bend + squat, spread)
            joints[ankle] = joints[knee] + _bone(0.245, swing - 0.7 * bend - squat, spread)

            raised, bent, turned = hands[3 * index : 3 * index + 3]
            calm = np.array(
                [
                    -side * reach * self._arm_swing * np.sin(gait) + 0.45 * gesture * (0.7 + raised),
                    0.1 + 0.15 * gesture * (1 + turned),
                    self._elbow_rest * (1 - gesture) + gesture * (1.1 + 0.8 * bent) + running,
                    0.4 * gesture * turned,
                ]
            )
            forward, outward, flex, flare = calm + vigour * (self._lively_arm(index, beat, calm) - calm)
            shoulder, elbow, wrist = ARMS[index]
            joints[shoulder] = joints[NECK] + (0.1 * side, -0.025, 0)
            joints[elbow] = joints[shoulder] + _bone(0.17, forward, side * outward)
            joints[wrist] = joints[elbow] + _bone(0.19, forward + flex, side * (outward + flare))
        return joints

    def _lively_arm(self, index: int, beat: float, calm: np.ndarray) -> np.ndarray:
        """Angles at full vigour: upper arm forward and outward, then forearm forward and outward."""
        own = np.sin(beat + np.pi * index)
        match self.move:
            case "wave" if not self._wave_arms[index]:
                return calm
            case "wave":
                return np.array([0.2, 2.2 + 0.6 * np.sin(beat), 0.2, 0.4 + 0.6 * np.sin(beat - 0.5)])
            case "jump":
                return np.array([0.2, 1.3 + 1.1 * np.sin(beat / 2), 0.3, 0.2])
            case "box":
                return np.array([0.9 + 0.7 * own, 0.5 + 0.3 * own, 1.1 - 1.0 * own, 0.0])
            case "dance":
                return np.array([0.5 + 0.7 * own, 1.1 + 0.9 * np.sin(beat / 2 + index), 0.9, 0.8 * own])

    def _wobble(self, rates_hz: np.ndarray, t_s: float) -> np.ndarray:
        """Six smooth signals between -1 and 1 that do not visibly repeat."""
        return np.asarray(np.sin(2 * np.pi * rates_hz * t_s + self._phases).mean(0))
