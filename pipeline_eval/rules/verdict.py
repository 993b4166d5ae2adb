"""From checks to the gate's verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.views import ANSWERED
from pipeline_eval.errors import listed
from pipeline_eval.formatting import plural
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.rules.rule import UNMET, Check, Rule, Verdict, slice_name

_LEFT_OUT = {
    "actual": "with no actual label left out; set `no_actual` to `exclude` or to a class",
    "prediction": "with no prediction left out; set `no_prediction` to `exclude` or to a class",
}
_ALL_FILLED = {
    "actual": "no row has an actual label but what `no_actual` gives it; check the column, and any `truth` and its key",
    "prediction": "no row has a prediction but what `no_prediction` gives it; check the column",
}


def gaps_in(evidence: Evidence, rules: Sequence[Rule]) -> list[str]:
    """Why the evidence cannot carry a pass, whatever the checks say."""
    gaps = [f"{plural(rows, 'row')} {_LEFT_OUT[part]}" for part, rows in sorted(evidence.unexplained().items())]
    gaps += [gap for part, gap in _ALL_FILLED.items() if evidence.filled_throughout(part)]
    gaps += _gaps_in_sample(evidence)
    scored = evidence.context.scored_classes
    if scored and not evidence.context.multilabel and (others := evidence.whole.matrix().actual.keys() - set(scored)):
        gaps.append(
            f"the actual labels include {listed(sorted(others), 3)}, with no score; check `scores` and `rename`"
        )
    if evidence.whole.abstained and not any(map(_limits_abstaining, rules)):
        rows = plural(evidence.whole.abstained, "row")
        gaps.append(
            f"the model abstained on {rows}; add a rule that limits that on all rows, such as `abstain_rate <= 5%`"
        )
    compares = any(rule.bound.reference == "champion" and rule.metric.view == ANSWERED for rule in rules)
    if compares and evidence.has_champion and evidence.whole.rows and not evidence.whole.paired().rows:
        gaps.append("the champion answers no row that the model does; check its column, and any `extract`")
    if not evidence.whole.cells:
        immature = evidence.counts.immature
        return [
            *gaps,
            f"no rows were evaluated ({immature:,} are not yet mature)" if immature else "no rows were evaluated",
        ]
    return gaps if evidence.whole.matrix().total else [*gaps, "every evaluated row has weight 0"]


def _gaps_in_sample(evidence: Evidence) -> Iterator[str]:
    if not (sample := evidence.context.sample):
        return
    if unlabelled := sample.unlabelled:
        more = f", nor of {len(unlabelled) - 1:,} more" if unlabelled[1:] else ""
        stratum = f"{slice_name(unlabelled[0].slice)} ({plural(unlabelled[0].rows, 'row')})"
        yield f"no row of the stratum {stratum} has a label{more}; label a sample of each stratum"
    others = ([part for part in by if part not in evidence.design.strata] for by in evidence.counts.cells)
    for by in dict.fromkeys(tuple(parts) for parts in others if parts and CLUSTER not in parts):
        if sample.is_uneven_by(evidence.counts, by):
            names = ", ".join(map(str, by))
            yield f"the share of rows with a label differs by {names} within a stratum; add that to `sampled_by`"


def _limits_abstaining(rule: Rule) -> bool:
    """A limit that other slices set would let all of them abstain alike, and a skipped slice could abstain freely."""
    is_fixed = rule.bound.reference not in ("overall", "min", "max") and not (rule.by and rule.min_support)
    return rule.metric.view == ANSWERED and rule.severity == "block" and rule.op[0] != ">" and is_fixed


def verdict_of(checks: Sequence[Check], gaps: Sequence[str]) -> tuple[Verdict, str]:
    blocking = Counter(check.status for check in checks if check.severity == "block")
    warnings = sum(check.severity == "warn" and check.status in UNMET for check in checks)
    statuses = Counter(check.status for check in checks)
    total = plural(len(checks) - statuses["skipped"], "check")
    asides = [plural(warnings, "warning")] if warnings else []
    asides += [f"{statuses[status]:,} {status}" for status in ("waived", "skipped") if statuses[status]]
    aside = f" ({', '.join(asides)})" if asides else ""
    if blocking["fail"]:
        return "fail", f"{blocking['fail']:,} of {total} failed{aside}"
    if gaps:
        return "inconclusive", "; ".join(gaps)
    if blocking["inconclusive"]:
        return "inconclusive", f"{blocking['inconclusive']:,} of {total} could not be judged{aside}"
    return "pass", f"{statuses['pass']:,} of {total} passed{aside}"
