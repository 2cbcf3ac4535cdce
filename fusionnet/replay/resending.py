"""A recording's inputs as the messages of well-behaved devices, to send again at another time."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from fusionnet.replay.setup import Setup
from sensors.alignment.timing import Timing
from sensors.feed import Message
from sensors.payloads.decoder import Decoder
from sensors.payloads.envelope import PayloadError
from sensors.payloads.sound import PcmFormat, encode_sound
from sensors.recordings.events import Input, Note, Start
from sensors.recordings.recording import Recording
from sensors.samples import KINDS, SECOND_NS, Frame, Kind, Motion, Sound
from sensors.topics import is_name

_LONGEST_PAUSE_NS = 2 * SECOND_NS  # between takes
_MOST_DEVICES = 256


def resent(recording: Recording, speed: float = 1.0) -> Iterator[Message]:
    """Each is native, whatever its format and clock were, and as late as it was. Bad ones are left out."""
    skipped_ns = last_ns = recording.start_ns
    for event in recording.events():
        if isinstance(event, Start):
            setup = Setup.of(event)
            skipped_ns += max(event.t_ns - last_ns - _LONGEST_PAUSE_NS, 0)
            offset_ns, epoch_ns = event.t_ns - setup.clock_ns, setup.epoch_ns
            device = _devices(setup.settings.streams.bare_pcm)
        last_ns = event.t_ns
        if isinstance(event, Note) and event.subject == "epoch":
            epoch_ns = int(event.text)
        if not isinstance(event, Input) or event.source.kind not in KINDS or not is_name(event.source.device):
            continue
        kind, source = event.source.kind, event.source
        decoder, timing = device(kind, source.device)
        try:
            decoded = decoder.decode(event.payload, source.form)
        except PayloadError:
            continue
        data: bytes | list[np.ndarray]
        match decoded.samples:
            case []:
                continue
            case [Frame() as frame]:
                data = frame.jpeg
            case [Sound() as sound]:
                data = encode_sound(sound)
            case samples:
                data = [np.array(sample.axes) for sample in samples if isinstance(sample, Motion)]
        captured_ns = timing.times_ns(decoded, event.t_ns - offset_ns, epoch_ns)
        times_ns = [event.t_ns, *(t_ns + offset_ns - source.form.lag_ns for t_ns in captured_ns)]
        sent_ns, *stamps_ns = (round((t_ns - skipped_ns) / speed) for t_ns in times_ns)
        yield Message(kind, sent_ns, stamps_ns, data, source.device)


def _devices(bare_pcm: PcmFormat) -> Callable[[Kind, str], tuple[Decoder, Timing]]:
    return lru_cache(_MOST_DEVICES)(lambda kind, _name: (Decoder(kind, bare_pcm), Timing()))
