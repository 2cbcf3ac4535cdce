"""Keeps one device from taking the time of the others."""

from sensors.samples import SECOND_NS, Kind

# Each is a second's worth, and several times what a real device sends.
MAX_MESSAGES: dict[Kind, int] = {"camera": 250, "mic": 5000, "imu": 5000}
MAX_BYTES: dict[Kind, int] = {"camera": 150_000_000, "mic": 30_000_000, "imu": 2_000_000}
MAX_SAMPLES, MAX_SOUND_S = 5000, 5
BURST_NS = 5 * SECOND_NS


class Allowance:
    """Each payload uses up some time, and a device may run ahead of the clock by a burst."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._paid_until_ns: int | None = None

    def is_spent(self, now_ns: int) -> bool:
        return self._paid_until_ns is not None and self._paid_until_ns > now_ns + BURST_NS

    def charge(self, now_ns: int, size: int, samples: int = 0, sound_ns: int = 0) -> None:
        cost_s = max(1 / MAX_MESSAGES[self._kind], size / MAX_BYTES[self._kind], samples / MAX_SAMPLES)
        start_ns = now_ns if self._paid_until_ns is None else max(self._paid_until_ns, now_ns)
        self._paid_until_ns = start_ns + max(round(cost_s * SECOND_NS), sound_ns // MAX_SOUND_S)
