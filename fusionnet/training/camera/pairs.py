"""Two pictures of one room, for teaching the CNN where people are and what has changed."""

from dataclasses import dataclass

import cv2
import numpy as np

from fusionnet.training.camera.cutouts import overlap, read_photo
from fusionnet.training.camera.light import Light
from fusionnet.training.camera.props import Actor, Props, random_view, spot_in_view, tilt_and_flip
from fusionnet.training.datasets import Photo
from sensors.simulator.track import Route
from sensors.simulator.view import View

UNKNOWN = -1.0  # a target that the loss skips


@dataclass(frozen=True)
class Pair:
    pictures: np.ndarray  # (2, size, size, 3)
    person: np.ndarray  # (2, grid, grid): 1, 0 or UNKNOWN
    changed: np.ndarray  # (grid, grid): 1, 0 or UNKNOWN


def compose_pair(rng: np.random.Generator, props: Props, size: int, grid: int) -> Pair:
    """Light differs between the two and is no change. People and things that come, go or shift are."""
    view, distance_m = random_view(rng)
    real = rng.random() < 0.7
    if real:
        room, known = _photo(rng, props.photos[rng.integers(len(props.photos))], view)
    else:
        room = props.room(rng, view, distance_m)
        known = np.zeros((*room.shape[:2], 2), np.float32)
    pictures = [room, room.copy()]
    layers = [np.dstack([known, np.zeros(room.shape[:2], np.float32)]) for _ in pictures]
    for _ in range(rng.integers(0, 2) if real else rng.integers(1, 4)):
        is_person = rng.random() < 0.7
        actor = props.person(rng, drawn_share=0.3) if is_person else props.thing(rng)
        _place(rng, actor, is_person, view, distance_m, pictures, layers)

    matrix = tilt_and_flip(rng, room.shape)
    slide = props.nobody(rng)
    lights = [Light(rng, slide), Light(rng, slide)]
    lights[1].grey, lights[1].blur = lights[0].grey, lights[0].blur
    shots, cells = [], []
    for picture, layer, light in zip(pictures, layers, lights, strict=True):
        matrix[:, 2] += rng.normal(0, 0.3, 2)  # no mount is perfectly rigid
        shots.append(light.apply(_squeezed(picture, matrix, size), rng.uniform(0, 100)))
        cells.append(_squeezed(layer, matrix, grid))
    surely, maybe, changed = np.moveaxis(np.array(cells), -1, 0)
    return Pair(np.array(shots), _target(surely, maybe), _target(changed.max(0), _spread(changed.max(0))))


def _photo(rng: np.random.Generator, photo: Photo, view: View) -> tuple[np.ndarray, np.ndarray]:
    """A random crop or shrunken copy, and two layers: surely a person, and maybe one."""
    picture = read_photo(photo)
    size = np.array(picture.shape[1::-1])
    known = np.zeros((size[1], size[0], 2), np.uint8)
    for box in photo.boxes:
        left, top, right, bottom = (box * np.tile(size, 2)).round().astype(int)
        known[top:bottom, left:right, 1] = 1
    areas = (photo.boxes[:, 2:] - photo.boxes[:, :2]).prod(1)
    for box in photo.boxes:
        crowd = (overlap(box, photo.boxes) > 0.8 * areas).sum() > 4
        if not crowd:  # a box's corners are mostly background, so only its middle is sure
            centre, half = (box[:2] + box[2:]) / 2 * size, (box[2:] - box[:2]) * size * (0.33, 0.43)
            cv2.ellipse(known, centre.astype(int).tolist(), half.astype(int).tolist(), 0, 0, 360, (1, 1), -1)
    canvas = np.array([view.width_px, view.height_px])
    zoom = (canvas / size).max() * np.exp(rng.uniform(-0.55, 0.3))
    matrix = np.column_stack([np.eye(2) * zoom, (canvas - size * zoom) * rng.random(2)])
    picture, known = (
        cv2.warpAffine(layer, matrix, canvas.tolist(), borderMode=cv2.BORDER_REFLECT)
        for layer in (picture, known.astype(np.float32))
    )
    return picture, known


def _place(
    rng: np.random.Generator,
    actor: Actor,
    is_person: bool,
    view: View,
    distance_m: float,
    pictures: list[np.ndarray],
    layers: list[np.ndarray],
) -> None:
    """Pastes an actor into the second picture, and sometimes into the first, moved or not."""
    route = Route(spot_in_view(rng, view, distance_m))
    lively = rng.random() < 0.2
    route.go(route.here_m + rng.normal(0, rng.choice([0.2, 1.5]), 2), 2, rng.random(), float(lively))
    track, t_s = route.track(), rng.uniform(0.3, 1)
    before_s = rng.choice([np.nan, t_s, t_s + 1], p=[0.7, 0.15, 0.15])
    hidden_from = rng.uniform(0.45, 0.8) if rng.random() < 0.25 else 1  # behind a table, say
    covered = np.zeros((2, *pictures[0].shape[:2]), np.float32)
    for picture, layer, cover, moment_s in zip(pictures, layers, covered, (before_s, t_s), strict=True):
        sprite = None if np.isnan(moment_s) else actor.sprite(track, moment_s, view)
        if sprite is None:
            continue
        sprite.rgba[int(hidden_from * len(sprite.rgba)) :] = 0
        sprite.paste(picture)
        cover[sprite.window] = sprite.rgba[..., 3] / 255
        layer[..., :2] += cover[..., None] * (float(is_person) - layer[..., :2])
    if before_s != t_s:
        layers[1][..., 2] = np.maximum(
            layers[1][..., 2], np.maximum(np.ptp(covered, axis=0), 0.2 * covered[1])
        )


def _squeezed(layer: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    turned = cv2.warpAffine(layer, matrix, layer.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(turned, (size, size), interpolation=cv2.INTER_AREA)


def _spread(cells: np.ndarray) -> np.ndarray:
    return cv2.dilate(cells, np.ones((3, 3), np.uint8))


def _target(surely: np.ndarray, maybe: np.ndarray) -> np.ndarray:
    return np.where(surely > 0.35, 1, np.where(maybe > 0.05, UNKNOWN, 0)).astype(np.float32)
