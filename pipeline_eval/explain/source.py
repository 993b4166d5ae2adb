"""Search the columns of a source: choose them, survey them, and count their combinations in its engine."""

from collections.abc import Sequence

from pipeline_eval.counting.run import start_over_after_repair
from pipeline_eval.counts.slices import Grouping
from pipeline_eval.explain.aims import Aim
from pipeline_eval.explain.columns import ColumnChoice
from pipeline_eval.explain.grouped import GroupedRows
from pipeline_eval.explain.rows import JudgedRows, reopened
from pipeline_eval.explain.segments import Searched, search
from pipeline_eval.explain.survey import Survey
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.request import Request


def in_columns(
    aims: Sequence[Aim],
    evidence: Evidence,
    groupings: Sequence[Grouping],
    request: Request,
    named: Sequence[str] | None,
) -> Searched:
    """Search the named columns, or else all of the source's, together with those of the slices."""

    def run(rows: JudgedRows) -> Searched:
        choice = ColumnChoice(rows, named, [part for grouping in groupings for part in grouping])
        alike = {rows.outcome(aim): aim for aim in aims}  # Such as fnr and fpr of one class.
        surveys = {outcome: Survey(rows, aim, choice.readings) for outcome, aim in alike.items()}
        surveyed = {name: why for survey in surveys.values() for name, why in survey.left_out.items()}
        counters = [GroupedRows(rows, surveys[rows.outcome(aim)], aim) for aim in aims]
        return search(aims, evidence, counters, choice.left_out | surveyed)

    with reopened(request) as engine:
        return start_over_after_repair(lambda: run(JudgedRows(engine, request, evidence, named)))
