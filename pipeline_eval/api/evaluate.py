"""Turns valid settings into an evaluation: it counts, reads the labels, and judges the rules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from pipeline_eval.api.baseline import baseline_evidence, origin_of
from pipeline_eval.api.doubts import key_gaps, refuse_doubtful, score_gaps, which_predict
from pipeline_eval.api.explain import explained
from pipeline_eval.config.settings import Settings
from pipeline_eval.counts.model import CANDIDATE, Counts
from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import DataError, listed, nearest, redact
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.paths import Place
from pipeline_eval.query.paths import roots
from pipeline_eval.query.request import Request
from pipeline_eval.result.build import evaluation
from pipeline_eval.result.findings import window_findings
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.result.provenance import digest, recorded
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.slices import Expected
from pipeline_eval.rules.verdict import gaps_in


class Counted(NamedTuple):
    """What counting a request gives."""

    evidence: Evidence
    query: str  # The SQL that was sent.
    column_names: Sequence[str] = ()  # Of the source and the truth, if they were opened for this request.


CountFunction = Callable[[Settings, Request], Counted]


def evaluate(
    settings: Settings,
    run: Run,
    now: datetime,
    count: CountFunction,
    stored: Sequence[Place] = (),
    *,
    accept: bool = False,
) -> Evaluation:
    """Evaluate the source or, if there are any, the sum of some stored results."""
    hide = settings.delivery.hide
    run = run._replace(timezone=str(settings.timing.timezone), origin=origin_of(settings.delivery))
    run = recorded(run, settings.fingerprint(), hide)
    baseline = baseline_evidence(settings, run)
    request = settings.request(now)
    notes: list[str] = []
    gaps: list[str] = []
    column_names: Sequence[str] = ()
    if stored:
        from pipeline_eval.api.stored_runs import refuse_other_source, sum_stored

        evidence, run, window, notes, gaps = sum_stored(settings, run, stored, request.window, accept=accept)
        if accept:
            refuse_other_source(settings, run)
    else:
        evidence, query, column_names = count(settings, request)
        run, window = _with_source(run, request, hide)._replace(query=hide(query)), request.window
    refuse_doubtful(settings, evidence)
    run = run._replace(scored_class=evidence.labels.positive if request.model.score else None, baseline=baseline.run)
    # Waivers end by the clock, so that an earlier `as_of` cannot revive one.
    today = now.astimezone(settings.timing.timezone).date()
    periods = {part: names for rule in settings.rules for part in rule.by if (names := window.periods(part, now))}
    gaps += [*gaps_in(evidence, settings.rules), *score_gaps(settings, evidence), *key_gaps(settings, evidence)]
    judge = Judge(evidence, today, Expected(settings.required, periods), baseline.evidence, baseline.why_none, gaps)
    name, groupings = settings.delivery.name, settings.counting.groupings
    predicts = which_predict(settings, evidence)
    run = run._replace(predicts=predicts[CANDIDATE], id_column=request.id)
    low, high = request.model.band
    cutoff = high if request.model.by_cutoff and low == high and predicts[CANDIDATE] else None
    found = evaluation(name, run, judge, settings.rules, groupings, cutoff, predicts)
    if window.preview_from and not stored:
        from pipeline_eval.result.preview import preview

        latest = evidence.counts.preview
        found = replace(found, preview=preview(judge, settings.rules, latest, window, predicts=run.predicts))
    found = explained(found, settings, evidence, None if stored else request)
    if column_names and found.search is None:  # A search has notes of its own on what it left out.
        notes += map(hide, _misspelt_explain(settings.explain, column_names))
    days = settings.coverage_slice(window)
    all_days = days and window.periods(days, now)
    uncovered = window_findings(evidence, days, all_days.whole) if days and all_days else ()
    return replace(found, notes=[*found.notes, *notes], findings=[*uncovered, *found.findings])


def _misspelt_explain(named: Sequence[str], column_names: Sequence[str]) -> Iterator[str]:
    """A note for each name in `explain` that is no column, so that it shows before the day on which it is needed."""
    known = set(map(column_key, column_names))
    for name in named if list(map(column_key, named)) != ["all"] else ():
        if known.isdisjoint(map(column_key, (name, *roots(name)))):
            offer = nearest(name, filter(str.strip, column_names))
            yield f"`explain` names {listed([name])}, but there is no such column. {offer}"


def _with_source(run: Run, request: Request, hide: Callable[[str], str]) -> Run:
    moments = request.window.start, request.window.end, request.window.mature_until
    start, end, mature_until = (moment.isoformat() if moment else None for moment in moments)
    source = hide(str(request))
    real = redact(str(request))  # A new password does not make it another source.
    digests = run.digests if source == real else {**run.digests, "source": digest(real)}
    return run._replace(source=source, digests=digests, start=start, end=end, mature_until=mature_until)


def own_engine(request: Request) -> AbstractContextManager[Any]:
    from pipeline_eval.engines.connect import connect

    return closing(connect(*request.sources))


def count_source(
    settings: Settings, request: Request, engine_for: Callable[[Request], AbstractContextManager[Any]] = own_engine
) -> Counted:
    from pipeline_eval.counting.run import CountRun, gate_session

    def read_labels(counts: Counts) -> Evidence:
        try:
            return settings.evidence(counts)
        except DataError as error:
            error.in_judged_rows = True
            raise

    def count(wanted: Request) -> Counted:
        run = CountRun(engine, wanted, preaggregate=True)
        return Counted(run.count(read_labels), ";\n".join(run.statements), run.scan.column_names)

    with engine_for(request) as engine, gate_session(engine, request):
        try:
            return count(request)
        except DataError as error:
            # The fault may come from the rows of the preview, which decide nothing. In a lake, their files also have a
            # say in how the judged rows are read.
            if not request.window.preview_from or (error.in_judged_rows and not request.source.is_lake):
                raise
        return count(replace(request, window=request.window._replace(preview_from=None)))
