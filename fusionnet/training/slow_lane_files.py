"""Rebuilds the shipped vectors of the scene labels or the places' projection."""

from pathlib import Path

import click
import numpy as np
import safetensors.numpy

from fusionnet.places.encoder import PROJECTION, SIZE, PlaceEncoder
from fusionnet.scenes.features import Vectors, in_parallel, label_vectors, scene_backbone
from fusionnet.scenes.namer import LABEL_VECTORS, ORDINARY
from fusionnet.scenes.vocabulary import LABELS, NO_SCENES
from fusionnet.training import datasets
from sensors.files.images import read_image

_WHITENING = 0.45  # 0.5 would be whole


def projection(data: Path) -> dict[str, np.ndarray]:
    """The main directions of ordinary photos' patches, evened out, and turned so that two bits suit each."""
    encoder, photos = PlaceEncoder(), datasets.photos(data, held_out=False)[::14]
    tokens = np.concatenate(
        [own for _, own in in_parallel(lambda one: encoder.tokens(read_image(one.path)), photos)]
    )
    spreads, directions = np.linalg.eigh(np.cov(tokens.T))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]
    return {"centre": tokens.mean(0), "matrix": directions[:, -SIZE:] / spreads[-SIZE:] ** _WHITENING @ turn}


def labels(data: Path) -> dict[str, np.ndarray]:
    names, photos = (
        [*LABELS, *NO_SCENES],
        [one.path for one in datasets.photos(data, held_out=False) if not len(one.boxes)],
    )
    ordinary = np.mean(list(scene_backbone(None, Vectors(None)).of_files(photos[:200]).values()), 0)
    return dict(zip(names, label_vectors(names, None, Vectors(None)), strict=True)) | {ORDINARY: ordinary}


@click.command()
@click.option("--data", type=Path, envvar="FUSIONNET_DATA", required=True)
@click.option(
    "--projection", "of_places", is_flag=True, help="That instead. A new one needs a new format of map."
)
def main(data: Path, of_places: bool) -> None:
    path, arrays = (PROJECTION, projection(data)) if of_places else (LABEL_VECTORS, labels(data))
    path.write_bytes(safetensors.numpy.save({name: one.astype(np.float16) for name, one in arrays.items()}))


if __name__ == "__main__":
    main()
