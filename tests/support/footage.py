"""Real footage, and what can happen to it. None of this shares code with training's own effects."""

from functools import cache
from itertools import islice

import cv2
import numpy as np

from fusionnet.offline import classify
from sensors.feed import camera_feed
from sensors.files.video import read_pictures
from tests.support.made import S

CLIP = "visitors/one-by-one.mp4"
EMPTY, STANDING = 30, 120  # frames of the clip, whose first visit lasts from 60 to 198


@cache
def gallery(data, frames=224):
    return [cv2.resize(picture, (448, 252)) for _, picture in islice(read_pictures(data / CLIP), frames)]


def filmed(pictures, frames_per_s=10, effect=None):
    """As a camera's messages. An effect takes a picture and its time in seconds."""
    return camera_feed(
        (n * S // frames_per_s, effect(picture, n / frames_per_s) if effect else picture)
        for n, picture in enumerate(pictures)
    )


def heard(bundle, messages, settings=None):
    return [(reading.t, reading.state) for reading in classify(messages, bundle, settings)]


def between(moments, start_s, end_s):
    return {state for t, state in moments if start_s <= t < end_s}


def to_and_fro(pictures, count):
    there_and_back = [*pictures, *pictures[-2:0:-1]]
    return [there_and_back[n % len(there_and_back)] for n in range(count)]


@cache
def _noise(shape):
    return np.random.default_rng(0).standard_normal((shape[0] + 64, shape[1] + 64, 3), np.float32)


def grainy(picture, t_s, gain=1.0, deviation=2.0):
    top, left = np.random.default_rng(round(t_s * 1000)).integers(64, size=2)
    noise = _noise(picture.shape)[top:, left:][: len(picture), : picture.shape[1]]
    return (picture * np.asarray(gain, np.float32) + deviation * noise).clip(0, 255).astype(np.uint8)


def dim(picture, t_s):
    return grainy(picture, t_s, 0.15, 5)


def grey(picture, _):
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def _across_and_down(picture):
    return np.meshgrid(
        *(np.linspace(0, 1, side, dtype=np.float32) for side in picture.shape[1::-1]), sparse=True
    )


def infrared(picture, t_s):
    """Red alone, with dark cloth made pale, under a lamp beside the lens."""
    x, y = _across_and_down(picture)
    lit = 255 * np.sqrt(picture[..., 0] / np.float32(255)) * (1 - 1.3 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))
    return grey(grainy(np.dstack([lit] * 3), t_s, deviation=6), t_s)


def backlit(picture, t_s):
    """The wall burns out, and all else is nearly black."""
    curve = 255 / (1 + np.exp((185 - np.arange(256)) / 14))
    return grainy(cv2.LUT(picture, curve.astype(np.uint8)), t_s)


def colour_fades(picture, t_s):
    return grainy(picture, t_s, 0.6 + 0.4 * np.sin(t_s * np.array([0.9, 0.55, 0.35]) + (0, 2, 4)))


def flashes(picture, t_s):
    return grainy(picture, t_s, 1.8 if t_s % 1.3 > 1.05 else 0.35)


def projection(picture, t_s):
    """Coloured waves roll over the whole room, visitors included, and a bright disc sweeps through."""
    x, y = _across_and_down(picture)
    waves = [np.sin(k * x + 2 * t_s + k) * np.cos(9 * y - 1.3 * t_s + k) for k in (11, 17, 23)]
    disc = (x - 0.5 - 0.4 * np.float32(np.sin(0.8 * t_s))) ** 2 + (0.56 * (y - 0.4)) ** 2 < 0.015
    thrown = 0.5 + 0.5 * np.dstack(waves) + disc[..., None]
    return grainy(picture * (0.45 + 0.45 * thrown) + 35 * thrown, t_s)


def nudged(picture, shift, turn_deg):
    """As a camera sees it after a knock. With no knock it sees the middle, so that no border shows."""
    height, width = picture.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn_deg, 1.2)
    matrix[:, 2] += np.multiply(shift, (width, height))
    return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def hung(picture, shown, box):
    """With another picture shown in a box of fractions."""
    left, top, right, bottom = (np.array(box) * np.tile(picture.shape[1::-1], 2)).astype(int)
    result = picture.copy()
    result[top:bottom, left:right] = cv2.resize(shown, (right - left, bottom - top))
    return result


def portrait(data):
    """The man in one of the test rooms."""
    picture = next(read_pictures(data / "people-clips/rooms/cavignal.mp4"))[1]
    return picture[:, : picture.shape[1] * 2 // 5]
