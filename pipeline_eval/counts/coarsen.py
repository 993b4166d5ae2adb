"""Score bins widened to a grid, so that a stored result is small and holds no single row's score.

A score that lies on the grid, or that several rows share, stays as it is. Any other bin becomes the open range between
two points of the grid. Metrics on such bins state their tolerance, as they do on any bin.
"""

from collections.abc import Sequence

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.bins import ScoreBins

# Steps from one power of ten to the next that a grid may have. The finest gives four significant digits.
_RESOLUTIONS = (1000, 500, 200, 100, 50, 20, 10, 5, 2, 1)
_SHARED_BY = 5  # Rows, on the finest grid. A model with few distinct scores needs its ties kept.
_ENOUGH_TO_SPREAD = 100  # Bins.


def on_grid(groups: Sequence[ScoreBins], most: int) -> list[ScoreBins]:
    """Each group's bins on the finest grid that leaves at most so many in all, or else on the coarsest."""
    bins = ScoreBins.join(groups)
    group = np.repeat(np.arange(len(groups)), [len(each.table) for each in groups])
    grids = [_Grid(bins.low(model), bins.high(model), bins.tally.rows) for model in range(bins.models)]
    for resolution in _RESOLUTIONS:
        keys = np.array([group, *(end for grid in grids for end in grid.ends(resolution))])
        order = np.lexsort(keys[::-1])
        starts = np.flatnonzero(np.append(True, np.diff(keys[:, order]).any(axis=0)))
        if len(starts) <= most:
            break
    group, *ends = keys[:, order[starts]]
    merged = np.column_stack([*ends, np.add.reduceat(bins.sums[order], starts)])
    return [ScoreBins(part, bins.models) for part in np.split(merged, group.searchsorted(np.arange(1, len(groups))))]


class _Grid:
    """Rounds the ends of one model's bins outwards."""

    def __init__(self, low: Array, high: Array, rows: Array) -> None:
        self._low, self._high, self._single = low, high, low == high
        _, place = np.unique(low, return_inverse=True)
        self._sharing = np.bincount(place, rows * self._single)[place]
        quartiles = np.percentile(low / 2, [25, 75]) if len(low) >= _ENOUGH_TO_SPREAD else (0, 0)
        self._spread = float(quartiles[1] - quartiles[0]) * 20 or np.inf

    def ends(self, resolution: int) -> tuple[Array, Array]:
        low, high = self._under(self._low, resolution), -self._under(-self._high, resolution, mirrored=True)
        is_point = self._under(np.nextafter(self._low, np.inf), resolution) == self._low
        kept = self._single & (is_point | (self._sharing >= _SHARED_BY * _RESOLUTIONS[0] / resolution))
        return np.where(kept, self._low, low), np.where(kept, self._high, high)

    def _under(self, scores: Array, resolution: int, *, mirrored: bool = False) -> Array:
        """The highest point of the grid under each score. Steps shrink near 0 and 1, and where scores are crowded."""
        size, to_one = np.abs(scores), np.abs(scores + 1 if mirrored else scores - 1)
        scale = np.minimum(np.minimum(size, to_one), self._spread)
        scale = np.maximum(scale, np.maximum(size * 1e-10, 1e-290))  # Floats have no finer steps than these.
        steps = resolution * 10.0 ** -np.floor(np.log10(scale))
        point = np.floor(scores * steps)
        return np.asarray(np.where(point / steps < scores, point, point - 1) / steps)
