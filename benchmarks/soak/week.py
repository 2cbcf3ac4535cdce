"""Days of a daemon's life at full speed, on a clock that it is handed. Devices send for one round an hour."""

import json
import tempfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil

from benchmarks.soak.traffic import ROUND_S, Round, own_mb, traffic
from daemon.config.outputs import Cue
from daemon.config.schema import Config
from daemon.outputs.triggers import Triggers
from daemon.service.roster import Roster
from daemon.service.space import Space
from daemon.visits.ledger import Ledger
from daemon.visits.tally import Tally
from fusionnet.inference.pipeline import Pipeline
from fusionnet.model.bundle import Bundle
from sensors.recordings.events import Input
from sensors.routes import Source
from tests.support.made import S
from tests.support.meddled import STEPS_S

_EPOCH_NS = 1_800_000_000 * S
_CUES = [Cue(enter="Engaged", topic="a"), Cue(missing="any", topic="b")]


def week(hours=7 * 24):
    with tempfile.TemporaryDirectory() as folder:
        config, bundle, process = Config(installation={"folder": folder}), Bundle(), psutil.Process()
        roster, tally, ledger = Roster(config), Tally(), Ledger(Path(folder))
        triggers, states = {name: Triggers(name, _CUES, 0) for name in ("main", "annex")}, {}

        def on_reading(name, reading):
            now_s = reading.t - spaces[name].pipeline.epoch_ns / S
            triggers[name].reading(reading, now_s)
            tally.add(name, reading.activity, now_s, datetime.fromtimestamp(reading.t, UTC))
            if states[name][-1:] != [reading.state]:
                states[name].append(json.loads(reading.to_json())["state"])

        def report(now_ns):
            for name, space in spaces.items():
                space.advance(now_ns)
                roster.review(name, devices := space.pipeline.health(now_ns), now_ns / S)
                triggers[name].devices({key: one.live for key, one in devices.items()}, now_ns / S)

        spaces = {
            name: Space(Pipeline(bundle, config.pipeline(name), 0, _EPOCH_NS), 0, partial(on_reading, name))
            for name in triggers
        }
        for hour in range(hours):
            start_ns, reported_s = hour * 3600 * S, 0
            states.update({name: [] for name in spaces})
            for sent_ns, name, kind, device, payload in traffic(hour, _EPOCH_NS + start_ns):
                if sent_ns >= (reported_s + 1) * S:
                    report(start_ns + (reported_s := reported_s + 1) * S)
                    for space in spaces.values() if (hour % 2, reported_s) == (1, 9) else ():
                        space.set_epoch(_EPOCH_NS + STEPS_S[hour // 2 % 4] * S)
                if not (hour % 4 == 2 and 27 * S < sent_ns < 30 * S):  # as while the broker restarts
                    spaces[name].receive(Input(start_ns + sent_ns, "", Source(name, kind, device), payload))
            ends = [states["main"][-1]]
            for second in range(ROUND_S + 3, 3600, 60):
                report(start_ns + second * S)
                ends += [own[-1] for own in states.values()]
            ledger.write(tally.take())
            yield Round(
                states["main"],
                ends,
                own_mb(process),
                process.num_fds(),
                process.num_threads(),
            )
