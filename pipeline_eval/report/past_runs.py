"""The section that follows each rule's worst check back through the latest runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pipeline_eval.formatting import figure, plural
from pipeline_eval.report.charts import over_runs
from pipeline_eval.report.elements import BADGES, CHANGE_BADGES, Capacity, RuleHistory, Section
from pipeline_eval.report.follow_up import since_when
from pipeline_eval.report.lookup import term_of
from pipeline_eval.report.words import clipped, moment, showing
from pipeline_eval.result.model import Evaluation, Trend, TrendPoint
from pipeline_eval.rules.rule import EVERY, slice_name

_MOST_RUNS = 20


def section(result: Evaluation, capacity: Capacity) -> Section:
    trends = [trend for trend in result.trends if len(trend.points) > 1]
    trends.sort(key=lambda trend: (trend.change != "broke", trend.points[-1].status == "pass", not trend.change))
    of_every_class = {check.rule for check in result.checks if EVERY in check.rule_args}
    metrics = {check.rule: term_of(check).metric.name for check in result.checks}
    shown = [_followed(trend, of_every_class=trend.rule in of_every_class) for trend in trends[: capacity.groups]]
    by_metric: dict[str | None, list[TrendPoint]] = defaultdict(list)  # The charts of one metric share a scale.
    for each in shown:
        by_metric[metrics.get(each.trend.rule)] += each.runs
    histories = [_history(each, by_metric[metrics.get(each.trend.rule)], capacity) for each in shown]
    about = "Each rule’s worst check of this run, followed back run by run."
    about += " Dashed is the limit." if capacity.full else ""
    return Section("Past runs", about, histories=histories, left_out=showing(len(histories), len(trends), "rules"))


class _Followed(NamedTuple):
    """The points to show of a rule, with what they are of and what they say."""

    trend: Trend
    runs: Sequence[TrendPoint]
    subject: str
    about: str


def _followed(trend: Trend, *, of_every_class: bool) -> _Followed:
    """A check without a past, such as one of a new day, gives way to the worst check of each run."""
    own, runs = trend.checks[0] if trend.checks else None, trend.points[-_MOST_RUNS:]
    names = [own.metric if of_every_class else "", slice_name(own.slice)] if own else []
    subject = clipped(", ".join(filter(None, names)), 120)
    if own and subject and len(own.points) < 2:
        about = f"No earlier run judged {subject}, so these are not all of one slice. The rule {_held(runs)}."
        return _Followed(trend, runs, "The worst check of each run", about)
    runs = own.points[-_MOST_RUNS:] if own and subject else runs
    before, now = ("undefined" if run.value is None else figure(run.value, percent=trend.percent) for run in runs[-2:])
    about = f"Now {now}, and {before} on {moment(runs[-2].at, zone=False)}. It {_held(runs)}."
    return _Followed(trend, runs, subject, f"{about} {since_when(own)}" if own and own.broken_runs > 1 else about)


def _history(followed: _Followed, alike: Sequence[TrendPoint], capacity: Capacity) -> RuleHistory:
    trend, runs, subject, about = followed
    chart = over_runs(trend.rule, about, runs, alike, percent=trend.percent) if capacity.full else None
    badges, dates = [BADGES[run.status] for run in runs], [moment(run.at, zone=False) for run in runs]
    return RuleHistory(trend.rule, CHANGE_BADGES.get(trend.change or ""), about, badges, chart, subject, dates)


def _held(runs: Sequence[TrendPoint]) -> str:
    return f"held in {sum(run.status == 'pass' for run in runs)} of {plural(len(runs), 'run')}"
