"""Settings: a TOML file, overridden by FUSIONNET_* variables, overridden by options."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from daemon.errors import SetupError
from daemon.mqtt.address import DEFAULT_PORT, LOOPBACK, Address
from fusionnet.inference.settings import PipelineSettings, Region
from fusionnet.model.bundle import DEFAULT
from sensors.alignment.stream import StreamSettings
from sensors.payloads.sound import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, PcmFormat
from sensors.preprocessing.regions import Box
from sensors.samples import MILLISECOND_NS
from sensors.topics import DEFAULT_SPACE, NAME_RULE, is_name

PREFIX, NESTING = "FUSIONNET_", "__"


def _name(text: str) -> str:
    if not is_name(text):
        raise ValueError(f"a name is {NAME_RULE}")
    return text


def _url(text: str) -> str:
    Address.parse(text)
    return text


def _folder(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("base", ""), os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises


def _bits(bits: int) -> int:
    if bits not in (8, 16, 24, 32):
        raise ValueError("use 8, 16, 24 or 32")
    return bits


def _box(sides: Any) -> Any:
    match sides:
        case [left, top, right, bottom] if all(
            type(side) in (int, float) for side in (left, top, right, bottom)
        ):
            if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
                return sides
    raise ValueError("a box is [left, top, right, bottom] as fractions of the picture, like [0, 0.2, 0.5, 1]")


Name = Annotated[str, AfterValidator(_name)]
Folder = Annotated[Path, AfterValidator(_folder)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class BrokerConfig(Section):
    url: Annotated[str, AfterValidator(_url)] | None = Field(None, repr=False)
    username: str | None = None
    password: SecretStr | None = None
    embedded_port: int = Field(DEFAULT_PORT, ge=1, le=65535)

    @property
    def address(self) -> Address:
        named = Address.parse(self.url) if self.url else Address(LOOPBACK, self.embedded_port)
        password = self.password.get_secret_value() if self.password else None
        return Address(named.host, named.port, named.username or self.username, named.password or password)


class AlignmentConfig(Section):
    buffer_ms: float = Field(StreamSettings.buffer_ns / MILLISECOND_NS, ge=0, le=1000)


class MicConfig(Section):
    rate_hz: int = Field(PcmFormat.rate_hz, ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    channels: int = Field(PcmFormat.channels, ge=1, le=MAX_CHANNELS)
    bits: Annotated[int, AfterValidator(_bits)] = PcmFormat.bits


class StatesConfig(Section):
    model: Folder = DEFAULT
    steady_s: float = Field(PipelineSettings.steady_s, ge=0, le=60)
    engaged_after_s: float = Field(PipelineSettings.engaged_after_s, ge=1, le=3600)
    sound_alone: bool = PipelineSettings.sound_alone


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
            if not settings.regions(one.camera or "").watched(100).any():
                raise ValueError("these boxes leave nothing of the picture to watch")
        return regions


def _in_space(regions: list[RegionConfig], space: str | None) -> tuple[Region, ...]:
    return tuple(Region(region.box, region.camera) for region in regions if region.space in (None, space))


class ScenesConfig(Section):
    enabled: bool = True
    model: Folder | None = None
    interval_s: float = Field(5.0, ge=1, le=86_400)


class SpacesConfig(Section):
    announce: list[Name] = [DEFAULT_SPACE]
    max_spaces: int = Field(64, ge=1)
    max_devices: int = Field(PipelineSettings.max_devices, ge=1)


class Config(Section):
    broker: BrokerConfig = BrokerConfig()
    alignment: AlignmentConfig = AlignmentConfig()
    mic: MicConfig = MicConfig()
    states: StatesConfig = StatesConfig()
    regions: RegionsConfig = RegionsConfig()
    scenes: ScenesConfig = ScenesConfig()
    spaces: SpacesConfig = SpacesConfig()

    def pipeline(self, space: str) -> PipelineSettings:
        bare_pcm = PcmFormat(self.mic.rate_hz, self.mic.channels, self.mic.bits)
        streams = StreamSettings(round(self.alignment.buffer_ms * MILLISECOND_NS), bare_pcm)
        return PipelineSettings(
            streams,
            steady_s=self.states.steady_s,
            engaged_after_s=self.states.engaged_after_s,
            sound_alone=self.states.sound_alone,
            max_devices=self.spaces.max_devices,
            ignore=_in_space(self.regions.ignore, space),
            watch=_in_space(self.regions.watch, space),
        )


class _Environment(BaseSettings, Config):  # type: ignore[misc]
    """Tells pydantic-settings which variables to look for."""


KEYS = [f"{name}.{key}" for name, section in Config() for key in type(section).model_fields]


def load_config(path: Path | None = None, options: dict[str, Any] | None = None) -> Config:
    """`options` maps keys such as `broker.url` to values from the command line; None means not given."""
    text = _read(path) if path else ""
    try:
        from_file = tomllib.loads(text)
        from_environment = EnvSettingsSource(_Environment, env_prefix=PREFIX, env_nested_delimiter=NESTING)()
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f'{path}: {error}; settings look like key = 5 or key = "text"') from error
    except SettingsError as error:
        form = f"{PREFIX}SECTION{NESTING}KEY"
        raise SetupError(f'environment: {error}; name variables {form}, and write lists as ["a"]') from error
    _refuse_misspelt_variables()
    from_options: dict[str, Any] = {}
    for dotted, value in (options or {}).items():
        if value is not None:
            section, key = dotted.split(".")
            from_options.setdefault(section, {})[key] = value

    merged: dict[str, dict[str, Any]] = {}
    layers = {"file": from_file, "environment": from_environment, "options": from_options}
    for origin, values in layers.items():
        # Each layer is checked alone, so that an error can say where the value came from.
        try:
            layer = Config.model_validate(
                values, context={"base": path.parent if path and origin == "file" else ""}
            )
        except ValidationError as error:
            raise SetupError(
                _explain(error.errors()[0], origin, path, text)
            ) from None  # the cause may hold a password
        for section, settings in layer.model_dump(exclude_unset=True).items():
            merged.setdefault(section, {}).update(settings)
    return Config.model_validate(merged)


def _refuse_misspelt_variables() -> None:
    """pydantic-settings passes over a wrong section or a single underscore in silence."""
    for name in os.environ:
        if name.upper().startswith(PREFIX):
            setting = name[len(PREFIX) :].lower()
            section, nested, key = setting.partition(NESTING)
            if nested and section not in Config.model_fields:
                raise SetupError(f"{name}: no such setting; {_suggestion([section, key])}")
            if (meant := setting.replace("_", ".", 1)) in KEYS:
                raise SetupError(f"{name}: did you mean {PREFIX}{meant.replace('.', NESTING).upper()}?")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def _explain(error: ErrorDetails, origin: str, path: Path | None, text: str) -> str:
    parts = [str(part) for part in error["loc"][:2]]
    key = ".".join(parts)
    places = {
        "file": f"{path}{_line_of(parts, text)}",
        "environment": PREFIX + NESTING.join(parts).upper(),
        "options": "the command line",
    }
    if parts[0] == "regions" and key in KEYS and error["type"] != "value_error":
        fix = f"write each as [[{key}]], with box = [...] under it, and camera or space if needed"
    elif error["type"] == "extra_forbidden":
        fix = f"no such setting; {_suggestion(parts)}"
    elif error["type"] == "model_type":
        fix = f"this is a section; write [{key}] and put under it {_within(key)}"
    else:
        fix = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{places[origin]}: {key}: {fix}"


def _suggestion(parts: list[str]) -> str:
    key = ".".join(parts).lower()
    moved = [known for known in KEYS if known.endswith(f".{parts[-1].lower()}")]
    close = moved or difflib.get_close_matches(key, [*KEYS, *Config.model_fields], 1, 0.75)
    if close:
        return f"did you mean {' or '.join(close)}?"
    if parts[0] in Config.model_fields:
        return f"[{parts[0]}] takes {_within(parts[0])}"
    return f"the sections are {', '.join(Config.model_fields)}"


def _within(section: str) -> str:
    return ", ".join(key.removeprefix(f"{section}.") for key in KEYS if key.startswith(f"{section}."))


def _line_of(parts: list[str], text: str) -> str:
    """`:N` for the line that sets a key. tomllib keeps no positions, so each part is searched for in turn."""
    at = 0
    for part in parts:
        found = re.compile(rf'^[^#\n]*?\b{re.escape(part)}"?\s*[]=.]', re.MULTILINE).search(text, at)
        if not found:
            return ""
        at = found.start()
    return f":{len(text[:at].splitlines()) + 1}"
