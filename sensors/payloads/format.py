"""What a payload cannot say about itself, and so must be told."""

from dataclasses import dataclass

from sensors.payloads.sound import PcmFormat


@dataclass(frozen=True)
class Format:
    """None leaves a thing to the payload."""

    accel_mps2: float | None = None  # the size of one unit
    gyro_rad_per_s: float | None = None
    time_s: float = 1.0
    columns: tuple[str, ...] | None = None  # of a CSV line
    axis: str | None = None  # that a bare number is of
    pcm: PcmFormat | None = None
    lag_ns: int = 0

    def scales(self, accel_mps2: float = 1.0, gyro_rad_per_s: float = 1.0) -> tuple[float, ...]:
        """Of the six axes, given the units that the payload implies."""
        return (self.accel_mps2 or accel_mps2,) * 3 + (self.gyro_rad_per_s or gyro_rad_per_s,) * 3


NATIVE = Format()
