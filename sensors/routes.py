"""Which device, in which space and format, a message is from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sensors.payloads.format import NATIVE, Format
from sensors.payloads.sensor_logger import phone_of
from sensors.samples import Kind
from sensors.topics import ALL_INPUTS, DEFAULT_SPACE, MAX_NAME_LENGTH, ROOT, matched, without_overlap
from sensors.units import axis_named

_UDP = "$udp"  # no wildcard matches a topic that starts with $, and we subscribe to none


def datagram_topic(port: int, sender: str) -> str:
    """The topic that a datagram is handled under."""
    return f"{_UDP}/{port}/{sender}"


@dataclass(frozen=True)
class Source:
    """As sent: the kind may be unknown and the names unusable."""

    space: str
    kind: str
    device: str
    form: Format = NATIVE


@dataclass(frozen=True)
class Route:
    topic: str  # a filter
    kind: Kind
    form: Format = NATIVE
    space: str | None = None
    device: str | None = None  # None names each device by what the wildcards stand for
    by_axis: bool = False  # each axis has a topic of its own


class Router:
    """The first route that matches a topic applies. A native topic needs none."""

    def __init__(self, routes: Sequence[Route] = ()) -> None:
        self._routes = routes
        self._of_topic = lru_cache(256)(self._find)

    @property
    def subscriptions(self) -> list[str]:
        return without_overlap([ALL_INPUTS, *(r.topic for r in self._routes if not r.topic.startswith(_UDP))])

    def source(self, topic: str, payload: bytes) -> Source | None:
        """None for a message that is no input."""
        source = self._of_topic(topic)
        if source and source.kind == "imu" and (phone := phone_of(payload)):
            return replace(source, device=f"{source.device[: MAX_NAME_LENGTH - len(phone) - 1]}-{phone}")
        return source

    def _find(self, topic: str) -> Source | None:
        native = matched(ALL_INPUTS, topic)
        if topic.startswith(f"{ROOT}/") and native is None:  # a wide filter must not feed us our own output
            return None
        for route in self._routes:
            if native and native[1:2] != [route.kind] and not route.topic.startswith(f"{ROOT}/"):
                continue
            if (wild := matched(route.topic, topic)) is not None:
                axis = axis_named(topic) if route.by_axis else None
                if route.by_axis and not axis:  # the board's temperature, say
                    continue
                levels = native[2:] if native else wild
                if axis:
                    levels = _without_axis(levels)
                named = [level for level in route.topic.split("/") if level not in ("+", "#")]
                device = (
                    route.device
                    or "-".join(levels or (named[:1] if axis else named))[-MAX_NAME_LENGTH:]
                    or route.kind
                )
                space = route.space or (native[0] if native else DEFAULT_SPACE)
                return Source(space, route.kind, device, replace(route.form, axis=axis))
        return Source(native[0], "".join(native[1:2]), "/".join(native[2:])) if native else None


def _without_axis(levels: list[str]) -> list[str]:
    """The axis may be one level, as in `accel_x`, or two, as in `accel/x`."""
    for width in (1, 2):
        for at in reversed(range(len(levels))):
            if axis_named("/".join(levels[at : at + width])):
                return levels[:at] + levels[at + width :]
    return [level for level in levels if level.lower() not in ("x", "y", "z")]
