"""CPU, latency and drops of the live daemon under 720p30, 44.1 kHz and 100 Hz, through Mosquitto."""

import os
import tempfile
import time
from itertools import takewhile
from pathlib import Path

import click
import cv2
import numpy as np
import psutil

from sensors.feed import camera_feed, merged
from sensors.files.video import read_pictures
from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT
from tests.support.live import Client, Mosquitto, Processes, eventually

SECONDS = 60


def pictures(clip):
    """The clip's consecutive frames at 720p and 30 fps, each with fresh sensor noise."""
    rng = np.random.default_rng(0)
    for index, (_, picture) in enumerate(read_pictures(clip)):
        noise = 2 * rng.standard_normal((720, 1280, 3), np.float32)
        yield index * 10**9 // 30, (cv2.resize(picture, (1280, 720)) + noise).clip(0, 255).astype(np.uint8)


def cpu_s(processes):
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


@click.command()
@click.option("--scenes/--no-scenes", "with_scenes", default=True)
def main(with_scenes):
    clip = Path(os.environ["FUSIONNET_DATA"]) / "visitors/one-by-one.mp4"
    frames = list(takewhile(lambda message: message.sent_ns < SECONDS * 10**9, camera_feed(pictures(clip))))
    others = takewhile(
        lambda m: m.sent_ns <= frames[-1].sent_ns, simulate([*VISIT] * 2, kinds=["mic", "imu"])
    )
    load = list(merged([frames, others]))
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Processes(Path(folder)) as started,
        Client(broker.port) as client,
    ):
        daemon = psutil.Process(started.daemon("--broker", broker.url, scenes=with_scenes).pid)
        eventually(
            lambda: client.play(frames[:30]) and client.last("main/scene" if with_scenes else "main/state"),
            600,
        )
        family = [daemon, *daemon.children()]
        before_s, warm_up = cpu_s(family), len(client.texts("main/reading"))
        start_s = client.play(load)
        own, *scenes = (cpu_s(family) - before_s) / (time.time() - start_s)
        devices = client.health()["devices"]
        memory_mb = [round(process.memory_info().rss / 1e6) for process in family]

    answered = zip(client.json("main/reading"), client.arrivals_s["main/reading"], strict=True)
    arrival_s = {round((reading["t"] - start_s) * 1e4): at_s for reading, at_s in list(answered)[warm_up:]}
    waits_ms = [
        1000 * (arrival_s[key] - start_s) - frame.sent_ns / 1e6
        for frame in frames
        if (key := round(frame.sent_ns / 1e5)) in arrival_s
    ]
    print(f"load: {len(frames)} frames of {np.mean([len(frame.data) for frame in frames]) / 1000:.0f} kB")
    print(f"CPU: {own + sum(scenes):.1%} of one core, of which scenes {sum(scenes):.1%}")
    print(f"frames with a reading of their own: {len(waits_ms)}")
    print(f"dropped: {sum(sum(device['dropped'].values()) for device in devices.values())}")
    print(
        "frame published to reading received: p50 {:.1f} ms, p99 {:.1f} ms".format(
            *np.percentile(waits_ms, [50, 99])
        )
    )
    print(f"memory: daemon {memory_mb[0]} MB, scene process {sum(memory_mb[1:])} MB")


if __name__ == "__main__":
    main()
