"""The kinds of value that several sections hold."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from fusionnet.scenes.words import checked
from sensors.payloads.sound import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ
from sensors.topics import checked_name


def _folder(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("base", ""), os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises


def _bits(bits: int) -> int:
    if bits not in (8, 16, 24, 32):
        raise ValueError("use 8, 16, 24 or 32")
    return bits


def listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Name = Annotated[str, AfterValidator(checked_name)]
SceneLabels = Annotated[list[str], AfterValidator(lambda texts: texts and checked(texts))]
Folder = Annotated[Path, AfterValidator(_folder)]
Port = Annotated[int, Field(ge=1, le=65535)]
Rate = Annotated[int, Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)]
Channels = Annotated[int, Field(ge=1, le=MAX_CHANNELS)]
Bits = Annotated[int, AfterValidator(_bits)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
