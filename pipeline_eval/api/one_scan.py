"""Counts all the steps of a backfill in one scan, where that gives each step what a count of its own would."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import time, timedelta

from pipeline_eval.api.evaluate import Counted, CountFunction
from pipeline_eval.config.settings import Settings
from pipeline_eval.counting.validate import refuse_odd_counts
from pipeline_eval.counts.by_day import CountsByDay, with_day
from pipeline_eval.counts.model import ScoreKey
from pipeline_eval.counts.slices import ByPeriod
from pipeline_eval.errors import DataError
from pipeline_eval.query.request import Request
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import Check

_NAMES_THE_WINDOW = re.compile(r":(start|end)\b", re.IGNORECASE)
_VAGUE_AUC = 0.005  # A trend has no room for a tolerance, so a larger one would mislead.


class OneScan:
    """A `CountFunction` for the steps of a backfill. If one scan cannot serve them, it counts each step by itself."""

    def __init__(self, settings: Settings, steps: Sequence[Request], count: CountFunction) -> None:
        self._count, self._windows = count, {step.window for step in steps}
        self._counts: CountsByDay | None = None
        self._pairs_scores = any(len(key.models) > 1 for key in steps[0].score_keys)  # Pairs may be binned alone.
        self.why_not = _obstacle(steps)  # Empty if one scan serves all steps.
        if self.why_not:
            return
        day = ByPeriod(str(steps[0].window.column), "day")
        try:
            evidence, self._query, _ = count(settings, _whole_span(steps, day))
        except DataError:
            self.why_not = "the data has a fault, which may be that of some days alone"
            return
        if (counts := CountsByDay(evidence.counts, day)).is_separable:
            self._counts = counts
        else:
            self.why_not = "its keys or its missing weights cannot be told apart by day"

    def needs_own_count(self, step: Evaluation) -> bool:
        """Whether a step's bins of scores, which its own count may make finer, left a rule open or a figure vague."""
        binned = (check for check in step.checks if check.tolerance or (check.confidence and self._pairs_scores))
        is_open = any(map(_is_close, binned))
        ranking = step.metrics.get("roc_auc")
        return bool(self._counts) and (is_open or bool(ranking and (ranking.tolerance or 0) > _VAGUE_AUC))

    def __call__(self, settings: Settings, request: Request) -> Counted:
        start, end = request.window.start, request.window.end
        if not (self._counts and start and end and request.window in self._windows):
            return self._count(settings, request)
        days = [(start.date() + timedelta(days=n)).isoformat() for n in range((end.date() - start.date()).days)]
        counts = self._counts.of_days(days, request.groupings, _score_keys(request))
        refuse_odd_counts(request, counts)
        return Counted(settings.evidence(counts), self._query)


def _is_close(check: Check) -> bool:
    """Bins bound a figure, but only estimate the width of its range. So a range twice as wide must decide alike."""
    if check.status not in ("pass", "fail") or check.limit is None:
        return True
    if not check.confidence or check.low is None or check.high is None:
        return False
    slack = (check.high - check.low) / 2
    return check.low - slack <= check.limit <= check.high + slack


def _obstacle(steps: Sequence[Request]) -> str:
    """What shows beforehand that a step's result depends on more than its share of the counts."""
    first = steps[0]
    ends = [moment for step in steps for moment in (step.window.start, step.window.end) if moment]
    statements = filter(None, [first.where, *(source.query for source in first.sources)])
    obstacles = {
        "there is one step": len(steps) == 1,
        "a step does not start and end at midnight": any(moment.time() != time() for moment in ends),
        "its SQL names the window": any(map(_NAMES_THE_WINDOW.search, statements)),
        "each run has classes of its own under `scores` or `multilabel`": first.by_class,
        "each run shows ids of its own": first.id,
        "its scores need finer bins for each cluster than one scan can keep": first.design.cluster and first.score_keys,
        "a rule is on the rows of the truth that joined nothing": first.needs_unmatched_truth,
    }
    return next((obstacle for obstacle, holds in obstacles.items() if holds), "")


def _score_keys(request: Request) -> list[ScoreKey]:
    """All that have bins: for metrics, and for trying other cutoffs."""
    return list(dict.fromkeys([*request.score_keys, *map(ScoreKey, request.cutoff_groupings)]))


def _whole_span(steps: Sequence[Request], day: ByPeriod) -> Request:
    """A request for all steps, with the day in each grouping.

    The groupings without it stay, since labels are read from those. They are added up from the same answer.
    """
    first, start, end = steps[0], steps[0].window.start, steps[-1].window.end
    assert start and end
    groupings = list(dict.fromkeys(grouping for step in steps for grouping in step.groupings))
    return replace(
        first,
        window=first.window._replace(end=end),
        groupings=tuple(dict.fromkeys([*groupings, *(with_day(grouping, day) for grouping in groupings)])),
        score_keys=tuple(
            dict.fromkeys(key._replace(grouping=with_day(key.grouping, day)) for key in _score_keys(first))
        ),
        cutoff_groupings=(),
        slice_sizes={day: (end - start).days},  # The first rows may all be of one day.
    )
