"""From settings to an evaluation: count, read the labels, and judge."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pipeline_eval.api.baseline import baseline_evidence, origin_of
from pipeline_eval.api.doubts import refuse_doubtful, repeat_gaps
from pipeline_eval.config.mistakes import self_comparisons
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import Settings
from pipeline_eval.counts.model import Lens, Slice
from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import DataError, GateError, redact
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.plan import Refinement
from pipeline_eval.query.request import Model, Request
from pipeline_eval.query.scan import Scan
from pipeline_eval.query.window import periods_between, whole_periods_between
from pipeline_eval.result.build import evaluation
from pipeline_eval.result.findings import window_findings
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.provenance import digest, recorded, with_setting_of
from pipeline_eval.result.stored import read_stored
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.slices import Expected, Periods
from pipeline_eval.rules.verdict import gaps_in

_MOST_ZOOMS = 6
_LENSES: tuple[Lens, ...] = ("score", "champion")


def evaluate(raw: RawSettings, settings: Settings, run: Run, stored: Sequence[Path] = ()) -> Evaluation:
    """Evaluate the source or, if there are any, the sum of some stored results."""
    now = datetime.fromisoformat(run.started)
    run = run._replace(timezone=str(settings.timing.timezone), origin=origin_of(raw))
    run = recorded(run, settings.fingerprint(), raw.redacted)
    baseline = baseline_evidence(raw, settings, run)
    notes: list[str] = []
    if stored:
        evidence, run, notes = _add_up(raw, settings, run, stored, now)
    else:
        request = settings.request(now)
        evidence, query = _count(settings, request)
        run = _with_source(run, request, raw)._replace(query=raw.redacted(query))
    refuse_doubtful(settings, evidence)
    model = settings.counting.model
    run = run._replace(scored_class=evidence.labels.positive if model.scored else None, baseline=baseline.run)
    # Waivers end by the clock, so that an earlier `as_of` cannot revive one.
    today = now.astimezone(settings.timing.timezone).date()
    periods = {part: _periods(settings, run, part) for rule in settings.rules for part in rule.by if part.period}
    gaps = [*gaps_in(evidence), *repeat_gaps(settings, evidence)]
    judge = Judge(evidence, today, Expected(settings.required, periods), baseline.evidence, baseline.why_none, gaps)
    cutoff = model.threshold if model.scored else None
    found = evaluation(raw.name, run, judge, settings.rules, settings.counting.groupings, cutoff)
    days = settings.coverage_slice(*(datetime.fromisoformat(end) if end else None for end in (run.start, run.end)))
    uncovered = window_findings(evidence, days, _periods(settings, run, days).whole) if days else ()
    return replace(found, notes=[*found.notes, *notes], findings=[*uncovered, *found.findings])


def _with_source(run: Run, request: Request, raw: RawSettings) -> Run:
    moments = request.window.start, request.window.end, request.window.mature_until
    start, end, mature_until = (moment.isoformat() if moment else None for moment in moments)
    source = raw.redacted(str(request))
    real = redact(str(request))  # A new password does not make it another source.
    digests = run.digests if source == real else {**run.digests, "source": digest(real)}
    return run._replace(source=source, digests=digests, start=start, end=end, mature_until=mature_until)


def _periods(settings: Settings, run: Run, part: Slice) -> Periods:
    """The days, weeks or months of the gate's `time` that a window with both ends has reached by now."""
    if not (run.start and run.end) or column_key(part.column) != column_key(str(settings.timing.time)):
        return Periods((), ())
    start, *ends = (datetime.fromisoformat(t) for t in (run.start, run.end, run.started, run.mature_until) if t)
    span = start, min(ends), settings.timing.timezone, str(part.period)
    return Periods(periods_between(*span), whole_periods_between(*span))


def _count(settings: Settings, request: Request) -> tuple[Evidence, str]:
    from pipeline_eval.counting.run import CountRun
    from pipeline_eval.engines.connect import connect

    with closing(connect(request)) as engine:
        counter = CountRun(engine, condense=True)
        _refuse_self_comparison(request, counter.scan)
        zooms: list[Refinement] = []
        for _ in range(1 + _MOST_ZOOMS):
            evidence = settings.evidence(counter.count(*zooms), champion=bool(request.champion))
            if not (zooms := _zooms(evidence)):
                break
        return evidence, ";\n".join(counter.statements)


def _refuse_self_comparison(request: Request, scan: Scan) -> None:
    """Only the source can tell whether `label` and `Label` are one column."""

    def bound(predictor: Model, labels: str, scores: str) -> Model:
        return predictor._replace(column=scan.fields[scores if predictor.scored else labels].column)

    actual = None if request.truth else scan.fields["actual"].column
    champion = request.champion and bound(request.champion, "champion", "champion_score")
    for _, mistake in self_comparisons(actual, bound(request.model, "predicted", "score"), champion):
        raise GateError(mistake)


def _zooms(evidence: Evidence) -> list[Refinement]:
    """Where binned scores must be counted again, more finely."""
    binned = [(lens, scores) for lens in _LENSES if (scores := evidence.whole.scores(lens)) and not scores.exact]
    if not binned:
        return []
    from pipeline_eval.counting.refine import crowded_ranges

    return [Refinement(lens, ranges) for lens, scores in binned if (ranges := crowded_ranges(scores))]


def _add_up(
    raw: RawSettings, settings: Settings, run: Run, paths: Sequence[Path], now: datetime
) -> tuple[Evidence, Run, list[str]]:
    from pipeline_eval.result.adding import add_up, refuse_outside, set_aside, uncovered

    runs = list(map(read_stored, paths))
    window, rolling = settings.timing.resolve(now), settings.timing.window is not None
    if not raw.get("source"):  # Then the stored runs need only agree with one another on their query.
        run = with_setting_of(runs[0].run, "source.query", run)
    counts, run = add_up(runs, run)
    if not rolling:
        refuse_outside(runs, window)
    counts = counts if settings.counting.id else replace(counts, examples={})
    evidence = settings.evidence(counts, champion=bool(settings.counting.champion))
    needed = [(by, None) for by in settings.counting.groupings] + list(settings.counting.score_views)
    for by, lens in needed:
        if (known := evidence.counted(by)) is None or (lens and (known, lens) not in counts.bands):
            what = (
                f"{'scores' if lens else 'rows'} by {', '.join(map(str, by))}" if by else "both models' scores together"
            )
            raise DataError(
                f"Not every stored run counted {what}. Take that out of the gate, or count the source again."
            )
    return evidence, run, [*uncovered(run), *set_aside(run, window)] if rolling else uncovered(run, window)
