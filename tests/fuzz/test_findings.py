"""What fuzzing has found. A target raises for anything but a clean refusal."""

import pytest

from tests.fuzz.targets import TARGETS

ZIP = TARGETS["imu-file"][1][-1]
SNAPSHOT, RECORDING = (TARGETS[name][1][0] for name in ("snapshot", "recording"))
FINDINGS = {
    "attributes that are a number": (
        "snapshot",
        SNAPSHOT.replace(b'"attributes":{', b'"attributes":1,"":{', 1),
    ),
    "a queue of no possible length": ("snapshot", SNAPSHOT.replace(b'"most":5', b'"most":5' + b"0" * 30)),
    "a type that NumPy would parse": ("snapshot", SNAPSHOT.replace(b'"type":"float', b'"type":",')),
    "an index past the largest file": (
        "recording",
        RECORDING[:-28] + b"\xff" * 7 + b"\x7f" + RECORDING[-20:],
    ),
    "an index of noise": ("recording", RECORDING[:-28] + (9).to_bytes(8, "little") + RECORDING[-20:]),
    "a zip whose names are not the UTF-8 that it claims": (
        "imu-file",
        ZIP.replace(b"PK\3\4\x14\0\0\0", b"PK\3\4\x14\0\0\x08").replace(b"Acc", b"\x94cc", 1),
    ),
    "a device whose name no file could have": ("words", b"a" * 300),
}


@pytest.mark.parametrize("finding", FINDINGS)
def test_a_finding_is_read_or_refused_in_words(finding, tmp_path):
    name, data = FINDINGS[finding]
    target, seeds = TARGETS[name]
    assert data not in seeds
    target(data, tmp_path)
