"""A model bundle: a folder of ONNX graphs, safetensors and one JSON manifest."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file

from fusionnet.errors import BundleError
from fusionnet.lessons.about import About
from fusionnet.lessons.lesson import Lesson
from fusionnet.model.graph import Graph
from fusionnet.model.providers import accelerated
from fusionnet.states import STATES
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import KINDS, Kind

DEFAULT = Path(__file__).parent / "default"
MANIFEST, WEIGHTS, ARRAYS = "manifest.json", "weights.safetensors", "preprocessing.safetensors"
NETWORK_FILES = (WEIGHTS, ARRAYS, *(f"{part}.onnx" for part in ("cnn", "fusion", *KINDS)))
_DECISIVE = {"states", "sensors", "settings", "least_steps"}
_LESSON = (".onnx", ".safetensors")
DAMAGE = (
    OSError,
    LookupError,
    ValueError,
    SafetensorError,
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.InvalidProtobuf,
    ort_errors.NoSuchFile,
    ort_errors.NotImplemented,
    ort_errors.RuntimeException,
)


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1, 2] = 2
    name: str
    trained_on: str
    preprocessing: Preprocessing
    lesson: About | None = None
    files: dict[str, str] = {}  # the SHA-256 of each, from format 2 on


@dataclass(frozen=True)
class Identity:
    name: str
    digest: str  # of all that decides its readings
    network: str  # of all but the lesson
    is_taught: bool


def _checksums(folder: Path) -> dict[str, str]:
    names = [
        *NETWORK_FILES,
        *sorted(path.name for path in folder.glob("lesson*.*") if path.suffix in _LESSON),
    ]
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names}


def write_manifest(manifest: Manifest, folder: Path) -> None:
    """Once all of the other files are there."""
    whole = manifest.model_copy(update={"format": 2, "files": _checksums(folder)})
    (folder / MANIFEST).write_text(whole.model_dump_json(indent=2, exclude_none=True) + "\n", "utf-8")


def _identify(manifest: Manifest, checksums: dict[str, str]) -> Identity:
    def digest(*parts: object) -> str:
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    # Defaults are left out, so that a setting which a later version adds changes no identity.
    settings = manifest.model_dump(mode="json", include={"preprocessing"}, exclude_defaults=True)
    lesson = manifest.lesson and manifest.lesson.model_dump(
        mode="json", include=_DECISIVE, exclude_defaults=True
    )
    network = digest([checksums[name] for name in NETWORK_FILES], settings)
    return Identity(manifest.name, digest(network, checksums, lesson), network, bool(lesson))


class Bundle:
    """A loaded model. It keeps no state, so every space can share one."""

    def __init__(self, folder: Path = DEFAULT, beside: "Bundle | None" = None) -> None:
        """If `beside` has the same network, its graphs are shared, which takes no time and no memory."""
        self.folder = folder
        self.cnn: Graph
        self.fusion: Graph
        self.branches: dict[Kind, Graph]
        if not (folder / MANIFEST).is_file():
            raise BundleError(f"{folder} is not a model bundle: it has no {MANIFEST}")
        try:
            self.manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            checksums = _checksums(folder)
            if changed := [name for name, own in self.manifest.files.items() if checksums.get(name) != own]:
                raise BundleError(f"{folder} is damaged; copy it again ({changed[0]} is missing or changed)")
            self.files = [*checksums, MANIFEST]
            self.identity = _identify(self.manifest, checksums)
            arrays = load_file(folder / ARRAYS)
            self.mel_filterbank, self.imu_scaling = arrays["mel_filterbank"], arrays["imu_scaling"]
            if beside and beside.identity.network == self.identity.network:
                self.cnn, self.fusion, self.branches = beside.cnn, beside.fusion, beside.branches
            else:
                self.cnn, self.fusion = accelerated(folder / "cnn.onnx"), Graph(folder / "fusion.onnx")
                self.branches = {kind: Graph(folder / f"{kind}.onnx") for kind in KINDS}
            self.lesson = Lesson(about, folder, self.settings) if (about := self.manifest.lesson) else None
            self.states = about.states if about else STATES
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] == ("format",):
                raise BundleError(f"{folder} is in format {first['input']}; upgrade DeepFusionNet") from error
            where = ".".join(map(str, first["loc"])) or "the file"
            raise BundleError(f"{folder / MANIFEST}: {where}: {first['msg']}") from error
        except DAMAGE as error:
            raise BundleError(
                f"{folder} is damaged; copy it again ({' '.join(str(error).split())})"
            ) from error

        if not self._fits_together():
            raise BundleError(f"{folder}: the settings in {MANIFEST} are not those that it was trained with")

    def _fits_together(self) -> bool:
        settings, sound = self.settings, self.settings.sound
        return (
            min(settings.steps_per_s, sound.hop_samples) > 0
            and self.cnn.input_shapes[0][-1] == settings.camera.size_px
            and self.branches["mic"].input_shapes[0][-2:] == (settings.hops_per_step, sound.mel_bins)
            and self.branches["imu"].input_shapes[0][-2] == settings.imu_samples_per_step
            and self.mel_filterbank.shape == (sound.mel_bins, sound.window_samples // 2 + 1)
        )

    @property
    def settings(self) -> Preprocessing:
        return self.manifest.preprocessing
