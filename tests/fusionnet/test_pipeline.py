import itertools
import json

import numpy as np
import pytest

from fusionnet.evaluation.spans import changes
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings
from fusionnet.states import STATES
from sensors.payloads.envelope import unwrap
from sensors.simulator.installation import simulate
from tests.support.made import MS, S, flash_clap_and_tap, imu, jpeg, pcm

SCRIPT = [("away", 2), ("walk", 4), ("stay", 5), ("dance", 3)]


@pytest.fixture(scope="module")
def visit():
    """As (arrival, kind, device, payload)."""
    return [(message.sent_ns, message.kind, "a", message.payload()) for message in simulate(SCRIPT)]


def run(bundle, deliveries, tick_ns=None, after_ns=20 * MS, **settings):
    pipeline, readings, now_ns = Pipeline(bundle, PipelineSettings(**settings)), [], 0
    for arrival_ns, kind, device, payload in sorted(deliveries, key=lambda delivery: delivery[0]):
        for tick in range(now_ns, arrival_ns, tick_ns) if tick_ns else ():
            readings += pipeline.advance(tick)
        readings += pipeline.receive(kind, device, payload, now_ns := arrival_ns)
    return pipeline, readings + pipeline.advance(now_ns + after_ns)


def states(readings):
    return [state for _, state in changes((reading.t, reading.state) for reading in readings)]


def of(kind, deliveries):
    return [delivery for delivery in deliveries if delivery[1] == kind]


def test_readings_do_not_depend_on_how_often_time_is_passed_in(bundle, visit):
    assert run(bundle, visit, tick_ns=3 * MS)[1] == run(bundle, visit)[1]


def test_a_reading_has_the_documented_fields(bundle, visit):
    reading = json.loads(next(r for r in run(bundle, visit)[1] if r.t >= 10).to_json())
    assert " ".join(reading).startswith(
        "t state confidence probabilities scene place presence x y motion loudness dwell seen"
    )
    assert reading["state"] == "Engaged"
    assert reading["confidence"] == reading["probabilities"]["Engaged"]
    assert sum(reading["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert (reading["x"], reading["y"]) == pytest.approx((0.55, 0.52), abs=0.1)
    assert reading["dwell"] == pytest.approx(7.3, abs=1)
    assert all(0 <= reading["t"] - seen < 0.08 for seen in reading["seen"].values())


def test_a_clap_and_a_tap_show_in_the_reading_for_their_moment(bundle):
    deliveries = flash_clap_and_tap({"camera": 40 * MS, "mic": 30 * MS, "imu": 25 * MS})
    deliveries = [(t_ns, kind, "a", payload) for t_ns, kind, payload in deliveries]
    readings = run(bundle, deliveries)[1]
    loud, moved = (next(r.t for r in readings if getattr(r, level) > 0.4) for level in ("loudness", "motion"))
    assert (loud, moved) == pytest.approx((1, 1), abs=1 / 30)


@pytest.mark.parametrize("late_kind", ["camera", "mic", "imu"])
def test_a_late_stream_loses_nothing_and_readings_keep_their_pace(bundle, visit, late_kind):
    rng, arrival_ns, delayed = np.random.default_rng(0), 0, []
    for sent_ns, *rest in of(late_kind, visit):
        arrival_ns = max(arrival_ns, sent_ns + int(rng.integers(30 * MS, 580 * MS)))  # TCP keeps order
        delayed.append((arrival_ns, *rest))
    pipeline, readings = run(bundle, delayed + [delivery for delivery in visit if delivery[1] != late_kind])
    gaps_s = np.diff([reading.t for reading in readings])
    assert 0 < gaps_s.min() <= gaps_s.max() < 0.35
    assert states(readings) == STATES
    health = pipeline.health(14 * S)[f"{late_kind}/a"]
    assert health.lateness_ms > 200
    assert not any(health.dropped.values())


def test_motion_in_one_batch_a_second_gives_the_same_states(bundle, visit):
    batches = itertools.groupby(of("imu", visit), key=lambda delivery: delivery[0] // S + 1)
    batched = [
        (
            second * S,
            "imu",
            "a",
            json.dumps([row for *_, payload in group for row in json.loads(payload)]).encode(),
        )
        for second, group in batches
    ]
    assert states(run(bundle, batched, after_ns=S)[1]) == states(run(bundle, of("imu", visit))[1]) == STATES


@pytest.mark.parametrize(
    ("frames_per_s", "readings_per_s"), [(10, 10), (25, 25), (30, 30), (60, 30), (2, 10)]
)
def test_frames_drive_up_to_30_readings_a_second_and_a_timer_fills_in(bundle, frames_per_s, readings_per_s):
    jitters = np.random.default_rng(0).integers(0, 15 * MS, 1000).tolist()
    frames = [
        (n * S // frames_per_s + jitters[n], "camera", "a", jpeg()) for n in range(5 * frames_per_s + 1)
    ]
    assert len(run(bundle, frames)[1]) / 5 == pytest.approx(readings_per_s, abs=0.7)


def test_a_camera_on_unix_time_and_an_imu_on_uptime_go_on_after_the_microphone_stops(bundle):
    deliveries = [
        (m.sent_ns, m.kind, "a", m.payload(10**6 * S * (m.kind == "imu")))
        for m in simulate(SCRIPT)
        if m.kind != "mic" or m.sent_ns < 3 * S
    ]
    _, readings = run(bundle, deliveries)
    assert (states(readings), readings[-1].seen["mic"]) == (STATES, None)
    assert readings[-1].seen["imu"] == pytest.approx(readings[-1].seen["camera"], abs=0.08)


def test_a_sensor_that_stops_is_left_out_and_with_none_the_state_is_idle(bundle, visit):
    _, readings = run(bundle, [d for d in visit if d[1] != "mic" or d[0] < 5 * S], after_ns=3 * S)
    during = next(reading for reading in readings if reading.t > 10)
    assert (during.state, during.seen["mic"], during.loudness) == ("Engaged", None, 0)
    assert (readings[-1].state, readings[-1].confidence, readings[-1].has_input) == ("Idle", 0, False)


def test_bad_payloads_among_good_ones_are_counted_and_change_nothing(bundle, visit):
    bad = [(t_ns + 1, kind, device, payload[:-3]) for t_ns, kind, device, payload in visit[:-20:7]]
    pipeline, readings = run(bundle, visit + bad)
    assert readings == run(bundle, visit)[1]
    assert sum(health.dropped["malformed"] for health in pipeline.health(14 * S).values()) == len(bad)


@pytest.mark.parametrize(("dark_s", "then"), [(8, "Engaged"), (60, "Idle")])
def test_a_short_blackout_holds_the_state_and_no_blackout_is_learned(bundle, visit, dark_s, then):
    lit = [delivery for delivery in of("camera", visit) if delivery[0] < 10 * S]
    visitor, empty = (unwrap(delivery[3])[1] for delivery in (lit[-1], lit[0]))
    after = [jpeg(2)] * 10 * dark_s + [visitor] * 50 + [empty] * 30
    pipeline, readings = run(
        bundle, lit + [(10 * S + n * 100 * MS, "camera", "a", data) for n, data in enumerate(after)]
    )
    found = [next(r for r in readings if r.t >= 10 + dark_s + since_s) for since_s in (-0.2, 4.8, 7.8)]
    assert [reading.state for reading in found] == [then, "Engaged", "Idle"]
    assert (found[0].has_input, found[0].confidence > 0) == (True, then == "Engaged")
    assert pipeline.health(0)["camera/a"].condition == "ok"
    assert run(bundle, [(0, "camera", "a", jpeg(2))])[0].health(0)["camera/a"].condition == "dark"


def test_a_camera_whose_frames_stop_decoding_is_left_out(bundle, visit):
    room = unwrap(of("camera", visit)[0][3])[1]
    broken = room.replace(b"\xff\xdb", b"\xff\xfe")  # its quantisation tables become comments
    pipeline, readings = run(
        bundle, [(n * 100 * MS, "camera", "a", room if n < 10 else broken) for n in range(120)]
    )
    assert readings[5].has_input
    assert not readings[-1].has_input
    assert "cannot be decoded" in pipeline.health(12 * S)["camera/a"].last_error


@pytest.mark.parametrize("kind", ["camera", "mic", "imu"])
def test_an_idle_device_never_outvotes_a_lively_one_of_its_kind(bundle, visit, kind):
    idle = [(m.sent_ns, kind, "idle", m.payload()) for m in simulate([("away", 14)], kinds=[kind])]
    assert states(run(bundle, idle + of(kind, visit))[1]) == STATES


@pytest.mark.parametrize(("sound_alone", "expected"), [(False, ["Idle"]), (True, STATES)])
def test_sound_cannot_leave_idle_in_an_empty_room_unless_allowed(bundle, visit, sound_alone, expected):
    empty = [(m.sent_ns, "camera", "a", m.payload()) for m in simulate([("away", 14)], kinds=["camera"])]
    assert states(run(bundle, empty + of("mic", visit), sound_alone=sound_alone)[1]) == expected


def test_a_flood_of_device_names_is_bounded_and_spares_known_devices(bundle, visit):
    flood = [(S + n * 10 * MS, "imu", f"x{n}", imu()) for n in range(1000)]
    flood += [(t_ns, "camera", "paused", jpeg(2)) for t_ns in (0, 1, 9 * S)]
    pipeline, readings = run(bundle, of("imu", visit) + flood, max_devices=4)
    assert len(pipeline.health(14 * S)) == 4
    assert pipeline.health(14 * S)["camera/paused"].messages == 3
    assert "limit of 4" in pipeline.refused.last_error
    assert states(readings) == STATES


@pytest.mark.parametrize(
    ("kind", "device", "cause"), [("video", "a", "no kind of sensor"), ("imu", "", "device's name")]
)
def test_a_wrong_topic_is_explained(bundle, kind, device, cause):
    pipeline, _ = run(bundle, [(0, kind, device, jpeg())])
    assert pipeline.refused.messages == 1
    assert cause in pipeline.refused.last_error


@pytest.mark.parametrize("chunk_ms", [20, 500, 1000])
def test_a_clap_shows_in_loudness_however_long_the_chunks(bundle, chunk_ms):
    sound = np.random.default_rng(0).normal(0, 0.001, 3 * 44_100)
    sound[50_000:51_000] *= 100
    chunks = np.split(sound, 3000 // chunk_ms)
    _, readings = run(
        bundle, [(n * chunk_ms * MS, "mic", "a", pcm(chunk)) for n, chunk in enumerate(chunks, 1)]
    )
    assert max(reading.loudness for reading in readings) == pytest.approx(2 / 3, abs=0.02)
