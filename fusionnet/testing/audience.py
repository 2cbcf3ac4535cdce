"""Plays a recording or a script, and checks the states that it gave."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from os import PathLike
from pathlib import Path

from fusionnet.evaluation.spans import accuracy, changes, script_spans
from fusionnet.inference.reading import Reading
from fusionnet.offline import classify
from fusionnet.replay.player import Player
from fusionnet.replay.setup import Models
from sensors.recordings.labels import Span
from sensors.recordings.recording import Recording
from sensors.samples import KINDS, Kind
from sensors.simulator.installation import simulate
from sensors.simulator.script import parse_script

AnyPath = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Run:
    """Times are seconds from the start."""

    readings: list[Reading]
    labels: list[Span]

    def __repr__(self) -> str:
        return ", ".join(f"{state} at {t_s:.1f} s" for t_s, state in self.changes()) or "no readings"

    def changes(self, ignore_under: float = 0.0) -> list[tuple[float, str]]:
        """When each state began, the first included. One that lasted under so many seconds is passed over."""
        found = changes((reading.t, reading.state) for reading in self.readings)
        ends = [(reading.t, "") for reading in self.readings[-1:]]
        lasting = [one for one, (to_s, _) in pairwise(found + ends) if to_s - one[0] >= ignore_under]
        return [next(run) for _, run in groupby(lasting, itemgetter(1))]

    def at(self, t_s: float) -> Reading:
        """The newest reading at that time."""
        __tracebackhide__ = True
        end_s = self.readings[-1].t if self.readings else 0
        if not self.readings or not 0 <= t_s <= end_s + 1:
            raise AssertionError(f"there is no reading at {t_s:g} s; they end at {end_s:.1f} s")
        return self.readings[max(bisect_right(self.readings, t_s, key=attrgetter("t")) - 1, 0)]

    def assert_state(self, state: str, *, at: float, within: float = 0.0) -> None:
        """At that time, or at some moment up to `within` seconds before or after it."""
        __tracebackhide__ = True
        near = [
            self.at(at),
            self.at(max(at - within, 0)),
            *(r for r in self.readings if abs(r.t - at) <= within),
        ]
        if state not in {reading.state for reading in near}:
            raise AssertionError(f"expected {state} at {at:g} ± {within:g} s, but the states were: {self}")

    def assert_changes(
        self, *expected: str | tuple[float, str], within: float = 1.0, ignore_under: float = 0.0
    ) -> None:
        """The whole sequence. A state that is given as (time, state) must begin `within` seconds of it."""
        __tracebackhide__ = True
        found = self.changes(ignore_under)
        wanted = [(None, one) if isinstance(one, str) else one for one in expected]
        if [state for _, state in wanted] != [state for _, state in found]:
            raise AssertionError(
                f"expected {', '.join(state for _, state in wanted)}, but the states were: {self}"
            )
        for (at_s, state), (t_s, _) in zip(wanted, found, strict=True):
            if at_s is not None and abs(t_s - at_s) > within:
                raise AssertionError(
                    f"expected {state} from {at_s:g} ± {within:g} s, but the states were: {self}"
                )

    def assert_follows_labels(self, at_least: float = 0.9, *, within: float = 1.0) -> None:
        """The recording's labels, or the script. Near a boundary, the state on either side counts."""
        __tracebackhide__ = True
        if not self.labels:
            raise AssertionError("the recording has no labels")
        if (share := accuracy([(r.t, r.state) for r in self.readings], self.labels, within)) < at_least:
            raise AssertionError(
                f"{share:.1%} of readings follow the labels, not {at_least:.1%}; the states were: {self}"
            )


class Audience:
    def __init__(self) -> None:
        self._models = cache(Models)

    def replay(
        self, recording: AnyPath, *, model: AnyPath | None = None, sensors: Collection[Kind] = KINDS
    ) -> Run:
        opened = Recording(Path(recording))
        readings = Player(
            opened, self._models(Path(model) if model else None), kinds=_checked(sensors)
        ).from_start()
        return Run(sorted(readings, key=attrgetter("t")), opened.survey.spans)

    def simulate(
        self, script: str, *, model: AnyPath | None = None, sensors: Collection[Kind] = KINDS, seed: int = 0
    ) -> Run:
        """`script` is as in `away:3,walk:5,stay:10,dance:5`."""
        parsed = parse_script(script)
        messages = simulate(parsed, seed, _checked(sensors))
        return Run(
            list(classify(messages, self._models(Path(model) if model else None)(None))), script_spans(parsed)
        )


def _checked(sensors: Collection[Kind]) -> Sequence[Kind]:
    if not sensors or not set(sensors) <= set(KINDS):
        raise ValueError(f"sensors must be a list of some of {', '.join(KINDS)}, not {sensors!r}")
    return list(sensors)
