import asyncio
import json
import time

import pytest

from daemon.config.load import load_config
from daemon.errors import SetupError
from daemon.record.session import Dates
from daemon.record.tape import Tape
from daemon.service.space import Space
from daemon.service.tuning import Drawn, Tuning
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings, Region
from fusionnet.replay.player import Player, compare
from fusionnet.replay.setup import Models
from sensors.recordings.codec import Heading
from sensors.recordings.events import Input
from sensors.recordings.recording import Recording, save_recording
from sensors.routes import Source
from sensors.simulator.installation import simulate

LEFT, RIGHT = (0, 0, 0.5, 1), (0.5, 0, 1, 1)


def test_drawn_regions_join_the_configs_and_may_not_blind_a_camera():
    config = load_config(None, {"regions.ignore": [{"box": LEFT}]})
    with pytest.raises(SetupError, match="leave nothing"):
        asyncio.run(Tuning(config).set_regions("main", Drawn(ignore=[{"box": RIGHT, "camera": "a"}])))
    asyncio.run(Tuning(config).set_regions("main", Drawn(watch=[{"box": RIGHT, "camera": "a"}])))
    assert Tuning(config).settings("main") == PipelineSettings(
        ignore=(Region(LEFT),), watch=(Region(RIGHT, "a"),)
    )
    assert Tuning(config).settings("annex").watch == ()


def test_boxes_that_need_the_configs_are_read_back_and_a_full_disk_holds_no_state(tmp_path):
    config = load_config(None, {"regions.watch": [{"box": LEFT}]})
    asyncio.run(Tuning(config).set_regions("main", Drawn(ignore=[{"box": RIGHT}], watch=[{"box": RIGHT}])))
    asyncio.run((tuning := Tuning(config)).force("main", "Active", 60))
    (tmp_path / "fusionnet").rename(tmp_path / "gone")
    (tmp_path / "fusionnet").touch()
    asyncio.run(tuning.force("main", None, 60))
    assert (tuning.forced("main"), len(tuning.settings("main").watch)) == (None, 2)


def test_editing_the_configs_steadiness_ends_the_pages():
    asyncio.run(Tuning(load_config()).set_steadiness("main", 3))
    assert Tuning(load_config()).settings("main").steady_s == 3
    assert Tuning(load_config(None, {"states.steady_s": 1})).settings("main").steady_s == 1


@pytest.mark.parametrize(("ago_s", "is_forced"), [(10, True), (100, False), (-(10**9), False)])
def test_a_forced_state_outlasts_a_restart_but_not_its_limit_or_a_wrong_date(tmp_path, ago_s, is_forced):
    force = {"state": "Active", "began": time.time() - ago_s, "for_s": 60}
    (tmp_path / "fusionnet").mkdir()
    (tmp_path / "fusionnet/tuning.json").write_text(
        json.dumps({"format": 1, "spaces": {"main": {"force": force}}})
    )
    assert bool(Tuning(load_config()).forced("main")) == is_forced


def test_settings_change_mid_visit_and_a_recording_still_replays_exactly(bundle, tmp_path):
    readings, glances, tape = [], set(), Tape()
    space = Space(Pipeline(bundle, PipelineSettings()), 0, readings.append)
    space.tape(tape, on=True)
    space.pipeline.show(lambda device, _: glances.add(device))
    changes = {7: PipelineSettings(steady_s=0.2), 8: PipelineSettings(watch=(Region((0, 0, 1, 0.05)),))}
    for message in simulate([("away", 1), ("walk", 3), ("stay", 6)], size_px=(320, 180), frames_per_s=10):
        space.receive(Input(message.sent_ns, "t", Source("main", message.kind, "a"), message.payload()))
        if settings := changes.pop(message.sent_ns // 10**9, None):
            space.tune(settings)
            glances.clear()
    assert {one.state for one in readings if 6.5 < one.t < 8} == {"Engaged"}
    assert (readings[-1].x, glances) == (None, {"camera/a", "mic/a", "imu/a"})
    save_recording(tmp_path / "a.mcap", Heading("main", "x"), Dates().of(tape.take()))
    found = compare(Player(Recording(tmp_path / "a.mcap"), Models()))
    assert (found.recorded, found.different) == (len(readings), 0)
