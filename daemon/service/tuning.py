"""What the page has set for each space: its steadiness, its regions, and a state that is forced."""

import logging
import time
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, ValidationError

from daemon.config.fields import Section
from daemon.config.schema import Config, RegionConfig, RegionsConfig, Steadiness
from daemon.errors import SetupError
from daemon.store import Kept
from fusionnet.inference.settings import PipelineSettings

log = logging.getLogger(__name__)

MAX_REGIONS = 64


class Force(Section):
    state: str
    began: float  # Unix seconds
    for_s: float


class Drawn(Section):
    """Whether they leave anything to watch depends on the config's regions too."""

    ignore: list[RegionConfig] = Field([], max_length=MAX_REGIONS)
    watch: list[RegionConfig] = Field([], max_length=MAX_REGIONS)


class Tuned(Section):
    steady_s: Steadiness | None = None
    over_s: float | None = None  # the configured steadiness when it was set; configuring another ends it
    regions: Drawn = Drawn()  # besides the config's
    force: Force | None = None


class _Stored(Section):
    format: Literal[1] = 1
    spaces: dict[str, Tuned] = {}


class Tuning:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._kept = Kept(
            config.installation.folder / "tuning.json", _Stored, "set the page's settings again"
        )
        # From here on a force runs on the monotonic clock, which cannot step.
        self._forced = {
            space: (own.force, time.monotonic() - passed_s)
            for space, own in self._kept.value.spaces.items()
            if own.force and (passed_s := time.time() - own.force.began) >= 0
        }
        for space in self._kept.value.spaces:
            try:
                self.settings(space)
            except SetupError as error:
                drawn = (
                    f"the regions that were drawn for {space} in {config.installation.folder / 'tuning.json'}"
                )
                raise SetupError(f"{error}: {drawn}, and those of the config") from error

    def of(self, space: str) -> Tuned:
        return self._kept.value.spaces.get(space, Tuned())

    def settings(self, space: str) -> PipelineSettings:
        own = self.of(space)
        settings = self._config.model_copy(update={"regions": self._joined(space, own.regions)}).pipeline(
            space
        )
        if own.steady_s is None or own.over_s != settings.steady_s:
            return settings
        return replace(settings, steady_s=own.steady_s)

    def forced(self, space: str) -> tuple[Force, float] | None:
        """With how long it has lasted."""
        force, began_s = self._forced.get(space, (None, 0))
        return (force, passed_s) if force and (passed_s := time.monotonic() - began_s) < force.for_s else None

    async def set_steadiness(self, space: str, steady_s: float | None) -> None:
        await self._set(space, steady_s=steady_s, over_s=self._config.states.steady_s)

    async def set_regions(self, space: str, regions: Drawn) -> None:
        self._joined(space, regions)
        await self._set(space, regions=regions)

    async def force(self, space: str, state: str | None, for_s: float) -> None:
        """It takes effect even if it cannot be stored, so that a full disk never holds a state."""
        force = Force(state=state, began=time.time(), for_s=for_s) if state else None
        self._forced.pop(space, None)
        if force:
            self._forced[space] = force, time.monotonic()
        try:
            await self._set(space, force=force)
        except SetupError as error:
            log.warning("a restart would undo this change to the forced state: %s", error)

    def _joined(self, space: str, drawn: Drawn) -> RegionsConfig:
        both = {
            use: [
                one.model_dump() | {"space": space}
                for one in (*configured, *getattr(drawn, use))
                if one.space in (None, space)
            ]
            for use, configured in self._config.regions
        }
        try:
            return RegionsConfig.model_validate(both)
        except ValidationError as error:
            raise SetupError("these boxes leave nothing of the picture to watch") from error

    async def _set(self, space: str, **values: Any) -> None:
        def changed(stored: _Stored) -> _Stored:
            own = stored.spaces.get(space, Tuned()).model_copy(update=values)
            return _Stored(spaces=stored.spaces | {space: own})

        await self._kept.change(changed)
