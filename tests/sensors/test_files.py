import json

import numpy as np
import pytest

from sensors.feed import in_turn
from sensors.files.audio import read_sounds
from sensors.files.errors import FileError
from sensors.files.feed import read_files
from sensors.files.imu import read_imu
from sensors.files.video import read_pictures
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
        "Left wrist, take 2\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        'note, gz, gy, gx, az, ay, ax, Time\n"a, b",-1,0,0,9.81,0,0.25,5.01\n,-1,0,0,9.81,0,"0,5",5\n',
        json.dumps(SAMPLES, indent=2),
        "\n".join(map(json.dumps, SAMPLES)),
    ],
    ids=["clean", "Windows", "European", "tabs", "title and gaps", "reordered", "JSON", "JSON Lines"],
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
        (CLEAN.encode("utf-16"), "UTF-8"),
        (json.dumps([AT_REST]), 'sample 1: "t" is missing'),
        ('{"t": 1,', "not valid JSON"),
    ],
)
def test_a_bad_imu_file_is_explained(tmp_path, content, cause):
    (tmp_path / "imu.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(FileError, match=f"imu.csv.*{cause}"):
        read_imu(tmp_path / "imu.csv")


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
