"""Microphone payloads: a WAV chunk, or bare PCM."""

import io
import re
import struct
import wave
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sensors.payloads.envelope import MAX_SPAN_S, PayloadError
from sensors.samples import Sound

MIN_RATE_HZ, MAX_RATE_HZ = 8_000, 192_000
MAX_CHANNELS = 32
_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_TEXT = re.compile(rb"[ -~\t\r\n]+")
_MAX_CHUNKS = 32
_LOUDEST = 1000  # float WAV may pass full scale, but not by 60 dB
# Files that would play as loud noise if taken for PCM.
_OTHER_FORMATS = {
    b"OggS": "Ogg",
    b"fLaC": "FLAC",
    b"ID3\x03": "MP3",
    b"ID3\x04": "MP3",
    b"\x1a\x45\xdf\xa3": "WebM",
    b"\xff\xd8\xff\xe0": "a JPEG",
    b"\xff\xd8\xff\xe1": "a JPEG",
}


@dataclass(frozen=True)
class PcmFormat:
    rate_hz: int = 44_100
    channels: int = 1
    bits: int = 16
    floating: bool = False


def read_sound(data: bytes, bare: PcmFormat) -> Sound:
    """`bare` describes data that has no WAV header."""
    if data[:4] in _OTHER_FORMATS:
        raise PayloadError(f"this is {_OTHER_FORMATS[data[:4]]}; send WAV or bare PCM")
    # At 8 bits, quiet sound can be all letters.
    if _TEXT.fullmatch(data) and (bare.bits > 8 or data[:1] in b"{["):
        raise PayloadError('this is text; send WAV, bare PCM or {"t":…,"data":"<base64>"}')
    layout, pcm = _read_wav(data) if data.startswith(b"RIFF") else (bare, data)
    if layout is bare and (bare.bits, bare.channels) == (16, 1) and _is_left_justified(pcm):
        raise PayloadError(
            'this is 24-bit sound in 32-bit words; map it with preset = "inmp441", or send 16 bits'
        )
    frame_bytes = layout.channels * layout.bits // 8
    if not pcm:
        raise PayloadError("the chunk holds no sound")
    if len(pcm) % frame_bytes:
        raise PayloadError(f"{len(pcm)} bytes is not a whole number of {frame_bytes}-byte samples")
    if len(pcm) > MAX_SPAN_S * layout.rate_hz * frame_bytes:
        raise PayloadError(f"the chunk is longer than {MAX_SPAN_S} s; send it in pieces")
    samples = _to_float(pcm, layout).reshape(-1, layout.channels)
    return Sound(samples.mean(1) if layout.channels > 1 else samples[:, 0], layout.rate_hz)


def encode_sound(sound: Sound) -> bytes:
    """A 16-bit WAV chunk."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, sound.rate_hz, 0, "NONE", ""))
        writer.writeframes(np.clip(np.round(sound.samples * 32768), -32768, 32767).astype("<i2").tobytes())
    return file.getvalue()


def _is_left_justified(pcm: bytes) -> bool:
    """As an I2S microphone's words are. Taken for 16 bits, every other sample would be loud noise."""
    if len(pcm) < 128:
        return False
    low, high = np.frombuffer(pcm, "<i2", min(len(pcm) // 4, 128) * 2).reshape(-1, 2).T.astype(np.int32)
    if not (low & 0xFF).any():
        return bool(np.ptp(low) and np.ptp(high) and (high & 0xFF).any())
    return bool(np.abs(low).mean() > max(8000, 5 * np.abs(high).mean()))


def _read_wav(data: bytes) -> tuple[PcmFormat, bytes]:
    """The standard library's reader refuses float and extensible WAV, which recorders often write."""
    layout = None
    at = 12
    for _ in range(_MAX_CHUNKS):
        if at + 8 > len(data):
            break
        name, length = struct.unpack_from("<4sI", data, at)
        body = data[at + 8 : at + 8 + length]
        if name == b"fmt " and len(body) >= 16:
            layout = _read_format(body[:26])
        elif name == b"data" and layout:
            return layout, body if length else data[at + 8 :]  # a stream cannot know its length
        at += 8 + length + length % 2
    raise PayloadError("the WAV header is cut short or damaged")


@lru_cache(64)
def _read_format(body: bytes) -> PcmFormat:
    codec, channels, rate_hz, _, _, bits = struct.unpack_from("<HHIIHH", body)
    if codec == _EXTENSIBLE:
        codec = int.from_bytes(body[24:26], "little")
    if bits not in {_INTEGER: (8, 16, 24, 32), _FLOAT: (32, 64)}.get(codec, ()):
        raise PayloadError(f"WAV format {codec} with {bits} bits is not supported; send 16-bit PCM")
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise PayloadError(f"the WAV's rate of {rate_hz} Hz is not within {MIN_RATE_HZ} to {MAX_RATE_HZ}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise PayloadError(f"the WAV has {channels} channels; the limit is {MAX_CHANNELS}")
    return PcmFormat(rate_hz, channels, bits, codec == _FLOAT)


def _to_float(pcm: bytes, layout: PcmFormat) -> np.ndarray:
    width = layout.bits // 8
    if layout.floating:
        samples = np.frombuffer(pcm, f"<f{width}")
        if not (np.abs(samples) <= _LOUDEST).all():
            raise PayloadError("the WAV holds samples that are not numbers from -1 to 1")
        return samples.astype(np.float32)
    if width == 1:
        return np.frombuffer(pcm, np.uint8).astype(np.float32) / 128 - 1
    if width == 3:
        pcm, width = np.pad(np.frombuffer(pcm, np.uint8).reshape(-1, 3), ((0, 0), (1, 0))).tobytes(), 4
    return np.frombuffer(pcm, f"<i{width}").astype(np.float32) / np.float32(2 ** (8 * width - 1))
