import resource
import signal
import stat
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from sensors.files.errors import FileError
from sensors.payloads.format import Format
from sensors.payloads.sound import PcmFormat
from sensors.recordings.codec import Heading
from sensors.recordings.events import Input, Note, Start
from sensors.recordings.labels import Span
from sensors.recordings.recorder import Limits, Recorder
from sensors.recordings.recording import Recording, open_recordings, save_recording
from sensors.routes import Source
from tests.support.made import MS, S

HEADING = Heading("salle à 2", "abc")
SOURCE = Source(HEADING.space, "mic", "a", Format(pcm=PcmFormat(16_000), lag_ns=5, columns=("t", "")))
ROOMY = Limits(600, 10**9, 10**10)


def inputs(from_s, to_s):
    """20 kB a second that do not compress."""
    rng = np.random.default_rng(from_s)
    return [
        Input(n * 50 * MS, "esp/mic", SOURCE, rng.bytes(1000), n % 3) for n in range(20 * from_s, 20 * to_s)
    ]


def record(recorder, seconds, labels=None):
    """As the session does: four batches a second, and a `Start` when the file is full."""
    with closing(recorder):
        for second in range(seconds):
            if not second or recorder.is_full:
                recorder.write([Start(second * S, {"second": second}, b"state")])
            if labels and second in labels:
                recorder.write([Note(second * S, "label", labels[second])])
            for quarter in range(4):
                recorder.write(inputs(second, second + 1)[5 * quarter :][:5])


def test_events_come_back_as_they_went_in_and_other_tools_can_read_them(tmp_path):
    events = [
        Start(0, {"a": "\n"}, b"\n\0"),
        Note(0, "label", "é"),
        *inputs(0, 2),
        Note(2 * S, "reading", "{}"),
    ]
    save_recording(tmp_path / "a.mcap", HEADING, events)
    recording = Recording(tmp_path / "a.mcap")
    assert (list(recording.events()), recording.heading) == (events, HEADING)
    assert recording.survey.spans == [Span(0, 2, "é")]
    with recording.path.open("rb") as file:
        found = [message.data for *_, message in make_reader(file, True).iter_messages(["esp/mic"])]
    assert found == [event.payload for event in inputs(0, 2)]


@pytest.mark.parametrize("tail", [b"", bytes(5000), b"\xff" * 5000], ids=["nothing", "zeros", "ones"])
def test_a_file_cut_anywhere_gives_all_but_its_last_second(tmp_path, tail):
    record(Recorder(tmp_path / "a.mcap", HEADING, ROOMY), 10)
    whole, data = list(Recording(tmp_path / "a.mcap").events()), (tmp_path / "a.mcap").read_bytes()
    ends = [data.index(event.payload) + 1000 for event in whole[1:]]
    for cut in [*range(0, 400, 7), *np.random.default_rng(0).integers(400, len(data), 60)]:
        (tmp_path / "cut.mcap").write_bytes(data[:cut] + tail)
        try:
            kept = list(Recording(tmp_path / "cut.mcap").events())
        except FileError:
            assert cut < ends[0]
            continue
        assert kept == whole[: len(kept)]
        assert sum(end <= cut for end in ends) - len(kept) < 20


@pytest.mark.parametrize("cut", [None, -3000], ids=["finished", "unfinished"])
def test_damage_inside_a_file_is_no_quiet_end(tmp_path, cut):
    record(Recorder(path := tmp_path / "a.mcap", HEADING, ROOMY), 10)
    path.write_bytes(path.read_bytes().replace(inputs(6, 7)[7].payload, bytes(1000))[:cut])
    with pytest.raises(FileError, match=r"damaged after 6.2 s.*trim --end 6.1"):
        list(Recording(path).events())


def test_a_stub_spoils_no_folder_and_a_quota_that_cannot_be_met_deletes_nothing(tmp_path):
    record(Recorder(tmp_path, HEADING, Limits(2, 10**9, 10**9)), 9, {0: "bowing", 2: ""})
    (tmp_path / "stub.mcap").touch()
    with pytest.raises(FileError, match="has reached the quota"):
        record(Recorder(tmp_path, HEADING, Limits(2, 10**9, 1000)), 1)
    assert len(open_recordings([tmp_path])) == 3


def test_what_is_not_our_recording_is_named(tmp_path, data):
    with (tmp_path / "new.mcap").open("wb") as file:
        (writer := Writer(file)).start("fusionnet")
        writer.add_metadata("fusionnet", {"format": "2"})
        writer.finish()
    (tmp_path / "empty.mcap").touch()
    (tmp_path / "folder").mkdir()
    causes = {
        tmp_path / "new.mcap": "format '2'; upgrade",
        tmp_path / "empty.mcap": "cut short",
        tmp_path / "folder": "holds no recording",
        data / "device-files/rosbag-without-sensors.mcap": "another program .profile 'ros2'",
        data / "visitors/one-by-one.mp4": "not a recording.*fusionnet import",
    }
    for path, cause in causes.items():
        with pytest.raises(FileError, match=cause):
            open_recordings([path])


def test_a_folder_rotates_keeps_to_its_quota_and_spares_labels_and_strangers(tmp_path):
    save_recording(own := tmp_path / "keep.mcap", HEADING, [Start(0, {}), *inputs(0, 20)])
    record(Recorder(tmp_path, HEADING, Limits(2, 10**9, 400_000)), 45, {4: "bowing", 8: ""})
    *recordings, stranger = sorted(open_recordings([tmp_path]), key=lambda one: one.path == own)
    assert sum(one.path.stat().st_size for one in recordings) <= 400_000
    assert [one.start_ns // S for one in recordings] == [3, 6, 33, 36, 39, 42]
    assert [one.survey.spans for one in recordings[:3]] == [
        [Span(1, 2.95, "bowing")],
        [Span(0, 2, "bowing")],
        [],
    ]
    assert stranger.path == own


def test_a_quota_full_of_labels_stops_the_recording_and_deletes_nothing(tmp_path):
    with pytest.raises(FileError, match="labelled recordings are never deleted"):
        record(Recorder(tmp_path, HEADING, Limits(600, 10**9, 200_000), "bowing"), 30)
    kept = [
        event for one in open_recordings([tmp_path]) for event in one.events() if isinstance(event, Input)
    ]
    assert kept[:160] == [event for second in range(8) for event in inputs(second, second + 1)]


def test_a_full_disk_is_explained_and_leaves_the_file_readable(tmp_path):
    limit, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (110_000, limit[1]))
    try:
        with pytest.raises(FileError, match="all but the last second is kept"):
            record(Recorder(tmp_path / "a.mcap", HEADING, ROOMY), 30)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        signal.signal(signal.SIGXFSZ, handler)
    assert Recording(tmp_path / "a.mcap").survey.duration_s > 4.5


def test_recordings_are_private_and_never_replaced_unasked(tmp_path):
    record(Recorder(tmp_path / "shelf", replace(HEADING, space=".."), ROOMY), 1)
    save_recording(saved := tmp_path / "a.mcap", HEADING, [Start(0, {})])
    paths = [tmp_path / "shelf", *(tmp_path / "shelf").iterdir(), saved]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600]
    before = saved.read_bytes()
    with pytest.raises(FileError, match="already exists"):
        save_recording(saved, HEADING, [Start(1, {})])
    with pytest.raises(FileError, match="already exists"):
        Recorder(saved, HEADING, ROOMY)
    with pytest.raises(ZeroDivisionError):
        save_recording(saved, HEADING, (Start(1 // n, {}) for n in (1, 0)), force=True)
    assert (saved.read_bytes(), len(list(tmp_path.iterdir()))) == (before, 2)
