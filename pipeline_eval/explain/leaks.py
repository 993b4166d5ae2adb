"""Tell from a column's counts whether it holds serial numbers, or gives away the label or the prediction."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.explain.aims import IS_CLASS, IS_PREDICTED, IS_WRONG, OUTCOMES

# The most exceptions, as a share of the rows that a guess without the column would get wrong. A true cause may well
# tell most of the errors.
_MOST_EXCEPTIONS = {IS_CLASS: 0.2, IS_PREDICTED: 0.2, IS_WRONG: 0.05}
_MOST_GRADES = 12
_GRADES = {"true", "false", "yes", "no", "y", "n", "0", "1", "tp", "fp", "fn", "tn", "ok", "error", "hit", "miss"}
_GRADES |= {"right", "wrong", "correct", "incorrect"}
_LEAST_ROWS = 20  # Fewer are parted from the others by chance.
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

    def are_multiples(self, unit: int) -> bool:
        assert self.ends is not None
        return not np.nan_to_num(self.ends % unit).any()

    def are_serial(self) -> bool:
        """Whether they number the rows: most bins have a row for most of their whole numbers, and none has more."""
        rows, room = self.rows.sum(1), self.highs - self.lows + 1
        return bool(rows.sum() >= max(_LEAST_SERIAL, room.sum() / 2) and (rows <= room).all() and self.are_multiples(1))


def gives_away(bins: Bins, *, only_labels: bool = False) -> bool:
    """Whether a column nearly tells the label, the prediction, or whether that is right."""
    bits = [IS_CLASS, IS_PREDICTED] + ([] if only_labels or not _may_be_grades(bins) else [IS_WRONG])
    return any(_tells(bins, bit) for bit in bits)


def _may_be_grades(bins: Bins) -> bool:
    """Amounts may be a loss, and a few values grades. Other names may be a channel or a version that is all wrong."""
    if bins.ends is not None and not bins.are_few_values(_MOST_GRADES):
        return True
    wrong, right = (bins.rows[:, side].sum(1) for side in (_with(IS_WRONG), ~_with(IS_WRONG)))
    return all(name is None or name.lower() in _GRADES for name in compress(bins.names, right > wrong))


def _with(bit: int) -> Array:
    return np.array([bool(outcome & bit) for outcome in OUTCOMES])


def _tells(bins: Bins, bit: int) -> bool:
    """Whether the bins part the outcomes that have a bit from the others, with few exceptions."""
    holds = _with(bit)
    yes, no = bins.rows[:, holds].sum(1), bins.rows[:, ~holds].sum(1)
    exceptions, rarer = np.minimum(yes, no), min(yes, no, key=np.sum)
    exceptions[(rarer == 1) & (yes + no == 1) & (bins.ends is None)] = 1  # One row proves nothing.
    if bins.ends is not None:  # A cutoff may lie within a bin.
        lows = [np.fmin.reduce(bins.ends[:, side, 0], 1) for side in (holds, ~holds)]
        highs = [np.fmax.reduce(bins.ends[:, side, 1], 1) for side in (holds, ~holds)]
        if (is_parted := (highs[0] < lows[1]) | (highs[1] < lows[0])).any():
            exceptions[np.argmax(exceptions * is_parted)] = 0
    return bool(exceptions.sum() < _MOST_EXCEPTIONS[bit] * rarer.sum() and rarer.sum() >= _LEAST_ROWS)
