"""Where a stream's samples are placed, against when they really happened."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensors.alignment.clocks import DeviceClock
from sensors.alignment.stream import Stream, StreamSettings
from sensors.payloads.format import Format
from tests.support.made import MS, S, imu

EPOCH_NS = 1_798_898_400 * S
UNIX_S = EPOCH_NS // S


def followed(
    stamp_s, seconds, jitter_ms=0, lag_ms=0, epoch=lambda _: EPOCH_NS, ordered=True, batch=2, **form
):
    """A device that samples at 50 Hz. Gives each sample's true seconds, its error in ms, and the health."""
    rng, stream, deliveries, arrival_ns = np.random.default_rng(0), Stream("imu", StreamSettings()), [], 0
    for true_s in np.arange(0, seconds, 0.02).reshape(-1, batch):
        own_ns = round(true_s[-1] * S + (lag_ms + jitter_ms * rng.random()) * MS)
        arrival_ns = max(arrival_ns, own_ns) if ordered else own_ns
        payload = b",".join(imu(stamp_s(t_s), ax=t_s)[1:-1] for t_s in true_s.tolist())
        deliveries.append((arrival_ns, b"[" + payload + b"]"))
    placed = []
    for arrival_ns, payload in sorted(deliveries, key=lambda delivery: delivery[0]):
        placed += stream.buffer.release(arrival_ns)
        stream.receive(payload, arrival_ns, epoch(arrival_ns / S), Format(**form))
    true_s, placed_ns = np.array([(one.sample.axes[0], one.captured_ns) for one in placed]).T
    return true_s, placed_ns / MS - 1000 * true_s, stream.health(arrival_ns)


@pytest.mark.parametrize("ordered", [True, False], ids=["TCP", "UDP"])
@pytest.mark.parametrize(("lag_ms", "jitter_ms"), [(0, 200), (30, 550), (580, 0)])
def test_unix_time_is_used_as_it_is_however_late(lag_ms, jitter_ms, ordered):
    _, errors_ms, health = followed(lambda t: UNIX_S + t, 200, jitter_ms, lag_ms, ordered=ordered)
    assert np.abs(errors_ms).max() < 0.01
    assert (health.clock, health.clock_steps, health.clock_drift_ppm) == ("trusted", 0, 0)


@pytest.mark.parametrize("drift", [-115e-6, 115e-6])
@pytest.mark.parametrize(("batch", "ordered"), [(1, False), (5, True)])
def test_an_uptime_clock_aligns_within_30_s(drift, batch, ordered):
    true_s, errors_ms, health = followed(
        lambda t: 77 + t * (1 + drift), 90, 200, batch=batch, ordered=ordered
    )
    assert np.abs(errors_ms[true_s > 30]).max() < 10
    assert (health.clock, health.advice) == ("estimated", [])
    assert health.dropped["late"] <= 10 * (not ordered)  # while the reorder window grows


@pytest.mark.parametrize("drift", [-115e-6, 115e-6])
def test_an_uptime_clock_is_still_aligned_a_day_later(drift):
    clock, true_ns = DeviceClock(), np.arange(0, 86_400 * S, 100 * MS)
    arrivals_ns = np.maximum.accumulate(
        true_ns + np.random.default_rng(0).integers(200 * MS, size=len(true_ns))
    )
    stamps_ns = (true_ns * (1 + drift)).astype(int)
    offsets_ns = [
        clock.offset_ns(*pair, EPOCH_NS)
        for pair in zip(stamps_ns.tolist(), arrivals_ns.tolist(), strict=True)
    ]
    assert np.abs(stamps_ns + offsets_ns - true_ns)[300:].max() < 10 * MS
    assert (clock.drift, clock.steps) == (pytest.approx(drift, abs=15e-6), 0)


@pytest.mark.parametrize("drift", [-115e-6, 115e-6])
@pytest.mark.parametrize(("off_s", "within_s"), [(0.4, 3), (-0.4, 110)], ids=["ahead", "behind"])
def test_a_clock_that_is_400_ms_off_and_drifts_converges(off_s, within_s, drift):
    true_s, errors_ms, health = followed(lambda t: UNIX_S + off_s + t * (1 + drift), 140, 20)
    assert np.abs(errors_ms[true_s > within_s]).max() < 10
    assert health.clock_offset_ms == pytest.approx(1000 * (off_s + 140 * drift), abs=3)
    assert (health.clock_drift_ppm, health.dropped["late"]) == (pytest.approx(1e6 * drift, abs=15), 0)


@pytest.mark.parametrize(
    ("stamp_s", "lost"),
    [
        (lambda t: UNIX_S + t - 2 * (t >= 10), 0),
        (lambda t: UNIX_S + t - 0.7 * (t >= 10), 2),
        (lambda t: UNIX_S + t + 0.4 * (t < 10), 2),
        (lambda t: UNIX_S + t + 1 * (t >= 10), 0),
        (lambda t: t + UNIX_S * (t >= 10), 0),
        (lambda t: (2**32 - 10_000 + round(1000 * t)) % 2**32 / 1000, 0),
        (lambda t: t + 5000 if t < 10 else t - 10, 0),
        (lambda t: UNIX_S + t + 365 * 86_400 * (10 <= t < 10.03), 0),
        (lambda t: UNIX_S + t + 1 * (10 <= t < 10.03), 2),
        (lambda t: t + 0.1 * (10 <= t < 10.03), 4),
    ],
    ids=[
        "back 2 s",
        "back 0.7 s",
        "set right",
        "on 1 s",
        "1970 to now",
        "wrap",
        "reboot",
        "next year",
        "wild",
        "blip",
    ],
)
def test_a_step_is_followed_with_no_stall(stamp_s, lost):
    true_s, errors_ms, health = followed(stamp_s, 20, 8)
    assert np.abs(errors_ms).max() < 50
    assert np.abs(errors_ms[true_s > 12]).max() < 6
    assert health.dropped["late"] <= lost
    assert health.reorder_window_ms < (200 if lost > 2 else 11)


@pytest.mark.parametrize("step_s", [-2, -(2**32) / 1000, UNIX_S])
def test_a_step_within_a_batch_loses_nothing(step_s):
    true_s, errors_ms, health = followed(
        lambda t: 2**32 / 1000 - 10.5 + t + step_s * (t >= 10.5), 20, batch=50
    )
    assert (len(true_s), np.abs(errors_ms).max() < 1, health.last_error) == (950, True, None)


def test_a_synchronised_device_stays_trusted_behind_a_long_queue():
    clock = DeviceClock()
    for true_ns in range(0, 60 * S, 100 * MS):
        delay_ns = int(np.interp(true_ns / S, [10, 12, 50, 53], [0, 1.7 * S, 1.7 * S, 0]))
        assert clock.offset_ns(EPOCH_NS + true_ns, true_ns + delay_ns, EPOCH_NS) == -EPOCH_NS


@pytest.mark.parametrize("step_s", [-3600, -1, 1, 3600])
def test_a_step_of_the_daemons_own_clock_moves_nothing(step_s):
    _, errors_ms, health = followed(
        lambda t: UNIX_S + t, 20, 8, epoch=lambda t: EPOCH_NS + step_s * S * (t > 10)
    )
    assert (np.abs(errors_ms).max() < 6, health.dropped["late"]) == (True, 0)
    assert health.clock_offset_ms == pytest.approx(-1000 * step_s, abs=2)


def test_a_change_of_route_is_not_taken_for_drift():
    clock = DeviceClock()
    for true_ns in range(0, 800 * S, 100 * MS):
        delay_ns = 300 * MS + 20 * MS * (true_ns > 100 * S)
        assert clock.offset_ns(EPOCH_NS + true_ns, true_ns + delay_ns, EPOCH_NS) == -EPOCH_NS


def test_a_fixed_lag_is_taken_off():
    _, errors_ms, health = followed(lambda t: 1000 * t, 5, lag_ms=120, lag_ns=120 * MS, time_s=1e-3)
    assert (np.abs(errors_ms).max() < 0.01, health.lateness_ms) == (True, 120)


@given(
    st.lists(st.tuples(st.integers(0, 2 * S), st.floats(-4e9, 4e9) | st.floats(0, 3)), max_size=30),
    st.booleans(),
)
def test_after_any_stamps_a_sound_clock_is_followed_again(nonsense, unix):
    stream, now_ns = Stream("imu", StreamSettings()), 0
    for gap_ns, stamp_s in nonsense:
        stream.receive(imu(stamp_s), now_ns := now_ns + gap_ns, EPOCH_NS)
        assert all(one.captured_ns <= now_ns + 10 * MS for one in stream.buffer.release(now_ns + 2 * S))
    true_ns = [now_ns + n * 100 * MS for n in range(1, 400)]
    for t_ns in true_ns:
        stream.receive(imu(UNIX_S * unix + t_ns / S), t_ns, EPOCH_NS)
    placed_ns = [one.captured_ns for one in stream.buffer.release(10**15)]
    assert placed_ns[-20:] == pytest.approx(true_ns[-20:], abs=MS)
