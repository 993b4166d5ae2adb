"""Puts the first screen and the sections of a report together, as the one view that every template lays out."""

from collections.abc import Iterator

from pipeline_eval.report import charts, checks, matrix, performance, provenance, scores, slices
from pipeline_eval.report.elements import BADGES, CHANGE_BADGES, Badge, Capacity, ReportView, Section
from pipeline_eval.report.lookup import cautions, findings
from pipeline_eval.report.words import clipped, first_few, moment, showing
from pipeline_eval.report.worst_checks import WorstChecks, kind_of
from pipeline_eval.result.model import Evaluation

_OUTCOMES = {
    "pass": "passed its gate",
    "fail": "failed its gate",
    "inconclusive": "could not be judged",
    "error": "was not evaluated",
    "report": "in figures",
}
_NO_VERDICT = {"report": "No rule was judged", "error": "The run ended before it reached a verdict"}


def view(result: Evaluation, capacity: Capacity) -> ReportView:
    verdict, name = result.verdict or "report", clipped(result.name, 80)
    worst_checks = WorstChecks(result.checks, max(capacity.rows, capacity.lines))
    broken = worst_checks.broken(capacity.lines)
    lines, most = [line.strip() for line in result.reason.split("\n")], 2 * capacity.groups
    reason = lines if len(lines) <= most else [*lines[:most], showing(most, len(lines), "lines")]
    cause = next((check.reason for check in broken if kind_of(check) == verdict), reason[0])
    sections = [
        Section("Worth knowing", "What the headline figures hide.", texts=findings(result, "majority", "slice")),
        checks.section(worst_checks, broken, result.positive, capacity),
        charts.history(result, capacity),
        matrix.section(result, capacity),
        performance.classes(result, capacity),
        performance.confusions(result, capacity),
        *slices.sections(result, capacity),
        performance.champion(result, capacity),
        performance.costs(result, capacity),
        scores.section(result, capacity),
        scores.cutoff(result),
        performance.examples(result, capacity),
        provenance.rows_and_notes(result, capacity),
        performance.metrics(result, capacity),
        provenance.section(result, capacity),
    ]
    return ReportView(
        badge=BADGES[verdict],
        name=name,
        outcome=_OUTCOMES[verdict],
        reason=_NO_VERDICT.get(verdict, result.reason),
        error=reason if verdict == "error" else (),
        evaluated=" · ".join(filter(None, provenance.in_brief(result))),
        caution=" ".join(cautions(result)),
        changes=list(_changes(result, capacity.lines)),
        lines=list(map(checks.for_first_screen, broken)),
        left_out=worst_checks.besides(broken),
        subject=f"{verdict.upper()} {name}: {clipped(cause, 140)}",
        tiles=performance.tiles(result),
        sections=list(filter(None, sections)),
        footer=f"pipeline-eval {result.run.version} · {moment(result.run.started)}",
    )


def _changes(result: Evaluation, most: int) -> Iterator[tuple[Badge, str]]:
    for change, badge in CHANGE_BADGES.items():
        if rules := [clipped(trend.rule, 100) for trend in result.trends if trend.change == change]:
            yield badge, first_few(rules[:most], len(rules))
