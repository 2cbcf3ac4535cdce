"""Teaching through the commands that a user has: on three public sets, and its time and memory."""

import json
import os
import subprocess
import tempfile
import time
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import click
import numpy as np
import psutil

from benchmarks import teaching_sets
from benchmarks.report import each, has, run
from sensors.address import free_port
from sensors.feed import camera_feed, in_turn
from sensors.files.labels import read_labels
from sensors.files.video import read_pictures
from sensors.simulator.installation import simulate
from tests.support.live import FUSIONNET, Client, Processes, eventually
from tests.support.recorded import write_visit

HAPT_WINDOW_S = 2.56
FIVE_MINUTES = [("away", 10), ("walk", 15), ("stay", 15), ("dance", 12), ("walk", 8)] * 5


def hapt(data, work):
    teaching_sets.import_hapt(data, work)
    found = json.loads(
        run(
            "train",
            work / "train",
            "--test",
            work / "test",
            "--window",
            2.5,
            "--out",
            work / "model",
            "--json",
        )
    )
    tests, right = sorted(work.glob("test/*.mcap")), []
    for path, output in zip(
        tests, each(["classify", path, "--model", work / "model"] for path in tests), strict=True
    ):
        readings = [json.loads(line) for line in output.splitlines()]
        times_s = [reading["t"] for reading in readings]
        for span in read_labels(path.with_suffix(".txt")):
            ends_s = np.arange(span.start_s + HAPT_WINDOW_S, span.end_s, HAPT_WINDOW_S / 2).tolist() or [
                span.end_s
            ]
            right += [readings[bisect_right(times_s, end_s) - 1]["state"] == span.label for end_s in ends_s]
    yield f"real, HAPT: {fmean(right):.1%} of {len(right)} half-overlapping windows"
    names = {"accuracy": "settled readings", "every_reading": "all readings", "spans_right": "spans"}
    yield f"real, HAPT: {', '.join(f'{found[key]:.1%} of {name}' for key, name in names.items())}"
    yield f"real, HAPT: mean sensitivity {found['sensitivity']:.1%}"


def esc(data, work):
    """The network's microphone branch was trained on this set's first four folds, so it is left out."""
    teaching_sets.lay_out_esc(data, work)
    folds = [work / f"fold{number}.mcap" for number in range(1, 6)]
    each(["import", fold.with_suffix(""), "--out", fold] for fold in folds)

    def clips_right(fold, features):
        others, out = [one for one in folds if one != fold], work / f"{fold.stem}-{features}"
        told = run(
            "train", *others, "--test", fold, "--window", 5, "--features", features, "--out", out, "--json"
        )
        return json.loads(told)["spans_right"]

    scores = [clips_right(fold, "signal") for fold in folds]
    yield f"real, ESC-10: {fmean(scores):.1%} of clips; by fold {', '.join(f'{one:.1%}' for one in scores)}"
    yield f"real, ESC-10: {clips_right(folds[-1], 'all'):.1%} of the fifth fold with --features all"


def utd(data, work):
    if not has(data / "utd-mhad/a1_s1_t1_depth.mat"):
        return
    teaching_sets.lay_out_utd(data, work)
    people = [work / f"s{number}.mcap" for number in range(1, 9)]
    each(["import", one.with_suffix(""), "--out", one] for one in people)
    run("train", *people[::2], "--hold-out", 0, "--window", 5, "--out", work / "model")
    found = json.loads(run("evaluate", *people[1::2], "--model", work / "model", "--json"))
    others = ", ".join(
        f"{name} {own['spans_right']:.1%}" for name, own in found["compared"].items() if isinstance(own, dict)
    )
    yield f"real, UTD-MHAD: fused {found['spans_right']:.1%} of {found['spans']} trials; {others}"


def footage(data, work):
    """The first four visitors are taught, and the last two scored: as they are, and dimmed."""
    video, cut_s = data / "visitors/one-by-one.mp4", 87.3
    spans = read_labels(video.with_suffix(".labels.csv"))
    for name, light in (("day", 1), ("dim", 0.25)):
        pictures = ((t_ns, (light * picture).astype(np.uint8)) for t_ns, picture in read_pictures(video))
        write_visit(work / f"{name}.mcap", None, camera_feed(pictures), spans=spans)
        run("trim", work / f"{name}.mcap", "--start", cut_s, "--fresh", "--out", work / f"late-{name}.mcap")
    run("trim", work / "day.mcap", "--end", cut_s, "--out", work / "early.mcap")
    run("train", work / "early.mcap", "--hold-out", 0, "--out", work / "model")
    for name in ("day", "dim"):
        found = json.loads(
            run("evaluate", work / f"late-{name}.mcap", "--model", work / "model", "--json", "--no-compare")
        )
        shares = ", ".join(f"{key} {found[key]:.1%}" for key in ("accuracy", "every_reading", "unfamiliar"))
        yield f"real, one-by-one, {name}: {shares}; reacts in {found['react_s']:.1f} s"


def five_minutes(_, work):
    path = write_visit(work / "five.mcap", FIVE_MINUTES, size_px=(1280, 720), frames_per_s=30)
    with Processes(work) as processes:
        processes.daemon("--port", port := free_port())
        with Client(port) as client:
            for attempt in ("first", "again"):
                began_s = time.monotonic()
                found = json.loads(
                    run("train", path, "--out", work / attempt, "--use", "--port", port, "--json")
                )
                took_s = time.monotonic() - began_s
                eventually(lambda: client.health()["model"]["states"] == found["states"])  # noqa: B023
                yield f"composed, five minutes, {attempt}: running after {took_s:.0f} s"
    yield f"composed, five minutes: {found['accuracy']:.1%} on {found['labelled_s']:.0f} s"


def an_hour(_, work):
    """One minute over and over, at three frames a second, so only the memory means anything."""
    script = FIVE_MINUTES[:5]
    minute = list(simulate(script, frames_per_s=3))
    for minutes in (5, 60):
        path = write_visit(work / f"{minutes}.mcap", script * minutes, in_turn([minute] * minutes))
        replay = subprocess.Popen([FUSIONNET, "replay", path], stdout=subprocess.DEVNULL)
        with ThreadPoolExecutor() as pool:
            peak = pool.submit(_peak_mb, replay)
            found = json.loads(run("train", path, "--out", work / f"model-{minutes}", "--json"))
        used = f"replay {peak.result():.0f} MB, train {found['training_mb']:.0f} MB"
        yield f"composed, {minutes} minutes in {path.stat().st_size / 1e6:.0f} MB: {used}"


def _peak_mb(process):
    peak = 0
    while process.poll() is None:
        peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.5)
    assert process.returncode == 0
    return peak / 1e6


PARTS = {part.__name__: part for part in (five_minutes, footage, hapt, esc, utd, an_hour)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--data", type=Path, envvar="FUSIONNET_DATA", required=True)
def main(parts, data):
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as work:
            os.environ["FUSIONNET_INSTALLATION__FOLDER"] = f"{work}/installation"
            for line in PARTS[name](data, Path(work)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
