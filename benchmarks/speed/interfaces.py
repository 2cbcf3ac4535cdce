"""Every other way in, on a small and a large input. Teaching, scenes and places have their own."""

import tempfile
import time
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import cv2
import numpy as np

import fusionnet
from benchmarks.report import run
from benchmarks.speed.loads import clip, frames_of, load
from daemon.visits.ledger import Ledger
from daemon.visits.tally import Tally
from sensors.payloads.jpeg import decode_frame, read_frame
from tests.support.live import Processes
from tests.support.made import write_video
from tests.support.served import Served


def _seconds(work, times=1, rest_s=0):
    found = []
    for _ in range(times):
        began_s = time.perf_counter()
        work()
        found.append(time.perf_counter() - began_s)
        time.sleep(rest_s)
    return median(found)


def _command(*arguments, times=1):
    return f"{_seconds(lambda: run(*arguments), times):.2f} s"


def _log_visits(folder, days):
    """300 visits a day."""
    tally, first = Tally(), datetime.now().astimezone() - timedelta(days)
    for number in range(300 * days):
        for step, activity in enumerate(("Engaged", "Idle")):
            tally.add("main", activity, step, first + timedelta(seconds=288 * number + step))
    Ledger(folder).write(tally.take())


def commands():
    yield f"--help: {_command('--help', times=5)}"
    yield f"classify, the 139 s clip: {_command('classify', '--video', clip())}"
    yield f"classify, the 139 s clip, no scenes: {_command('classify', '--no-scenes', '--video', clip())}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seconds in (2, 30):
            shots = (decode_frame(read_frame(one.data), 999) for one in frames_of(load("restless", seconds)))
            video, recording = folder / f"{seconds}.mp4", folder / f"{seconds}.mcap"
            write_video(
                video, [cv2.resize(shot, (1920, 1080)) for shot in islice(shots, 150)] * -(-seconds // 5), 30
            )
            for what, arguments in {
                "classify": ["classify", "--no-scenes", "--video", video],
                "import": ["import", "--video", video, "--out", recording],
                "replay": ["replay", recording],
                "trim": ["trim", recording, "--start", seconds / 2, "--out", folder / f"cut-{seconds}.mcap"],
                "label propose": ["label", "propose", recording],
                "label show": ["label", "show", recording],
            }.items():
                yield f"{what}, {seconds} s of 1080p30: {_command(*arguments)}"
        for days in (1, 730):
            _log_visits(own := folder / str(days), days)
            (config := own / "site.toml").write_text("installation.folder = '.'")
            yield f"visits --each, {days} days: {_command('visits', '--each', '--config', config)}"
        yield f"models list: {_command('models', 'list', '--config', config)}"


def page_and_api():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name, Processes(Path(name)) as started:
        _log_visits(Path(name), 730)
        daemon = Served(started, FUSIONNET_INSTALLATION__FOLDER=name)
        for size in ((320, 240), (3840, 2160)):
            shot = cv2.resize(decode_frame(read_frame(frames_of(load())[300].data), 999), size)
            shots = [cv2.add(shot, rng.integers(0, 4, shot.shape, np.uint8)) for _ in range(20)]
            classifier = fusionnet.Classifier()
            each_s = median(_seconds(partial(classifier.camera, one, n / 10)) for n, one in enumerate(shots))
            yield f"Classifier.camera, {size}: {1000 * each_s:.1f} ms"
            with fusionnet.Publisher(daemon.broker) as sensors:
                daemon.get("live", seen=0)
                each_s = _seconds(partial(sensors.camera, shots[0]), 10, rest_s=0.1)
                yield f"Publisher.camera, {size}: {1000 * each_s:.1f} ms"
                for path in ("live?seen=0", "picture?device=camera/python"):
                    each_s = _seconds(lambda path=path: daemon.ask("GET", f"/api/{path}&space=main"), 5)
                    yield f"page, {path.partition('?')[0]}, {size}: {1000 * each_s:.1f} ms"
        for path in ("spaces", "details", "teaching", "visits", "days.csv", "visits.csv"):
            each_s = _seconds(lambda path=path: daemon.ask("GET", f"/api/{path}?space=main"), 3)
            yield f"page, {path}, with 730 days of visits: {1000 * each_s:.1f} ms"
