"""Which device, in which space and format, a message is from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sensors.payloads.format import NATIVE, Format
from sensors.payloads.sensor_logger import phone_of
from sensors.samples import Kind
from sensors.topics import ALL_INPUTS, DEFAULT_SPACE, MAX_NAME_LENGTH, ROOT, matched, without_covered
from sensors.units import split_at_axis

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
    device: str | None = None  # None names each device by its topic
    short_names: bool = False  # or by only those levels that the wildcards stand for
    sign: bytes = b""  # what a payload must hold, on a topic that other kinds of device share
    by_axis: bool = False  # each axis has a topic of its own


class Router:
    """The first route that matches a topic applies. A native topic needs none."""

    def __init__(self, routes: Sequence[Route] = (), spaces: Sequence[str] = ()) -> None:
        """With `spaces`, the others are another daemon's."""
        self._routes, self._spaces = routes, spaces
        self._of_topic = lru_cache(1024)(self._find_own)

    @property
    def subscriptions(self) -> list[str]:
        mapped = [
            route.topic
            for route in self._routes
            if not route.topic.startswith(_UDP)
            and self.serves(route)
            and (route.space or without_covered([ALL_INPUTS, route.topic]) != [ALL_INPUTS])
        ]
        return without_covered(
            [*(ALL_INPUTS.replace("+", space) for space in self._spaces or ["+"]), *mapped]
        )

    def serves(self, route: Route) -> bool:
        is_native = not route.space and route.topic.startswith(f"{ROOT}/")
        return is_native or not self._spaces or (route.space or DEFAULT_SPACE) in self._spaces

    def source(self, topic: str, payload: bytes) -> Source | None:
        """None for a message that is no input."""
        source, sign = self._of_topic(topic)
        if sign not in payload:
            return None
        if source and source.kind == "imu" and (phone := phone_of(payload)):
            return replace(source, device=f"{source.device[: MAX_NAME_LENGTH - len(phone) - 1]}-{phone}")
        return source

    def _find_own(self, topic: str) -> tuple[Source | None, bytes]:
        source, sign = self._find(topic)
        return None if source and self._spaces and source.space not in self._spaces else source, sign

    def _find(self, topic: str) -> tuple[Source | None, bytes]:
        native = matched(ALL_INPUTS, topic)
        if topic.startswith(f"{ROOT}/") and native is None:  # a wide filter must not feed us our own output
            return None, b""
        for route in self._routes:
            wild = matched(route.topic, topic)
            is_other_kind = native and native[1:2] != [route.kind] and not route.topic.startswith(f"{ROOT}/")
            if wild is None or is_other_kind:
                continue
            name, axis = "/".join(native[2:] if native else wild if route.short_names else [topic]), None
            if route.by_axis:
                if not (found := topic_axis(name)):  # the board's temperature, say
                    continue
                name, axis = "/".join(part.strip("/_-. ") for part in found[::2]), found[1]
            device = route.device or name.strip("/").replace("/", "-")[-MAX_NAME_LENGTH:] or route.kind
            space = route.space or (native[0] if native else DEFAULT_SPACE)
            return Source(space, route.kind, device, replace(route.form, axis=axis)), route.sign
        return Source(native[0], "".join(native[1:2]), "/".join(native[2:])) if native else None, b""


def topic_axis(topic: str) -> tuple[str, str, str] | None:
    """As `split_at_axis`, where the axis ends a level. The usual MPU6050 board is called GY-521."""
    found = split_at_axis(topic)
    return found if found and found[2][:1] in ("", "/") else None
