"""The early warning: what the rules would say of the latest rows, whose labels have not come."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline_eval.counts.model import ABSTAINED, CANDIDATE, Counts, ScoreKey
from pipeline_eval.formatting import figure, plural
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.expected import expected_evidence
from pipeline_eval.metrics.term import Term
from pipeline_eval.query.window import Window
from pipeline_eval.result.model import Estimate, PredictedShare, Preview
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.rule import Check, Rule
from pipeline_eval.rules.slices import Expected

_MOST_SHARES, _MOVED = 20, 0.005
_OF_POSITIVE = ("precision", "recall", "specificity", "fnr", "fpr", "f1")
_BLIND = "This is an estimate from the scores. It cannot see a change in what they mean, and is no part of the verdict."
_UNCOUNTED = "The new rows could not be counted. They may hold ids where labels or slices should be."
_NO_ESTIMATE = "Errors cannot be estimated without a `score` and labelled rows of two classes."


def preview(judge: Judge, rules: Sequence[Rule], latest: Counts | None, window: Window, *, predicts: bool) -> Preview:
    """`latest` is None if those rows could not be counted. `predicts` is False for scores that have no cutoff."""
    assert window.preview_from and window.as_of
    found = Preview(window.preview_from.isoformat(), window.as_of.isoformat(), 0, {}, [], [], [_UNCOUNTED])
    if latest is None:
        return found
    rows = sum(tally.rows for tally in latest.whole.values())
    shares = _shares(judge.evidence, latest) if predicts else []
    found = found._replace(rows=rows + latest.faulty, shares=shares)
    faults = [f"A value cannot be read in {plural(latest.faulty, 'new row')}, which this leaves out."] * bool(
        latest.faulty
    )
    if not rows:
        return found._replace(text=faults or [f"There are no new rows since {window.preview_from.date()}."])
    if not (expected := expected_evidence(judge.evidence, latest)):
        return found._replace(text=[*faults, *_moves(shares), _NO_ESTIMATE])

    on_latest = replace(judge, evidence=expected, expected=Expected())
    tried = [rule._replace(confidence=None) for rule in rules if _can_estimate(rule, latest)]
    checks = [check for rule in tried for check in on_latest.checks(rule)]
    broken = _worst_of_each_rule([check for check in checks if check.status == "fail"])
    text = [_warning(check) for check in broken] or ["No rule is expected to break."] * bool(tried)
    if untried := len(rules) - len(tried):
        text.append(f"{plural(untried, 'rule')} cannot be estimated.")
    if unscored := rows - int(bins.tally.rows.sum() if (bins := latest.whole_bins()) else 0):
        text.append(f"The estimate leaves out {plural(unscored, 'row')} with no score.")
    terms = [Term(METRICS["roc_auc"]), *(check.term for check in checks if check.term and not check.slice)]
    if predicts:
        terms += [
            Term(METRICS["accuracy"]),
            *(Term(METRICS[name], (expected.labels.positive,)) for name in _OF_POSITIVE),
        ]
    metrics = {str(term): _estimate(term, expected) for term in terms}
    return found._replace(
        metrics=metrics,
        rules=[check.rule for check in broken],
        text=[*faults, *_off_scale(judge.evidence, expected), *text, *_moves(shares), _BLIND],
    )


def _off_scale(judged: Evidence, expected: Evidence) -> list[str]:
    before, now = (evidence.whole.scores(CANDIDATE) for evidence in (judged, expected))
    if not (before and now and before.ranking.probabilities) or now.ranking.probabilities:
        return []
    return ["Some new scores lie outside 0..1, though the judged ones do not. The estimate is of no use for those."]


def _can_estimate(rule: Rule, latest: Counts) -> bool:
    """A count is about another span of time. And by a model's own scores, it would always beat its champion."""
    metric = rule.metric
    is_ratio = metric.kind != "count" and metric.scope != "covered" and not metric.view
    return is_ratio and rule.bound.reference != "champion" and ScoreKey(rule.by) in latest.bins


def _estimate(term: Term, expected: Evidence) -> Estimate:
    number, reason, _ = term.value(expected.whole)
    return Estimate(None, reason=reason, term=term) if number is None else Estimate(float(number), term=term)


def _worst_of_each_rule(checks: Sequence[Check]) -> list[Check]:
    return list({check.rule: check for check in sorted(checks, key=lambda check: check.excess)}.values())


def _warning(check: Check) -> str:
    value = figure(check.value or 0, percent=check.percent, unlike=check.limit)
    return f"{check.title} is expected to be {value}, which would break the rule {check.rule}."


def _shares(judged: Evidence, latest: Counts) -> list[PredictedShare]:
    """Of the classes whose share moved most. Rows count whether or not they have a label."""

    def of(counts: Counts) -> dict[str, float]:
        rows: Counter[str] = Counter()
        for cell, tally in counts.whole.items():
            name = judged.predicted_class(cell)
            rows["(no answer)" if name == ABSTAINED else name or "(missing)"] += tally.rows
        return {name: count / rows.total() for name, count in rows.items()}

    before, now = of(judged.counts), of(latest)
    shares = [PredictedShare(name, before.get(name, 0), now.get(name, 0)) for name in sorted({*before, *now})]
    shares.sort(key=lambda share: (-round(abs(share.now - share.before), 9), share.predicted != judged.labels.positive))
    return shares[:_MOST_SHARES] if before and now else []


def _moves(shares: Sequence[PredictedShare]) -> Iterator[str]:
    moved = [share for share in shares if abs(share.now - share.before) >= _MOVED]
    for name, before, now in moved[: 1 if len(shares) == 2 else 3]:
        was, has_become = (figure(share, percent=True) for share in (before, now))
        yield f"The share of rows predicted as {name} went from {was} to {has_become}."
    if shares and not moved:
        yield "No predicted class has gained or lost as much as 0.5% of the rows."
