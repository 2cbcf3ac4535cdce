"""How the default bundle is made, stage by stage."""

import logging
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from fusionnet.model.bundle import WEIGHTS, Manifest
from fusionnet.model.graph import Graph
from fusionnet.network.export import export_graph, save_weights, write_bundle
from fusionnet.network.fusion import DeepFusionNet
from fusionnet.training import datasets
from fusionnet.training.camera.augment import vary_maps
from fusionnet.training.camera.clips import Clip
from fusionnet.training.camera.films import ComposedFilm, Film
from fusionnet.training.camera.footage import watch
from fusionnet.training.camera.person_map import train_cnn
from fusionnet.training.camera.props import Props
from fusionnet.training.camera.real_films import RealFilm
from fusionnet.training.camera.themes import random_theme
from fusionnet.training.movements import compose_motion, record_motion
from fusionnet.training.recurrent import as_stored, train_branch, train_fusion
from fusionnet.training.sequences import Composer, Sequences, compose
from fusionnet.training.soundscapes import SoundShelf, compose_sound, mel_filterbank
from sensors.preprocessing.imu import fit_scaling
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import KINDS, Kind

log = logging.getLogger(__name__)

CNN_STEPS = 4200
SEQUENCES: dict[Kind, int] = {"camera": 3480, "mic": 1600, "imu": 4000}
BRANCH_STEPS: dict[Kind, int] = {"camera": 14_000, "mic": 1200, "imu": 7000}
FUSION_STEPS = 6000
VALIDATION_SEQUENCES = 160
TRAINED_ON = (
    "COCO 2017 people, GMDCSA24, Intel's signing clips, CAVIAR tracks, LibriSpeech, the Free Spoken Digit "
    "Dataset, ESC-10, five pieces of music, and generated sequences. The model card has credits and terms."
)


@dataclass(frozen=True)
class Recipe:
    """Every stage keeps its result in `work`, so a second run carries on where the first stopped."""

    data: Path
    work: Path
    effort: float = 1.0  # scales all the counts above
    settings: Preprocessing = Preprocessing()

    def make(self, out: Path) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        network = DeepFusionNet(self.settings, pretrained_cnn=True)
        self.teach_cnn(network)
        sets = {kind: self.teach_branch(network, kind) for kind in KINDS}
        training, validation = ({kind: pair[part] for kind, pair in sets.items()} for part in (0, 1))
        train_fusion(network, training, validation, self._scaled(FUSION_STEPS), self.work / "fusion")
        manifest = Manifest(name="default", trained_on=TRAINED_ON, preprocessing=self.settings)
        arrays = {"mel_filterbank": mel_filterbank(self.settings.sound), "imu_scaling": self._imu_scaling}
        write_bundle(network, manifest, arrays, out)

    def teach_cnn(self, network: DeepFusionNet) -> None:
        log.info("finding and outlining people in photos and clips")
        training, validation = self._props(held_out=False), self._props(held_out=True)
        train_cnn(network.cnn, training, validation, self.settings.camera, self._scaled(CNN_STEPS), self.work)
        # Footage is composed through the ONNX graph, as it will be served.
        size = self.settings.camera.size_px
        save_weights(network.cnn, self.work / WEIGHTS)
        export_graph(
            network.cnn, (torch.zeros(1, 3, size, size),), self.work / WEIGHTS, "", self.work / "cnn.onnx"
        )

    def teach_branch(self, network: DeepFusionNet, kind: Kind) -> tuple[Sequences, Sequences]:
        training, validation = self.sequences(kind, held_out=False), self.sequences(kind, held_out=True)
        augment = vary_maps if kind == "camera" else as_stored
        steps = self._scaled(BRANCH_STEPS[kind])
        train_branch(network.branches[kind], training, validation, augment, steps, self.work / kind)
        return training, validation

    def sequences(self, kind: Kind, held_out: bool) -> Sequences:
        count = self._scaled(VALIDATION_SEQUENCES if held_out else SEQUENCES[kind])
        folder = self.work / f"{kind}-{'validation' if held_out else 'training'}"
        return compose(partial(self._composer, kind, held_out), count, int(held_out), folder)

    def _composer(self, kind: Kind, held_out: bool) -> Composer:
        if kind == "imu":
            return partial(compose_motion, scaling=self._imu_scaling, settings=self.settings)
        if kind == "mic":
            shelf, filterbank = SoundShelf.load(self.data, held_out), mel_filterbank(self.settings.sound)
            return partial(compose_sound, shelf=shelf, filterbank=filterbank, settings=self.settings)
        props, cnn = self._props(held_out), Graph(self.work / "cnn.onnx")
        paths, clips = (
            datasets.lobby_paths(self.data),
            [clip for clip in self._clips(held_out) if clip.stills],
        )

        def compose_footage(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            theme = random_theme(rng)
            film: Film
            if theme.clip:
                clip = clips[rng.integers(len(clips))]
                film = RealFilm(rng, clip, self.settings.camera.size_px, theme.clip == "lively")
            else:
                film = ComposedFilm(rng, props, paths, theme)
            return watch(rng, film, props, cnn, self.settings, theme)

        return compose_footage

    def _clips(self, held_out: bool) -> list[Clip]:
        paths = datasets.clips(self.data, held_out)
        return [Clip.load(path, self.work) for path in paths[: self._scaled(len(paths))]]

    def _props(self, held_out: bool) -> Props:
        stills = [still for clip in self._clips(held_out) for still in clip.stills[::2]]
        kept = self.work / f"outlines-{'validation' if held_out else 'training'}.npz"
        return Props.load(datasets.photos(self.data, held_out) + stills, kept)

    @cached_property
    def _imu_scaling(self) -> np.ndarray:
        recorded = [record_motion(np.random.default_rng([2, index]))[0].values for index in range(100)]
        return fit_scaling(np.concatenate(recorded), self.settings.imu)

    def _scaled(self, count: int) -> int:
        return max(round(count * self.effort), 1)
