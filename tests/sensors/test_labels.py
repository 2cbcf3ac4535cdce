import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensors.files.clips import Clip, find_clips
from sensors.files.errors import FileError
from sensors.files.labels import labels_text, read_labels
from sensors.recordings.labels import Span, label_of

EXPECTED = [Span(0, 1.5, "slow bow"), Span(1.5, 83.25, "café")]


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_labels(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n0,1.5,slow bow\n1.5,83.25,café",
        "1.5,83.25,café\n0,1.5,slow bow\n",
        "\ufeffStart (s);End (s);Label;Notes\r\n0;1,5;slow bow;a, b\r\n;;;\r\n1,5;83,25;café;\r\n",
        'Day 1\n\nlabel, from, end_time\n"slow  bow", 0, "1,5"\n# the long one\ncafe\u0301, 1.5, 1:23.25\n',
        "start_ms,end_ms,state\n0,1500,slow bow\n1500,83250,café\n",
        "start,end,label\n0:00:00,0:00:01.5,slow bow\n1.5 s,83.25s,café\n",
        "0.000000\t1.510000\tslow bow\n\\\t100.0\t4000.0\n1.500000\t83.250000\tcafé\n",
        "0,000000\t1,500000\tslow bow\r\n1,500000\t83,250000\tcafé\r\n",
        'start,end,label,note\n0,1.5,slow bow,"two\nlines, here"\n1.5,83.25,café,\n',
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,label\n0,5,a\n4,6,b", "'a' from 0 to 5 s overlaps 'b' from 4 to 6 s"),
        ("0,9,a\n4,6,a", "overlaps"),
        ("start,end,label\n0,1,a\n5,4,b", "line 3: .* ends before it starts"),
        ("2.0\t2.0\tclap", "is a point"),
        ("start,end,label\n0,1,", "line 2: a label is 1 to 64"),
        ("start,end,label\n0,nan,a", "line 2: end must be seconds"),
        ("-1,2,a", "line 1: start must be seconds"),
        ("start,end,label\n#N/A,2,a", "line 2: start must be seconds"),
        ("start,end,label\n0,5,1,5,a", "more than 3 values"),
        ('start,end,label\n0,1,"a\n1,2,b', "quote is never closed"),
        ('start,end,label\n0,"1,200",a', "may be thousands or decimals"),
        ("start,duration,label\n0,1,a", "lacks end"),
        ("start (frames),end (frames),label\n0,1,a", "no known unit"),
        ("start,end,label\n", "holds no labels"),
        ("", "needs the columns"),
        ("0,1,café".encode("cp1252"), "not UTF-8"),
        ("0,1,a".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_labels_are_explained(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read(tmp_path, text)


@given(text=st.text("=+-@'\",;# aé\\", min_size=1, max_size=8).filter(str.strip), audacity=st.booleans())
def test_any_label_comes_back_and_is_no_formula(tmp_path_factory, text, audacity):
    spans = [Span(1, 2.5, label_of(text))]
    written = labels_text(spans, audacity)
    assert read(tmp_path_factory.getbasetemp(), written) == spans
    assert audacity or list(csv.reader(written.splitlines()))[1][2][0] not in "=+-@"


def test_clips_are_found_among_strays_and_joined_by_name(tmp_path):
    for name in (
        "bow/1.WAV",
        "bow/1.csv",
        "bow/._1.wav",
        "bow/notes.txt",
        "bow/more/1.ogg",
        "cafe\u0301/Thumbs.db",
        "cafe\u0301/phone/Accelerometer.csv",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert set(find_clips(tmp_path)) == {
        Clip(None, tmp_path / "bow/1.WAV", tmp_path / "bow/1.csv", "bow"),
        Clip(None, tmp_path / "bow/more/1.ogg", None, "bow"),
        Clip(None, None, tmp_path / "cafe\u0301/phone", "café"),
    }
    with pytest.raises(FileError, match="a folder for each label"):
        find_clips(tmp_path / "bow/more")
