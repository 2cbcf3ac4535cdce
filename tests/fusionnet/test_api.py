import json
import subprocess
import sys

import numpy as np
import pytest

import fusionnet
from fusionnet.offline import classify
from sensors.address import free_port
from sensors.payloads.sound import PcmFormat, read_sound
from sensors.simulator.installation import simulate
from tests.support.made import jpeg, reading


def test_the_classifier_gives_what_the_daemons_pipeline_does(bundle):
    messages = list(simulate([("away", 1), ("walk", 2)], size_px=(320, 180), frames_per_s=10))
    classifier, readings = fusionnet.Classifier(), []
    for one in messages:
        t = one.stamps_ns[0] / 1e9
        if one.kind == "camera":
            readings += classifier.camera(one.data, t)
        elif one.kind == "mic":
            readings += classifier.mic(read_sound(one.data, PcmFormat()).samples, 44_100, t)
        else:
            readings += classifier.imu(one.data, t, rate_hz=100)
    readings += classifier.flush()
    assert readings == list(classify(messages, bundle))
    assert classifier.latest.state == "Exploratory"


def test_it_takes_arrays_as_libraries_give_them_on_unix_time_or_none():
    for t in (1.8e9, None):
        classifier = fusionnet.Classifier()
        classifier.mic(np.ones((3200, 2), np.int16), 16_000.0, t and t - 0.2)
        for shape in ((48, 64), (48, 64, 4)):
            classifier.camera(np.zeros(shape, np.uint8)[:, ::-1], t, device=str(len(shape)))
        assert classifier.flush()[0].t > 1.7e9


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: c.camera(np.zeros((4, 4, 3))), "uint8"),
        (lambda c: c.camera(None), "uint8"),
        (lambda c: c.camera(jpeg()[:-9]), "cut short"),
        (lambda c: c.camera(jpeg(), device="a/b"), "a name is"),
        (lambda c: c.camera(jpeg(), 1.8e12), "in seconds"),
        (lambda c: (c.camera(jpeg(), 0), c.camera(jpeg())), "one clock"),
        (lambda c: c.mic(np.full(100, 3000.0), 16_000), "from -1 to 1"),
        (lambda c: c.mic(np.full(100, np.nan), 16_000), "from -1 to 1"),
        (lambda c: c.mic(np.zeros((2, 1000)), 16_000), r"\(samples, channels\)"),
        (lambda c: c.imu([0, 0, 9.8]), "ax, ay, az, gx"),
        (lambda c: c.imu(np.zeros((5, 6))), "rate_hz"),
        (lambda c: c.imu([0, 0, 16_384, 0, 0, 0]), "az|m/s"),
    ],
)
def test_bad_input_raises_with_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(fusionnet.Classifier())


def test_a_reading_from_a_later_version_is_read():
    assert fusionnet.Reading.from_json(json.dumps(vars(reading()) | {"mood": 1})) == reading()


def test_a_missing_broker_is_named_and_a_subscriber_loads_no_network():
    with pytest.raises(ConnectionError, match="fusionnet run"):
        fusionnet.subscribe(f"mqtt://127.0.0.1:{free_port()}")
    script = "import sys; from fusionnet import subscribe; print({'onnxruntime', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
