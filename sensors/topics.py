"""The names of MQTT topics."""

from collections.abc import Iterable
from itertools import zip_longest

ROOT = "fusionnet"
DEFAULT_SPACE = "main"
ALL_INPUTS = f"{ROOT}/+/in/#"
OUTPUTS = ("state", "status", "scene", "place", "reading", "health")
MAX_NAME_LENGTH = 64
NAME_RULE = f"1 to {MAX_NAME_LENGTH} printable characters, without / + or #"


def is_name(text: str) -> bool:
    """Whether a text can name a space or a device."""
    return 0 < len(text) <= MAX_NAME_LENGTH and text.isprintable() and not set(text) & set("/+#")


def output_topic(space: str, name: str) -> str:
    return f"{ROOT}/{space}/{name}"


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


def without_overlap(filters: Iterable[str]) -> list[str]:
    """Filters that take in all of these, and no topic twice. A broker may send a message for each match."""
    kept: list[str] = []
    for new in filters:
        while found := next(((old, both) for old in kept if (both := _merged(old, new))), None):
            kept.remove(found[0])
            new = found[1]
        kept.append(new)
    return kept


def _merged(first: str, second: str) -> str | None:
    levels: list[str] = []
    for pair in zip_longest(first.split("/"), second.split("/")):
        if "#" in pair:
            return "/".join([*levels, "#"])
        if None in pair or (pair[0] != pair[1] and "+" not in pair):
            return None
        levels.append("+" if "+" in pair else pair[0])
    return "/".join(levels)
