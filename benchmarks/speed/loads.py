"""The streams that every contender is given. Each is made once, and kept under build/."""

import os
import pickle
from functools import cache
from itertools import islice, pairwise, takewhile
from pathlib import Path

import cv2
import numpy as np

from sensors.feed import camera_feed, merged, mic_feed
from sensors.files.video import read_pictures
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.samples import Sound
from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT
from tests.support import footage

KEPT = Path(__file__).parents[2] / "build/loads"
FRAMES = 1394  # all of the clip


def clip():
    return Path(os.environ["FUSIONNET_DATA"]) / footage.CLIP


def _shots(name):
    pictures = (picture for _, picture in read_pictures(clip()))
    if name != "restless":
        return pictures
    # Only those frames in which much has changed since the one before, so that nothing ever holds still.
    pairs = pairwise(pictures)
    return footage.to_and_fro(
        [now for before, now in pairs if (cv2.absdiff(before, now) > 25).mean() > 0.01], FRAMES
    )


def _filmed(shots, size_px, frames_per_s):
    """Consecutive frames, each with fresh sensor noise."""
    cv2.setRNGSeed(0)
    noise = np.empty((size_px[1], size_px[0], 3), np.float32)
    for index, picture in enumerate(shots):
        cv2.randn(noise.reshape(len(noise), -1), 0, 2)
        yield index * 10**9 // frames_per_s, cv2.add(cv2.resize(picture, size_px), noise, dtype=cv2.CV_8U)


def _made(name):
    is_small = name == "small"
    shots = islice(_shots(name), FRAMES // 3 if is_small else None)
    frames = list(camera_feed(_filmed(shots, *(((640, 480), 10) if is_small else ((1280, 720), 30)))))
    mic, imu = (simulate([*VISIT] * 2, kinds=[kind]) for kind in ("mic", "imu"))
    if is_small:
        chunks = (read_sound(one.data, PcmFormat()).samples for one in mic)
        mic = mic_feed(Sound(cv2.resize(chunk[None], (320, 1))[0], 16_000) for chunk in chunks)
    return list(takewhile(lambda one: one.sent_ns <= frames[-1].sent_ns, merged([frames, mic, imu])))


@cache
def load(name="usual", seconds=None):
    """`usual` and `restless` are 720p at 30 fps with 44.1 kHz sound; `small` is VGA at 10 fps with 16 kHz."""
    if not (path := KEPT / f"{name}.pickle").exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(_made(name)))
    return [one for one in pickle.loads(path.read_bytes()) if not seconds or one.sent_ns < seconds * 1e9]


def frames_of(messages):
    return [one for one in messages if one.kind == "camera"]
