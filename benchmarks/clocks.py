"""How far from their true times a simulated device's samples are placed. Run: python -m benchmarks.clocks"""

import numpy as np

from sensors.alignment.clocks import DeviceClock
from sensors.samples import MILLISECOND_NS, SECOND_NS

EPOCH_NS = 1_798_898_400 * SECOND_NS
# The clock's reading at the start, its drift, the jitter in ms, and the seconds that are scored.
CASES = {
    "NTP, 200 ms of jitter": (EPOCH_NS, 0, 200, (0, 600)),
    "uptime, 115 ppm, 200 ms of jitter, from 30 s to 10 min": (0, 115e-6, 200, (30, 600)),
    "the same, in the 25th hour": (0, 115e-6, 200, (86_400, 90_000)),
    "400 ms ahead, 115 ppm, 20 ms of jitter, from 3 s": (EPOCH_NS + 4 * 10**8, 115e-6, 20, (3, 600)),
    "400 ms behind, the same, from 2 min": (EPOCH_NS - 4 * 10**8, 115e-6, 20, (120, 600)),
}


def worst_ms(seed, start_ns, drift, jitter_ms, scored_s):
    """Ten messages a second, each delayed at random but kept in order, as by TCP."""
    true_ns, clock = np.arange(0, scored_s[1] * SECOND_NS, SECOND_NS // 10), DeviceClock()
    delays_ns = np.random.default_rng(seed).integers(jitter_ms * MILLISECOND_NS, size=len(true_ns))
    stamps_ns = start_ns + (true_ns * (1 + drift * (-1) ** seed)).astype(int)
    pairs = zip(stamps_ns.tolist(), np.maximum.accumulate(true_ns + delays_ns).tolist(), strict=True)
    errors_ns = stamps_ns + [clock.offset_ns(*pair, EPOCH_NS) for pair in pairs] - true_ns
    return np.abs(errors_ns[10 * scored_s[0] :]).max() / MILLISECOND_NS


if __name__ == "__main__":
    for name, case in CASES.items():
        print(f"{name}: {max(worst_ms(seed, *case) for seed in range(10)):.1f} ms")
