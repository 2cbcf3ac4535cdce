"""What a simulated visitor does, and for how long."""

import re
from collections.abc import Sequence
from typing import Literal

Activity = Literal["away", "walk", "stay", "dance"]
ACTIVITIES: tuple[Activity, ...] = ("away", "walk", "stay", "dance")
Script = Sequence[tuple[Activity, float]]  # each activity with its seconds

VISIT: Script = (("away", 4), ("walk", 7), ("stay", 9), ("dance", 7), ("walk", 7), ("away", 4))
MAX_SECONDS = 600  # a script's sound is made in one piece


def parse_script(text: str) -> Script:
    """From text such as `away:3,walk:5,stay:10`."""
    script = []
    for part in text.split(","):
        name, _, number = part.strip().partition(":")
        activity = next((known for known in ACTIVITIES if known == name.strip().lower()), None)
        if not activity or not re.fullmatch(r"\d+(\.\d+)?", number.strip()) or float(number) < 1:
            raise ValueError(
                f"{part!r} is not ACTIVITY:SECONDS, with {' or '.join(ACTIVITIES)} for 1 s or more"
            )
        script.append((activity, float(number)))
    if sum(seconds for _, seconds in script) > MAX_SECONDS:
        raise ValueError(f"a script lasts {MAX_SECONDS} s at most; it repeats unless you give --once")
    return script
