import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensors.alignment.reorder import ReorderBuffer
from sensors.alignment.stream import Stream, StreamSettings
from sensors.payloads.jpeg import decode_frame
from sensors.preprocessing.imu import ImuChain, Series
from sensors.preprocessing.sound import MelStream
from sensors.samples import KINDS, Motion, Timed
from tests.support.made import MS, S, flash_clap_and_tap, imu, jpeg, pcm

EPOCH_NS = 1_798_898_400 * S


def through_buffer(deliveries):
    """(arrival, captured) pairs in; the buffer and the captured times that it released out."""
    buffer, released = ReorderBuffer(10 * MS), []
    for arrival_ns, captured_ns in sorted(deliveries):
        released += buffer.release(arrival_ns)
        buffer.add([Timed(captured_ns, Motion(()))], arrival_ns)
    return buffer, [timed.captured_ns for timed in released + buffer.release(10**15)]


def times_of(kind, deliveries):
    stream = Stream(kind, StreamSettings())
    for arrival_ns, payload in deliveries:
        stream.receive(payload, arrival_ns, EPOCH_NS)
    return np.array([timed.captured_ns for timed in stream.buffer.release(10**15)])


@given(st.lists(st.integers(0, 9 * MS), max_size=50), st.integers(0, 600 * MS))
def test_disorder_within_the_buffer_loses_nothing_however_late_the_stream(jitters, lag_ns):
    _, released = through_buffer([(n * MS + lag_ns + jitter, n * MS) for n, jitter in enumerate(jitters)])
    assert released == [n * MS for n in range(len(jitters))]


@given(st.lists(st.tuples(st.integers(0, S), st.integers(0, S)), max_size=50))
def test_every_sample_is_released_in_order_or_counted(deliveries):
    buffer, released = through_buffer(deliveries)
    assert released == sorted(released)
    assert len(released) + buffer.too_old == len(deliveries)


@pytest.mark.parametrize("order", list(itertools.permutations(KINDS)), ids="-".join)
def test_a_flash_a_clap_and_a_tap_delivered_out_of_order_land_within_10_ms(bundle, order):
    streams, out = {kind: Stream(kind, StreamSettings()) for kind in KINDS}, {kind: [] for kind in KINDS}
    for arrival_ns, kind, payload in flash_clap_and_tap(
        dict(zip(order, (30 * MS, 200 * MS, 580 * MS), strict=True))
    ):
        out[kind] += streams[kind].buffer.release(arrival_ns)
        streams[kind].receive(payload, arrival_ns, 0)
    assert [stream.buffer.too_old for stream in streams.values()] == [0, 0, 0]

    flash_ns = max(out["camera"], key=lambda timed: decode_frame(timed.sample, 8).mean()).captured_ns
    mel = MelStream(bundle.settings.sound, bundle.mel_filterbank)
    hops = [mel.push(timed.sample, timed.captured_ns) for timed in out["mic"]]
    _, clap_ns = max(pair for each in hops for pair in zip(each.rms, each.times_ns, strict=True))
    raw = Series(np.array([t.captured_ns for t in out["imu"]]), np.array([t.sample.axes for t in out["imu"]]))
    motion = ImuChain(bundle.settings.imu, bundle.imu_scaling).push(raw)
    tap_ns = motion.times_ns[motion.values[:, 2].argmax()]
    assert flash_ns == S
    assert np.ptp([flash_ns, clap_ns, tap_ns]) <= 10 * MS


def test_a_sample_waits_for_the_buffer_and_no_longer():
    buffer = ReorderBuffer(10 * MS)
    buffer.add([Timed(0, Motion(()))], 300 * MS)
    assert not buffer.release(310 * MS - 1)
    assert buffer.release(310 * MS)


def test_the_window_grows_to_the_disorder_and_shrinks_again():
    jitters = np.random.default_rng(0).integers(0, 200 * MS, 3000).tolist()
    rough = [(n * 10 * MS + jitter, n * 10 * MS) for n, jitter in enumerate(jitters)]
    buffer, released = through_buffer(rough)
    assert 150 * MS < buffer.wait_ns < 350 * MS
    assert released[-2900:] == [n * 10 * MS for n in range(100, 3000)]
    assert through_buffer(rough + [(n * S, n * S) for n in range(40, 400)])[0].wait_ns == 10 * MS


def test_unstamped_sound_is_timed_by_its_samples_and_not_by_its_bursts():
    arrivals_ns = [(n // 10 + 1) * 200 * MS for n in range(200)]
    times_ns = times_of("mic", [(arrival_ns, pcm(np.zeros(882))) for arrival_ns in arrivals_ns])
    assert times_ns[10:] == pytest.approx(np.arange(10, 200) * 20 * MS, abs=3 * MS)


def test_unstamped_sound_catches_up_after_some_is_lost():
    arrivals_ns = [n * 20 * MS for n in range(1, 400) if not 100 <= n < 160]
    times_ns = times_of("mic", [(arrival_ns, pcm(np.zeros(882))) for arrival_ns in arrivals_ns])
    assert times_ns[-1] == pytest.approx(arrivals_ns[-1] - 20 * MS, abs=MS)


@pytest.mark.parametrize("rate_hz", [25, 100, 500])
def test_unstamped_motion_in_bursts_is_spread_at_its_own_rate(rate_hz):
    arrivals_ns = [(n * 5 // rate_hz + 1) * 200 * MS for n in range(10 * rate_hz)]
    gaps_ns = np.diff(times_of("imu", [(arrival_ns, imu()) for arrival_ns in arrivals_ns]))[-3 * rate_hz :]
    assert np.median(gaps_ns) == pytest.approx(S / rate_hz, rel=0.06)


@pytest.mark.parametrize(("gap_s", "quiet_s"), [(0.1, 1.5), (2, 5)])
def test_a_stream_goes_quiet_by_its_own_cadence(gap_s, quiet_s):
    stream = Stream("camera", StreamSettings())
    for n in range(-5, 1):
        stream.receive(jpeg(), round(n * gap_s * S), 0)
    assert stream.is_live(round(quiet_s * S))
    assert not stream.is_live(round(quiet_s * S) + 1)


def test_health_gives_rate_lateness_and_the_last_error():
    stream = Stream("imu", StreamSettings())
    for n in range(100):
        stream.receive(imu(EPOCH_NS / S + n / 50), n * 20 * MS + 300 * MS, EPOCH_NS)
    stream.receive(b"", 3 * S, EPOCH_NS)
    health = stream.health(3 * S)
    assert (health.rate_hz, health.lateness_ms, health.clock_offset_ms) == (50, 300, 0)
    assert (health.messages, health.dropped["malformed"], health.last_error) == (
        101,
        1,
        "the payload is empty",
    )


def test_a_device_past_its_rate_is_refused_unread_and_recovers():
    stream = Stream("mic", StreamSettings())
    for n in range(100):
        stream.receive(pcm(np.zeros(44_100)), n * MS, 0)
    assert stream.health(S).dropped["overload"] == 74
    stream.receive(pcm(np.zeros(441)), S, 0)
    assert stream.health(S).dropped["overload"] == 74


@pytest.mark.parametrize(
    ("kind", "payload", "period_ms", "advice"),
    [
        ("mic", lambda _: pcm(np.zeros(320)), 20, "rate_hz = 16000"),
        ("imu", lambda _: imu(), 500, "2 a second is too slow"),
        ("camera", lambda _: jpeg(), 60_000, "too slow"),
        ("imu", lambda n: imu(n * 10), 10, "time_unit"),
        ("mic", lambda _: pcm(np.zeros(882)), 20, None),
        ("imu", lambda n: imu(n / 10), 100, None),
    ],
)
def test_health_says_what_to_change(kind, payload, period_ms, advice):
    stream = Stream(kind, StreamSettings())
    for n in range(400):
        stream.receive(payload(n), n * period_ms * MS, EPOCH_NS)
    assert [advice in text for text in stream.health(n * period_ms * MS).advice] == [True] * bool(advice)


def test_a_backlog_after_a_stall_keeps_its_times():
    sent_ns = np.arange(0, 10 * S, 10 * MS)
    arrivals_ns = np.where(sent_ns < S, sent_ns, np.maximum(sent_ns, 3500 * MS + (sent_ns - S) // 5))
    deliveries = [
        (int(at_ns), imu(EPOCH_NS / S + t_ns / S)) for t_ns, at_ns in zip(sent_ns, arrivals_ns, strict=True)
    ]
    assert times_of("imu", deliveries).tolist() == sent_ns.tolist()


@pytest.mark.parametrize(
    "stamp_s", [lambda t_s: EPOCH_NS // S + int(t_s), lambda _: 5], ids=["whole", "constant"]
)
def test_stamps_that_repeat_are_set_aside_and_explained(stamp_s):
    stream = Stream("imu", StreamSettings())
    for n in range(500):
        stream.receive(imu(stamp_s(n / 100)), n * 10 * MS, EPOCH_NS)
    times_ns = [timed.captured_ns for timed in stream.buffer.release(6 * S)]
    assert times_ns[10:] == [n * 10 * MS for n in range(10, 500)]
    assert "timestamps repeat" in stream.health(5 * S).advice[0]
