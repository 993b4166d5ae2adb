"""Refuse data that cannot be counted soundly, or that is past a limit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from pipeline_eval.arrays import np
from pipeline_eval.counts.model import MOST_CELLS, MOST_CLASSES, MOST_SLICES, Counts
from pipeline_eval.counts.views import VIEW
from pipeline_eval.engines.base import Engine
from pipeline_eval.errors import DataError, GateError, SourceError, listed
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.columns import Columns
from pipeline_eval.query.request import Model, Request, self_comparisons
from pipeline_eval.query.scan import FIRST_FAULT, Field, Scan, render

_EXACT_ROWS = 2**53


def refuse_self_comparison(request: Request, scan: Scan) -> None:
    """Only the source can tell whether `label` and `Label` are one column."""
    models = [
        model._replace(
            predicted=model.predicted and fields.prediction.column, score=fields.score.column if fields.score else None
        )
        for model, fields in zip(request.models, scan.models, strict=True)
    ]
    if mistakes := dict(self_comparisons(None if request.truth else scan.actual.column, models)):
        raise GateError("\n".join(mistakes.values()))


def refuse_too_many(scan: Scan, field: Field, distinct: int) -> None:
    """Stop at a label or slice column that is more likely an id or a score."""
    if field in scan.slices.values():
        most, what, cure = MOST_SLICES, "slices", "Slice by a coarser column"
    else:
        most, what, cure = MOST_CLASSES, "classes", "Name a column of labels, or give scores as `score`"
    if distinct > most:
        raise DataError(
            f"The column {field.column!r} has more than {most:,} distinct values, the most {what} that a gate takes."
            f" It may hold ids or scores. {cure}."
        )


def refuse_too_many_cells(columns: Columns) -> NoReturn:
    raise DataError(
        f"The columns {listed(key.column for key in columns.keys if key.column)} combine into more than"
        f" {MOST_CELLS:,} cells, the most that a gate takes. Use fewer or coarser slices."
    )


def without_false_alarms(engine: Engine, scan: Scan, states: Sequence[int]) -> Scan | None:
    """The scan to count again with, if other rows show that some of the faults that were met are none."""
    met = (scan.faults[state - FIRST_FAULT] for state in states)
    cleared = [f for f in met if f.unless and engine.fetch_all(render("any_row", scan=scan, condition=f.unless))]
    return replace(scan, faults=[fault for fault in scan.faults if fault not in cleared]) if cleared else None


def refuse_fault(engine: Engine, scan: Scan, state: int) -> NoReturn:
    """Raise the message of the fault that some rows have, with one of their values."""
    fault = scan.faults[state - FIRST_FAULT]
    rows = engine.fetch_all(render("fault", scan=scan, fault=fault, state=state))
    value = rows[0][0] if rows else None  # The row may have gone meanwhile.
    error = DataError(fault.message.replace("{}", "an empty value" if value is None else listed([value])))
    error.in_judged_rows = True
    raise error


def refuse_odd_counts(request: Request, counts: Counts) -> None:
    """Refuse scores that do not suit their cutoff, and more rows than floats can count."""
    for position, model in enumerate(request.models):
        if bins := counts.whole_bins(position):
            _refuse_odd_scores(model, float(bins.low().min()), float(bins.high().max()))
    if sum(tally.rows for tally in counts.whole.values()) >= _EXACT_ROWS:
        raise DataError(f"The column {request.count!r} adds up to more than 9e15 rows, the most that a gate takes.")


def _refuse_odd_scores(model: Model, low: float, high: float) -> None:
    if math.isinf(low) or math.isinf(high):
        raise DataError(f"The column {model.score!r} holds an infinite score. Scores must be finite or missing.")
    for cutoff in model.band if low >= 0 and high <= 1 else ():
        if not 0 <= cutoff <= 1:
            raise DataError(
                f"The scores in {model.score!r} lie in 0..1, so at the cutoff {cutoff:g} every row gets the same"
                " prediction. Give a cutoff in 0..1."
            )


def refuse_unscored_champion(scan: Scan, evidence: Evidence) -> None:
    """A champion whose scores are read under the wrong names would be easy to beat."""
    scored = {evidence.labels.find(label) for champion in scan.models[1:] for label in champion.scores}
    if not scored or evidence.policy.classes or evidence.policy.multilabel:
        return
    if unscored := evidence.whole.matrix().actual.keys() - scored:
        raise DataError(
            f"The champion has no score for {listed(sorted(unscored), 3)}. Use `rename`, or, if it really lacks them,"
            " list every class under `classes`."
        )


def refuse_odd_views(views: Counts, evidence: Evidence) -> None:
    """Refuse infinite scores, and views of other rows than were counted before."""
    tables = (bins for slices in views.bins.values() for by_cell in slices.values() for bins in by_cell.values())
    if not all(np.isfinite(bins.table).all() for bins in tables):
        raise DataError("`scores` holds an infinite score. Scores must be finite or missing.")
    counted = sum(tally.rows for tally in views.whole.values())
    if counted != evidence.rows_in_views() * len(views.cells[VIEW,]) or not counted:
        raise SourceError(
            "The source gave other rows when it was read again for each class. Run the gate once the writing is done,"
            " and on a source that is no random sample."
        )
