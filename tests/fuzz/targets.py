"""Each parser of ours, with good inputs to start from. It may refuse bytes, but only with its own error."""

import base64
import io
import json
import re
import zipfile
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import safetensors.numpy

from daemon.config.load import load_config
from daemon.errors import SetupError
from daemon.record.wire import Joiner
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from fusionnet.replay.player import Player
from fusionnet.replay.setup import Models, Setup
from fusionnet.scenes.words import parse_labels
from sensors.address import Address
from sensors.capture import Capture
from sensors.files.errors import FileError
from sensors.files.imu import read_imu
from sensors.files.labels import labels_text, read_labels
from sensors.payloads.decoder import Decoder
from sensors.payloads.envelope import PayloadError, stamped
from sensors.payloads.format import NATIVE, Format
from sensors.payloads.jpeg import decode_frame
from sensors.payloads.sound import PcmFormat
from sensors.recordings.codec import Encoder, Heading
from sensors.recordings.events import Input, Note
from sensors.recordings.labels import LabelError, read_mark
from sensors.recordings.recording import Recording
from sensors.routes import Route, Router, Source
from sensors.simulator.script import parse_script
from sensors.topics import is_filter, matched, without_covered
from sensors.units import AXES
from tests.support import devices
from tests.support.made import MS, imu, jpeg, pcm, wav

ROOT = Path(__file__).parents[2]
NEXT = b"~NEXT~"  # between the messages of one input
_ROWS = devices.motion([("dance", 1)])[:3]
_TONE = np.sin(np.arange(200) / 5) / 2
_models = cache(Models)
_bundle = cache(Bundle)


def _sent(kind, messages):
    """Through the whole pipeline, since what a parser lets in must do no harm there."""
    pipeline, readings = Pipeline(_bundle(), PipelineSettings()), []
    for n, (payload, form) in enumerate(islice(messages, 12)):
        readings += pipeline.receive(kind, "a", payload, 40 * n * MS, form=form)
    readings += pipeline.advance(500 * MS)
    said = [*map(vars, readings), *map(asdict, pipeline.health(500 * MS).values())]
    json.dumps(said, allow_nan=False, ensure_ascii=False).encode()


def camera(data, _folder):
    with suppress(PayloadError):
        (frame,) = Decoder("camera", PcmFormat()).decode(data, NATIVE).samples
        assert decode_frame(frame, 224).shape[2] == 3


def sound(data, _folder):
    _sent("mic", ((one, NATIVE) for one in data.split(NEXT)))


def imu_messages(data, _folder):
    _sent("imu", ((one, NATIVE) for one in data.split(NEXT)))


def imu_text(data, _folder):
    lines = Format(columns=("t", *AXES), time_s=1e-3)
    forms = {axis.encode(): Format(axis=axis) for axis in AXES}
    _sent("imu", ((one[2:], forms.get(one[:2], lines)) for one in data.split(NEXT)))


def imu_file(data, folder):
    (path := folder / "wrist.csv").write_bytes(data)
    with suppress(FileError):
        times_ns, rows = zip(*read_imu(path), strict=True)
        assert (list(times_ns) == sorted(times_ns), np.isfinite(rows).all()) == (True, True)


def label_file(data, folder):
    (path := folder / "labels.csv").write_bytes(data)
    try:
        spans = read_labels(path)
    except FileError:
        return
    assert all(0 <= span.start_s < span.end_s for span in spans)
    if all(span.length_s > 0.002 and span.end_s < 1e9 for span in spans):
        path.write_text(labels_text(spans), "utf-8")
        assert [span.label for span in read_labels(path)] == [span.label for span in spans]


def recording(data, folder):
    Joiner().events(b"\1" + bytes(7) + b"\1\1" + data)
    (path := folder / "a.mcap").write_bytes(data)
    with suppress(FileError):
        opened = Recording(path)
        assert opened.is_labelled or not opened.survey.spans or opened.is_finished
        assert str(opened)
        Setup.of(opened.first)


def snapshot(data, folder):
    """The JSON of a real snapshot, beside its arrays."""
    start, arrays = _snapshot()
    changed = safetensors.numpy.save(arrays | {"tree": np.frombuffer(data, np.uint8)})
    with suppress(FileError):
        Player(_stand_in(folder), _models()).apply(start.start(0, changed))


def config(data, folder):
    (path := folder / "site.toml").write_bytes(data)
    with suppress(SetupError):
        loaded = load_config(path)
        assert all(map(is_filter, loaded.router.subscriptions))
        assert loaded.pipeline("main").steady_s >= 0


def words(data, _folder):
    """Topics, addresses, capture sources, scripts and labels."""
    first, _, second = (text := data.decode(errors="replace")).partition(" ")
    if is_filter(first):
        routes = [Route(first, "imu", by_axis=True, short_names=True), Route(first, "mic")]
        Router(routes).source(second, data)
        if is_filter(second) and "+" not in second and "#" not in second and "$" not in text:
            is_covered = without_covered([first, second]) == [first]
            assert is_covered == (matched(first, second) is not None)
    for parse in (Address.parse, parse_script, lambda text: Capture.parse("camera", text)):
        try:
            parsed = parse(text)
        except ValueError:
            continue
        assert str(parsed)
    with suppress(LabelError):
        read_mark(data)
    with suppress(LabelError):
        parse_labels(text)


@cache
def _snapshot():
    pipeline = Pipeline(_bundle(), PipelineSettings())
    pipeline.receive("imu", "a", imu(0.0, 0.01), 20 * MS)
    setup = Setup(20 * MS, 0, pipeline.settings, _bundle().identity)
    return setup, safetensors.numpy.load(pipeline.snapshot())


@cache
def _stand_in(folder):
    (path := folder / "stand-in.mcap").write_bytes(_recorded())
    return Recording(path)


def _recorded():
    """With no checksum on its chunk, which would stop every mutation at the door."""
    encoder = Encoder(file := io.BytesIO(), Heading("main", "abc"), compress=False)
    encoder.write(Setup(0, 0, PipelineSettings()).start(0))
    encoder.write(Note(1, "label", "bow"))
    encoder.write(Input(2, "a/b", Source("main", "imu", "a", Format(columns=("t",))), b"{}"))
    encoder.finish()
    data = file.getvalue()
    at = data.index(b"abc") + 3 + 9 + 24
    return data[:at] + bytes(4) + data[at + 4 :]


def _zipped(**texts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in texts.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.csv"), text)
    return file.getvalue()


def _wrapped(data):
    text = base64.b64encode(data)
    return [data, stamped(data, 10**9), b"data:image/jpeg;base64," + text, b'{"t":1,"data":"%s"}' % text]


def _joined(messages):
    return NEXT.join(payload for *_, payload in messages)


_EXIF = b"\xff\xe1\0\x1cExif\0\0II*\0\x08\0\0\0\1\0\x12\x01\x03\0\x01\0\0\0\6\0"
_XYZ = "time,seconds_elapsed,z,y,x\n1,0.0,9.8,0,0\n2,0.01,9.8,0,0\n"
_SETTINGS = re.sub(r"^# (?=\[|\w+ = )|^# .*\n", "", (ROOT / "configs/fusionnet.toml").read_text(), flags=re.M)

TARGETS = {
    "camera": (camera, [*_wrapped(jpeg(size=(16, 8))), jpeg()[:2] + _EXIF + jpeg()[2:]]),
    "sound": (
        sound,
        [
            *_wrapped(wav(1, 2, 16_000, 16, pcm(_TONE), b"LIST\1\0\0\0a\0")),
            wav(3, 1, 8000, 32, np.tile(_TONE, 5).astype("<f4").tobytes()),
            NEXT.join([wav(1, 1, 8000, 8, pcm(_TONE)), pcm(_TONE), wav(1, 1, 48_000, 24, bytes(300))]),
        ],
    ),
    "imu-json": (
        imu_messages,
        [
            NEXT.join([imu(0.0, 0.01, 0.02), imu(0.15), imu()]),
            *(_joined(form(_ROWS.round(2))) for form in (devices.tasmota, devices.sensor_logger)),
        ],
    ),
    "imu-text": (
        imu_text,
        [
            b"  10,0,0,9.8,0,0,0\r\n20;0;0;9.8;0;0;0~NEXT~  130 0 0 9.8 0 0 0",
            NEXT.join([b"ax0.1", b"ay-1e-2", b"az9.8", b"gx0"] * 3),
        ],
    ),
    "osc": (imu_messages, [_joined(form(_ROWS)) for form in (devices.zig_sim, devices.gyrosc)]),
    "imu-file": (
        imu_file,
        [
            b"title\nt (ms);ax (g);ay (g);az (g);gx;gy;gz\n0;0,1;0;1;0;0;0\n10;0;0;1;0;0;0\n",
            b'"Time (s)","Acceleration x (m/s^2)",accel_y,az\n0,0,0,9.8\n0.01,0,0,9.8\n',
            imu(0.0, 0.01),
            b'{"sensor":"Accelerometer","seconds_elapsed":"0","x":"0","y":"0","z":"0"}\n' * 2,
            _zipped(Accelerometer=_XYZ, Gyroscope=_XYZ),
        ],
    ),
    "label-file": (
        label_file,
        [
            b'start (ms),end,label\n0,1:04,"a, b"\n',
            b"0.5\t1,5\t'=a\n\\\t1\t2\n",
            b"# x\nlabel;to;from\na;2s;1\n",
        ],
    ),
    "recording": (recording, [_recorded(), _recorded()[:-200]]),
    "snapshot": (snapshot, [_snapshot()[1]["tree"].tobytes()]),
    "config": (config, [part.encode() for part in re.split(r"^(?=\[)", _SETTINGS, flags=re.M)]),
    "words": (
        words,
        [
            b"+/sensor/+/# ball/sensor/mpu_accel_x/state",
            b"fusionnet/+/in/# fusionnet/main/in/imu/a",
            b"mqtts://me:s%40cret@[::1]:8883",
            b"rtsp://me:secret@host/stream?a=b",
            b"away:3,walk:5.5",
            b'label\n"cafe",\n/a/art_gallery 19\n',
        ],
    ),
}
