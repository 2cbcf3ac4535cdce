"""What can be set about the way from samples to readings."""

from dataclasses import dataclass

from fusionnet.states import STAY_S
from sensors.alignment.stream import StreamSettings
from sensors.preprocessing.regions import Box, Regions


@dataclass(frozen=True)
class Region:
    box: Box
    camera: str | None = None  # None stands for every camera


@dataclass(frozen=True)
class PipelineSettings:
    streams: StreamSettings = StreamSettings()
    steady_s: float = 0.4
    engaged_after_s: float = STAY_S
    sound_alone: bool = False  # whether sound may leave Idle while a camera sees nobody
    skip_unchanged: bool = True
    max_devices: int = 16
    ignore: tuple[Region, ...] = ()
    watch: tuple[Region, ...] = ()

    def regions(self, camera: str) -> Regions:
        ignore, watch = (
            tuple(region.box for region in regions if region.camera in (None, camera))
            for regions in (self.ignore, self.watch)
        )
        return Regions(ignore, watch)
