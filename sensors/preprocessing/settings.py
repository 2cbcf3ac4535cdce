"""How samples are preprocessed. A bundle stores these, and the defaults are the paper's."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CameraSettings:
    size_px: int = 224
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    deviation: tuple[float, float, float] = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class SoundSettings:
    rate_hz: int = 44_100
    band_hz: tuple[float, float] = (300, 3400)
    mel_bins: int = 128
    window_samples: int = 2048  # the shortest whose bins are finer than the narrowest mel filter
    hop_samples: int = 441


@dataclass(frozen=True)
class ImuSettings:
    rate_hz: int = 100
    average_samples: int = 3
    neighbours: int = 5
    outlier_z: float = 3.0
    scaling: Literal["z-score", "min-max"] = "z-score"


@dataclass(frozen=True)
class Preprocessing:
    steps_per_s: int = 10  # how often each recurrent branch advances
    camera: CameraSettings = CameraSettings()
    sound: SoundSettings = SoundSettings()
    imu: ImuSettings = ImuSettings()

    @property
    def hops_per_step(self) -> int:
        return self.sound.rate_hz // self.sound.hop_samples // self.steps_per_s

    @property
    def imu_samples_per_step(self) -> int:
        return self.imu.rate_hz // self.steps_per_s
