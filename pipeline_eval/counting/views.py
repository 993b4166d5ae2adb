"""Turn the two-class views of each row into rows of their own, which the counting query counts like any others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

from pipeline_eval.counting.decode import Answer
from pipeline_eval.counting.view_sql import View, Views
from pipeline_eval.counts.model import CANDIDATE, MODEL_NAMES, Counts, ScoreKey
from pipeline_eval.counts.views import VIEW
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.expressions import numbers, one_by_one
from pipeline_eval.query.plan import Cardinalities, Plan, first_plan
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import NO_WEIGHT, USABLE, Field, ModelFields, Scan, render

MOST_EXACT = 1_000_000  # Rows times views.
_MOST_SCANS, MANY_ROWS = 40, 200_000  # Beyond these, planning a scan for each view takes longer than it saves.
_MOST_SUMS = 100_000  # Slices times labels, up to which labels are added up side by side.


class ViewScan:
    """The rows of some views, as one or more Scans that share a plan. `by_column` says how the source is stored."""

    def __init__(self, request: Request, scan: Scan, evidence: Evidence, answer: Answer, *, by_column: bool) -> None:
        self._request, self._evidence = request, evidence
        self._rows = replace(scan, faults=())  # The first count has found none.
        self._total = sum(tally.rows for tally in evidence.counts.whole.values())
        self._views = views = Views(request, scan, evidence, answer)
        self.names, numbered = list(views.by_name), list(enumerate(views.by_name.values()))
        self._sizes = {
            part: len({values[at] for values in evidence.counts.cells[by]})
            for by in request.views.groupings
            for at, part in enumerate(by)
        }
        is_whole = evidence.rows_in_views() == self._total
        judged = "1 = 1" if is_whole else views.judged
        # A scan for each view is faster than one that unpivots them, if each reads only a column or two.
        reads_little = set(self.names) <= set(evidence.labels.classes) and (is_whole or not request.multilabel)
        if self._can_be_summed():
            self.scans = [self._summed_scan(numbered, judged)]
        elif by_column and reads_little and len(numbered) <= _MOST_SCANS and self._total >= MANY_ROWS:
            self.scans = [self._scan([view], judged) for view in numbered]
        else:
            self.scans = [self._scan(numbered, judged)] if numbered else []

    def plan(self) -> Plan:
        counts, wanted = self._evidence.counts, self._request.views
        distinct = self._total if self._total * len(self.names) <= MOST_EXACT else MOST_EXACT
        sizes = {VIEW: len(self.names), **self._sizes}
        seen = Cardinalities(sizes, dict.fromkeys(range(counts.models), distinct), True)
        return first_plan(
            replace(
                self._request,
                groupings=((), *((VIEW, *by) for by in wanted.groupings)),
                score_keys=tuple(ScoreKey((VIEW, *by), models) for by, models in wanted.score_keys),
                cutoff_groupings=(),
            ),
            seen,
        )

    def _can_be_summed(self) -> bool:
        """Whether each view is only two flags of a row, on an engine that takes any number of columns."""
        request, rows = self._request, self._rows
        needs_more = rows.count or rows.weight or request.champion or request.views.score_keys
        are_few = 0 < len(self.names) * prod(self._sizes.values()) <= _MOST_SUMS
        return request.multilabel and bool(rows.dialect.unnest) and are_few and not needs_more

    def _summed_scan(self, numbered: list[tuple[int, View]], judged: str) -> Scan:
        """Three sums give a label's four cells, which is quicker than to make a row of each label of each row."""
        sums: dict[str, str] = {}
        cells, sizes = [], []
        for at, view in numbered:
            actual, predicted, both = (f"pe_v_{name}_sum_{at}" for name in ("actual", "predicted", "both"))
            has, is_given = view.actual, view.predictions[CANDIDATE]
            sums |= {actual: has, predicted: is_given, both: f"{has} * {is_given}"}
            cells += [(at, View(truth, [guess], ())) for truth, guess in ("11", "10", "01", "00")]
            sizes += [
                both,
                f"{actual} - {both}",
                f"{predicted} - {both}",
                f"pe_v_rows - {actual} - {predicted} + {both}",
            ]
        return self._scan(cells, judged, sums, sizes)

    def _scan(
        self, numbered: list[tuple[int, View]], judged: str, sums: Mapping[str, str] = {}, sizes: Sequence[str] = ()
    ) -> Scan:
        """With `sums`, each of `numbered` is one cell of a view, and `sizes` has the number of its rows."""
        rows, dialect, views = self._rows, self._rows.dialect, [view for _, view in numbered]
        parts = dict.fromkeys(part for by in self._request.views.groupings for part in by)
        kept = [field for field in (*(rows.slices[part] for part in parts), rows.count, rows.weight) if field]
        read = self._views.read | {f"pe_v_{field.name}": field.sql for field in kept}
        unpivoted: dict[str, str] = {}

        def carried(field: Field) -> Field:
            return field._replace(sql=f"p.pe_v_{field.name}", from_truth=False)

        def column(name: str, values: Sequence[str], kind: str, decode: Any = _yes_or_no) -> Field:
            unpivoted[f"pe_v_{name}"] = one_by_one(dialect, values, kind, "pe_views.pe_number")
            return Field(name, f"p.pe_v_{name}", decode=decode)

        view = column("view", [str(at) for at, _ in numbered], "BIGINT", lambda at: self.names[int(at)])
        actual, models = column("actual", [each.actual for each in views], "BIGINT"), []
        binned = {model for key in self._request.views.score_keys for model in key.models}
        for at, name in enumerate(MODEL_NAMES[: len(rows.models)]):
            score = column(f"{name}_score", [each.scores[at] for each in views], "DOUBLE") if at in binned else None
            models.append(ModelFields(column(name, [each.predictions[at] for each in views], "BIGINT"), score))
        count, weight = (field and carried(field) for field in (rows.count, rows.weight))
        count = column("count", sizes, "BIGINT") if sums else count
        source = render(
            "views",
            scan=rows,
            read=read,
            derived=self._views.derived,
            states=(USABLE, NO_WEIGHT),
            condition=judged,
            sums=sums,
            carried=[f"pe_v_{field.name}" for field in kept],
            unpivoted=unpivoted,
            numbers="" if dialect.unnest or len(views) == 1 else numbers(len(views), "pe_number"),
        )
        slices = {VIEW: view, **{part: carried(rows.slices[part]) for part in parts}}
        return Scan(dialect, source, actual, models, slices, count, weight)


def _yes_or_no(value: Any) -> bool | None:
    return None if value is None else bool(value)


def with_views(evidence: Evidence, views: Counts) -> Counts:
    """The counts and their views. Labels that were found only in rows which are not judged are left out."""
    counts = replace(evidence.counts, views=views)
    if not evidence.policy.finds_labels_in_rows:
        return counts
    met = {name for (name,), cells in views.cells[VIEW,].items() for c in cells if c.actual or any(c.predictions)}
    return replace(counts, classes=tuple(name for name in counts.classes if name in met))
