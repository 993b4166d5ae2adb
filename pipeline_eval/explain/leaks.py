"""Tell from a column's counts whether it holds serial numbers, or gives away the label or the prediction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.explain.rows import IS_CLASS, IS_PREDICTED, IS_WRONG, OUTCOMES

_MOST_EXCEPTIONS = 0.05  # As a share of the rows that a guess without the column would get wrong.
_GRADES = {"true", "false", "yes", "no", "y", "n", "0", "1", "tp", "fp", "fn", "tn", "ok", "error", "hit", "miss"}
_GRADES |= {"right", "wrong", "correct", "incorrect"}
_LEAST_SERIAL = 100


class Bins(NamedTuple):
    """A column's distinct texts, or narrow bins of its numbers. One may be for missing values."""

    names: Sequence[str | None]  # For numbers, the lowest.
    raw: Sequence[Sequence[Any]]  # How the engine spells each name.
    rows: Array  # By bin and outcome.
    ends: Array | None = None  # For numbers, the lowest and the highest by bin and outcome, or NaN.

    @property
    def lows(self) -> Array:
        assert self.ends is not None
        return np.asarray(np.fmin.reduce(self.ends[..., 0], 1))

    @property
    def highs(self) -> Array:
        assert self.ends is not None
        return np.asarray(np.fmax.reduce(self.ends[..., 1], 1))

    def are_few_values(self, most: int) -> bool:
        return len(self.names) <= most and np.array_equal(self.lows, self.highs, equal_nan=True)

    def are_whole(self) -> bool:
        assert self.ends is not None
        return not np.nan_to_num(self.ends % 1).any()

    def are_serial(self) -> bool:
        """Whether they number the rows: most bins have a row for most of their whole numbers, and none has more."""
        rows, room = self.rows.sum(1), self.highs - self.lows + 1
        return bool(rows.sum() >= max(_LEAST_SERIAL, room.sum() / 2) and (rows <= room).all() and self.are_whole())


def gives_away(bins: Bins) -> bool:
    """Whether a column nearly tells the label, the prediction, or whether that is right.

    A column of names that tells the last is kept, since it may be a channel in which every row is wrong.
    """
    is_grade = bins.ends is not None or all(name is None or name.lower() in _GRADES for name in bins.names)
    bits = (IS_CLASS, IS_PREDICTED, IS_WRONG) if is_grade else (IS_CLASS, IS_PREDICTED)
    return any(_tells(bins, np.array([bool(outcome & bit) for outcome in OUTCOMES])) for bit in bits)


def _tells(bins: Bins, holds: Array) -> bool:
    """Whether the bins, or a cutoff between two numbers, part the outcomes in which something holds from the rest."""
    yes, no = bins.rows[:, holds].sum(1), bins.rows[:, ~holds].sum(1)
    exceptions = np.minimum(yes, no)
    if bins.ends is not None:
        low, high = (
            [np.fmin.reduce(bins.ends[:, side, 0], 1) for side in (holds, ~holds)],
            [np.fmax.reduce(bins.ends[:, side, 1], 1) for side in (holds, ~holds)],
        )
        is_parted = (high[0] < low[1]) | (high[1] < low[0])
        exceptions[np.argmax(exceptions * is_parted)] *= not is_parted.any()
    lone = (yes + no == 1) & ((yes if yes.sum() < no.sum() else no) == 1)  # One row alone proves nothing.
    return bool(exceptions.sum() + lone.sum() * (bins.ends is None) < _MOST_EXCEPTIONS * min(yes.sum(), no.sum()))
