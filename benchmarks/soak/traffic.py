"""One round of a bad day: a visitor, devices that come and go, clocks that step, and bad payloads."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sensors.simulator.installation import simulate
from sensors.simulator.script import VISIT

ROUND_S = sum(seconds for _, seconds in VISIT)
_CLOCK_ERRORS_S = (0, -2, 3600, -1_700_000_000, 0.4)


@cache
def _visit(seed):
    return list(simulate(VISIT, seed, size_px=(320, 180), frames_per_s=5))


def traffic(number, start_ns):
    """Each message's time from the start of the round, its space, kind and device, and its payload."""
    rng = np.random.default_rng(number)
    for one in _visit(0):
        is_later = one.sent_ns > 13e9
        if one.kind == "mic" and number % 3 == 2 and is_later:
            continue
        error_s = _CLOCK_ERRORS_S[(number + is_later) % 5] if one.kind == "imu" else 0
        payload = one.payload(start_ns + round(error_s * 1e9))
        yield one.sent_ns, "main", one.kind, "fixed", payload
        if one.kind == "imu" and one.sent_ns < 15e9:  # a visitor's phone, which leaves in mid-gesture
            yield one.sent_ns, "annex", "imu", f"phone-{number}", payload
        if rng.random() < 0.03:
            spoilt = [payload[: len(payload) // 2], rng.bytes(201), b"", b"[" * 500][rng.integers(4)]
            yield one.sent_ns, "annex", one.kind, "broken", spoilt
        if rng.random() < 0.01:
            yield one.sent_ns, "annex", one.kind, rng.bytes(4).hex(), b"{"


def own_mb(process):
    """Less the pages of libraries, which the kernel may take back and so hide a leak."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


@dataclass
class Round:
    states: list[str]  # of the main space, in order
    ends: list[str]  # each space's, some time after
    memory_mb: float
    descriptors: int
    threads: int
    tasks: int = 0


def verdicts(rounds, warm_up):
    """Lines to print, each with whether it is as it should be."""
    first, later = rounds[warm_up - 1], rounds[warm_up:]
    growth = max(one.memory_mb for one in later) / first.memory_mb - 1
    sizes = f"{first.memory_mb:.1f} MB after the warm-up, {later[-1].memory_mb:.1f} MB at the end"
    yield f"memory: {sizes}, {growth:+.1%} at most", growth < 0.05
    for name in ("descriptors", "threads", "tasks"):
        before, after = (getattr(one, name) for one in (first, later[-1]))
        # Threads come from a bounded pool, which grows when two jobs happen to meet.
        yield f"{name}: {before}, then {after}", after <= before + 2 * (name == "threads")
    lively = sum({"Exploratory", "Engaged", "Active"} <= {*one.states} for one in rounds)
    idle = sum({*one.ends} == {"Idle"} for one in rounds)
    yield (
        f"of {len(rounds)} visits, {lively} showed every state and {idle} ended Idle",
        lively == idle == len(rounds),
    )
