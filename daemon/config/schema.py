"""Every setting, with its default."""

from pathlib import Path
from typing import Annotated, Any

import click
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from daemon.config.broker import BrokerConfig
from daemon.config.fields import Bits, Channels, Folder, Name, Port, Rate, SceneLabels, Section
from daemon.config.inputs import InputsConfig
from daemon.config.outputs import CuesConfig, OutputsConfig, Target
from daemon.config.recordings import RecordingsConfig
from fusionnet.inference.settings import PipelineSettings, Region
from fusionnet.model.bundle import DEFAULT
from sensors.alignment.stream import StreamSettings
from sensors.payloads.sound import PcmFormat
from sensors.preprocessing.regions import Box
from sensors.routes import Router
from sensors.samples import MILLISECOND_NS
from sensors.topics import DEFAULT_SPACE

_GRID = 28  # cells across the default model's picture


def _box(sides: Any) -> Any:
    match sides:
        case [left, top, right, bottom] if all(
            type(side) in (int, float) for side in (left, top, right, bottom)
        ):
            if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
                return sides
    raise ValueError("a box is [left, top, right, bottom] as fractions of the picture, like [0, 0.2, 0.5, 1]")


class AlignmentConfig(Section):
    buffer_ms: float = Field(StreamSettings.buffer_ns / MILLISECOND_NS, ge=0, le=1000)


class MicConfig(Section):
    rate_hz: Rate = PcmFormat.rate_hz
    channels: Channels = PcmFormat.channels
    bits: Bits = PcmFormat.bits


Steadiness = Annotated[float, Field(ge=0, le=60)]


class StatesConfig(Section):
    model: Folder = DEFAULT
    steady_s: Steadiness = PipelineSettings.steady_s
    engaged_after_s: float = Field(PipelineSettings.engaged_after_s, ge=1, le=3600)
    sound_alone: bool = PipelineSettings.sound_alone
    skip_unchanged: bool = PipelineSettings.skip_unchanged


class RegionConfig(Section):
    box: Annotated[Box, BeforeValidator(_box)]
    camera: Name | None = None
    space: Name | None = None


class RegionsConfig(Section):
    ignore: list[RegionConfig] = []
    watch: list[RegionConfig] = []

    @field_validator("watch", "ignore")
    @classmethod
    def _leave_something(cls, regions: list[RegionConfig], info: ValidationInfo) -> list[RegionConfig]:
        """A camera with nothing to watch would see an empty room for ever."""
        ignore, watch = (
            (info.data.get("ignore", []), regions) if info.field_name == "watch" else (regions, [])
        )
        for one in regions:
            settings = PipelineSettings(
                ignore=_in_space(ignore, one.space), watch=_in_space(watch, one.space)
            )
            if not settings.regions(one.camera or "").watched(_GRID).any():
                raise ValueError("these boxes leave nothing of the picture to watch")
        return regions


def _in_space(regions: list[RegionConfig], space: str | None) -> tuple[Region, ...]:
    return tuple(Region(region.box, region.camera) for region in regions if region.space in (None, space))


class ScenesConfig(Section):
    enabled: bool = True
    model: Folder | None = None
    interval_s: float = Field(30.0, ge=1, le=86_400)
    labels: SceneLabels = []
    classifier: Folder | None = None

    @field_validator("classifier")
    @classmethod
    def _not_both(cls, classifier: Path | None, info: ValidationInfo) -> Path | None:
        if classifier and info.data.get("labels"):
            raise ValueError("a classifier has labels of its own, so leave out scenes.labels")
        return classifier


class PlacesConfig(Section):
    map: Folder | None = None
    camera: Name | None = None
    space: Name | None = None


class SpacesConfig(Section):
    announce: list[Name] = [DEFAULT_SPACE]
    only: list[Name] = []
    remember: bool = True
    max_spaces: int = Field(64, ge=1)
    max_devices: int = Field(PipelineSettings.max_devices, ge=1)

    @property
    def announced(self) -> list[str]:
        return self.only or self.announce


class PageConfig(Section):
    enabled: bool = True
    port: Port | None = None
    share: bool = False
    share_port: Port | None = None


class MonitorConfig(Section):
    listen: Target | None = None


class VisitsConfig(Section):
    enabled: bool = True


class InstallationConfig(Section):
    folder: Folder = Field(default_factory=lambda: Path(click.get_app_dir("fusionnet")))

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def takes(self) -> Path:
        return self.folder / "takes"


class Config(Section):
    broker: BrokerConfig = BrokerConfig()
    installation: InstallationConfig = Field(default_factory=InstallationConfig)
    inputs: InputsConfig = InputsConfig()
    alignment: AlignmentConfig = AlignmentConfig()
    mic: MicConfig = MicConfig()
    states: StatesConfig = StatesConfig()
    regions: RegionsConfig = RegionsConfig()
    scenes: ScenesConfig = ScenesConfig()
    places: PlacesConfig = PlacesConfig()
    spaces: SpacesConfig = SpacesConfig()
    outputs: OutputsConfig = OutputsConfig()
    cues: CuesConfig = CuesConfig()
    page: PageConfig = PageConfig()
    visits: VisitsConfig = VisitsConfig()
    recordings: RecordingsConfig = RecordingsConfig()
    monitor: MonitorConfig = MonitorConfig()

    @property
    def router(self) -> Router:
        return Router(self.inputs.routes, self.spaces.only)

    def pipeline(self, space: str) -> PipelineSettings:
        bare_pcm = PcmFormat(self.mic.rate_hz, self.mic.channels, self.mic.bits)
        streams = StreamSettings(round(self.alignment.buffer_ms * MILLISECOND_NS), bare_pcm)
        return PipelineSettings(
            streams,
            steady_s=self.states.steady_s,
            engaged_after_s=self.states.engaged_after_s,
            sound_alone=self.states.sound_alone,
            skip_unchanged=self.states.skip_unchanged,
            max_devices=self.spaces.max_devices,
            ignore=_in_space(self.regions.ignore, space),
            watch=_in_space(self.regions.watch, space),
        )
