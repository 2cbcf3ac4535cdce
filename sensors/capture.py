"""Webcams, microphones and network cameras, read as the messages of a well-behaved device."""

import os
import re
import socket
import ssl
import sys
import time
import uuid
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import certifi
from av.container import InputContainer

from sensors.alignment.clocks import DeviceClock
from sensors.feed import Message
from sensors.files.video import upright
from sensors.payloads.jpeg import encode_frame
from sensors.payloads.sound import encode_sound
from sensors.preprocessing.blocks import Metronome
from sensors.samples import SECOND_NS, Kind, Sound

LONGEST_SIDE_PX = 640  # the network sees 224
_RATE_HZ, _CHUNK_SAMPLES = 16_000, 640  # the network hears nothing above 3400 Hz
_OPEN_S, _READ_S = 10, 5
_NEVER_UNIX = -(10**19)  # an epoch by which no stream's own clock can pass for a trusted one
_SOUND_CARDS = Path("/dev/snd")
_PRIVACY = {
    "avfoundation": "your terminal in System Settings > Privacy & Security",
    "dshow": "desktop apps in Settings > Privacy & security",
}
_URL = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)


class CaptureError(Exception):
    """A source cannot be read just now. The text names it, without any password."""


@dataclass(frozen=True)
class Capture:
    kind: Kind
    location: str
    format: str | None  # FFmpeg's name for it

    @classmethod
    def parse(cls, kind: Kind, text: str) -> "Capture":
        """A URL, FORMAT:NAME for any input device of FFmpeg's, or a device of this system's usual kind."""
        prefix, colon, rest = text.partition(":")
        if _URL.match(text):
            return cls(kind, prefix.lower() + colon + rest, None)
        if "://" in text or "@" in text or os.path.isfile(text):  # noqa: PTH113 - Path raises for a long one
            raise ValueError(
                "use a device, or an rtsp:// or http:// address; files go to --video and --audio"
            )
        if prefix == "lavfi":  # it would run as fast as it can
            return cls(kind, f"{rest},{'realtime' if kind == 'camera' else 'arealtime'}", prefix)
        if colon and prefix in ("v4l2", "alsa", "oss", "avfoundation", "dshow"):
            return cls(kind, rest, prefix)
        if sys.platform == "darwin":
            return cls(kind, f"{text}:none" if kind == "camera" else f"none:{text}", "avfoundation")
        if sys.platform == "win32":
            raise ValueError(f'name the device as in "dshow:{"video" if kind == "camera" else "audio"}=NAME"')
        if kind == "camera" and not re.fullmatch(r"\d+|/.*", text):
            raise ValueError("a camera is a number, a path under /dev, or an rtsp:// or http:// address")
        if kind == "camera":
            return cls(kind, f"/dev/video{text}" if text.isdecimal() else text, "v4l2")
        return cls(kind, f"plughw:{text}" if text.isdecimal() else text, "alsa")

    def __str__(self) -> str:
        """Of an address, only its host: cameras take a password before it, in the path and in the query."""
        if self.format:
            return self.location
        scheme, authority, rest = re.split(r"://([^/?#]*)", self.location, maxsplit=1)
        is_cut = "@" in rest and "@" not in authority  # perhaps by a slash in the password
        return f"{scheme}://{'…' if is_cut else authority.rpartition('@')[2]}"

    def messages(self, frames_per_s: int) -> Iterator[Message]:
        """Timed by the monotonic clock. It ends only with a CaptureError."""
        try:
            with self._open() as container:
                if not (container.streams.video if self.kind == "camera" else container.streams.audio):
                    raise CaptureError(f"{self} has no {'video' if self.kind == 'camera' else 'sound'}")
                yield from _pictures(container, frames_per_s) if self.kind == "camera" else _sounds(container)
        except (av.FFmpegError, ValueError) as error:
            cause = (
                "no answer"
                if isinstance(error, av.ExitError)
                else getattr(error, "strerror", "not supported")
            )
            # From nothing, since the cause quotes the password.
            raise CaptureError(f"cannot read {self} ({cause}){self._remedy(error)}") from None
        raise CaptureError(f"{self} stopped sending")

    def _remedy(self, error: Exception) -> str:
        """ALSA and macOS report a refusal as they do any other failure."""
        thing, group = ("camera", "video") if self.kind == "camera" else ("microphone", "audio")
        cards = list(_SOUND_CARDS.glob("pcm*c")) if self.format == "alsa" else []
        if self.format in _PRIVACY:
            return f"; if permission was denied, allow {_PRIVACY[self.format]} > {thing.title()}"
        if (self.format and isinstance(error, PermissionError)) or (
            cards and not any(os.access(card, os.R_OK | os.W_OK) for card in cards)
        ):
            return (
                f"; this account has no permission to use the {thing}, "
                f"so run `sudo usermod -aG {group} $USER` and log in again"
            )
        if self.format in ("v4l2", "alsa"):
            return f"; check that a {thing} is plugged in, and that no other program is using it"
        return ""

    def _open(self) -> InputContainer:
        options = {"analyzeduration": "500000"}
        if self.location.startswith("rtsp"):
            options["rtsp_transport"] = "tcp"  # lost packets smear a picture, which looks like motion
        elif self.format is None and self.kind == "camera":
            options["use_wallclock_as_timestamps"] = "1"  # MJPEG has no times, and FFmpeg would make some up
        elif self.format == "avfoundation":
            options["framerate"] = "30"
        if self.location.startswith(("https", "rtsps")):  # FFmpeg may trust any certificate, and knows no CA
            options |= {
                "tls_verify": "1",
                "ca_file": ssl.get_default_verify_paths().cafile or certifi.where(),
            }
        # PyAV's own ALSA looks for its settings in the folder where it was built.
        os.environ.setdefault("ALSA_CONFIG_DIR", "/usr/share/alsa")
        return av.open(self.location, "r", self.format, options, timeout=(_OPEN_S, _READ_S))


def default_name(captures: Sequence[Capture]) -> str:
    """The same on every run, and apart for two cameras, or for two computers that kept their default name."""
    mark = zlib.crc32(repr([uuid.getnode(), *(capture.location for capture in captures)]).encode())
    return f"{socket.gethostname()[:40]}-{mark % 2**16:04x}"


def _timed(container: InputContainer, **stream: int) -> Iterator[tuple[int, Any]]:
    """Each frame with the moment of its capture: the source's own time, anchored to this computer's."""
    clock = DeviceClock()
    for packet in container.demux(**stream):
        now_ns = time.monotonic_ns()
        try:
            frames: list[Any] = packet.decode()
        except av.InvalidDataError:  # one damaged packet is no reason to hang up
            continue
        for frame in frames:
            length_ns = frame.samples * SECOND_NS // frame.rate if isinstance(frame, av.AudioFrame) else 0
            own_ns = now_ns if frame.pts is None else round(frame.time * SECOND_NS)
            yield own_ns + clock.offset_ns(own_ns + length_ns, now_ns, _NEVER_UNIX), frame


def _pictures(container: InputContainer, frames_per_s: int) -> Iterator[Message]:
    metronome = Metronome(frames_per_s)
    for t_ns, frame in _timed(container, video=0):
        if metronome.steps(t_ns):
            yield Message("camera", t_ns, [t_ns], encode_frame(upright(frame, LONGEST_SIDE_PX)))


def _sounds(container: InputContainer) -> Iterator[Message]:
    resampler = av.AudioResampler("fltp", rate=_RATE_HZ, frame_size=_CHUNK_SAMPLES)
    ahead_ns = last_ns = 0  # how much sound has gone into the resampler and not come out
    for t_ns, frame in _timed(container, audio=0):
        frame.pts, start_ns = None, t_ns - ahead_ns
        ahead_ns += frame.samples * SECOND_NS // frame.rate
        for chunk in resampler.resample(frame):
            sound = Sound(chunk.to_ndarray().mean(0), _RATE_HZ)
            last_ns = max(start_ns, last_ns + 1000)  # while the anchor settles, it may move back
            yield Message("mic", last_ns + sound.duration_ns, [last_ns], encode_sound(sound))
            start_ns, ahead_ns = start_ns + sound.duration_ns, ahead_ns - sound.duration_ns
