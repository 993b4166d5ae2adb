"""Write the SQL for numbers that stand for no score: those that the gate lists, and those that it may have to."""

from collections.abc import Sequence

from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.values import float32
from pipeline_eval.engines.base import ParsedColumn
from pipeline_eval.query.dialects import double
from pipeline_eval.query.expressions import LOWEST, total
from pipeline_eval.query.scan import Fault

_NINES = ", ".join("9" * digits for digits in range(2, 10))


def score_or_null(tables: Tables, number: ParsedColumn) -> str:
    """A score, or NULL if it is NaN or is listed under `missing_scores`."""
    score = tables.number_or_null(number)
    if not (codes := tables.request.missing_scores):
        return score
    stored = (float32(code) if number.kind == "float32" else code for code in codes)
    return f"CASE WHEN {number.sql} NOT IN ({', '.join(map(double, stored))}) THEN {score} END"


def watch_for_codes(tables: Tables, scores: Sequence[str], column: str) -> None:
    """Of `scores`, only the predictions may come back. So the engine looks for codes among probabilities."""
    if tables.request.missing_scores == ():
        return

    def for_any(condition: str) -> str:
        """Whether some score outside 0..1 meets the condition."""
        cases = (
            f"CASE WHEN {s} BETWEEN 0 AND 1 THEN 0 WHEN {s} > {LOWEST} AND {condition.format(s)} THEN 1 ELSE 0 END"
            for s in scores
        )
        return f"{total(list(cases))} > 0"

    is_code = f"(({{0}} < 0 AND {{0}} > -10 AND {{0}} = FLOOR({{0}})) OR ABS({{0}}) IN ({_NINES}))"
    message = (
        f"The scores in {column!r} lie in 0..1, but for a number such as -1 or 9999, which may stand for no score."
        " List it under `missing_scores`, or set that to `none`."
    )
    fault = Fault(for_any(is_code), "NULL", message.replace("{}", "{ }"), unless=for_any(f"NOT {is_code}"))
    tables.faults.append(fault)
