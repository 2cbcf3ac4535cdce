import json
from dataclasses import replace

import numpy as np
import pytest
import soxr

from fusionnet.errors import BundleError
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from fusionnet.replay.importing import take
from fusionnet.replay.player import Player
from fusionnet.replay.resending import resent
from fusionnet.replay.setup import Models
from sensors.feed import mic_feed
from sensors.payloads.format import NATIVE, Format
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.recordings.codec import Heading
from sensors.recordings.events import Input
from sensors.recordings.labels import Span
from sensors.recordings.recording import Recording, save_recording
from sensors.routes import Source
from sensors.samples import Sound
from sensors.simulator.installation import simulate
from tests.support.made import MS, S, write_video, write_wav
from tests.support.recorded import cli

SCRIPT = [("away", 1), ("walk", 3), ("stay", 2), ("dance", 1)]


def untidy():
    """Jittered, with a camera on its uptime, sound at 22.05 kHz, and an IMU that sends each axis apart."""
    rng, found = np.random.default_rng(0), []
    messages = list(simulate(SCRIPT, size_px=(320, 180)))
    sound = np.concatenate(
        [read_sound(one.data, PcmFormat()).samples for one in messages if one.kind == "mic"]
    )
    chunks = (Sound(part, 22_050) for part in np.array_split(soxr.resample(sound, 44_100, 22_050), 211))
    for one in [*(one for one in messages if one.kind != "mic"), *mic_feed(chunks)]:
        late_ns = one.sent_ns + int(rng.integers(80 * MS))
        found.append((late_ns, one.kind, "a", one.payload(500 * S * (one.kind == "camera")), NATIVE))
        if one.kind == "imu":
            for axis, value in zip(("ax", "ay", "az"), one.data[0], strict=False):
                found.append((one.sent_ns, "imu", "b", b"%f" % value, Format(axis=axis)))
    return sorted(found, key=lambda one: one[0])


@pytest.mark.parametrize("is_taught", [False, True])
def test_a_snapshot_at_any_moment_goes_on_exactly_as_the_pipeline_did(bundle, taught, is_taught):
    bundle, messages = Bundle(taught / "model", bundle) if is_taught else bundle, untidy()

    def play(pipeline, part):
        return [
            r
            for t_ns, kind, name, data, form in part
            for r in pipeline.receive(kind, name, data, t_ns, 0, form)
        ]

    whole, expected = Pipeline(bundle, PipelineSettings()), []
    restored, found = Pipeline(bundle, PipelineSettings()), []
    for first in range(0, len(messages), 53):
        expected += play(whole, messages[first:][:53])
        found += play(restored, messages[first:][:53])
        snapshot, restored = restored.snapshot(), Pipeline(bundle, PipelineSettings())
        restored.restore(snapshot, bundle.identity)
    assert len({reading.state for reading in expected}) > 2
    assert found == expected
    assert restored.health(7 * S) == whole.health(7 * S)


def readings(*arguments):
    return [json.loads(line) for line in cli(*arguments).splitlines()]


def test_an_import_gives_the_readings_of_its_files_every_time(tmp_path):
    video = write_video(
        tmp_path / "a.mp4", np.random.default_rng(0).integers(0, 255, (12, 48, 64, 3), np.uint8)
    )
    files = ["--video", video, "--audio", write_wav(tmp_path / "a.wav", np.sin(np.arange(16_000)), 16_000)]
    (tmp_path / "a.csv").write_text("0.2,99,bowing")
    cli("import", *files, "--labels", tmp_path / "a.csv", "--out", out := tmp_path / "a.mcap")
    assert (
        readings("replay", out)
        == readings("classify", out, "--no-scenes")
        == readings("classify", *files, "--no-scenes")
    )
    assert Recording(out).survey.spans == [Span(0.2, 1.11, "bowing")]
    cli("import", *files, "--out", out, fails="already exists")
    (tmp_path / "a.csv").write_text("200,990,bowing")
    cli("import", *files, "--labels", tmp_path / "a.csv", "--out", out, "--force", fails="ends at 1.1 s")


def test_a_trimmed_part_remembers_the_visitor_and_shrinks_to_a_fixture(taught, tmp_path):
    whole, part, small = taught / "later.mcap", tmp_path / "part.mcap", tmp_path / "small.mcap"
    cli("trim", whole, "--start", 13, "--end", 18, "--out", part)
    cli("trim", part, "--shrink", "--out", small)
    expected = [one for one in readings("replay", whole) if 12.99 < one["t"] < 17.99]
    assert readings("replay", part) == expected
    assert [span.label for span in Recording(part).survey.spans] == ["pondering", "dancing"]
    shrunk = readings("classify", small, "--no-scenes")
    assert [(one["state"], one["dwell"] > 7) for one in (shrunk[0], shrunk[-1])] == [
        ("Engaged", True),
        ("Active", True),
    ]
    assert small.stat().st_size < 0.6 * part.stat().st_size
    cli("trim", whole, "--start", 13, "--end", 14, "--fresh", "--out", fresh := tmp_path / "fresh.mcap")
    assert (Recording(fresh).first.snapshot, readings("replay", fresh)[0]["dwell"]) == (b"", 0)
    cli("trim", whole, "--start", 99, "--out", tmp_path / "none.mcap", fails="nothing to keep")


def test_a_taught_model_is_found_by_what_it_is_or_asked_for(taught, tmp_path):
    cli(
        "trim",
        taught / "later.mcap",
        "--start",
        1,
        "--end",
        2,
        "--model",
        taught / "model",
        "--out",
        out := tmp_path / "a.mcap",
    )
    with pytest.raises(BundleError, match="made with the model 'model'"):
        next(Player(Recording(out), Models()).published())
    assert (
        next(Player(Recording(out), Models(others=[tmp_path, taught / "model"])).published()).state == "empty"
    )
    assert readings("replay", out, "--model", Bundle().folder)[0]["state"] == "Idle"


def test_resent_inputs_are_native_with_new_times(tmp_path):
    form = Format(9.80665, time_s=1e-3, columns=("t", "ax", "ay", "az"))
    start = next(take([], PipelineSettings(), "main", "a", 100 * S))
    lines = [
        Input(
            100 * S + n * 100 * MS,
            "lab/imu",
            Source("main", "imu", "wand", form),
            b"%d,0,0,1" % (5000 + 100 * n),
        )
        for n in range(5)
    ]
    save_recording(
        tmp_path / "a.mcap", Heading("main", "a"), [start, replace(lines[0], payload=b"junk"), *lines]
    )
    messages = list(resent(Recording(tmp_path / "a.mcap"), speed=2))
    assert [(one.device, one.sent_ns, one.stamps_ns) for one in messages] == [
        ("wand", n * 50 * MS, [n * 50 * MS]) for n in range(5)
    ]
    assert json.loads(messages[2].payload(7 * S)) == [
        {"t": 7.1, "ax": 0, "ay": 0, "az": 9.80665, "gx": 0, "gy": 0, "gz": 0}
    ]
