"""Cuts a part out of a recording, and shrinks it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, dropwhile, takewhile

import av

from fusionnet.replay.player import Player
from fusionnet.replay.setup import Models, Setup
from sensors.files.errors import FileError
from sensors.payloads.decoder import Decoder
from sensors.payloads.envelope import PayloadError, stamped
from sensors.payloads.jpeg import decode_frame, encode_frame
from sensors.payloads.sound import PcmFormat, encode_sound
from sensors.preprocessing.blocks import Metronome
from sensors.preprocessing.camera import squared
from sensors.preprocessing.settings import Preprocessing
from sensors.recordings.events import Event, Input, Note, Start
from sensors.recordings.recording import Recording
from sensors.routes import Source
from sensors.samples import SECOND_NS, Frame, Sound

_RATE_HZ, _QUALITY = 16_000, 75


def trimmed(
    recording: Recording, start_s: float, end_s: float | None, models: Models, shrink: bool, fresh: bool
) -> Iterator[Event]:
    """The part begins with all that the pipeline knew by then, so its readings are those of the whole."""
    start_ns = recording.start_ns + round(start_s * SECOND_NS)

    def events() -> Iterator[Event]:
        return takewhile(
            lambda event: end_s is None or recording.seconds(event.t_ns) <= end_s, recording.events()
        )

    take_ns, label = recording.start_ns, ""
    for event in events():
        if event.t_ns > start_ns:
            break
        if isinstance(event, Start):
            take_ns = event.t_ns
        elif isinstance(event, Note) and event.subject == "label":
            label = event.text
    else:
        raise FileError(f"{recording.path} has nothing to keep from {start_s:g} s on")

    rest: Iterator[Event] = dropwhile(
        lambda event: not (isinstance(event, Start) and event.t_ns == take_ns), events()
    )
    if shrink:
        rest = _shrunk(rest)
    first, due = next(rest), 0
    assert isinstance(first, Start)
    if fresh or start_ns > take_ns or (shrink and first.snapshot):
        player = Player(recording, models, kinds=() if fresh else None)
        for event in chain([first], rest):
            if event is not first and event.t_ns >= start_ns:
                rest = chain([event], rest)
                break
            player.apply(event)
        start, due = player.cut_at(start_ns, rough=shrink)
        first = replace(first, t_ns=start_ns, setup=start.setup, snapshot=b"" if fresh else start.snapshot)
    yield first
    if label:
        yield Note(start_ns, "label", label)
    for event in rest:
        match event:
            case Note(subject="reading") if due or fresh or models.chosen:
                due = max(due - 1, 0)
            case Note(subject="label") if event.t_ns <= start_ns:
                pass
            case Note(subject="model") if models.chosen:
                pass
            case _:
                yield event


def _shrunk(events: Iterable[Event]) -> Iterator[Event]:
    """Only the frames that the network looks at, at its size, and sound at 16 kHz. Readings are left out."""
    shrinkers: dict[Source, _Shrinker] = {}
    for event in events:
        if isinstance(event, Start):
            shrinkers, bare_pcm = {}, Setup.of(event).settings.streams.bare_pcm
        if isinstance(event, Input) and event.source.kind in ("camera", "mic"):
            shrinker = shrinkers.get(event.source) or shrinkers.setdefault(
                event.source, _Shrinker(event, bare_pcm)
            )
            with suppress(PayloadError):
                if payload := shrinker.payload(event):
                    yield replace(event, payload=payload)
        elif not (isinstance(event, Note) and event.subject == "reading"):
            yield event


class _Shrinker:
    """One device's payloads keep their stamps, so its clock is followed as before."""

    def __init__(self, first: Input, bare_pcm: PcmFormat) -> None:
        self._decoder = Decoder("camera" if first.source.kind == "camera" else "mic", bare_pcm)
        self._metronome = Metronome(Preprocessing.steps_per_s)
        self._resamplers: dict[int, av.AudioResampler] = {}

    def payload(self, event: Input) -> bytes | None:
        decoded = self._decoder.decode(event.payload, event.source.form)
        match decoded.samples[0]:
            case Frame() as frame if self._metronome.steps(event.t_ns):
                size_px = Preprocessing.camera.size_px
                data = encode_frame(squared(decode_frame(frame, size_px), size_px), _QUALITY)
            case Sound() as sound if len((lower := self._resampled(sound)).samples):
                data = encode_sound(lower)
            case _:
                return None
        return stamped(data, decoded.stamps_ns[0] % 2**63) if decoded.stamps_ns else data

    def _resampled(self, sound: Sound) -> Sound:
        if sound.rate_hz <= _RATE_HZ:
            return sound
        frame = av.AudioFrame.from_ndarray(sound.samples[None].copy(), "fltp", "mono")
        frame.sample_rate = sound.rate_hz
        resampler = self._resamplers.setdefault(sound.rate_hz, av.AudioResampler("fltp", rate=_RATE_HZ))
        chunks = resampler.resample(frame)
        return Sound(chunks[0].to_ndarray()[0] if chunks else sound.samples[:0], _RATE_HZ)
