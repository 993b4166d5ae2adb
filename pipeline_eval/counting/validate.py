"""Refuse data that cannot be counted soundly, or that is past a limit."""

import math
from typing import NoReturn

from pipeline_eval.counts.model import MOST_CELLS, MOST_CLASSES, MOST_SLICES, Counts
from pipeline_eval.engines.base import Engine
from pipeline_eval.errors import DataError, GateError, listed
from pipeline_eval.query.columns import Columns
from pipeline_eval.query.request import Request, self_comparisons
from pipeline_eval.query.scan import FIRST_FAULT, Field, Scan, render

_EXACT_ROWS = 2**53


def refuse_self_comparison(request: Request, scan: Scan) -> None:
    """Only the source can tell whether `label` and `Label` are one column."""
    columns = [(fields.score or fields.prediction).column for fields in scan.models]
    models = [model._replace(column=column) for model, column in zip(request.models, columns, strict=True)]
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


def refuse_fault(engine: Engine, scan: Scan, state: int) -> NoReturn:
    """Raise the message of the fault that some rows have, with one of their values."""
    fault = scan.faults[state - FIRST_FAULT]
    rows = engine.fetch_all(render("fault", scan=scan, fault=fault, state=state))
    value = rows[0][0] if rows else None  # The row may have gone meanwhile.
    raise DataError(fault.message.replace("{}", "an empty value" if value is None else listed([value])))


def refuse_odd_counts(request: Request, counts: Counts) -> None:
    """Refuse scores that do not suit their cutoff, and more rows than floats can count."""
    for position, model in enumerate(request.models):
        if not (bins := counts.whole_bins(position)):
            continue
        low, high = float(bins.low().min()), float(bins.high().max())
        if math.isinf(low) or math.isinf(high):
            raise DataError(f"The column {model.column!r} holds an infinite score. Scores must be finite or missing.")
        if low >= 0 and high <= 1 and not 0 <= model.threshold <= 1:
            raise DataError(
                f"The scores in {model.column!r} lie in 0..1, so at the cutoff {model.threshold:g} every row gets"
                " the same prediction. Give a cutoff in 0..1."
            )
        if model.cutoff is None and (low < 0 or high > 1):
            raise DataError(
                f"The scores in {model.column!r} run from {low:g} to {high:g}, so they are no probabilities and the"
                " default cutoff of 0.5 does not apply. Give `cutoff`."
            )
    if sum(tally.rows for tally in counts.whole.values()) >= _EXACT_ROWS:
        raise DataError(f"The column {request.count!r} adds up to more than 9e15 rows, the most that a gate takes.")
