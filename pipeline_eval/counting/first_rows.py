"""Look at the first rows, to choose a plan and to refuse an id that is given as a label or a slice."""

from pipeline_eval.counting.lookups import Lookup, Lookups
from pipeline_eval.counting.validate import refuse_too_many
from pipeline_eval.counts.model import MOST_SLICES
from pipeline_eval.engines.base import Engine
from pipeline_eval.query.plan import Cardinalities, Plan
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import Scan, render

FIRST_ROWS = 120_000  # More than the most slices, and than the most scores that are kept exactly.
_LOOKS = 1, 5, 25  # How far each look may go, in multiples of FIRST_ROWS.


def cardinalities(engine: Engine, request: Request, scan: Scan, lookups: Lookups) -> Cardinalities:
    """The numbers of distinct values in the first rows. Where a query costs, only if the plan depends on them."""
    several_sets = len(Plan(request.groupings, (), joint=False).sets) > 1
    if not (engine.looks_cheaply or several_sets or any(model.score for model in scan.models)):
        return Cardinalities()
    for times in _LOOKS:
        seen = _look(lookups, scan, times * FIRST_ROWS)
        # Ids that each occur a few times show only further on.
        crowded = any(distinct * _LOOKS[-1] > MOST_SLICES * times for distinct in seen.slices.values())
        if seen.complete or not (crowded and engine.looks_cheaply):
            break
    return seen


def _look(lookups: Lookups, scan: Scan, most: int) -> Cardinalities:
    scores = {position: model.score for position, model in enumerate(scan.models) if model.score}
    models = [field for model in scan.models for field in model.fields if not model.by_highest]
    fields = [field for field in (scan.actual, *models, *scan.slices.values()) if not field.from_truth]
    if not fields:
        return Cardinalities()
    sql = render("cardinalities", scan=scan, fields=fields, rows=most, joined=False)
    rows, *found = lookups.answer(Lookup(sql, 1 + len(fields)))
    distinct = dict(zip(fields, found, strict=True))
    for field in fields:
        if field not in scores.values():
            refuse_too_many(scan, field, distinct[field] - 1)  # One may be a blank.
    return Cardinalities(
        {part: distinct.get(field, 1) for part, field in scan.slices.items()},
        {position: distinct[score] for position, score in scores.items()},
        complete=rows < most,
    )
