"""The strata of a table in which only a sample of the rows is labelled."""

from typing import NamedTuple

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.design import PREDICTED, split
from pipeline_eval.counts.labels import Labels
from pipeline_eval.counts.model import ABSTAINED, Counts
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.counts.values import sort_key
from pipeline_eval.errors import DataError

MOST_STRATA = 1_000


class Stratum(NamedTuple):
    """Rows that were all as likely to be labelled."""

    slice: dict[str, str | None]
    rows: int
    labels: int  # How many of the rows have one.


class Sample:
    """Each stratum of a run. The arrays have a value for each, in the order of `strata`."""

    def __init__(self, counts: Counts, by: Grouping, labels: Labels) -> None:
        sizes: dict[SliceValues, list[int]] = {}
        names: dict[SliceValues, dict[str, str | None]] = {}
        if (entries := split(counts.cells, (), by)) is None:
            raise DataError("Only some rows have a label, and they were not counted by `sampled_by`.")
        for _, values, cell, tally in entries:
            size = sizes.setdefault(values, [0, 0])
            size[0] += tally.rows
            size[1] += tally.rows * (labels.actual.get(cell.actual) is not None)
            predicted = labels.predictions[0].get(cell.predicted)
            names[values] = {
                "predicted" if part == PREDICTED else str(part): _shown(predicted) if part == PREDICTED else value
                for part, value in zip(by, values, strict=True)
            }
        if len(sizes) > MOST_STRATA:
            raise DataError(
                f"`sampled_by` gives {len(sizes):,} strata, and the most is {MOST_STRATA:,}. Name coarser columns, or"
                " ranges of a number as in bins(score, 0.1, 0.5)."
            )
        order = sorted(sizes, key=lambda values: tuple(map(sort_key, values)))
        self.positions = {values: at for at, values in enumerate(order)}
        self.strata = [Stratum(names[values], *sizes[values]) for values in order]
        self.rows: Array = np.array([stratum.rows for stratum in self.strata], float)
        self.labels: Array = np.array([stratum.labels for stratum in self.strata], float)

    @property
    def unlabelled(self) -> list[Stratum]:
        return [stratum for stratum in self.strata if not stratum.labels]

    def factor(self, values: SliceValues) -> float:
        """How many of its stratum's rows a labelled row stands for."""
        stratum = self.strata[self.positions[values]]
        return stratum.rows / max(stratum.labels, 1)


def _shown(prediction: str | None) -> str | None:
    return "(no answer)" if prediction == ABSTAINED else prediction
