"""Rows grouped by their scores."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.tally import Tally


class ScoreBins(NamedTuple):
    """Groups of rows with similar scores. A bin keeps its lowest score, its highest score and its tally.

    While a model has few distinct scores, each is a bin of its own. Bins may overlap. To compare two models on the
    same rows, a bin has a lowest and a highest score for each.
    """

    table: Array  # A row for each bin: the lowest and highest score of each model in turn, then the flat tally.
    models: int = 1
    parts: Array | None = None  # Where parts of the rows stand side by side, the position of each bin's.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScoreBins) and self.models == other.models and np.array_equal(self.table, other.table)

    def __ne__(self, other: object) -> bool:
        return not self == other

    @classmethod
    def join(cls, tables: Sequence["ScoreBins"]) -> "ScoreBins":
        parts = None if tables[0].parts is None else np.concatenate([each.parts for each in tables])
        return cls(np.concatenate([each.table for each in tables]), tables[0].models, parts)

    def weighted(self, factor: float | Array) -> "ScoreBins":
        """The bins if each row's weight were this many times as much. The factor may differ from bin to bin."""
        ends = self.table[:, : 2 * self.models]
        return self._replace(table=np.column_stack([ends, *self.tally.weighted(factor).flat()]))

    def low(self, model: int = 0) -> Array:
        return self.table[:, 2 * model]

    def high(self, model: int = 0) -> Array:
        return self.table[:, 2 * model + 1]

    @property
    def sums(self) -> Array:
        """A row for each bin, with its flat tally."""
        return self.table[:, 2 * self.models :]

    @property
    def tally(self) -> Tally:
        """Each sum is an array, with a value for each bin."""
        return Tally.from_flat(list(self.sums.T))
