"""A model bundle: a folder of ONNX graphs, safetensors and one JSON manifest."""

from pathlib import Path
from typing import Literal

from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file

from fusionnet.errors import BundleError
from fusionnet.model.graph import Graph
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import KINDS

DEFAULT = Path(__file__).parent / "default"
MANIFEST, WEIGHTS, ARRAYS = "manifest.json", "weights.safetensors", "preprocessing.safetensors"
DAMAGE = (
    OSError,
    KeyError,
    SafetensorError,
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.InvalidProtobuf,
    ort_errors.NoSuchFile,
    ort_errors.RuntimeException,
)


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1] = 1
    name: str
    trained_on: str
    preprocessing: Preprocessing


class Bundle:
    """A loaded model. It keeps no state, so every space can share one."""

    def __init__(self, folder: Path = DEFAULT) -> None:
        self.folder = folder
        if not (folder / MANIFEST).is_file():
            raise BundleError(f"{folder} is not a model bundle: it has no {MANIFEST}")
        try:
            self.manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            arrays = load_file(folder / ARRAYS)
            self.mel_filterbank, self.imu_scaling = arrays["mel_filterbank"], arrays["imu_scaling"]
            self.cnn, self.fusion = Graph(folder / "cnn.onnx"), Graph(folder / "fusion.onnx")
            self.branches = {kind: Graph(folder / f"{kind}.onnx") for kind in KINDS}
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
