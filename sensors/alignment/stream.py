"""One device: its payloads in, and its samples out, timed and in order."""

from collections import deque
from dataclasses import dataclass
from statistics import median

from sensors.alignment.clocks import CountingClock, DeviceClock, Pace, Repeats
from sensors.alignment.reorder import ReorderBuffer
from sensors.payloads.envelope import MAX_BYTES, PayloadError, unwrap
from sensors.payloads.imu import read_motion
from sensors.payloads.jpeg import read_frame
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.preprocessing.condition import FAULTS, Condition
from sensors.samples import MILLISECOND_NS, SECOND_NS, Kind, Timed

_LEAST_PATIENCE_NS = 3 * SECOND_NS // 2  # longer than Wi-Fi stalls, and than a batch a second
_MOST_PATIENCE_NS = 15 * SECOND_NS


@dataclass(frozen=True)
class StreamSettings:
    buffer_ns: int = 10 * MILLISECOND_NS
    bare_pcm: PcmFormat = PcmFormat()


@dataclass(frozen=True)
class DeviceHealth:
    live: bool
    condition: Condition
    rate_hz: float  # frames, or samples, a second
    lateness_ms: float | None
    clock_offset_ms: float | None
    reorder_window_ms: float
    messages: int
    dropped: dict[str, int]
    last_error: str | None


@dataclass(frozen=True)
class _Delivery:
    arrival_ns: int
    samples: int
    duration_ns: int
    lateness_ns: int | None


class Stream:
    def __init__(self, kind: Kind, settings: StreamSettings) -> None:
        self.kind = kind
        self.condition: Condition = "ok"  # set by whoever looks at the samples
        self.buffer = ReorderBuffer(settings.buffer_ns)
        self._bare_pcm = settings.bare_pcm
        self._clock, self._counting, self._pace = DeviceClock(), CountingClock(), Pace()
        self._repeats = Repeats()
        self._deliveries: deque[_Delivery] = deque(maxlen=100)
        self._gaps_ns: deque[int] = deque(maxlen=5)
        self._live_until_ns: int | None = None
        self._messages = self._malformed = self._overload = 0
        self._last_error: str | None = None

    def receive(self, payload: bytes, arrival_ns: int, epoch_ns: int) -> None:
        """Buffers a payload's samples. A bad payload is counted, explained in `health`, and skipped."""
        self._messages += 1
        try:
            samples, delivery = self._decode(payload, arrival_ns, epoch_ns)
        except PayloadError as error:
            self.reject(error)
            return
        if self._deliveries:
            self._gaps_ns.append(arrival_ns - self._deliveries[-1].arrival_ns)
        self._deliveries.append(delivery)
        cadence_ns = max(delivery.duration_ns, median(self._gaps_ns or [0]))
        patience_ns = min(max(round(2.5 * cadence_ns), _LEAST_PATIENCE_NS), _MOST_PATIENCE_NS)
        self._live_until_ns = arrival_ns + patience_ns
        self.buffer.add(samples, arrival_ns)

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
        recent = list(self._deliveries) if self.is_live(now_ns) else []
        span_ns = recent[-1].arrival_ns - recent[0].arrival_ns if recent else 0
        samples = sum(delivery.samples for delivery in recent[1:])
        lateness = [delivery.lateness_ns for delivery in recent if delivery.lateness_ns is not None]
        return DeviceHealth(
            live=bool(recent),
            condition=self.condition,
            rate_hz=round(samples * SECOND_NS / span_ns, 1) if span_ns else 0.0,
            lateness_ms=_ms(median(lateness)) if lateness else None,
            clock_offset_ms=_ms(self._clock.error_ns or 0) if lateness else None,
            reorder_window_ms=_ms(self.buffer.wait_ns),
            messages=self._messages,
            dropped={"malformed": self._malformed, "late": self.buffer.too_old, "overload": self._overload},
            last_error=FAULTS.get(self.condition, self._last_error),
        )

    def _tell_apart(self, stamps_ns: list[int]) -> bool:
        if coarse := self._repeats.too_many(stamps_ns):
            self._last_error = (
                "timestamps repeat, so they are ignored; give each sample its own, with decimals"
            )
        return not coarse

    def _decode(self, payload: bytes, arrival_ns: int, epoch_ns: int) -> tuple[list[Timed], _Delivery]:
        if not payload:
            raise PayloadError("the payload is empty")
        if len(payload) > MAX_BYTES:
            raise PayloadError(f"{len(payload)} bytes is over the limit of {MAX_BYTES}")
        if self.kind == "imu":
            return self._decode_motion(payload, arrival_ns, epoch_ns)
        stamp_ns, data = unwrap(payload)
        sound = read_sound(data, self._bare_pcm) if self.kind == "mic" else None
        sample = sound or read_frame(data)
        count, duration_ns = (len(sound.samples), sound.duration_ns) if sound else (1, 0)
        lateness_ns = None
        if stamp_ns is not None and self._tell_apart([stamp_ns]):
            start_ns = stamp_ns + self._clock.offset_ns(stamp_ns + duration_ns, arrival_ns, epoch_ns)
            lateness_ns = arrival_ns - (start_ns + duration_ns)
        elif sound:
            start_ns = self._counting.span_ns(duration_ns, arrival_ns)[0]
        else:
            start_ns = arrival_ns
        return [Timed(start_ns, sample)], _Delivery(arrival_ns, count, duration_ns, lateness_ns)

    def _decode_motion(self, payload: bytes, arrival_ns: int, epoch_ns: int) -> tuple[list[Timed], _Delivery]:
        stamps_ns, samples = read_motion(payload)
        count, lateness_ns = len(samples), None
        if stamps_ns and self._tell_apart(stamps_ns):
            offset_ns = self._clock.offset_ns(max(stamps_ns), arrival_ns, epoch_ns)
            times_ns = [stamp_ns + offset_ns for stamp_ns in stamps_ns]
            lateness_ns = arrival_ns - max(times_ns)
        else:
            start_ns, end_ns = self._counting.span_ns(
                count * self._pace.period_ns(count, arrival_ns), arrival_ns
            )
            times_ns = [start_ns + (end_ns - start_ns) * (index + 1) // count for index in range(count)]
        delivery = _Delivery(arrival_ns, count, max(times_ns) - min(times_ns), lateness_ns)
        return list(map(Timed, times_ns, samples)), delivery


def _ms(nanoseconds: float) -> float:
    return round(nanoseconds / MILLISECOND_NS, 1)
