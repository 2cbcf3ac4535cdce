"""Settings for what the daemon sends besides its readings: OSC, bare values and cues."""

import json
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from daemon.config.fields import Name, Section, listed
from sensors.address import LOOPBACK
from sensors.recordings.labels import label_of
from sensors.samples import KINDS
from sensors.topics import DEFAULT_SPACE, ROOT, is_filter, is_name, matched, output_topic

SPACE_MARK = "{space}"
ANY_DEVICE = "any"
MAX_CUES = 500
_MOST_BYTES = 8000  # of a cue's payload or arguments, so that one datagram holds them
_TRIGGERS = ("enter", "leave", "scene", "leave_scene", "dwell_s", "missing")


def host_and_port(text: object) -> str:
    found = re.fullmatch(r"(?:([\w-]{1,63}(?:\.[\w-]{1,63})*):)?(\d{1,5})", str(text).strip(), re.ASCII)
    if not found or not 0 < int(found[2]) < 2**16:
        raise ValueError("write HOST:PORT with a name or an IPv4 address, as in 127.0.0.1:9000")
    return f"{found[1] or LOOPBACK}:{int(found[2])}"


def _topic(text: str) -> str:
    if not is_filter(text) or set(text) & set("+#") or text.startswith("$") or text != text.strip():
        raise ValueError("write a topic such as lights/hall, without + or #")
    if text.split("/")[0] in (ROOT, SPACE_MARK) and matched(output_topic("+", "cue/#"), text) is None:
        raise ValueError(f"start it with a word of your own, or with {output_topic(SPACE_MARK, 'cue')}/")
    return text


def _address(text: str) -> str:
    if not re.fullmatch(r"/[!-~]{1,1000}", text):
        raise ValueError("an OSC address starts with / and has no spaces or accents, as in /cue/1/start")
    return text


def _argument(value: object) -> object:
    match value:
        case str() if "\0" not in value:
            return value
        case int() | float() if abs(value) < 2**31:
            return value
    raise ValueError('write a list of texts and of numbers that fit 32 bits, as in [1, 0.5, "warm"]')


def _device(text: str) -> str:
    kind, slash, name = text.partition("/")
    if text != ANY_DEVICE and (kind not in KINDS or (slash and not is_name(name))):
        raise ValueError(f'name a device as in "camera/door", a kind as in "camera", or "{ANY_DEVICE}"')
    return text


Target = Annotated[str, BeforeValidator(host_and_port)]
Targets = Annotated[list[Target], BeforeValidator(listed)]
Label = Annotated[str, AfterValidator(label_of)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]


class OutputsConfig(Section):
    osc: Targets = []
    wekinator: Target | None = None
    wekinator_space: Name = DEFAULT_SPACE
    values_per_s: float = Field(5, ge=0, le=30)
    home_assistant: bool = False


class Cue(Section):
    enter: Label | None = None
    leave: Label | None = None
    scene: Label | None = None
    leave_scene: Label | None = None
    dwell_s: Annotated[Seconds, Field(gt=0)] | None = None
    missing: Annotated[str, AfterValidator(_device)] | None = None

    space: Name | None = None
    after_s: Seconds = 0
    cooldown_s: Seconds = 0

    topic: Annotated[str, AfterValidator(_topic)] | None = None
    payload: JsonValue = None
    retain: bool = False

    osc: Annotated[str, AfterValidator(_address)] | None = None
    args: Annotated[list[Annotated[Any, AfterValidator(_argument)]], BeforeValidator(listed)] = []
    to: Targets = []

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(getattr(self, name) is not None for name in _TRIGGERS) != 1:
            raise ValueError(f"give each cue exactly one of {', '.join(_TRIGGERS)}")
        if not (self.topic or self.osc):
            raise ValueError("give the cue something to send: a topic, an osc address, or both")
        if not self.topic and (self.payload is not None or self.retain):
            raise ValueError("payload and retain need a topic")
        if not self.osc and (self.args or self.to):
            raise ValueError("args and to need an osc address")
        if len(json.dumps([self.payload, self.args], allow_nan=False)) > _MOST_BYTES:
            raise ValueError(f"a cue's payload and args are at most {_MOST_BYTES} bytes")
        return self

    @property
    def topic_filter(self) -> str:
        """What takes in its topic for every space."""
        return "/".join("+" if SPACE_MARK in level else level for level in (self.topic or "").split("/"))


class CuesConfig(Section):
    when: list[Cue] = Field([], max_length=MAX_CUES)
