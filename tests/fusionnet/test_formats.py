"""What users have stored must open in every later version, so the files in tests/formats never change.

The bundles have a tiny network with random weights. The recording began in the middle of a simulated visit,
with untidy clocks and formats, and was read by the second bundle.
"""

import json
import shutil
from pathlib import Path
from typing import get_args

import pytest

from fusionnet.model.bundle import Bundle, Manifest
from fusionnet.replay.player import Player
from fusionnet.replay.setup import Models
from sensors.recordings.codec import FORMAT
from sensors.recordings.events import Note
from sensors.recordings.recording import Recording
from sensors.simulator.installation import simulate
from tests.support.recorded import cli

FORMATS = Path(__file__).parents[1] / "formats"


def unpacked(version, tmp_path):
    shutil.unpack_archive(FORMATS / f"bundle-{version}.zip", tmp_path)
    return tmp_path


@pytest.mark.parametrize("version", get_args(Manifest.model_fields["format"].annotation))
def test_a_bundle_of_each_format_gives_its_answer(version, tmp_path):
    folder = unpacked(version, tmp_path)
    assert Bundle(folder).manifest.format == version
    *_, last = Player(Recording(FORMATS / "recording-1.mcap"), Models(folder)).published()
    state, confidence = {1: ("Active", 0.886), 2: ("strolling", 0.713)}[version]
    assert (last.state, last.confidence) == (state, pytest.approx(confidence, abs=0.02))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_recording_of_each_format_gives_the_readings_that_it_holds(version, tmp_path):
    recording = Recording(FORMATS / f"recording-{version}.mcap")
    notes = [event for event in recording.events() if isinstance(event, Note) and event.subject == "reading"]
    readings = list(Player(recording, Models(others=[unpacked(2, tmp_path)])).published())
    assert (len(readings), [span.label for span in recording.survey.spans]) == (17, ["strolling"])
    for note, reading in zip(notes, readings, strict=True):
        then = json.loads(note.text)
        assert (then.pop("t"), then.pop("seen")) == (reading.t, reading.seen)
        assert then.pop("probabilities") == pytest.approx(reading.probabilities, abs=0.02)
        assert then == pytest.approx({name: getattr(reading, name) for name in then}, abs=0.02)


def test_a_map_and_a_scene_classifier_of_format_1_know_the_simulated_gallery(scene_weights, tmp_path):
    """Each was made from that gallery, and from the same picture upside down."""
    shutil.unpack_archive(FORMATS / "map-and-scenes-1.zip", tmp_path)
    (picture := tmp_path / "a.jpg").write_bytes(next(simulate(kinds=["camera"])).data)
    located = json.loads(cli("places", "locate", "--map", tmp_path / "map", picture))
    named = json.loads(cli("scenes", "classify", "--model", tmp_path / "scenes", picture))
    assert (located["place"], located["nearest"][0]["score"] > 0.8, named["scene"]) == (
        "upright",
        True,
        "upright",
    )
