"""The live daemon: beside its rivals, with many spaces, overloaded, and one of three."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import count as numbers
from pathlib import Path

import numpy as np

from benchmarks.speed.generator import play
from benchmarks.speed.live import rig
from benchmarks.speed.loads import KEPT, frames_of, load
from tests.support.live import Client, Mosquitto, Processes, eventually

MEDIAPIPE = KEPT.parent / "mediapipe"
MEDIAPIPE_PYTHON = os.environ.get("MEDIAPIPE_PYTHON", "python3.11")  # its release has no build past 3.12


def names(count):
    return ["main", *(f"room-{number}" for number in range(2, count + 1))]


def _mediapipe(messages):
    if not (MEDIAPIPE / "bin/python").exists():
        subprocess.run([MEDIAPIPE_PYTHON, "-m", "venv", MEDIAPIPE], check=True)
    subprocess.run(
        [MEDIAPIPE / "bin/pip", "install", "-q", "mediapipe==0.10.21"], check=True, capture_output=True
    )
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump([one.data for one in frames_of(messages)], file)
        file.flush()
        return _printed(MEDIAPIPE / "bin/python", Path(__file__).with_name("mediapipe_pose.py"), file.name)


def _printed(*command):
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    return float(subprocess.run(command, env=os.environ | one_thread, capture_output=True, check=True).stdout)


def _ours(messages, count=1, in_step=False, **options):
    with rig(messages, **options) as own:
        return own.measure(messages, names(count), in_step)


@contextmanager
def _watched(url):
    """Asks as an open page does, without a browser's own load on the same cores."""
    stop = threading.Event()

    def ask():
        with closing(HTTPConnection(url.removeprefix("http://"))) as page:

            def get(path):
                page.request("GET", f"/api/{path}&space=main")
                return page.getresponse().read()

            now, seen, turn = 0, 0, 0
            while not stop.wait(0.1):
                live, turn = json.loads(get(f"live?after={now}&seen={seen}")), turn + 1
                now, seen = live["now"], live["seen"]
                for path in ["picture?device=camera/test"] + [
                    "spaces?after=1e15",
                    "details?",
                    "teaching?",
                ] * (turn % 10 == 0):
                    get(path)

    (thread := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def rivals():
    for name in ("usual", "restless"):
        messages = load(name)
        ours, pose = _ours(messages), _mediapipe(messages)
        obvious = _printed(sys.executable, "-m", "benchmarks.speed.obvious", name)
        yield f"{name}: {ours}"
        yield f"{name}: MediaPipe {pose:.1%}, {pose / ours.cpu:.2f} times ours"
        yield f"{name}: the obvious pipeline {obvious:.1%}, {obvious / ours.cpu:.2f} times ours"


def settings():
    messages, every = load(), {"FUSIONNET_STATES__SKIP_UNCHANGED": "false"}
    yield f"no scenes: {_ours(messages, scenes=False)}"
    yield f"nothing skipped: {_ours(messages, **every)}"
    under = [sys.executable, "-m", "benchmarks.speed.every_frame"]
    yield f"all 30 frames a second through the CNN: {_ours(messages, under=under, **every)}"
    with rig(messages) as own, _watched(own.page_url):
        yield f"with a page asking for previews: {own.measure(messages)}"


def spaces():
    for count in (2, 4, 6, 8):
        yield f"{count} spaces: {_ours(load(), count)}"
    yield f"8 spaces whose visitors all move at once: {_ours(load(), 8, in_step=True)}"
    yield f"6 small spaces: {_ours(load('small'), 6)}"
    for name in ("usual", "small"):
        size = sum(len(one.payload()) for one in load(name))
        yield f"{name}: {8 * size / (load(name)[-1].sent_ns / 1000):.1f} Mbit/s from each space"


def overload():
    """Three spaces go on throughout, and 77 more send for 15 s."""
    messages, everyone = load(seconds=30), names(80)
    with rig(messages) as own:
        client, port, flooded = own.client, own.broker.port, []
        steady = threading.Thread(target=play, args=(port, messages, everyone[:3]))
        flood = threading.Thread(
            target=lambda: flooded.append(len(play(port, load(seconds=15), everyone[3:])[1]))
        )
        steady.start()
        time.sleep(4)
        flood.start()
        began_s, sizes_mb = time.time(), []
        while flood.is_alive():
            sizes_mb.append(own.daemon.memory_info().rss / 1e6)
            time.sleep(0.1)
        ended_s = time.time()
        steady.join()

    def ages_s(space):
        pairs = zip(client.json(f"{space}/reading"), client.arrivals_s[f"{space}/reading"], strict=False)
        return [(at_s, at_s - (one["seen"]["camera"] or 0)) for one, at_s in pairs]

    def is_refused(space):
        reports = [one for one in client.json(f"{space}/health") if began_s < one["t"] < ended_s]
        return not reports or any(one["refused"]["last_error"] for one in reports)

    served = [space for space in everyone if not is_refused(space)]
    fresh = [sum(began_s + 3 < at_s < ended_s and age_s < 0.5 for at_s, age_s in ages_s(s)) for s in served]
    late_s = [at_s - ended_s for s in everyone[:3] for at_s, age_s in ages_s(s) if age_s > 0.1]
    calm_s = next(at_s / 20 for at_s in numbers() if not any(0 <= one - at_s / 20 < 1 for one in late_s))
    limited_s = max(one["t"] for one in client.json("main/health") if one["daemon"]["space_limit"]) - ended_s
    third = len(sizes_mb) // 3
    yield f"overload: {flooded[0] / 15 / 30 + 3:.0f} spaces' worth of frames got as far as the broker"
    fewest, middle_mb = min(fresh) / (ended_s - began_s - 3), max(sizes_mb[third:-third])
    yield f"overload: {len(served)} spaces served throughout; the rest were refused for some or all of it"
    yield f"overload: the worst served had {fewest:.1f} readings a second under 0.5 s old"
    yield f"overload: memory {middle_mb:.0f} MB midway and {max(sizes_mb[-third:]):.0f} MB late"
    yield f"overload: {calm_s:.2f} s after it ended, a whole second began with no reading over 0.1 s old"
    yield f"overload: the last report of a limit came {limited_s:.1f} s after it ended"


def three():
    messages, everyone = load("small", 20), names(6)
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Processes(Path(folder)) as started,
        Client(broker.port) as client,
    ):
        for own in (everyone[n::3] for n in range(3)):
            only = {"FUSIONNET_SPACES__ONLY": json.dumps(own), "FUSIONNET_INSTALLATION__FOLDER": folder}
            started.daemon("--broker", broker.url, **only)
        start_s, sent_s = play(broker.port, messages, everyone)
        client.health()
    for space in everyone:
        times = [round((one["t"] - start_s) * 1e4) for one in client.json(f"{space}/reading")]
        by = {one["served_by"][-6:] for one in client.json(f"{space}/health")}
        frames = sum(own == space for own, _ in sent_s)
        readings = sum((space, t) in sent_s for t in times)
        yield f"three daemons: {space}: {readings} readings of {frames} frames, by {by}"


def start():
    frame, found = frames_of(load(seconds=1))[0].data, []
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        for _ in range(5):
            with Processes(Path(folder)) as started, Client(broker.port) as client:
                began_s = time.time()
                started.start("run", "--broker", broker.url, FUSIONNET_INSTALLATION__FOLDER=folder)

                def is_read(client=client):
                    client.publish("main/in/camera/a", frame)
                    return any(one["seen"]["camera"] for one in client.json("main/reading"))

                eventually(is_read)
                found.append(time.time() - began_s)
    yield f"start to the first reading of a frame: {np.median(found):.2f} s"
