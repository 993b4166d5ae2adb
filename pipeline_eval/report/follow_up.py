"""Answers, in short sentences, what a reader asks after a broken check: compared with what, since when, which rows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from pipeline_eval.counts.model import EXAMPLES_PER_CELL
from pipeline_eval.formatting import amount, figure, plural
from pipeline_eval.report.words import class_name, clipped, joined, moment
from pipeline_eval.result.model import CheckTrend, Confusion, Diagnosis, Evaluation, Trend
from pipeline_eval.rules.rule import Check

_Where = tuple[tuple[str, str | None], ...]


def _where(slice_values: Mapping[str, str | None]) -> _Where:
    return tuple(slice_values.items())


class FollowUp:
    """What a result knows of its worst broken checks besides their reasons."""

    def __init__(self, result: Evaluation) -> None:
        self._result = result
        self._diagnoses = {(each.position, each.metric, _where(each.slice)): each for each in result.diagnoses}
        self._trends = {
            (trend.rule, own.metric, _where(own.slice)): (trend, own) for trend in result.trends for own in trend.checks
        }

    def of(self, check: Check) -> list[str]:
        if check.status in ("pass", "skipped"):
            return []
        diagnosis = self._diagnoses.get((check.position or 0, check.metric, _where(check.slice)))
        past = self._trends.get((check.rule, check.metric, _where(check.slice)))
        said = [
            _champion(check, diagnosis) if diagnosis else "",
            *(_past(*past) if past else ()),
            _mistaken(diagnosis.confusions, self._result) if diagnosis and len(self._result.classes) > 2 else "",
            _ids(diagnosis.confusions, self._result) if diagnosis else "",
        ]
        return list(filter(None, said))


def _champion(check: Check, diagnosis: Diagnosis) -> str:
    if diagnosis.champion is None:
        return ""
    value = figure(diagnosis.champion, percent=check.percent, unlike=check.value)
    return f"The champion has {value}{' here' if check.slice else ''} ({diagnosis.champion_size})."


def _past(trend: Trend, own: CheckTrend) -> Iterator[str]:
    if len(own.points) < 2:
        return
    last = own.points[-2]
    run = "The last run" if last.at == trend.points[-2].at else "The last run that judged it"
    value = "no value" if last.value is None else figure(last.value, percent=trend.percent)
    yield f"{run} ({moment(last.at, zone=False)}) had {value}{' here' if own.slice else ''}."
    yield since_when(own)


def since_when(own: CheckTrend) -> str:
    """Such as `It has been broken since 3 Mar 2026, for 4 runs in a row.` Empty for a check that holds."""
    if not own.broken_since:
        return ""
    runs = own.broken_runs
    state = "broken" if all(run.status != "inconclusive" for run in own.points[-runs:]) else "broken or undecided"
    if runs == 1:
        return f"It is newly {'broken' if state == 'broken' else 'undecided'}."
    since = moment(own.broken_since, zone=False)
    if runs >= len(own.points):  # No run is known in which it held, so the break may be older.
        return f"It has been {state} at least since {since}, for {runs:,} runs in a row."
    return f"It has been {state} since {since}, for {runs:,} runs in a row."


def _mistaken(confusions: Sequence[Confusion], result: Evaluation) -> str:
    """Such as `cat is mistaken for dog (29 rows) and fox (3 rows).`"""

    def size(error: Confusion) -> str:
        return f"weight {amount(error.amount)}" if result.weighted else plural(int(error.amount), "row")

    clauses = [
        f"{class_name(actual)} is mistaken for {joined([f'{class_name(e.predicted)} ({size(e)})' for e in errors])}"
        for actual, errors in groupby(confusions, attrgetter("actual"))
    ]
    return f"Most often, {'; '.join(clauses)}." if clauses else ""


def _ids(confusions: Sequence[Confusion], result: Evaluation) -> str:
    ids = [clipped(example) for error in confusions for example in error.examples][:EXAMPLES_PER_CELL]
    return f"Example ids (column “{clipped(result.run.id_column or 'id')}”): {', '.join(ids)}." if ids else ""
