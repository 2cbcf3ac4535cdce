import json
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from sensors.feed import ahead, in_turn
from sensors.files.audio import read_sounds
from sensors.files.errors import FileError
from sensors.files.feed import read_files
from sensors.files.imu import read_imu
from sensors.files.video import read_pictures
from tests.support import devices
from tests.support.made import AT_REST, MS, write_video, write_wav

CLEAN = "t,ax,ay,az,gx,gy,gz\n5.00,0.5,0,9.81,0,0,-1\n5.01,0.25,0,9.81,0,0,-1\n"
SAMPLES = [AT_REST | {"t": 5.0, "ax": 0.5, "gz": -1}, AT_REST | {"t": 5.01, "ax": 0.25, "gz": -1}]
PICTURES = [np.full((48, 64, 3), 20 * n, np.uint8) for n in range(10)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        "[Left wrist], take 2\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        'note, gz, gy, gx, az, ay, ax, Time\n"a, b",-1,0,0,9.81,0,0.25,5.01\n,-1,0,0,9.81,0,"0,5",5\n',
        "time_ms,accel_x,accel_y,accel_z,GyroX,GyroY,GyroZ\n"
        + CLEAN[20:].replace("5.00", "5000").replace("5.01", "5010"),
        CLEAN.replace("5.00", "1798898400000").replace("5.01", "1798898400010"),
        json.dumps(SAMPLES, indent=2),
        "\n".join(map(json.dumps, SAMPLES)),
    ],
    ids=[
        "clean",
        "Windows",
        "European",
        "tabs",
        "title and gaps",
        "reordered",
        "other names",
        "Unix ms",
        "JSON",
        "JSON Lines",
    ],
)
def test_an_imu_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "imu").write_bytes(text.encode())
    samples = [(t_ns, axes.tolist()) for t_ns, axes in read_imu(tmp_path / "imu")]
    assert samples == [(0, [0.5, 0, 9.81, 0, 0, -1]), (10 * MS, [0.25, 0, 9.81, 0, 0, -1])]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "header lacks"),
        (CLEAN.replace("gy", "pitch"), "header lacks gy"),
        (CLEAN.replace("gz", "gz,ax"), "more than one column for ax"),
        (CLEAN.replace("0.25", "n/a"), "line 3: \"ax\" must be a number, not 'n/a'"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has more values"),
        (CLEAN.replace("5.01", "#N/A"), "line 3: .* not '#N/A'"),
        (CLEAN.replace("5.01", "15"), "in seconds"),
        (CLEAN.replace("5.01", "5"), "more decimals"),
        (CLEAN.replace("9.81", "16300"), "line 2: .* m/s²"),
        (CLEAN.replace("9.81", "0.9"), "does not fit gravity"),
        (CLEAN.replace("gx", "gx (rpm)"), "gx is in 'rpm'"),
        (CLEAN.replace("gz", "gyro_z_deg"), "gz is in 'deg'"),
        (CLEAN.replace("9.81", "32.2"), "does not fit gravity"),
        (CLEAN + CLEAN.replace("5.0", "0.0"), "line 5: t goes back"),
        (CLEAN[:-15], "line 3 has too few"),
        ("time,seconds_elapsed,z,y,x\n1,0,1,2,3", "as its folder or zip"),
        (b"PK\5\6" + bytes(18), "save it as CSV"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (json.dumps([AT_REST]), 'sample 1: "t" is missing'),
        ('{"t": 1,', "not valid JSON"),
    ],
)
def test_a_bad_imu_file_is_explained(tmp_path, content, cause):
    (tmp_path / "imu.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(FileError, match=f"imu.csv.*{cause}"):
        read_imu(tmp_path / "imu.csv")


ROWS = devices.motion([("walk", 3)])
LINEAR, GRAVITY, GYRO = map(np.array, zip(*devices.split(ROWS), strict=True))


def sensor_logger_csv(values):
    rows = (
        f"{1798898400 * 10**9 + n * 10**7},{0.09 + n / 100},{z},{y},{x}" for n, (x, y, z) in enumerate(values)
    )
    return "\n".join(["time,seconds_elapsed,z,y,x", *rows])


def phyphox_csv(name, unit, values, separator=",", point="."):
    header = separator.join(['"Time (s)"', *(f'"{f"{name} {axis}".strip()} ({unit})"' for axis in "xyz")])
    rows = (
        separator.join(f"{v:.9E}".replace(".", point) for v in (n / 100, *row))
        for n, row in enumerate(values)
    )
    return "\n".join([header, *rows])


EXPORTS = {
    "Sensor Logger on iOS": {
        "Accelerometer.csv": sensor_logger_csv(LINEAR),
        "AccelerometerUncalibrated.csv": sensor_logger_csv(0 * LINEAR),
        "Gravity.csv": sensor_logger_csv(GRAVITY),
        "Gyroscope.csv": sensor_logger_csv(GYRO),
        "Annotation.csv": "",
        "Metadata.csv": "version,device name\n3,iPhone",
    },
    "Sensor Logger on Android": {
        "Accelerometer.csv": sensor_logger_csv(LINEAR),
        "TotalAcceleration.csv": sensor_logger_csv(ROWS[:, :3]),
        "Gyroscope.csv": sensor_logger_csv(GYRO),
    },
    "phyphox": {
        "Accelerometer.csv": phyphox_csv("Acceleration", "m/s^2", ROWS[:, :3], ";", ","),
        "Linear Acceleration.csv": phyphox_csv("Linear Acceleration", "m/s^2", LINEAR, ";", ","),
        "Gyroscope.csv": phyphox_csv("Gyroscope", "rad/s", GYRO, ";", ","),
    },
    "phyphox with short headings": {
        "Linear Accelerometer.csv": phyphox_csv("", "m/s^2", LINEAR, "\t"),
        "Gravity.csv": phyphox_csv("", "m/s^2", GRAVITY, "\t"),
        "Gyroscope.csv": phyphox_csv("", "°/s", np.degrees(GYRO), "\t"),
    },
}


def assert_is_the_walk(path, expected=ROWS):
    times_ns, values = zip(*read_imu(path), strict=True)
    assert list(times_ns) == [n * 10 * MS for n in range(len(ROWS))]
    assert np.array(values) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_phone_apps_export_is_read_as_a_folder_or_a_zip(tmp_path, name):
    (folder := tmp_path / "all/take 1").mkdir(parents=True)
    for file, text in EXPORTS[name].items():
        (folder / file).write_text(text)
    assert_is_the_walk(folder)
    assert_is_the_walk(Path(shutil.make_archive(tmp_path / "export", "zip", folder.parent)))
    with pytest.raises(FileError, match="no acceleration; give the whole export"):
        read_imu(folder / "Gyroscope.csv")


def test_one_file_of_an_export_is_read_and_said_to_lack_a_gyroscope(tmp_path, caplog):
    (tmp_path / "Raw Data.csv").write_text(phyphox_csv("Linear Acceleration", "m/s^2", LINEAR))
    assert_is_the_walk(tmp_path / "Raw Data.csv", np.hstack([LINEAR, 0 * GYRO]))
    assert "no gyroscope" in caplog.text


def test_sensor_loggers_json_export_is_read(tmp_path):
    entries = [
        {"sensor": sensor, "seconds_elapsed": str(n / 100), "z": str(z), "y": str(y), "x": str(x)}
        for sensor, values in (("Accelerometer", LINEAR), ("Gravity", GRAVITY), ("Gyroscope", GYRO))
        for n, (x, y, z) in enumerate(values)
    ]
    (tmp_path / "take.json").write_text(json.dumps([*entries, {"sensor": "Metadata", "version": "3"}]))
    assert_is_the_walk(tmp_path / "take.json")


def test_a_real_sensor_logger_export_is_read(data):
    t_ns, axes = read_imu(data / "device-files/sensor-logger")[0]
    assert (t_ns, axes.tolist()) == (0, pytest.approx([1.437, 4.436, 7.537, -0.076, 0.451, 1.832], abs=1e-3))


def test_degrees_under_a_plain_heading_are_refused_and_under_their_own_are_read(tmp_path):
    rows = devices.motion([("stay", 5)])
    table = np.column_stack([np.arange(len(rows)) / 100, rows[:, :3], np.degrees(rows[:, 3:])])
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header="t,ax,ay,az,gx,gy,gz", comments="")
    with pytest.raises(FileError, match="deg/s"):
        read_imu(tmp_path / "a.csv")
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header="t,ax,ay,az,gx [dps],gy °/s,gz_dps")
    assert read_imu(tmp_path / "a.csv")[100][1] == pytest.approx(rows[100])


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_phones_video_is_upright_and_keeps_its_uneven_times(tmp_path, turns):
    upright, times_ms = np.zeros((64, 48, 3), np.uint8), [0, 33, 66, 166, 200, 700]
    upright[:32, :24] = 255
    stored = np.ascontiguousarray(np.rot90(upright, -turns))
    with av.open(str(tmp_path / "phone.mov"), "w") as container:
        stream = container.add_stream("libx264", rate=30, time_base=Fraction(1, 1000))
        stream.codec_context.height, stream.codec_context.width = stored.shape[:2]
        stream.set_display_rotation(90 * turns)
        for t_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(stored, "rgb24")
            frame.pts, frame.time_base = t_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    times_ns, pictures = zip(*read_pictures(tmp_path / "phone.mov"), strict=True)
    assert [round(t_ns / MS) for t_ns in times_ns] == times_ms
    assert np.abs(pictures[-1].astype(int) - upright).mean() < 5


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp3", "libmp3lame"),
        ("a.m4a", "aac"),
        ("a.flac", "flac"),
        ("a.ogg", "libopus"),
        ("a.aiff", "pcm_s24be"),
    ],
)
def test_common_audio_formats_give_the_same_sound_at_the_same_time(tmp_path, name, codec):
    tone = (0.5 * np.sin(np.arange(48_000) / 8) * (np.arange(48_000) > 24_000)).astype(np.float32)
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, rate=48_000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.array([tone, tone]), "fltp", "stereo")
        frame.rate, frame.pts = 48_000, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    samples = np.concatenate([chunk.samples for chunk in read_sounds(tmp_path / name, 44_100, 882)])
    assert np.flatnonzero(samples > 0.25)[0] == pytest.approx(22_050, abs=100)
    assert samples[25_000:40_000].std() == pytest.approx(0.354, abs=0.03)


def test_a_video_gives_each_frame_with_its_time(tmp_path):
    times_ns, pictures = zip(*read_pictures(write_video(tmp_path / "take: 1.mp4", PICTURES)), strict=True)
    assert list(times_ns) == [n * 100 * MS for n in range(10)]
    assert [picture.mean() for picture in pictures] == pytest.approx(range(0, 200, 20), abs=3)


@pytest.mark.parametrize(("rate_hz", "channels"), [(44_100, 1), (16_000, 1), (48_000, 2)])
def test_audio_keeps_its_length_and_level(tmp_path, rate_hz, channels):
    path = write_wav(tmp_path / "a.wav", 0.5 * np.sin(np.arange(rate_hz) * 2000 / rate_hz), rate_hz, channels)
    samples = np.concatenate([chunk.samples for chunk in read_sounds(path, 44_100, 882)])
    assert len(samples) == 44_100
    assert samples.max() == pytest.approx(0.5, abs=0.01)


def test_the_wrong_kind_of_file_is_explained(tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    with pytest.raises(FileError, match=r"notes\.mp4 cannot be read"):
        list(read_files(video=tmp_path / "notes.mp4"))
    with pytest.raises(FileError, match="has no sound"):
        list(read_files(audio=write_video(tmp_path / "silent.mp4", PICTURES)))
    with pytest.raises(FileError, match="has no video"):
        list(read_files(video=write_wav(tmp_path / "a.wav", np.zeros(800), 8000)))


def test_files_play_together_and_repeat_on_one_timeline(tmp_path):
    video, audio = (
        write_video(tmp_path / "v.mp4", PICTURES),
        write_wav(tmp_path / "a.wav", np.zeros(8000), 8000),
    )
    messages = list(in_turn(read_files(video, audio) for _ in range(2)))
    assert [message.sent_ns for message in messages] == sorted(message.sent_ns for message in messages)
    frames_ms = [message.stamps_ns[0] // MS for message in messages if message.kind == "camera"]
    assert frames_ms == [*range(0, 1000, 100), *range(1010, 2010, 100)]


@pytest.mark.parametrize("second_starts_s", [0, 100, 3600])
def test_joined_video_segments_play_straight_on(tmp_path, second_starts_s):
    parts = [
        write_video(tmp_path / "part.ts", PICTURES, start_s=s).read_bytes() for s in (100, second_starts_s)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert [t_ns // 1000 for t_ns, _ in read_pictures(tmp_path / "joined.ts")] == list(
        range(0, 2_000_000, 100_000)
    )


def test_a_title_in_an_old_encoding_does_not_matter(tmp_path):
    path = write_wav(tmp_path / "a.wav", np.zeros(800), 8000)
    plain, title = path.read_bytes(), b"LIST\x12\0\0\0INFOINAM\x06\0\0\0Caf\xe9\0\0"
    path.write_bytes(plain[:36] + title + plain[36:])
    assert sum(len(chunk.samples) for chunk in read_sounds(path, 8000, 100)) == 800


def test_reading_ahead_keeps_the_order_and_raises_an_error_in_its_turn():
    def numbers():
        yield from range(70)
        raise FileError("damaged")

    found = []
    with pytest.raises(FileError, match="damaged"):
        found.extend(ahead(numbers()))
    assert (found, list(ahead(iter(range(64))))) == (list(range(70)), list(range(64)))
