"""Puts the first screen and the sections of a report together, as the one view that every template lays out."""

from collections.abc import Iterator

from pipeline_eval.report import (
    causes,
    champion,
    classes,
    logs,
    matrix,
    past_runs,
    performance,
    provenance,
    scores,
    slices,
)
from pipeline_eval.report.checks import ShownChecks
from pipeline_eval.report.elements import BADGES, CHANGE_BADGES, Badge, Capacity, ReportView, Section
from pipeline_eval.report.lookup import cautions, consequence, findings
from pipeline_eval.report.words import clipped, first_few, moment, showing
from pipeline_eval.report.worst_checks import kind_of
from pipeline_eval.result.model import Evaluation

_OUTCOMES = {
    "pass": "passed its gate",
    "fail": "failed its gate",
    "inconclusive": "could not be judged",
    "error": "was not evaluated",
    "report": "in figures",
}
_SUBJECT_LENGTH = 140
_NO_VERDICT = {"report": "No rule was judged", "error": "The run ended before it reached a verdict"}


def view(result: Evaluation, capacity: Capacity) -> ReportView:
    verdict, name = result.verdict or "report", clipped(result.name, 80)
    shown = ShownChecks(result, capacity)
    lines, most = [line.strip() for line in result.reason.split("\n")], 2 * capacity.groups
    reason = lines if len(lines) <= most else [*lines[:most], showing(most, len(lines), "lines")]
    cause = next((check.reason for check in shown.broken if kind_of(check) == verdict), reason[0])
    # The cause comes first, then the evidence for it, and last what is there for reference.
    shifts, of_classes = causes.shifts(result, capacity), classes.section(result, capacity)
    leading = [
        causes.segments(result, capacity),
        shifts if shown.broken else None,
        logs.early_warning(result, capacity),
    ]
    sections = [
        Section("Worth knowing", "What the headline figures hide.", texts=findings(result, "majority", "slice")),
        shown.section(),
        past_runs.section(result, capacity),
        None if shown.broken else shifts,
        *slices.sections(result, capacity),
        champion.section(result, capacity),
        performance.examples(result, capacity),
        scores.cutoff(result),
        matrix.section(result, capacity),
        of_classes if len(result.classes) > 2 or result.multilabel else _minor(of_classes),
        _minor(performance.confusions(result, capacity)),
        _minor(performance.costs(result, capacity)),
        _minor(scores.section(result, capacity)),
        logs.strata(result, capacity),
        provenance.rows_and_notes(result, capacity),
        performance.metrics(result, capacity),
        _minor(provenance.section(result, capacity)),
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
        lines=list(map(shown.for_first_screen, shown.broken)),
        left_out=shown.besides,
        subject=f"{verdict.upper()} {name}: {_whole_sentences(cause)}",
        tiles=performance.tiles(result),
        sections=list(filter(None, sections)),
        footer=f"pipeline-eval {result.run.version} · {moment(result.run.started)}",
        consequence=consequence(result),
        leading=list(filter(None, leading)),
    )


def _minor(section: Section | None) -> Section | None:
    return section._replace(minor=True) if section else None


def _whole_sentences(reason: str) -> str:
    """As many of a reason's sentences as fit in a subject, without the last full stop."""
    cut = clipped(reason, _SUBJECT_LENGTH)
    return (cut if cut == reason else cut.rpartition(". ")[0] or cut).removesuffix(".")


def _changes(result: Evaluation, most: int) -> Iterator[tuple[Badge, str]]:
    for change, badge in CHANGE_BADGES.items():
        if rules := [clipped(trend.rule, 100) for trend in result.trends if trend.change == change]:
            yield badge, first_few(rules[:most], len(rules))
