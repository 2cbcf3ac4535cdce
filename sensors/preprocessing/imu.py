"""From IMU samples at any rate to clean, evenly spaced, scaled ones."""

from dataclasses import dataclass

import numpy as np

from sensors.preprocessing.settings import ImuSettings
from sensors.samples import SECOND_NS

CHANNELS = 6
_HISTORY = 50  # samples against which an outlier is judged
_LEAST_DEVIATION = 0.02  # so that the last digit of a resting sensor is no outlier
_GAP_RATIO = 2.5  # a spacing this many times the one before it means that samples were lost


@dataclass(frozen=True)
class Series:
    times_ns: np.ndarray  # (n,)
    values: np.ndarray  # (n, CHANNELS)

    def __getitem__(self, part: slice | np.ndarray) -> "Series":
        return Series(self.times_ns[part], self.values[part])

    def __len__(self) -> int:
        return len(self.times_ns)

    def __add__(self, later: "Series") -> "Series":
        return Series(
            np.concatenate([self.times_ns, later.times_ns]), np.concatenate([self.values, later.values])
        )


NOTHING = Series(np.empty(0, np.int64), np.empty((0, CHANNELS)))


def fit_scaling(values: np.ndarray, settings: ImuSettings) -> np.ndarray:
    """Each axis's centre and spread, (2, CHANNELS), over every way that the sensor could be mounted."""
    turned = np.concatenate(
        [values[:, [*axes, *(axes + 3)]] for axes in np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]])]
    )
    turned = np.concatenate([turned, -turned])
    if settings.scaling == "z-score":
        return np.array([turned.mean(0), turned.std(0)], np.float32)
    return np.array([(turned.max(0) + turned.min(0)) / 2, np.ptp(turned, axis=0) / 2], np.float32)


class Deglitcher:
    """Removes lone outliers. A tap or a jump lasts for more than one sample, and survives."""

    def __init__(self, z: float) -> None:
        self._z = z
        self._recent = NOTHING

    def push(self, series: Series) -> Series:
        """Runs one sample behind, to see what follows each."""
        if not len(self._recent):
            self._recent, series = series[np.zeros(_HISTORY + 2, int)], series[1:]
        joined = self._recent + series
        self._recent = joined[-(_HISTORY + 2) :]
        if not len(series):
            return NOTHING
        count = len(series)
        # Each sample's history ends just before the sample that precedes it.
        totals = np.zeros((len(joined) + 1, 2 * CHANNELS))
        np.concatenate([joined.values, joined.values**2], 1).cumsum(0, out=totals[1:])
        moments = (totals[_HISTORY : _HISTORY + count] - totals[:count]) / _HISTORY
        mean, mean_square = moments[:, :CHANNELS], moments[:, CHANNELS:]
        limit = self._z**2 * np.maximum(mean_square - mean**2, _LEAST_DEVIATION**2)
        before, values, after = (joined.values[_HISTORY + by : _HISTORY + by + count] for by in range(3))
        if (far := (values - mean) ** 2 > limit).any():
            lone = far & ((before - mean) ** 2 <= limit) & ((after - mean) ** 2 <= limit)
            values = np.where(lone, (before + after) / 2, values)
        return Series(joined.times_ns[_HISTORY + 1 : -1], values)


class Regridder:
    """Spaces samples evenly, and fills each point in a gap from its nearest neighbours in time."""

    def __init__(self, rate_hz: int, neighbours: int) -> None:
        self._period_ns = SECOND_NS // rate_hz
        self._neighbours = neighbours
        self._known = NOTHING
        self._next_ns: int | None = None

    def push(self, series: Series) -> Series:
        known = self._known + series
        if not (is_later := known.times_ns[1:] > known.times_ns[:-1]).all():
            known = known[np.append(True, is_later)]
        self._known = known
        if len(known) < 2:
            return NOTHING
        times = known.times_ns
        grid = np.arange(times[0] if self._next_ns is None else self._next_ns, times[-1] + 1, self._period_ns)
        after = np.maximum(times.searchsorted(grid), 1)
        before, spacings = after - 1, times[1:] - times[:-1]
        spacing, usual = spacings[before], spacings[np.maximum(before - 1, 0)]
        in_gap = (spacing > _GAP_RATIO * np.maximum(usual, self._period_ns)) & (grid < times[after])
        weight = ((grid - times[before]) / spacing)[:, None]
        values = known.values[before] * (1 - weight) + known.values[after] * weight
        for index in in_gap.nonzero()[0]:
            if after[index] + self._neighbours > len(known):  # its nearest may be yet to come
                grid, values, after = grid[:index], values[:index], after[:index]
                break
            values[index] = self._from_neighbours(known, grid[index], after[index])
        if len(grid):
            self._next_ns = int(grid[-1]) + self._period_ns
            self._known = known[max(after[-1] - self._neighbours - 1, 0) :]
        return Series(grid, values)

    def _from_neighbours(self, known: Series, at_ns: int, after: int) -> np.ndarray:
        near = known[max(after - self._neighbours, 0) : after + self._neighbours]
        distance = np.abs(near.times_ns - at_ns)
        nearest = np.argsort(distance, kind="stable")[: self._neighbours]
        return np.asarray(np.average(near.values[nearest], axis=0, weights=1 / distance[nearest]))


class MovingAverage:
    def __init__(self, width: int) -> None:
        self._width = width
        self._recent = NOTHING

    def push(self, series: Series) -> Series:
        """Each average carries the time of its middle sample, so that smoothing moves nothing."""
        joined = self._recent + series
        count = max(len(joined) - self._width + 1, 0)
        self._recent = joined[count:]
        total = sum(joined.values[shift : shift + count] for shift in range(self._width))
        return Series(joined.times_ns[self._width // 2 :][:count], np.asarray(total) / self._width)


class ImuChain:
    """The whole chain. It gives the same result however the samples are batched."""

    def __init__(self, settings: ImuSettings, scaling: np.ndarray) -> None:
        self._deglitcher = Deglitcher(settings.outlier_z)
        self._regridder = Regridder(settings.rate_hz, settings.neighbours)
        self._average = MovingAverage(settings.average_samples)
        self._centre, self._spread = scaling

    def push(self, series: Series) -> Series:
        clean = self._average.push(self._regridder.push(self._deglitcher.push(series)))
        return Series(clean.times_ns, ((clean.values - self._centre) / self._spread).astype(np.float32))
