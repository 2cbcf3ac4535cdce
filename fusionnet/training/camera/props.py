"""The stock that pictures are composed from: people, rooms and viewpoints."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from fusionnet.training import datasets
from fusionnet.training.camera.cutouts import Cutout, cut_people, cut_thing, overlap, read_photo
from sensors.simulator.body import MOVES, PELVIS, Body
from sensors.simulator.figure import Figure, Sprite
from sensors.simulator.gallery import draw_gallery
from sensors.simulator.track import Track
from sensors.simulator.view import View

CANVAS_HEIGHT_PX = 224
MAX_ROTATION_DEG = 15


def random_view(rng: np.random.Generator) -> tuple[View, float]:
    """A camera anywhere from a desk to a high ceiling, and how many metres away its visitors are."""
    distance_m = float(np.exp(rng.uniform(np.log(1.3), np.log(7))))
    mounted_m = rng.uniform(0.8, min(1.4 + 0.6 * distance_m, 5))
    aimed_m = rng.uniform(0.6, 1.2) + 0.5 * (distance_m < 2)
    width_px = round(CANVAS_HEIGHT_PX * rng.choice([4 / 3, 16 / 9]))
    tilt_rad = float(np.arctan2(mounted_m - aimed_m, distance_m))
    return View(width_px, CANVAS_HEIGHT_PX, mounted_m, tilt_rad, rng.uniform(0.9, 1.5)), distance_m


def spot_in_view(rng: np.random.Generator, view: View, distance_m: float) -> np.ndarray:
    away = distance_m * rng.uniform(0.75, 1.45)
    return np.array([rng.uniform(-0.8, 0.8) * away * np.tan(view.field_rad / 2), away])


def tilt_and_flip(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The paper's rotation and flip, as an affine matrix for a picture of this shape."""
    angle = rng.uniform(-MAX_ROTATION_DEG, MAX_ROTATION_DEG) * (rng.random() < 0.5)
    matrix = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), angle, 1)
    if rng.random() < 0.5:
        matrix[0] = np.array([0, 0, shape[1] - 1]) - matrix[0]
    return np.asarray(matrix)


class Actor:
    """A body with a look: a cut-out photo if one is given, or else a drawn figure in patterned cloth."""

    def __init__(self, rng: np.random.Generator, cutout: np.ndarray | None) -> None:
        moves = MOVES if cutout is None else ("dance", "jump")  # a photo has no arms to wave
        self._body = Body(rng, moves[rng.integers(len(moves))], sway=rng.choice([0, 0.3, 1, 1, 1.5]))
        self._look = Figure(rng) if cutout is None else Cutout(cutout)
        weave = rng.normal(1, rng.choice([0, 0.1, 0.25]), (32, 32)).astype(np.float32)
        self._cloth = np.clip(weave, 0.3, 1.5)
        self._rest_m = Body(rng, sway=0).joints_m(Track.still(np.zeros(2)), 0)

    def joints_m(self, track: Track, t_s: float) -> np.ndarray:
        return self._body.joints_m(track, t_s)

    def sprite(self, track: Track, t_s: float, view: View) -> Sprite | None:
        joints_m = self.joints_m(track, t_s)
        if isinstance(self._look, Cutout):
            right, away = track.at(track.position_m, t_s)
            rest_m = self._rest_m + np.array([right, 0, away])
            # A photo cannot turn, so its limbs keep their sides and take most of the pose.
            pose_m = self._body.pose(track, t_s) * self._body.height_m
            pose_m[:, 0] += pose_m[:, 2] * np.sin(track.at(track.heading_rad, t_s))
            return self._look.sprite(rest_m + 0.8 * (pose_m - self._rest_m), rest_m, view)
        sprite = self._look.sprite(joints_m, view)
        if sprite is not None:
            centre, scale = view.project(joints_m[PELVIS])
            corner = (sprite.window[1].start, sprite.window[0].start)
            place = np.column_stack([np.eye(2) * scale * 0.07, centre - corner])
            cloth = cv2.warpAffine(self._cloth, place, sprite.rgba.shape[1::-1], borderMode=cv2.BORDER_WRAP)
            sprite.rgba[..., :3] = np.minimum(sprite.rgba[..., :3] * cloth[..., None], sprite.rgba[..., 3:])
        return sprite


@dataclass(frozen=True)
class Props:
    photos: list[datasets.Photo]
    people: list[np.ndarray]  # premultiplied RGBA

    @classmethod
    def load(cls, data: Path, work: Path, held_out: bool) -> "Props":
        """Cutting people out takes minutes, so the result is kept in `work`."""
        photos = datasets.photos(data, held_out)
        kept = work / f"cutouts-{'validation' if held_out else 'training'}.npz"
        if not kept.exists():
            with ThreadPoolExecutor() as pool:
                np.savez(kept, *chain.from_iterable(pool.map(lambda photo: list(cut_people(photo)), photos)))
        with np.load(kept) as file:
            return cls(photos, list(file.values()))

    def nobody(self, rng: np.random.Generator) -> np.ndarray:
        """A sizeable part of a photo, with no person in it."""
        while True:
            photo = self.photos[rng.integers(len(self.photos))]
            for side in (0.95, 0.7, 0.6, 0.5, 0.5):
                corner = rng.uniform(0, 1 - side, 2)
                if not overlap(np.concatenate([corner, corner + side]), photo.boxes).any():
                    picture = read_photo(photo)
                    (left, top), (right, bottom) = np.array([corner, corner + side]) * picture.shape[1::-1]
                    return picture[int(top) : int(bottom), int(left) : int(right)]

    def room(self, rng: np.random.Generator, view: View, distance_m: float) -> np.ndarray:
        if rng.random() < 0.15:
            return draw_gallery(rng, view, 1.5 * distance_m + 1)
        picture = cv2.resize(self.nobody(rng), (view.width_px, view.height_px))
        wash = rng.uniform(0, 0.7) * (rng.random() < 0.4)  # galleries are plainer than photos
        return (picture * (1 - wash) + wash * rng.uniform(120, 230)).astype(np.uint8)

    def person(self, rng: np.random.Generator, drawn_share: float) -> Actor:
        if rng.random() < drawn_share:
            return Actor(rng, None)
        cutout = self.people[rng.integers(len(self.people))]
        return Actor(rng, np.ascontiguousarray(cutout[:, :: rng.choice([-1, 1])]))

    def thing(self, rng: np.random.Generator) -> Actor:
        return Actor(rng, cut_thing(rng, self.nobody(rng)))
