"""The names of MQTT topics."""

from collections.abc import Iterable
from itertools import zip_longest
from urllib.parse import quote

ROOT = "fusionnet"
DEFAULT_SPACE = "main"
ALL_INPUTS = f"{ROOT}/+/in/#"
OUTPUTS = (
    "state",
    "status",
    "occupied",
    "scene",
    "scene-details",
    "place",
    "reading",
    "health",
    "value/#",
    "cue/#",
)
MAX_NAME_LENGTH = 64
NAME_RULE = f"1 to {MAX_NAME_LENGTH} printable characters, without / + or #"


def is_name(text: str) -> bool:
    """Whether a text can name a space or a device."""
    return 0 < len(text) <= MAX_NAME_LENGTH and text.isprintable() and not set(text) & set("/+#")


def checked_name(text: str) -> str:
    if not is_name(text):
        raise ValueError(f"a name is {NAME_RULE}")
    return text


def as_level(text: str) -> str:
    """Any label as one level of a topic, with what MQTT would misread or refuse written as in a URL."""
    return "".join(quote(c, safe="") if c in "/+#%" or not c.isprintable() else c for c in text)


def output_topic(space: str, name: str) -> str:
    return f"{ROOT}/{space}/{name}"


def command_topic(space: str, name: str) -> str:
    return f"{ROOT}/{space}/cmd/{name}"


def input_topic(space: str, kind: str, device: str) -> str:
    return f"{ROOT}/{space}/in/{kind}/{device}"


def is_filter(text: str) -> bool:
    """Whether a text is a topic, with or without wildcards."""
    *upper, last = text.split("/")
    wild = [level for level in (*upper, last) if set(level) & set("+#")]
    return text.isprintable() and 0 < len(text) < 1024 and set(wild) <= {"+", "#"} and "#" not in upper


def matched(topic_filter: str, topic: str) -> list[str] | None:
    """The levels that the wildcards stand for, or None if the topic does not match."""
    wanted, levels = topic_filter.split("/"), topic.split("/")
    rest: list[str] = []
    if wanted[-1] == "#":
        wanted, levels, rest = wanted[:-1], levels[: len(wanted) - 1], levels[len(wanted) - 1 :]
    if len(wanted) != len(levels) or (topic.startswith("$") and not topic_filter.startswith("$")):
        return None
    pairs = list(zip(wanted, levels, strict=True))
    if any(want not in ("+", level) for want, level in pairs):
        return None
    return [level for want, level in pairs if want == "+"] + rest


def without_covered(filters: Iterable[str]) -> list[str]:
    """Those that no other takes in whole, since a broker may send a message once for each filter."""
    unique = list(dict.fromkeys(filters))
    return [one for one in unique if not any(other != one and _covers(other, one) for other in unique)]


def _covers(wide: str, narrow: str) -> bool:
    for outer, inner in zip_longest(wide.split("/"), narrow.split("/")):
        if outer == "#" or inner in ("#", None) or outer not in ("+", inner):
            return outer == "#"
    return True
