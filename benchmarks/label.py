"""Labels a clip from DETR's person boxes, and draws a contact sheet to check the labels on."""

from pathlib import Path

import click
import cv2
import numpy as np

from fusionnet.evaluation.tracks import link, track_spans
from fusionnet.states import State
from fusionnet.training.teachers import Detector
from sensors.files.video import read_pictures
from sensors.preprocessing.blocks import Metronome
from sensors.samples import SECOND_NS

COLOURS = {State.Exploratory: (0, 255, 0), State.Engaged: (255, 0, 0)}
COLUMNS = 7


@click.command()
@click.argument("video", type=Path)
@click.argument("sheet", type=Path)
def main(video, sheet):
    sightings = Detector().sightings(video, per_s=5)
    for span in track_spans(sightings):
        print(f"{video.stem},{span.start_s:.1f},{span.end_s:.1f},{span.label},")
    tracks, each_second, tiles = link(sightings), Metronome(1), []
    for t_ns, picture in read_pictures(video):
        if each_second.steps(t_ns):
            for track in tracks:
                if colour := COLOURS.get(track.state(t_s := t_ns / SECOND_NS)):
                    cv2.rectangle(picture, *track.at(t_s).astype(int).reshape(2, 2).tolist(), colour, 2)
            tile = cv2.resize(picture, (220, 165))
            tiles.append(cv2.putText(tile, f"{t_ns / SECOND_NS:.1f}", (2, 14), 0, 0.5, (255, 255, 0)))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    cv2.imwrite(
        str(sheet),
        np.block([[[t] for t in tiles[n : n + COLUMNS]] for n in range(0, len(tiles), COLUMNS)])[..., ::-1],
    )


if __name__ == "__main__":
    main()
