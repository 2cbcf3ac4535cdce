"""Plays a load to the real daemon through Mosquitto, and measures it from outside."""

import re
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed.generator import play
from benchmarks.speed.loads import frames_of
from tests.support.live import Client, Mosquitto, Processes, eventually


@dataclass
class Result:
    cpu: float  # of one core: the daemon with all its children
    children_cpu: float
    broker_cpu: float
    waits_ms: np.ndarray  # from publishing a frame to receiving its reading
    frames: int
    dropped: int
    memory_mb: float
    children_mb: float

    def __str__(self):
        p50, p99 = np.percentile(self.waits_ms, [50, 99])
        return (
            f"CPU {self.cpu:.1%} (children {self.children_cpu:.1%}; Mosquitto {self.broker_cpu:.1%} more), "
            f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, {len(self.waits_ms)} readings of {self.frames} frames, "
            f"{self.dropped} dropped, {self.memory_mb:.0f} MB (children {self.children_mb:.0f})"
        )


@dataclass
class Rig:
    broker: Mosquitto
    client: Client
    daemon: psutil.Process
    page_url: str

    def family(self):
        return [self.daemon, *self.daemon.children(recursive=True)]

    def measure(self, messages, spaces=("main",), in_step=False):
        client = self.client
        play(self.broker.port, [one for one in messages if one.sent_ns < 3e9], spaces)
        everyone, dropped = [psutil.Process(self.broker.process.pid), *self.family()], self._dropped(spaces)
        before_s = _cpu_s(everyone)
        start_s, sent_s = play(self.broker.port, messages, spaces, in_step)
        broker, own, *children = (_cpu_s(everyone) - before_s) / (messages[-1].sent_ns / 1e9)
        own_mb, *children_mb = (process.memory_info().rss / 1e6 for process in self.family())
        dropped = self._dropped(spaces) - dropped
        waits_ms = [
            1000 * (at_s - sent_s[key])
            for space in spaces
            for reading, at_s in zip(
                client.json(f"{space}/reading"), client.arrivals_s[f"{space}/reading"], strict=False
            )
            if (key := (space, round((reading["t"] - start_s) * 1e4))) in sent_s
        ]
        return Result(
            own + sum(children),
            sum(children),
            broker,
            np.array(waits_ms),
            len(sent_s),
            dropped,
            own_mb + sum(children_mb),
            sum(children_mb),
        )

    def _dropped(self, spaces):
        self.client.health(spaces[0])
        reports = (self.client.json(f"{space}/health")[-1] for space in spaces)
        return sum(sum(one["dropped"].values()) for report in reports for one in report["devices"].values())


def _cpu_s(processes):
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


@contextmanager
def rig(messages, *arguments, scenes=True, under=(), **environment):
    """A daemon with default settings, which has named its first scene."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Processes(Path(folder)) as started,
        Client(broker.port, ("reading", "health", "scene")) as client,
    ):
        own = {"FUSIONNET_INSTALLATION__FOLDER": folder, **environment}
        daemon = started.daemon("--broker", broker.url, *arguments, scenes=scenes, under=under, **own)
        first = frames_of(messages)[:10]
        eventually(
            lambda: client.play(first) and client.last("main/scene" if scenes else "main/reading"), 600
        )
        yield Rig(broker, client, psutil.Process(daemon.pid), re.search(r"http://\S+", daemon.output())[0])
