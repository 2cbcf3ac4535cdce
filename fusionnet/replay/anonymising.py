"""A recording's events with nobody to recognise and nothing to overhear."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from fusionnet.replay.setup import Setup
from sensors.payloads.decoder import Decoder
from sensors.payloads.envelope import Decoded, PayloadError, stamped
from sensors.payloads.format import Format
from sensors.payloads.imu import encode_motion
from sensors.payloads.jpeg import decode_frame, encode_frame
from sensors.payloads.sound import PcmFormat, encode_sound
from sensors.recordings.events import Event, Input, Start
from sensors.samples import KINDS, Frame, Motion, Sound
from sensors.topics import is_name

MARK = "anonymised"  # in the setup of each `Start`
_BLOCKS, _BLOCK_PX = 24, 16  # along the longer side; a face that fills a quarter of that gets six
_LEVELS_PER_S = 10
_MOST_DEVICES = 256


class Anonymiser:
    """Each payload is made anew from its samples, so that no metadata and nothing unread comes through."""

    def __init__(self) -> None:
        self._random, self._bare_pcm = np.random.default_rng(), PcmFormat()
        self._decoder = lru_cache(_MOST_DEVICES)(lambda kind, _device, bare_pcm: Decoder(kind, bare_pcm))

    def of(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Start):  # its snapshot holds pictures of the room, and the latest sound
                self._bare_pcm = Setup.of(event).settings.streams.bare_pcm
                yield replace(event, setup=event.setup | {MARK: True}, snapshot=b"")
            elif not isinstance(event, Input):
                yield event
            elif (source := event.source).kind in KINDS and is_name(source.device):
                decoder = self._decoder(source.kind, source.device, self._bare_pcm)
                with suppress(PayloadError):
                    if (decoded := decoder.decode(event.payload, source.form)).samples:
                        native = replace(source, form=Format(lag_ns=source.form.lag_ns))
                        yield replace(event, source=native, payload=self._payload(decoded))

    def _payload(self, decoded: Decoded) -> bytes:
        match decoded.samples[0]:
            case Frame() as frame:
                data = encode_frame(_mosaic(frame))
            case Sound() as sound:
                data = encode_sound(self._hiss(sound))
            case _:
                rows = [sample.axes for sample in decoded.samples if isinstance(sample, Motion)]
                return encode_motion(decoded.stamps_ns or [None] * len(rows), rows)
        return stamped(data, max(decoded.stamps_ns[0], 0)) if decoded.stamps_ns else data

    def _hiss(self, sound: Sound) -> Sound:
        """Fresh noise, as loud as the sound was."""
        pieces = np.array_split(sound.samples, max(len(sound.samples) * _LEVELS_PER_S // sound.rate_hz, 1))
        noise = [self._random.normal(0, piece.std(), len(piece)) for piece in pieces]
        return Sound(np.concatenate(noise), sound.rate_hz)


def _mosaic(frame: Frame) -> np.ndarray:
    """Of the whole picture, since any detector misses some people."""
    picture = decode_frame(frame, 2 * _BLOCKS)
    blocks = [max(round(_BLOCKS * side / max(picture.shape[:2])), 1) for side in picture.shape[1::-1]]
    coarse = cv2.resize(picture, blocks, interpolation=cv2.INTER_AREA)
    return cv2.resize(coarse, None, fx=_BLOCK_PX, fy=_BLOCK_PX, interpolation=cv2.INTER_NEAREST)
