import shutil

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from fusionnet.labelling.agreement import Agreement, overlaid
from sensors.files.labels import read_labels
from sensors.recordings.labels import Span
from sensors.recordings.recording import Recording
from tests.support.recorded import OWN, cli


def test_kappa_is_scikit_learns_over_the_time_that_both_label():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 4, 200)
    second = np.where(rng.random(200) < 0.7, first, rng.integers(0, 4, 200))
    spans = ([Span(t, t + 1, str(n)) for t, n in enumerate(own) if n] for own in (first, second))
    found, both = Agreement.of(overlaid(*spans)), first * second > 0
    assert (found.both_s, found.kappa) == (
        both.sum(),
        pytest.approx(cohen_kappa_score(first[both], second[both])),
    )


def test_two_peoples_labels_are_compared_and_merged(tmp_path):
    (mine := tmp_path / "mine.csv").write_text("start,end,label\n0,4,a\n4,10,b")
    (yours := tmp_path / "yours.txt").write_text("0\t5\ta\n5\t12\tb")
    assert [line.split() for line in cli("label", "compare", mine, yours).splitlines()[1:]] == [
        ["Cohen's", "kappa", "is", "0.800."],
        ["4.00", "to", "5.00", "s", "b", "|", "a"],
        ["10.00", "to", "12.00", "s", "(none)", "|", "b"],
    ]
    assert cli("label", "merge", mine, yours).split() == ["start,end,label", "0.0,4.0,a", "5.0,12.0,b"]
    assert cli("label", "merge", mine, yours, "--prefer", "first").split()[2] == "4.0,12.0,b"
    cli("label", "merge", mine, yours, "--out", mine, fails="already exists")


def test_adding_labels_keeps_everything_else(taught, tmp_path):
    path, labels = shutil.copy(taught / "later.mcap", tmp_path / "a.mcap"), tmp_path / "a.csv"
    before = Recording(path).survey
    labels.write_text("1,2,bowing")
    cli("label", "add", path, labels, fails="'empty' from 0 to 4 s overlaps 'bowing'")
    assert Recording(path).survey == before
    cli("label", "add", path, labels, "--replace")
    labels.write_text("2,3,bowing")
    cli("label", "add", path, labels)
    assert cli("label", "show", path).split()[1:] == ["1.0,2.0,bowing", "2.0,3.0,bowing"]
    assert Recording(path).survey.fingerprint == before.fingerprint


def test_proposals_are_close_to_what_happened(taught, tmp_path):
    cli("label", "propose", taught / "later.mcap", "--out", tmp_path / "draft.csv")
    draft = [Span(one.start_s, one.end_s, OWN[one.label]) for one in read_labels(tmp_path / "draft.csv")]
    found = Agreement.of(overlaid(draft, Recording(taught / "later.mcap").survey.spans))
    assert (found.both_s > 22, found.agreed > 0.8) == (True, True), draft
