"""Runs the `fusionnet` command with each of 30 frames a second through the CNN, for its cost alone."""

import sys

from daemon.cli import main
from fusionnet.inference import camera_sense
from sensors.preprocessing.blocks import Metronome

if __name__ == "__main__":
    camera_sense.Metronome = lambda _: Metronome(30)
    main(sys.argv[2:])
