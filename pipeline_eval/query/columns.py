"""The columns of the counting query. The same list writes the SELECT and finds each value in the answer."""

from typing import NamedTuple

from pipeline_eval.query.scan import Field, Scan

STATE = Field("state", "")  # What becomes of a row. See `sql/state.sql`.
PREVIEWED = Field("previewed", "")  # Likewise in the preview.
GROUPING_SET = Field("layer", "")  # Which grouping set a row of the answer belongs to.


class Measure(NamedTuple):
    """An aggregate that the query computes for each group of rows."""

    name: str  # In SQL it is pe_NAME.
    sql: str


class Columns:
    """A row of the answer holds the `keys` that its group has in common, then the group's `measures`."""

    def __init__(self, scan: Scan, *, several_sets: bool) -> None:
        self.labels = [scan.actual, *(model.prediction for model in scan.models)]
        self.always_grouped = [*self.labels, *([STATE] if scan.states else []), *([PREVIEWED] if scan.preview else [])]
        self.keys = [*self.always_grouped, *scan.slices.values(), *([GROUPING_SET] if several_sets else [])]

        times = "pe_count * " if scan.count else ""
        weight = "pe_weight * " if scan.weight else ""
        rows = Measure("total", "SUM(pe_count)" if scan.count else "COUNT(*)")
        weights = [
            Measure("total_weight", f"SUM({times}pe_weight)"),
            Measure("total_square", f"SUM({times}pe_weight * pe_weight)"),
        ]
        costs = [measure for cost in scan.costs for measure in _cost_sums(cost.name, times, weight)]
        self.tally = [rows, *(weights if scan.weight else [rows, rows]), *costs]  # In the order of a flat Tally.
        self.score_ends = {at: _ends(model.score) for at, model in enumerate(scan.models) if model.score}
        self.rows_read = [Measure("read", "COUNT(*)")] if scan.key else []
        self.rows_read += [Measure("joined", "COUNT(pe_found)")] if scan.truth else []
        self.ids = _ends(scan.id) if scan.id else []
        self.lowest_hash = _ends(scan.cluster)[:1] if scan.cluster else []

        lines = [*self.score_ends.values(), [rows], weights if scan.weight else []]
        lines += [*([measure] for measure in (*costs, *self.rows_read)), self.ids, self.lowest_hash]
        self.lines = [line for line in lines if line]  # The measures as the SELECT lays them out.
        self.measures = [measure for line in lines for measure in line]

    def key_at(self, key: Field) -> int:
        return self.keys.index(key)


def _ends(field: Field) -> list[Measure]:
    name = field.name
    return [Measure(f"{name}_low", f"MIN(pe_{name})"), Measure(f"{name}_high", f"MAX(pe_{name})")]


def _cost_sums(cost: str, times: str, weight: str) -> list[Measure]:
    return [
        Measure(f"{cost}_sum", f"COALESCE(SUM({times}{weight}pe_{cost}), 0)"),
        Measure(f"{cost}_square", f"COALESCE(SUM({times}{weight}{weight}pe_{cost} * pe_{cost}), 0)"),
        Measure(f"{cost}_unusable", f"COUNT(*) - COUNT(pe_{cost})"),
    ]
