"""The names of MQTT topics."""

from dataclasses import dataclass

ROOT = "fusionnet"
DEFAULT_SPACE = "main"
ALL_INPUTS = f"{ROOT}/+/in/#"
MAX_NAME_LENGTH = 64
NAME_RULE = f"1 to {MAX_NAME_LENGTH} printable characters, without / + or #"


def is_name(text: str) -> bool:
    """Whether a text can name a space or a device."""
    return 0 < len(text) <= MAX_NAME_LENGTH and text.isprintable() and not set(text) & set("/+#")


def output_topic(space: str, name: str) -> str:
    return f"{ROOT}/{space}/{name}"


def input_topic(space: str, kind: str, device: str) -> str:
    return f"{ROOT}/{space}/in/{kind}/{device}"


@dataclass(frozen=True)
class Source:
    """The parts of an input topic, as sent: the kind may be unknown and the names unusable."""

    space: str
    kind: str
    device: str

    @classmethod
    def of(cls, topic: str) -> "Source":
        _, space, _, kind, device = (*topic.split("/", 4), "", "", "", "")[:5]
        return cls(space, kind, device)
