import json
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from fusionnet.errors import BundleError
from fusionnet.evaluation.guesses import Guesses
from fusionnet.evaluation.metrics import score
from fusionnet.evaluation.timelines import Timeline
from fusionnet.inference.pipeline import Pipeline
from fusionnet.inference.settings import PipelineSettings
from fusionnet.model.bundle import Bundle
from fusionnet.offline import classify
from fusionnet.teaching.examples import Material
from fusionnet.teaching.splits import Part, divided, hold_out, labelled, seconds_of
from fusionnet.teaching.tracks import extract
from sensors.payloads.jpeg import decode_frame, encode_frame, read_frame
from sensors.recordings.labels import Span
from sensors.recordings.recording import Recording
from sensors.simulator.installation import simulate
from tests.support.made import S, jpeg, write_wav
from tests.support.recorded import OWN, ROUND, cli, write_visit

SMALL = {"size_px": (320, 180), "frames_per_s": 10}


def train(taught, *arguments, **options):
    told = cli("train", *arguments, "--config", taught / "site.toml", "--json", **options)
    return told and json.loads(told)


def test_a_model_is_scored_on_a_part_that_it_did_not_see(taught):
    told, about = json.loads((taught / "told.json").read_text()), Bundle(taught / "model").manifest.lesson
    assert (told["states"], told["sensors"]) == (sorted(OWN.values()), ["camera", "mic", "imu"])
    assert (told["held_out"], told["accuracy"] > 0.9) == ("blocks of time", True)
    assert told["labelled_s"] + sum(
        end - start for start, end, _ in about.sources[0].taught
    ) == pytest.approx(48, abs=0.1)


@pytest.mark.parametrize("sensors", [("camera", "mic", "imu"), ("camera",), ("mic",)])
def test_it_knows_another_visitor_by_some_of_its_sensors(audience, taught, sensors):
    run = audience.replay(taught / "later.mcap", model=taught / "model", sensors=sensors)
    run.assert_state("pondering", at=14)
    run.assert_state("dancing", at=19)
    assert run.at(14).presence > 0.9
    assert np.mean([reading.unfamiliar for reading in run.readings]) < 0.2


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, text):
        self.text += text


def test_the_report_has_every_comparison_and_keeps_labels_as_text(taught, tmp_path):
    names = OWN | {"Active": "<script>$x^$", "Engaged": "_踊り"}
    paths = [
        write_visit(tmp_path / f"{seed}.mcap", ROUND, names=names, seed=seed, kinds=["mic", "imu"])
        for seed in (0, 1)
    ]
    told = train(taught, *paths, "--out", tmp_path / "model")
    out = tmp_path / "report.html"
    found = json.loads(
        cli(
            "evaluate",
            *paths,
            "--model",
            tmp_path / "model",
            "--out",
            out,
            "--config",
            taught / "site.toml",
            "--json",
        )
    )
    assert (told["held_out"], found["separate_recordings"], round(found["left_out_s"])) == (
        "separate recordings",
        True,
        24,
    )
    for name in ("accuracy", "mae", "every_reading"):  # from the cached features, and from the real pipeline
        assert found[name] == pytest.approx(told[name], abs=0.04)
    assert list(found["compared"]) == [
        "mic alone",
        "imu alone",
        "CNN only",
        "LSTM only",
        "GRU only",
        "Random forest",
    ]
    assert min(own["accuracy"] for own in found["compared"].values()) > 0.5
    page = Page(out.read_text())
    assert (page.tags.count("svg"), "script" in page.tags) == (5, False)
    assert min(page.text.count(names[state]) for state in ("Active", "Engaged")) == 6
    cli("evaluate", paths[0], "--model", tmp_path / "model", fails="taught from all of these labels")
    cli("trim", paths[0], "--start", 5, "--out", tmp_path / "cut.mcap")
    cli(
        "evaluate",
        tmp_path / "cut.mcap",
        "--model",
        tmp_path / "model",
        fails="taught from all of these labels",
    )
    cli("evaluate", paths[0], fails="is no state of the model 'default'")


def test_labels_that_mean_nothing_score_at_chance(taught, tmp_path):
    names = np.random.default_rng(0).permutation(list("abcd") * 16)
    spans = [Span(3 * n, 3 * n + 3, str(name)) for n, name in enumerate(names)]
    path = write_visit(tmp_path / "a.mcap", [("stay", 192)], spans=spans, kinds=["imu"])
    told = train(taught, path, "--out", tmp_path / "model", "--hold-out", 0.5)
    assert told["accuracy"] < 0.45


def test_the_night_is_flagged_to_a_model_that_was_taught_by_day(taught):
    def at(brightness):
        for one in simulate([("away", 2), ("walk", 2)], seed=5, kinds=["camera"], **SMALL):
            picture = decode_frame(read_frame(one.data), 180)
            yield replace(one, data=encode_frame((brightness * picture).astype(np.uint8)))

    bundle = Bundle(taught / "model")
    flags = {
        light: {r.unfamiliar for r in classify(at(light), bundle) if r.t > 1.2} for light in (0.9, 0.25, 0)
    }
    assert flags == {0.9: {False}, 0.25: {True}, 0: {True}}


def test_a_new_model_takes_over_with_no_gap_and_keeps_the_room(bundle, taught):
    messages, lesson = list(simulate(ROUND[:3], **SMALL)), Bundle(taught / "model", bundle)
    settings = PipelineSettings(skip_unchanged=False)  # as a taught model always has it
    pipeline, readings = Pipeline(bundle, settings), []
    for one in messages:
        readings += pipeline.receive(one.kind, "file", one.payload(), one.sent_ns)
        if one.sent_ns >= 12 * S and pipeline.bundle is bundle:
            pipeline.use(lesson, one.sent_ns)
    plain = list(classify(messages, bundle, settings))[: len(readings)]
    assert [(r.t, r.x) for r in readings] == [(r.t, r.x) for r in plain]
    assert [*dict.fromkeys(r.state for r in readings if r.t > 11.9)] == ["Engaged", "pondering"]


def test_what_cannot_be_taught_is_explained_and_nothing_is_replaced(taught, tmp_path):
    def visit(name, *spans):
        return write_visit(
            tmp_path / f"{name}.mcap",
            [("stay", 6), ("dance", 6)],
            spans=[Span(*one) for one in spans],
            kinds=["imu"],
        )

    out, one, day = tmp_path / "model", visit("one", (6, 12, "dancing")), taught / "day.mcap"
    train(taught, visit("none"), "--out", out, fails="has no labels")
    train(taught, one, "--out", out, fails="the only label is 'dancing'")
    train(
        taught, visit("case", (0, 3, "Bow"), (3, 6, "bow")), "--out", out, fails="differ only in letter case"
    )
    train(
        taught,
        one,
        "--rest",
        "calm",
        "--window",
        5,
        "--out",
        out,
        fails="too little of 'calm' to keep a window",
    )
    train(taught, one, "--rest", "calm", "--only", "mic", "--out", out, fails="there is no mic")
    train(taught, day, "--test", shutil.copy(day, tmp_path), "--out", out, fails="hold the same moments")
    train(taught, day, "--search", 3, "--out", out, fails="--search is for --method")
    train(taught, day, "--out", tmp_path, "--force", fails="not even --force")
    assert [path.suffix for path in tmp_path.iterdir()] == [".mcap"] * 4
    assert train(taught, one, "--rest", "calm", "--out", out)["states"] == ["calm", "dancing"]
    train(taught, day, "--out", out, fails="already exists")
    (out / "notes.txt").write_text("mine")
    assert train(taught, day, "--only", "mic", "--band", 300, 3400, "--out", out, "--force")["sensors"] == [
        "mic"
    ]
    assert (out / "notes.txt").read_text() == "mine"
    (out / "lesson.safetensors").write_bytes((out / "lesson.safetensors").read_bytes()[:-4] + b"flip")
    with pytest.raises(BundleError, match=r"lesson\.safetensors is missing or changed"):
        Bundle(out)


def test_a_folder_of_short_clips_is_taught_and_scored_without_torch(tmp_path):
    for label, hertz in (("low", 200), ("high", 5000)):
        (tmp_path / "clips" / label).mkdir(parents=True)
        for n in range(4):
            tone = 0.1 * (n + 1) * np.sin(2 * np.pi * hertz * (1 + n / 50) * np.arange(11_000) / 16_000)
            write_wav(tmp_path / "clips" / label / f"{n}.wav", tone, 16_000)
    (tmp_path / "clips/low/0.json").write_text('{"title": "a note"}')
    shutil.copy(tmp_path / "clips/low/0.wav", tmp_path / "clips/low/9 copy.wav")
    assert "8 labelled spans" in cli("import", tmp_path / "clips", "--out", tmp_path / "a.mcap")
    code = """if __name__ == "__main__":
    import sys
    class NoTorch:
        def find_spec(self, name, *_):
            if name.split(".")[0] in ("torch", "timm", "librosa", "optuna", "onnx", "soxr"):
                raise ModuleNotFoundError(name=name)
    sys.meta_path.insert(0, NoTorch())
    from daemon.cli import main
    main(["train", "a.mcap", "--out", "model"], standalone_mode=False)
    main(["evaluate", "a.mcap", "--model", "model", "--json", "--out", "a.html"])"""
    found = json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).splitlines()[-1])
    assert (found["accuracy"], found["spans"], found["compared"]["GRU only"]) == (
        1,
        2,
        "needs the train extra",
    )
    write_wav(tmp_path / "clips/high/00 new.wav", 0.3 * np.sin(2 * np.arange(11_000)), 16_000)
    cli("import", tmp_path / "clips", "--out", tmp_path / "b.mcap")
    again = cli("evaluate", tmp_path / "b.mcap", "--model", tmp_path / "model", "--json", "--no-compare")
    assert json.loads(again)["spans"] == 3  # the clips that were taught are known in any import


@given(
    st.lists(st.tuples(st.floats(0.1, 50), st.sampled_from("ab")), min_size=1, max_size=12),
    st.floats(0.05, 0.5),
)
def test_blocks_share_no_time_lose_none_and_each_has_every_state(lengths, share):
    parts = [Part(0, Span(60 * n, 60 * n + length, label)) for n, (length, label) in enumerate(lengths)]
    first, second = divided(parts, [1 - share, share])
    assert seconds_of(first).keys() == seconds_of(second).keys() == seconds_of(parts).keys()
    assert seconds_of(first + second) == pytest.approx(seconds_of(parts))
    assert all(a.span.end_s <= b.span.start_s + 1e-9 for a, b in pairwise(sorted(first + second)))


@pytest.mark.parametrize(
    ("origins", "labels", "held"),
    [("wxyz", ["ab"] * 4, {3}), ("wxyz", "aabb", {1, 3}), ("wx", "ab", None), ("ww", ["ab"] * 2, None)],
)
def test_whole_recordings_are_held_out_where_they_can_be(origins, labels, held):
    recordings = [SimpleNamespace(heading=SimpleNamespace(origin=origin)) for origin in origins]
    parts = [
        Part(n, Span(10 * at, 10 * at + 10, label))
        for n, own in enumerate(labels)
        for at, label in enumerate(own)
    ]
    split = hold_out(recordings, parts, 0.25)
    assert ({part.recording for part in split.held_out} if split.is_separate else None) == held


def test_the_figures_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 300)
    odds = rng.random((300, 3)) + 0.4 * np.eye(3)[truth]
    odds /= odds.sum(1, keepdims=True)
    chosen, found = odds.argmax(1), Guesses(list("abc"), truth, odds.argmax(1), odds, np.ones(300)).figures()
    expected = dict(
        zip(
            ("precision", "sensitivity", "f1"),
            metrics.precision_recall_fscore_support(truth, chosen, average="macro"),
            strict=False,
        )
    )
    expected["specificity"] = np.mean([metrics.recall_score(truth != n, chosen != n) for n in range(3)])
    expected["auc"] = metrics.roc_auc_score(truth, odds, multi_class="ovr")
    expected["mae"] = metrics.mean_absolute_error(np.eye(3)[truth], odds)
    expected["rmse"] = metrics.mean_squared_error(np.eye(3)[truth], odds) ** 0.5
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_reactions_and_false_changes_are_counted():
    said = np.array([0] * 12 + [1] * 3 + [0] + [1] * 4 + [1] * 10)
    parts = [Part(0, Span(10 * n, 10 * n + 10, label)) for n, label in enumerate("aba")]
    found = score({0: Timeline(np.arange(30), said, np.eye(2)[said])}, parts, list("ab"), settle_s=2)
    assert (found.react_s, found.missed, found.false_changes_per_hour) == (2, 1, 120)
    assert (found.settled.accuracy, found.every_reading, found.spans_right) == pytest.approx(
        (15 / 24, 17 / 30, 2 / 3)
    )


def test_short_spans_count_by_their_length_and_unrecorded_time_not_at_all():
    parts = [Part(0, Span(0, 8.5, "rest")), Part(0, Span(8.5, 10, "bow")), Part(0, Span(50, 3600, "rest"))]
    always_rest = Timeline(np.arange(100) / 10, np.ones(100, int), np.eye(2)[[1] * 100])
    found = score({0: always_rest}, parts, ["bow", "rest"], settle_s=2)
    assert (found.settled.accuracy, found.labelled_s) == pytest.approx((0.85, 10))


def test_no_taught_window_shares_a_step_with_one_that_is_scored(bundle, taught):
    recordings = [Recording(taught / "later.mcap")]
    split = hold_out(recordings, labelled(recordings), 0.25)
    [tracks] = extract(recordings, ["imu"], bundle, (40, 8000), taught / "installation/cache")
    examples = Material([tracks], split, sorted(OWN.values()), 1.0).examples(10)
    for part in split.held_out:
        [scored] = tracks["imu"].windows(min(part.span.start_s + 1, part.span.end_s), 10)
        assert not set(scored.steps) & {step for one in examples for step in one.windows["imu"][0].steps}


def test_a_blackout_holds_a_taught_state_until_another_sensor_knows_better(taught):
    def blacked_out(kinds):
        for one in simulate(ROUND[:4], seed=1, kinds=kinds, **SMALL):
            yield replace(one, data=jpeg(0)) if one.kind == "camera" and one.sent_ns > 14 * S else one

    bundle = Bundle(taught / "model")
    last = [list(classify(blacked_out(kinds), bundle))[-1] for kinds in (["camera"], ["camera", "mic"])]
    assert [(one.state, one.unfamiliar) for one in last] == [("pondering", True), ("dancing", True)]
