"""Every figure of the model card. No recording here was trained on."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import cv2

from benchmarks import camera, composed, sound_and_motion
from fusionnet.model.bundle import DEFAULT, Bundle

PARTS = {
    "rooms": [camera.rooms],
    "visitors": [camera.visitors],
    "variants": camera.variants,
    "vigour": [camera.silhouettes, camera.signing, sound_and_motion.wrist],
    "sounds": [sound_and_motion.sounds],
    "waist": [sound_and_motion.waist],
    "subsets": [composed.subsets],
    "hour": [camera.empty_hour],
    "day": [composed.day],
}


def run(model, measure):
    cv2.setNumThreads(1)
    return list(measure(Bundle(model), Path(os.environ["FUSIONNET_DATA"])))


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--model", type=Path, default=DEFAULT)
def main(parts, model):
    with ProcessPoolExecutor() as pool:
        for lines in pool.map(
            partial(run, model), [measure for part in parts or PARTS for measure in PARTS[part]]
        ):
            print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    main()
