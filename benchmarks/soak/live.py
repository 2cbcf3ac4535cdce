"""The real daemon, with scenes and its page, on a real Mosquitto that keeps being killed."""

import re
import signal
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

import psutil

from benchmarks.soak.traffic import ROUND_S, Round, own_mb, traffic
from tests.support.live import MEDDLED, Client, Mosquitto, Processes, eventually

_ROUND_S = ROUND_S + 7
_TOPICS = ("state", "reading")


def _restarted(broker, client):
    """A new client, and how long after the broker listened it had a reading of a new sample."""
    client.__exit__()
    broker.stop()
    time.sleep(1)
    broker.start()
    began_s, client = time.monotonic(), Client(broker.port, _TOPICS)

    def is_back():
        client.publish("annex/in/imu/probe", b'{"ax":0,"ay":0,"az":9.8,"gx":0,"gy":0,"gz":0}')
        return client.texts("main/reading") and any(
            one["seen"]["imu"] for one in client.json("annex/reading")
        )

    eventually(is_back)
    return client, time.monotonic() - began_s


def live(minutes, resumed_s):
    """Adds to `resumed_s` how long readings took to come back after each restart of the broker."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Processes(Path(folder)) as started,
    ):
        own = {"FUSIONNET_INSTALLATION__FOLDER": folder}
        daemon = started.daemon("--broker", broker.url, scenes=True, under=MEDDLED, **own)
        process, page = psutil.Process(daemon.pid), re.search(r"http://\S+", daemon.output())[0]

        def get(path):
            with urlopen(page + path) as answer:
                return answer.read().decode()

        for number in range(round(60 * minutes / _ROUND_S)):
            client, start_ns, second, states = Client(broker.port, _TOPICS), time.time_ns(), 0, []
            for sent_ns, space, kind, device, payload in traffic(number, start_ns):
                if (early_s := (start_ns + sent_ns - time.time_ns()) / 1e9) > -0.5:
                    time.sleep(max(early_s, 0))
                    client.publish(f"{space}/in/{kind}/{device}", payload)
                if sent_ns // 10**9 > second:
                    second += 1
                    get(
                        "/api/live?space=main&seen=0"
                        if second < 5
                        else "/health"
                        if second < 25
                        else "/metrics"
                    )
                    if (number % 2, second) == (1, 9):
                        daemon.send_signal(signal.SIGUSR2)
                    if (number % 3, second) == (2, 26):
                        states = client.texts("main/state")
                        client, took_s = _restarted(broker, client)
                        resumed_s.append(took_s)
                    if (number % 8, second) == (3, 2):
                        process.children()[0].kill()
            ends = [client.last("main/state")]
            time.sleep(max(start_ns / 1e9 + _ROUND_S - time.time(), 0))
            ends += [client.last("main/state"), client.last("annex/state")]
            tasks = min(
                int(float(re.search(r"^fusionnet_tasks (.*)", get("/metrics"), re.M)[1])) for _ in range(3)
            )
            family = [process, *process.children()]
            yield Round(
                states + client.texts("main/state"),
                ends,
                sum(map(own_mb, family)),
                sum(one.num_fds() for one in family),
                process.num_threads(),
                tasks,
            )
            client.__exit__()
        assert "Traceback" not in daemon.output(), daemon.output()
        print(f"the log has {len(daemon.output().splitlines())} lines")
