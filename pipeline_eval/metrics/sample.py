"""The strata of a table in which only a sample of the rows is labelled."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.design import PREDICTED, split
from pipeline_eval.counts.labels import Labels
from pipeline_eval.counts.model import ABSTAINED, CANDIDATE, Counts
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.counts.values import sort_key
from pipeline_eval.errors import DataError

MOST_STRATA = 1_000
_UNEVEN = 0.2  # By this share of their mean, the shares of labelled rows must differ to matter.


class Stratum(NamedTuple):
    """Rows that were all as likely to be labelled."""

    slice: dict[str, str | None]
    rows: int
    labels: int  # How many of the rows have one.


class _Rows(NamedTuple):
    """Some rows of one stratum and one slice."""

    slice: SliceValues
    counted_as: SliceValues  # The stratum as the counts spell it.
    stratum: SliceValues  # With the predicted class by its name, which several spellings may share.
    rows: int
    labels: int


class Sample:
    """Each stratum of a run. The arrays have a value for each, in the order of `strata`."""

    def __init__(self, counts: Counts, by: Grouping, labels: Labels) -> None:
        self._by, self._labels = by, labels
        if not (found := list(self._rows(counts, ()))):
            raise DataError("Only some rows have a label, and they were not counted by `sampled_by`.")
        order = sorted({each.stratum for each in found}, key=lambda values: tuple(map(sort_key, values)))
        if len(order) > MOST_STRATA:
            raise DataError(
                f"`sampled_by` gives {len(order):,} strata, and the most is {MOST_STRATA:,}. Name coarser columns, or"
                " ranges of a number as in bins(score, 0.1, 0.5)."
            )
        places = {values: at for at, values in enumerate(order)}
        self.positions = {each.counted_as: places[each.stratum] for each in found}
        at = [places[each.stratum] for each in found]
        self.rows: Array = np.bincount(at, [each.rows for each in found])
        self.labels: Array = np.bincount(at, [each.labels for each in found])
        names = ["predicted" if part == PREDICTED else str(part) for part in by]
        self.strata = [
            Stratum(dict(zip(names, values, strict=True)), int(rows), int(labelled))
            for values, rows, labelled in zip(order, self.rows, self.labels, strict=True)
        ]

    @property
    def unlabelled(self) -> list[Stratum]:
        return [stratum for stratum in self.strata if not stratum.labels]

    def factor(self, values: SliceValues) -> float:
        """How many of its stratum's rows a labelled row stands for."""
        stratum = self.strata[self.positions[values]]
        return stratum.rows / max(stratum.labels, 1)

    def is_uneven_by(self, counts: Counts, grouping: Grouping) -> bool:
        """Whether rows of one stratum were clearly likelier to be labelled in some slices than in others.

        A slice without a value is left out, since a column of the truth has none for a row without a label.
        """
        return _is_uneven((each.slice, each) for each in self._rows(counts, grouping) if None not in each.slice)

    def is_uneven_over(self, runs: Iterable[Counts]) -> bool:
        """Likewise for the runs that were added up."""
        return _is_uneven((at, each) for at, counts in enumerate(runs) for each in self._rows(counts, ()))

    def _rows(self, counts: Counts, grouping: Grouping) -> Iterator[_Rows]:
        for values, counted_as, cell, tally in split(counts.cells, grouping, self._by) or ():
            predicted = self._labels.predictions[CANDIDATE].get(cell.predicted)
            name = "(no answer)" if predicted == ABSTAINED else predicted
            stratum = tuple(
                name if part == PREDICTED else value for part, value in zip(self._by, counted_as, strict=True)
            )
            is_labelled = self._labels.actual.get(cell.actual) is not None
            yield _Rows(values, counted_as, stratum, tally.rows, tally.rows * is_labelled)


def _is_uneven(found: Iterable[tuple[Hashable, _Rows]]) -> bool:
    """Pearson's test, far past chance, of whether the parts of some stratum have different shares of labelled rows."""
    sizes: dict[SliceValues, dict[Hashable, Array]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for part, each in found:
        sizes[each.stratum][part] += each.rows, each.labels
    for parts in sizes.values():
        rows, labels = np.array([*parts.values()]).T
        share, freedom = labels.sum() / rows.sum(), len(rows) - 1
        if 0 < share < 1:
            excess = ((labels - share * rows) ** 2 / (rows * share * (1 - share))).sum() - freedom
            if excess > 12 + 6 * (2 * freedom) ** 0.5 and excess * (1 - share) > _UNEVEN**2 * labels.sum():
                return True
    return False
