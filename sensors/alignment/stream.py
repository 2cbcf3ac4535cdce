"""One device: its payloads in, and its samples out, timed and in order."""

from collections import deque
from dataclasses import dataclass
from statistics import median

from sensors.alignment.allowance import Allowance
from sensors.alignment.health import DeviceHealth, clock_advice, rate_advice
from sensors.alignment.reorder import ReorderBuffer
from sensors.alignment.timing import Timing
from sensors.payloads.decoder import Decoder
from sensors.payloads.envelope import Decoded, PayloadError
from sensors.payloads.format import NATIVE, Format
from sensors.payloads.sound import PcmFormat
from sensors.preprocessing.condition import FAULTS, Condition
from sensors.samples import MILLISECOND_NS, SECOND_NS, Kind, Sound, Timed

_LEAST_PATIENCE_NS = 3 * SECOND_NS // 2  # longer than Wi-Fi stalls, and than a batch a second
_MOST_PATIENCE_NS = 15 * SECOND_NS
_RATE_OVER_NS = (3 * SECOND_NS, 10 * SECOND_NS)  # the least that advice rests on, and the usual


@dataclass(frozen=True)
class StreamSettings:
    buffer_ns: int = 10 * MILLISECOND_NS
    bare_pcm: PcmFormat = PcmFormat()


class Stream:
    def __init__(self, kind: Kind, settings: StreamSettings) -> None:
        self.kind = kind
        self.condition: Condition = "ok"  # set by whoever looks at the samples
        self.buffer = ReorderBuffer(settings.buffer_ns)
        self.messages = 0
        self._decoder, self._timing = Decoder(kind, settings.bare_pcm), Timing()
        self._allowance = Allowance(kind)
        self._totals: deque[tuple[int, int]] = deque()  # recent arrivals, and the samples up to each
        self._lateness_ns: deque[int] = deque(maxlen=100)
        self._gaps_ns: deque[int] = deque(maxlen=5)
        self._live_until_ns: int | None = None
        self._malformed = self._overload = 0
        self._format: str | None = None
        self._sound_hz: int | None = None
        self._last_error: str | None = None

    def receive(self, payload: bytes, arrival_ns: int, epoch_ns: int, form: Format = NATIVE) -> None:
        """Buffers a payload's samples. A bad payload is counted, explained in `health`, and skipped."""
        self.messages += 1
        if self._allowance.is_spent(arrival_ns):
            self.count_overload(1)
            return
        try:
            decoded = self._decoder.decode(payload, form)
        except PayloadError as error:
            self._allowance.charge(arrival_ns, len(payload))
            self.reject(error)
            return
        self._format = decoded.format
        sound = next((sample for sample in decoded.samples[:1] if isinstance(sample, Sound)), None)
        self._allowance.charge(
            arrival_ns, len(payload), len(decoded.samples), sound.duration_ns if sound else 0
        )
        if decoded.samples:
            self._place(decoded, sound, arrival_ns, epoch_ns, form.lag_ns)

    def reject(self, error: PayloadError) -> None:
        self._malformed += 1
        self._last_error = str(error)

    def count_overload(self, messages: int) -> None:
        self._overload += messages
        self._last_error = "messages came faster than they could be handled; send fewer or smaller ones"

    def is_live(self, now_ns: int) -> bool:
        """False once the device has been quiet for well over its own cadence."""
        return self._live_until_ns is not None and now_ns <= self._live_until_ns

    def health(self, now_ns: int) -> DeviceHealth:
        live, basis, clock = self.is_live(now_ns), self._timing.basis, self._timing.clock
        (first_ns, before), (last_ns, total) = (
            self._totals[end] if self._totals else (0, 0) for end in (0, -1)
        )
        rate_hz = (total - before) * SECOND_NS / (last_ns - first_ns) if last_ns > first_ns else 0.0
        stamped = basis in ("trusted", "estimated")
        known_hz = rate_hz if last_ns - first_ns >= _RATE_OVER_NS[0] else None
        return DeviceHealth(
            live=live,
            condition=self.condition,
            format=self._format,
            rate_hz=round(rate_hz, 1) if live else 0.0,
            lateness_ms=_ms(median(self._lateness_ns)) if live and stamped else None,
            clock=basis,
            clock_offset_ms=_ms(clock.error_ns or 0) if stamped else None,
            clock_drift_ppm=round(clock.drift * 1e6) + 0.0,
            clock_steps=clock.steps,
            reorder_window_ms=_ms(self.buffer.wait_ns),
            messages=self.messages,
            dropped={"malformed": self._malformed, "late": self.buffer.too_old, "overload": self._overload},
            last_error=FAULTS.get(self.condition, self._last_error),
            advice=[
                *rate_advice(self.kind, self._format, known_hz, self._sound_hz),
                *clock_advice(basis, clock.steps, self.messages),
            ],
        )

    def _place(
        self, decoded: Decoded, sound: Sound | None, arrival_ns: int, epoch_ns: int, lag_ns: int
    ) -> None:
        steps = self._timing.clock.steps
        times_ns = [t_ns - lag_ns for t_ns in self._timing.times_ns(decoded, arrival_ns, epoch_ns)]
        if self._timing.clock.steps > steps:
            self.buffer.forget_disorder()
        self.buffer.add(list(map(Timed, times_ns, decoded.samples)), arrival_ns)
        end_ns = max(times_ns) + (sound.duration_ns if sound else 0)
        self._lateness_ns.append(arrival_ns - end_ns)
        self._sound_hz = sound.rate_hz if sound else None
        self._count(len(sound.samples) if sound else len(times_ns), arrival_ns)
        cadence_ns = max(end_ns - min(times_ns), median(self._gaps_ns or [0]))
        patience_ns = min(max(round(2.5 * cadence_ns), _LEAST_PATIENCE_NS), _MOST_PATIENCE_NS)
        self._live_until_ns = arrival_ns + patience_ns

    def _count(self, samples: int, arrival_ns: int) -> None:
        totals = self._totals
        if totals:
            self._gaps_ns.append(arrival_ns - totals[-1][0])
        if not self.is_live(arrival_ns) and len(totals) > 2:  # an outage is no part of the rate
            totals.clear()
        totals.append((arrival_ns, samples + (totals[-1][1] if totals else 0)))
        while len(totals) > 2 and arrival_ns - totals[1][0] >= _RATE_OVER_NS[1]:
            totals.popleft()


def _ms(nanoseconds: float) -> float:
    return round(nanoseconds / MILLISECOND_NS, 1)
