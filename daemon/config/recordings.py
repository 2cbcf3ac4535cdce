"""Settings for how recordings are protected."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from daemon.config.fields import Section, listed
from sensors.recordings.expiry import Expiry
from sensors.recordings.sealing import public_key


class RecordingsConfig(Section):
    encrypt_to: Annotated[list[Annotated[str, AfterValidator(public_key)]], BeforeValidator(listed)] = []
    anonymise: bool = False
    expire_days: float | None = Field(None, gt=0, le=36_500)
    expire_labelled: bool = False

    @property
    def expiry(self) -> Expiry | None:
        return Expiry(86_400 * self.expire_days, self.expire_labelled) if self.expire_days else None
