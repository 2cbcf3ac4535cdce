"""Two pictures of one room, for teaching the CNN where people are and what has changed."""

from dataclasses import dataclass

import cv2
import numpy as np

from fusionnet.training.camera.cutouts import read_photo
from fusionnet.training.camera.light import Light
from fusionnet.training.camera.props import Actor, Props, random_view, spot_in_view, tilt_and_flip
from fusionnet.training.camera.silhouettes import MAYBE, NOBODY, SURELY
from sensors.preprocessing.camera import squared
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
    if rng.random() < 0.4:
        (room, known), actors = _photo(rng, props, view), rng.integers(0, 3)
    else:
        room, actors = props.room(rng, view, distance_m), rng.integers(1, 5)
        known = np.zeros((*room.shape[:2], 3), np.float32)
    pictures, layers = [room, room.copy()], [known, known.copy()]
    for _ in range(actors):
        is_person = rng.random() < 0.7
        actor = props.person(rng, drawn_share=0.25) if is_person else props.thing(rng)
        _place(rng, actor, is_person, view, distance_m, pictures, layers)

    matrix = tilt_and_flip(rng, room.shape)
    slide = props.nobody(rng)
    lights = [Light(rng, slide), Light(rng, slide)]
    lights[1].grey, lights[1].blur, lights[1].vignette = lights[0].grey, lights[0].blur, lights[0].vignette
    shots, cells = [], []
    for picture, layer, light in zip(pictures, layers, lights, strict=True):
        matrix[:, 2] += rng.normal(0, 0.3, 2)  # no mount is perfectly rigid
        shots.append(light.apply(_squeezed(picture, matrix, size), rng.uniform(0, 100)))
        cells.append(_cells(layer, matrix, grid))
    surely, maybe, changed = np.moveaxis(np.array(cells), -1, 0)
    return Pair(np.array(shots), _target(surely, maybe), _target(changed.max(0), _spread(changed.max(0))))


def compose_single(
    rng: np.random.Generator, props: Props, size: int, grid: int
) -> tuple[np.ndarray, np.ndarray]:
    """A real photo under some light, and its person target."""
    picture, known = _photo(rng, props, random_view(rng)[0])
    matrix, light = tilt_and_flip(rng, picture.shape), Light(rng, props.nobody(rng))
    surely, maybe, _ = cv2.split(_cells(known, matrix, grid))
    return light.apply(_squeezed(picture, matrix, size), rng.uniform(0, 100)), _target(surely, maybe)


def _photo(rng: np.random.Generator, props: Props, view: View) -> tuple[np.ndarray, np.ndarray]:
    """A random crop or shrunken copy, and three layers: surely a person, maybe one, and changed."""
    index = rng.integers(len(props.photos))
    picture, outline = read_photo(props.photos[index]), props.outlines[index]
    size, canvas = np.array(picture.shape[1::-1]), np.array([view.width_px, view.height_px])
    zoom = (canvas / size).max() * np.exp(rng.uniform(-0.85, 0.3) + rng.normal(0, 0.07, 2))
    zoomed = (size * zoom).round().astype(int)
    picture = cv2.resize(picture, zoomed.tolist(), interpolation=cv2.INTER_AREA)
    left, top = ((canvas - zoomed) * rng.random(2)).astype(int)
    matrix = np.array([[1.0, 0, left], [0, 1, top]])
    picture, outline = (
        cv2.warpAffine(layer, matrix, canvas.tolist(), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        for layer in (picture, cv2.resize(outline, zoomed.tolist(), interpolation=cv2.INTER_NEAREST_EXACT))
    )
    if zoomed[1] < canvas[1]:  # mirrored above and below, people would be upside down
        rows = np.r_[:top, top + zoomed[1] : canvas[1]]
        picture[rows], outline[rows] = cv2.resize(props.nobody(rng), canvas.tolist())[rows], NOBODY
    return picture, np.dstack([outline == SURELY, outline >= MAYBE, outline > SURELY]).astype(np.float32)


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
    before_s = float(rng.choice([np.nan, t_s, t_s + 1], p=[0.7, 0.15, 0.15]))
    hidden_from = rng.uniform(0.35, 0.8) if rng.random() < 0.3 else 1  # behind a table, say
    covered = np.zeros((2, *pictures[0].shape[:2]), np.float32)
    for picture, layer, cover, moment_s in zip(pictures, layers, covered, (before_s, t_s), strict=True):
        sprite = None if np.isnan(moment_s) else actor.sprite(track, moment_s, view)
        if sprite is None:
            continue
        sprite.rgba[int(hidden_from * len(sprite.rgba)) :] = 0
        sprite.paste(picture)
        cover[sprite.window] = sprite.rgba[..., 3] / 255
        person = layer[sprite.window][..., :2]
        person += cover[sprite.window][..., None] * (float(is_person) - person)
    if before_s != t_s:
        layers[1][..., 2] = np.maximum(
            layers[1][..., 2], np.maximum(np.abs(covered[0] - covered[1]), 0.2 * covered[1])
        )


def _squeezed(layer: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    turned = cv2.warpAffine(layer, matrix, layer.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return squared(turned, size)


def _cells(layer: np.ndarray, matrix: np.ndarray, grid: int) -> np.ndarray:
    """As `_squeezed`, but turned at half size, which is far quicker."""
    height, width = layer.shape[:2]
    half = cv2.resize(layer[:, : width // 2 * 2], (width // 2, height // 2))
    return cv2.resize(
        _squeezed(half, matrix / (1, 1, 2), 4 * grid), (grid, grid), interpolation=cv2.INTER_AREA
    )


def _spread(cells: np.ndarray) -> np.ndarray:
    return cv2.dilate(cells, np.ones((3, 3), np.uint8))


def _target(surely: np.ndarray, maybe: np.ndarray) -> np.ndarray:
    return np.where(surely > 0.3, 1, np.where(maybe > 0.05, UNKNOWN, 0)).astype(np.float32)
