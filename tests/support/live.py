"""Real brokers, real daemons and a plain MQTT 3.1.1 client, for the tests and the benchmarks."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import paho.mqtt.client as paho

from daemon.mqtt.mosquitto_files import find_program
from sensors.address import LOOPBACK, free_port

FUSIONNET = str(Path(sys.executable).with_name("fusionnet"))
MEDDLED = (sys.executable, "-P", Path(__file__).with_name("meddled.py"))  # to put before it
HUB, BOARD = "198.51.100.1", "198.51.100.2"  # in network namespaces of the tests' own


def eventually(check, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout_s} s")
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true\nset_tcp_nodelay true"):
        self.port = free_port()
        self.url = f"mqtt://{LOOPBACK}:{self.port}"
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"listener {self.port} {LOOPBACK}\n{settings}\n")

    def start(self):
        self.process = subprocess.Popen(
            [find_program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL
        )
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Processes:
    """Starts `fusionnet` commands, and kills whichever are left at the end."""

    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def start(self, *arguments, under=(), **environment):
        log = self._folder / f"process-{len(self._started)}.log"
        with log.open("w") as file:
            command = [*under, FUSIONNET, *map(str, arguments)]
            process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | environment)
        process.output = log.read_text
        self._started.append(process)
        return process

    def daemon(self, *arguments, scenes=False, **options):
        """Returns once it is subscribed."""
        process = self.start("run", "--scenes" if scenes else "--no-scenes", *arguments, **options)
        eventually(lambda: "listening" in process.output() or process.poll() is not None)
        assert process.poll() is None, process.output()
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()


class Client:
    """Publishes as a device would, and keeps all that the daemon says."""

    def __init__(self, port, topics=("state", "status", "scene", "reading", "health"), others=()):
        self.log = []  # (topic, text), in order
        self.arrivals_s = defaultdict(list)
        self._payloads = defaultdict(list)
        subscribed = threading.Event()
        topics = [(f"fusionnet/+/{name}", 0) for name in topics] + [(topic, 0) for topic in others]
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv311)
        self._client.on_connect = lambda client, *_: client.subscribe(topics)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = self._keep
        self._client.connect(LOOPBACK, port)
        self._client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.loop_start()
        assert subscribed.wait(10)

    def _keep(self, _client, _data, message):
        topic = message.topic.removeprefix("fusionnet/")
        self.arrivals_s[topic].append(time.time())
        self._payloads[topic].append(message.payload)
        self.log.append((topic, message.payload.decode(errors="replace")))

    def freeze(self):
        """Stops reading, and returns this end's port."""
        self._client.loop_stop()
        return self._client.socket().getsockname()[1]

    def payloads(self, topic):
        return list(self._payloads[topic])

    def texts(self, topic):
        return [payload.decode() for payload in self.payloads(topic)]

    def last(self, topic):
        return (self.texts(topic) or [None])[-1]

    def json(self, topic):
        return [json.loads(text) for text in self.texts(topic)]

    def health(self, space="main"):
        """The next report that was begun after this call."""
        seen = len(self._payloads[f"{space}/health"])
        eventually(lambda: len(self._payloads[f"{space}/health"]) > seen + 1)
        return json.loads(self.last(f"{space}/health"))

    def publish(self, topic, payload, retain=False, root="fusionnet/"):
        sent = self._client.publish(root + topic, payload, qos=int(retain), retain=retain)
        if retain:
            sent.wait_for_publish(10)

    def play(self, messages, spaces=("main",), bare=False):
        """In real time. Returns the Unix time of the start, in seconds."""
        start_ns = (time.time_ns() // 10**6 + 200) * 10**6
        for message in messages:
            payload = message.data if bare else message.payload(start_ns)
            time.sleep(max((start_ns + message.sent_ns - time.time_ns()) / 1e9, 0))
            for space in spaces:
                self.publish(f"{space}/in/{message.kind}/test", payload)
        return start_ns / 1e9

    @contextmanager
    def playing(self, messages):
        """In the background, until the block ends."""
        ended = threading.Event()
        with ThreadPoolExecutor() as pool:
            player = pool.submit(self.play, takewhile(lambda _: not ended.is_set(), messages))
            try:
                yield
            finally:
                ended.set()
            player.result()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
