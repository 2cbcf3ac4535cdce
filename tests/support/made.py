"""Small inputs that the tests make for themselves."""

import json
import struct
import wave
from dataclasses import replace

import av
import numpy as np

from fusionnet.inference.reading import Reading
from fusionnet.states import STATES
from sensors.payloads.envelope import stamped
from sensors.payloads.jpeg import encode_frame

MS = 1_000_000
S = 1000 * MS
AT_REST = {"ax": 0, "ay": 0, "az": 9.81, "gx": 0, "gy": 0, "gz": 0}


def jpeg(level=128, size=(64, 48)):
    return encode_frame(np.full((size[1], size[0], 3), level, np.uint8))


def imu(*times_s, **axes):
    """A batch at these times, or one sample with no time."""
    return json.dumps([AT_REST | axes | {"t": t} for t in times_s] or AT_REST | axes).encode()


def pcm(samples):
    return (np.asarray(samples) * 32767).astype("<i2").tobytes()


def wav(codec, channels, rate_hz, bits, data, extra=b""):
    form = struct.pack("<HHIIHH", codec, channels, rate_hz, 0, 0, bits)
    return b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0" + form + extra + b"data" + struct.pack("<I", len(data)) + data


def write_wav(path, samples, rate_hz, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate_hz, 0, "NONE", ""))
        file.writeframes(pcm(np.repeat(samples, channels)))
    return path


def write_video(path, pictures, frames_per_s=10, start_s=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=frames_per_s, options={"qmax": "3"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for index, picture in enumerate(pictures, start_s * frames_per_s):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def moments(readings, start_s=0.0):
    """From readings as JSON."""
    return [(reading["t"] - start_s, reading["state"]) for reading in readings]


def flash_clap_and_tap(lags_ns):
    """Two quiet seconds with one event at 1 s, as (arrival, kind, payload) in order of arrival.

    Each stream is late by its own lag, and the messages that carry the event overtake those before them.
    """
    rng, deliveries = np.random.default_rng(0), []
    for t_ns in range(0, 2 * S, 10 * MS):
        since_ms = (t_ns - S) // MS
        payloads = {
            "camera": stamped(jpeg(250 if since_ms == 0 else 40), t_ns),
            "mic": stamped(pcm(rng.normal(0, 0.2 if since_ms == 0 else 0.002, 441)), t_ns),
            "imu": imu(t_ns / S, az=9.81 + {-10: 1, 0: 6, 10: 1}.get(since_ms, 0)),
        }
        shuffle_ns = {-10: 8 * MS, 0: -8 * MS}.get(since_ms, 0)
        deliveries += [
            (t_ns + lags_ns[kind] + shuffle_ns, kind, payload) for kind, payload in payloads.items()
        ]
    return sorted(deliveries)


def reading(state="Idle", dwell=0.0, **fields):
    empty = Reading(0, "Idle", 0, dict.fromkeys(STATES, 0.0), None, None, 0, None, None, 0, 0, 0, {}, None)
    return replace(empty.held_in(state, dwell), **fields)
