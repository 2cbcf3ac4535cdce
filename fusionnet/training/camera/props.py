"""The stock that pictures are composed from: people, rooms and viewpoints."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fusionnet.training import datasets
from fusionnet.training.camera.cutouts import HEIGHT_PX, Cutout, cut_furniture, cut_thing, overlap, read_photo
from fusionnet.training.camera.silhouettes import outline_people
from sensors.simulator.body import MOVES, PELVIS, Body
from sensors.simulator.figure import Figure, Sprite
from sensors.simulator.gallery import draw_gallery
from sensors.simulator.noise import log_uniform
from sensors.simulator.track import Track
from sensors.simulator.view import View

CANVAS_HEIGHT_PX = 224
MAX_ROTATION_DEG = 15


def random_view(rng: np.random.Generator) -> tuple[View, float]:
    """A camera anywhere from knee height to a high ceiling, and how many metres away its visitors are."""
    distance_m, field_rad = log_uniform(rng, 1.1, 8), rng.uniform(0.9, 1.5)
    mounted_m = rng.uniform(0.4, min(1.4 + rng.choice([0.5, 0.6, 1.3]) * distance_m, 6))
    aimed_m = rng.uniform(0.6, 1.2) + 0.5 * (distance_m < 2)
    if rng.random() < 0.15:  # a long lens
        distance_m, field_rad = 2 * distance_m, field_rad / 2
    width_px = round(CANVAS_HEIGHT_PX * rng.choice([4 / 3, 16 / 9]))
    tilt_rad = float(np.arctan2(mounted_m - aimed_m, distance_m))
    return View(width_px, CANVAS_HEIGHT_PX, mounted_m, tilt_rad, field_rad), distance_m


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
        self._body = Body(rng, moves[rng.integers(len(moves))], sway=float(rng.choice([0, 0.3, 1, 1, 1.5])))
        self._look = Figure(rng) if cutout is None else Cutout(cutout)
        weave = rng.normal(1, rng.choice([0, 0.1, 0.25]), (32, 32)).astype(np.float32)
        self._cloth = np.clip(weave, 0.3, 1.5)
        self._shade = rng.uniform(0.03, 0.3) if rng.random() < 0.1 else rng.uniform(0.7, 1)  # backlit, or not
        self._rest_m = Body(rng, sway=0).joints_m(Track.still(np.zeros(2)), 0)

    def joints_m(self, track: Track, t_s: float) -> np.ndarray:
        """Where the joints are drawn. A seated or lying photo has them lower down."""
        if isinstance(self._look, Figure):
            return self._body.joints_m(track, t_s)
        return np.asarray(self._bent_m(track, t_s)[0] * (1, self._look.filled, 1))

    def _bent_m(self, track: Track, t_s: float) -> tuple[np.ndarray, np.ndarray]:
        """A photo's joints, and where they rest. It cannot turn, so its limbs keep their sides."""
        right, away = track.at(track.position_m, t_s)
        rest_m = self._rest_m + np.array([right, 0, away])
        pose_m = self._body.pose(track, t_s) * self._body.height_m
        pose_m[:, 0] += pose_m[:, 2] * np.sin(track.at(track.heading_rad, t_s))
        return rest_m + 0.8 * (pose_m - self._rest_m), rest_m

    def sprite(self, track: Track, t_s: float, view: View) -> Sprite | None:
        sprite = self._lit(track, t_s, view)
        if sprite:
            sprite.rgba[:] = cv2.multiply(sprite.rgba, np.array([*[self._shade] * 3, 1]))
        return sprite

    def _lit(self, track: Track, t_s: float, view: View) -> Sprite | None:
        if isinstance(self._look, Cutout):
            return self._look.sprite(*self._bent_m(track, t_s), view)
        joints_m = self.joints_m(track, t_s)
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
    outlines: list[np.ndarray]  # each photo's pixels as NOBODY, MAYBE or SURELY
    people: list[np.ndarray]  # premultiplied RGBA

    @classmethod
    def load(cls, photos: list[datasets.Photo], kept: Path) -> "Props":
        """Outlining people takes minutes, so the result is kept in a file."""
        if not kept.exists():
            outlines, people = outline_people(photos)
            np.savez_compressed(partial := kept.with_suffix(".partial.npz"), *outlines, *people)
            partial.replace(kept)
        with np.load(kept) as file:
            arrays = list(file.values())
        return cls(photos, arrays[: len(photos)], arrays[len(photos) :])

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
        if rng.random() < 0.04:  # lying down
            cutout = np.pad(np.rot90(cutout)[-HEIGHT_PX:], [(HEIGHT_PX, 0), (0, 0), (0, 0)])[-HEIGHT_PX:]
        return Actor(rng, np.ascontiguousarray(cutout[:, :: rng.choice([-1, 1])]))

    def thing(self, rng: np.random.Generator) -> Actor:
        return Actor(rng, (cut_thing if rng.random() < 0.6 else cut_furniture)(rng, self.nobody(rng)))
