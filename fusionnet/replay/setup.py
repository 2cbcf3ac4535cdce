"""What a take's `Start` says about the pipeline, and which bundle that calls for."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from fusionnet.errors import BundleError
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import DEFAULT, Bundle, Identity
from sensors.files.errors import FileError
from sensors.recordings.events import Start

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    clock_ns: int  # the pipeline's own time at the start
    epoch_ns: int
    settings: PipelineSettings
    model: Identity | None = None  # None in an import, which no model has read

    @classmethod
    def of(cls, start: Start) -> "Setup":
        try:
            setup = _SETUP.validate_python(start.setup)
        except ValidationError as error:
            raise FileError(
                "the recording holds settings that this version cannot read; upgrade DeepFusionNet"
            ) from error
        if setup.model and "skip_unchanged" not in start.setup["settings"]:  # its daemon skipped nothing
            return replace(setup, settings=replace(setup.settings, skip_unchanged=False))
        return setup

    def start(self, t_ns: int, snapshot: bytes = b"") -> Start:
        return Start(t_ns, _SETUP.dump_python(self, mode="json"), snapshot)


_SETUP, IDENTITY = TypeAdapter(Setup), TypeAdapter(Identity)


def start_from(pipeline: Pipeline, t_ns: int, clock_ns: int, rough: bool = False) -> Start:
    """For a pipeline that has advanced to `clock_ns`."""
    setup = Setup(clock_ns, pipeline.epoch_ns, pipeline.settings, pipeline.bundle.identity)
    return setup.start(t_ns, pipeline.snapshot(rough))


class Models:
    """Finds the model that a recording was made with, unless `chosen` is to take its place."""

    def __init__(
        self, chosen: Path | None = None, usual: Path = DEFAULT, others: Iterable[Path] = ()
    ) -> None:
        self.chosen = chosen
        self._usual, self._folders = usual, [usual, DEFAULT, *others]
        self._lacking: set[Identity] = set()
        self._loaded: dict[Path, Bundle] = {}

    def __call__(self, recorded: Identity | None) -> Bundle:
        if self.chosen or not recorded:
            return self._load(self.chosen or self._usual)
        for folder in self._folders:
            try:
                if self._load(folder).identity.digest == recorded.digest:
                    return self._load(folder)
            except BundleError:
                continue
        if recorded.is_taught:
            raise BundleError(
                f"the recording was made with the model {recorded.name!r} ({recorded.digest}), which is not "
                "here; give it, or another to use in its place, as --model"
            )
        if recorded not in self._lacking:
            log.warning(
                "the recording was made with other weights, so today's readings may differ from its own"
            )
            self._lacking.add(recorded)
        return self._load(DEFAULT)

    def _load(self, folder: Path) -> Bundle:
        if folder not in self._loaded:
            self._loaded[folder] = Bundle(folder, next(iter(self._loaded.values()), None))
        return self._loaded[folder]
