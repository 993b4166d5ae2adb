"""From settings to an evaluation: count, read the labels, and judge."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pipeline_eval.api.baseline import baseline_evidence, origin_of
from pipeline_eval.api.doubts import key_gaps, refuse_doubtful
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import Settings
from pipeline_eval.errors import DataError, listed, redact
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.request import Request
from pipeline_eval.query.window import Window
from pipeline_eval.result.build import evaluation
from pipeline_eval.result.findings import window_findings
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.provenance import digest, recorded, with_setting_of
from pipeline_eval.result.stored import read_stored
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.slices import Expected
from pipeline_eval.rules.verdict import gaps_in


def evaluate(raw: RawSettings, settings: Settings, run: Run, now: datetime, stored: Sequence[Path] = ()) -> Evaluation:
    """Evaluate the source or, if there are any, the sum of some stored results."""
    run = run._replace(timezone=str(settings.timing.timezone), origin=origin_of(raw))
    run = recorded(run, settings.fingerprint(), raw.redacted)
    baseline = baseline_evidence(raw, settings, run)
    request = settings.request(now)
    notes: list[str] = []
    if stored:
        evidence, run, window, notes = _add_up(raw, settings, run, stored, request.window)
    else:
        evidence, query = _count(settings, request)
        run, window = _with_source(run, request, raw)._replace(query=raw.redacted(query)), request.window
    refuse_doubtful(settings, evidence)
    run = run._replace(scored_class=evidence.labels.positive if request.model.scored else None, baseline=baseline.run)
    # Waivers end by the clock, so that an earlier `as_of` cannot revive one.
    today = now.astimezone(settings.timing.timezone).date()
    periods = {part: names for rule in settings.rules for part in rule.by if (names := window.periods(part, now))}
    gaps = [*gaps_in(evidence), *key_gaps(settings, evidence)]
    judge = Judge(evidence, today, Expected(settings.required, periods), baseline.evidence, baseline.why_none, gaps)
    found = evaluation(raw.name, run, judge, settings.rules, settings.counting.groupings, request.model.threshold)
    days = settings.coverage_slice(window)
    uncovered = (
        window_findings(evidence, days, all_days.whole) if days and (all_days := window.periods(days, now)) else ()
    )
    return replace(found, notes=[*found.notes, *notes], findings=[*uncovered, *found.findings])


def _with_source(run: Run, request: Request, raw: RawSettings) -> Run:
    moments = request.window.start, request.window.end, request.window.mature_until
    start, end, mature_until = (moment.isoformat() if moment else None for moment in moments)
    source = raw.redacted(str(request))
    real = redact(str(request))  # A new password does not make it another source.
    digests = run.digests if source == real else {**run.digests, "source": digest(real)}
    return run._replace(source=source, digests=digests, start=start, end=end, mature_until=mature_until)


def _count(settings: Settings, request: Request) -> tuple[Evidence, str]:
    from pipeline_eval.counting.run import CountRun
    from pipeline_eval.engines.connect import connect

    with closing(connect(request)) as engine:
        run = CountRun(engine, condense=True)
        return run.count(settings.evidence), ";\n".join(run.statements)


def _add_up(
    raw: RawSettings, settings: Settings, run: Run, paths: Sequence[Path], window: Window
) -> tuple[Evidence, Run, Window, list[str]]:
    """The sum of stored runs, its provenance, the window that it should cover, and notes on it."""
    from pipeline_eval.result.adding import add_up, refuse_outside, set_aside, uncovered

    runs, rolling = list(map(read_stored, paths)), settings.timing.window is not None
    if not raw.get("source"):  # Then the stored runs need only agree with one another on their query.
        run = with_setting_of(runs[0].run, "source.query", run)
    counts, run, (start, end) = add_up(runs, run)
    if not rolling:
        refuse_outside(runs, window)
    evidence = settings.evidence(counts if settings.counting.id else replace(counts, examples={}))
    _refuse_uncounted(settings.counting, evidence)
    if rolling:
        notes = [*uncovered(run), *set_aside(run, window)]
    else:
        notes, start, end = uncovered(run, window), window.start or start, window.end or end
    sources = dict.fromkeys(part["source"] for part in run.parts)
    if raw.get("source") and (ours := raw.redacted(str(settings.counting))) not in sources:
        notes.append(f"The stored runs are of {listed(sources, 3)}. The gate's source, {ours}, was not read.")
    return evidence, run, window._replace(start=start, end=end, mature_until=None), notes


def _refuse_uncounted(request: Request, evidence: Evidence) -> None:
    lacking = [f"rows by {', '.join(map(str, by))}" for by in request.groupings if evidence.counted(by) is None]
    lacking += [
        f"scores by {', '.join(map(str, key.grouping))}" if key.grouping else "both models' scores together"
        for key in request.score_keys
        if not evidence.has_bins(key)
    ]
    if lacking:
        raise DataError(
            f"Not every stored run counted {lacking[0]}. Take that out of the gate, or count the source again."
        )
