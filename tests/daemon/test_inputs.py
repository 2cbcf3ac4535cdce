"""Each kind of device, from its topic and payload through the config to states."""

import contextlib
import json
import struct
from itertools import islice, product

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from daemon.config.schema import Config
from fusionnet.evaluation.spans import changes
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings
from fusionnet.states import STATES
from sensors.payloads.decoder import Decoder
from sensors.payloads.envelope import PayloadError
from sensors.payloads.format import NATIVE
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.simulator.installation import simulate
from sensors.topics import matched, without_covered
from tests.support import devices
from tests.support.devices import DEVICES, G, osc
from tests.support.made import S, pcm, wav

ROWS = devices.motion()


def served(bundle, messages, inputs=None):
    """The changes of state, and the devices' health."""
    router, pipeline = (
        Config(inputs=inputs or {}).router,
        Pipeline(bundle, PipelineSettings(), 0, devices.UNIX_S * S),
    )
    readings = []
    for t_s, topic, payload in messages:
        if source := router.source(topic, payload):
            readings += pipeline.receive(
                source.kind, source.device, payload, round(t_s * S), form=source.form
            )
    return changes((r.t - devices.UNIX_S, r.state) for r in readings), pipeline.health(round(t_s * S))


def assert_same(found, expected, within_s):
    assert [state for _, state in found] == [state for _, state in expected]
    assert [t for t, _ in found[1:]] == pytest.approx([t for t, _ in expected[1:]], abs=within_s)


@pytest.fixture(scope="module")
def expected(bundle):
    found = served(bundle, devices.native(ROWS))[0]
    assert {state for _, state in found} == set(STATES)
    return found


@pytest.mark.parametrize("name", DEVICES)
def test_one_motion_gives_the_same_states_in_every_format(bundle, expected, name):
    send, inputs = DEVICES[name]
    found, health = served(bundle, send(ROWS), inputs)
    assert_same(found, expected, 0.4)
    (device,) = health.values()
    assert (device.last_error, device.advice, device.rate_hz) == (None, [], pytest.approx(100, abs=2))
    assert not any(device.dropped.values())


@pytest.mark.parametrize("name", DEVICES)
def test_every_format_gives_the_same_numbers(name):
    send, inputs = DEVICES[name]
    router, decoder, rows = Config(inputs=inputs).router, Decoder("imu", PcmFormat()), []
    for _, topic, payload in send(ROWS[500:700]):
        if source := router.source(topic, payload):
            rows += [sample.axes for sample in decoder.decode(payload, source.form).samples]
    sign = -1 if name in ("Sensor Logger on iOS", "ZIG SIM", "GyrOSC") else 1
    errors = np.abs(np.array(rows) * np.repeat([sign, 1], 3) - ROWS[500:700]).max(1)
    assert np.percentile(errors, 90) < 0.01  # a batch may end between two sensors' readings


@pytest.mark.parametrize("burst_s", [0.2, 1])
@pytest.mark.parametrize("jitter_s", [0, 0.06])
def test_unstamped_bursts_give_the_same_states_at_most_a_burst_later(bundle, expected, burst_s, jitter_s):
    delays_s = np.random.default_rng(0).uniform(0, jitter_s, 200)
    bursts = (
        ((n := int(t_s / burst_s) + 1) * burst_s + delays_s[n] + t_s % burst_s / 100, topic, payload)
        for t_s, topic, payload in ((t_s + 1e-6, *rest) for t_s, *rest in devices.native(ROWS))
    )
    found, health = served(bundle, bursts)
    assert_same(found, expected, burst_s + 0.4)
    assert not any(health["imu/a"].dropped.values())


def test_a_phone_that_leaves_gravity_out_still_works(bundle):
    found, health = served(bundle, devices.sensor_logger(ROWS, ("accelerometer", "gyroscope")))
    assert ({state for _, state in found}, health["imu/a-d"].condition) == (set(STATES), "ok")


def test_phones_that_share_a_topic_are_told_apart(bundle, expected):
    moving, resting = (
        devices.sensor_logger(rows, phone=phone, topic="sensor-logger")
        for rows, phone in ((ROWS, "p1"), (ROWS[:1].repeat(len(ROWS), 0), "p2"))
    )
    test = (0, "sensor-logger", b'{"deviceId":"p1","payload":[{"name":"test","time":1,"values":[]}]}')
    found, health = served(bundle, sorted([test, *moving, *resting]), {"mqtt": [{"preset": "sensor-logger"}]})
    assert_same(found, expected, 0.4)
    assert {name: device.last_error for name, device in health.items()} == dict.fromkeys(
        ["imu/sensor-logger-p1", "imu/sensor-logger-p2"]
    )


@pytest.mark.parametrize("scale", [(1 / G, 1), (1, 180 / np.pi), (1000 / G, 1)], ids=["g", "deg/s", "mg"])
def test_wrong_units_are_named_and_are_no_evidence(bundle, scale):
    rows = devices.motion([("stay", 12)]) * np.repeat(scale, 3)
    found, health = served(bundle, devices.native(rows))
    assert (health["imu/a"].condition, found[-1][1]) == ("wrong-units", "Idle")
    assert "accel_unit" in health["imu/a"].last_error


def test_tasmota_at_its_usual_pace_is_said_to_be_too_slow(bundle):
    assert "too slow for gestures" in served(bundle, devices.tasmota(ROWS[:1]))[1]["imu/a"].advice[0]


@pytest.fixture(scope="module")
def sound():
    script = [("away", 3), ("walk", 5), ("stay", 5), ("dance", 4)]
    return np.concatenate([read_sound(m.data, PcmFormat()).samples for m in simulate(script, kinds=["mic"])])


def as_sent(sound, rate_hz, pack, topic="fusionnet/main/in/mic/a"):
    samples = soxr.resample(sound, 44_100, rate_hz).clip(-1, 1)
    return [((at + 512) / rate_hz, topic, pack(samples[at : at + 512])) for at in range(0, len(samples), 512)]


def test_one_sound_gives_the_same_states_in_every_format(bundle, sound):
    expected = served(bundle, as_sent(sound, 44_100, pcm))[0]
    assert [state for _, state in expected] == STATES
    for rate_hz, channels in product((16_000, 44_100, 48_000), (1, 2)):
        messages = as_sent(
            sound, rate_hz, lambda x, c=channels, r=rate_hz: wav(1, c, r, 16, pcm(np.repeat(x, c)))
        )
        assert_same(served(bundle, messages)[0], expected, 0.35)
    for rate_hz in (8000, 16_000):
        messages = as_sent(
            sound, rate_hz, lambda x: ((x * (2**23 - 1)).astype("<i4") << 8).tobytes(), "esp/mic"
        )
        inputs = {"mqtt": [{"topic": "esp/mic", "preset": "inmp441", "rate_hz": rate_hz}]}
        assert_same(served(bundle, messages, inputs)[0], expected, 0.35)


@pytest.mark.parametrize(
    ("block", "topic", "expected"),
    [
        (
            {"preset": "hermes", "space": "hall"},
            "hermes/audioServer/door/audioFrame",
            ("hall", "mic", "door"),
        ),
        ({"preset": "jpeg", "topic": "cams/#"}, "cams/north/2", ("main", "camera", "cams-north-2")),
        ({"preset": "jpeg", "topic": "cams/#", "device": "door"}, "cams", ("main", "camera", "door")),
        ({"preset": "jpeg", "topic": "esp/one"}, "esp/one", ("main", "camera", "esp-one")),
        (
            {"preset": "jpeg", "topic": "fusionnet/+/in/camera/+"},
            "fusionnet/hall/in/camera/x",
            ("hall", "camera", "x"),
        ),
        ({"preset": "jpeg", "topic": "#"}, "fusionnet/main/in/imu/a", ("main", "imu", "a")),
        ({"preset": "jpeg", "topic": "#"}, "fusionnet/main/reading", None),
        ({"preset": "jpeg", "topic": "cams/+"}, "cams/a/b", None),
        ({"preset": "esphome"}, "wand/sensor/mpu6050_gyro_z/state", ("main", "imu", "wand-mpu6050")),
        ({"preset": "esphome"}, "wand/sensor/gy-521_temperature/state", None),
        ({"preset": "tasmota"}, "tele/plug/SENSOR", None),
        (
            {"preset": "axes", "topic": "home/ball/#", "accel_unit": "g", "gyro_unit": 131},
            "home/ball/gyro/x",
            ("main", "imu", "home-ball"),
        ),
        ({"preset": "esphome"}, "wand/sensor/wifi_signal/state", None),
    ],
)
def test_a_topic_is_mapped_to_a_space_and_a_device(block, topic, expected):
    source = Config(inputs={"mqtt": [block]}).router.source(topic, b"")
    assert (source and (source.space, source.kind, source.device)) == expected


_LEVELS = st.lists(st.sampled_from("ab+"), min_size=1, max_size=3).map("/".join)


@given(st.lists(_LEVELS | _LEVELS.map(lambda text: f"{text}/#"), max_size=4))
def test_subscriptions_take_in_the_wanted_topics_and_no_others(filters):
    subscriptions = without_covered(filters)
    for topic in ("/".join(levels) for depth in (1, 2, 3, 4) for levels in product("abc", repeat=depth)):
        wanted, got = (
            sum(matched(one, topic) is not None for one in each) for each in (filters, subscriptions)
        )
        assert bool(wanted) == bool(got)
    assert without_covered([*filters, "#"]) == ["#"]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b'{"MPU6050": {"AccelXAxis": 1}}', "must hold"),
        (next(devices.tasmota(ROWS))[2].replace(b"Temperature", b"Yaw"), "DMP"),
        (
            b'{"payload": [{"name": "microphone", "time": 1, "values": {"dBFS": -3}}]}',
            "switch its Accelerometer on",
        ),
        (b'{"payload": [{"name": "gravity", "time": 1, "values": {"x": NaN}}]}', "must be a number"),
        (json.dumps({"payload": [{"name": "accelerometer", "values": {"x": 1}}]}).encode(), 'needs "time"'),
        (osc("/gyrosc/accel", 1, 2), "three numbers"),
        (osc("/gyrosc/accel", 1, 2, np.inf), "must be a number"),
        (devices.bundle() + struct.pack(">i", -4), "damaged"),
        (devices.bundle(*[osc("/a")] * 500), "over 127"),
        (b"[" * 33 + b"]" * 33, "deeper than the limit of 32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_explained(payload, cause):
    with pytest.raises(PayloadError, match=cause):
        Decoder("imu", PcmFormat()).decode(payload, NATIVE)


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["accelerometer", "gyroscope"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["payload", "name", "time", "values", "x", "MPU6050", "t", "data"]), inner
        )
    ),
)


@pytest.mark.parametrize("kind", ["camera", "mic", "imu"])
@given(payload=st.binary() | _JSON.map(lambda value: json.dumps(value).encode()))
def test_anything_gives_samples_or_a_payload_error(kind, payload):
    with contextlib.suppress(PayloadError):
        decoded = Decoder(kind, PcmFormat()).decode(payload, NATIVE)
        assert len(decoded.stamps_ns or decoded.samples) == len(decoded.samples)


@pytest.mark.parametrize("name", DEVICES)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 20), st.integers(0, 9000), st.binary(max_size=3) | st.just(b"e999"))
    )
)
def test_damage_gives_finite_numbers_or_a_payload_error(name, edits):
    send, inputs = DEVICES[name]
    messages = [(topic, bytearray(payload)) for _, topic, payload in islice(send(ROWS[500:530]), 21)]
    for which, at, new in edits:
        payload = messages[which % len(messages)][1]
        payload[at % (len(payload) + 1) : at % (len(payload) + 1) + 1] = new
    router, decoder = Config(inputs=inputs).router, Decoder("imu", PcmFormat())
    for topic, payload in messages:
        with contextlib.suppress(PayloadError):
            if source := router.source(topic, bytes(payload)):
                assert np.isfinite(
                    [one.axes for one in decoder.decode(bytes(payload), source.form).samples]
                ).all()


def test_a_daemon_asks_only_for_its_own_spaces_and_for_nothing_twice():
    blocks = [
        {"preset": "pcm", "topic": "fusionnet/+/in/mic/+", "rate_hz": 8000, "bits": 16},
        {"preset": "hermes", "space": "hall"},
        {"preset": "tasmota"},
    ]
    router = Config(inputs={"mqtt": blocks}, spaces={"only": ["hall"]}).router
    assert router.subscriptions == ["fusionnet/hall/in/#", "hermes/audioServer/+/audioFrame"]
    assert router.source("fusionnet/hall/in/mic/a", b"").form.pcm.rate_hz == 8000
    assert router.source("fusionnet/main/in/mic/a", b"") is None
