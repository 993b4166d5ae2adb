"""Readings of the data that may be wrong. A doubt keeps a check from passing, and names the key that settles it."""

from pipeline_eval.counts.labels import EXCLUDE
from pipeline_eval.errors import listed
from pipeline_eval.formatting import plural
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import CANDIDATE, CHAMPION, ModelAt, SliceCounts
from pipeline_eval.rules.rule import EVERY, Rule


def doubt_on_labels(rule: Rule, evidence: Evidence, baseline: Evidence | None) -> str:
    """Why a rule on one class against the rest cannot pass: the rest may hold labels that are no class at all."""
    if rule.metric.scope != "class" or EVERY in rule.args:
        return ""
    compared: list[tuple[str, Evidence, ModelAt]] = [("the", evidence, CANDIDATE)]
    if rule.bound.reference == "champion" and evidence.champion:
        compared.append(("the champion's", evidence, CHAMPION))
    if rule.bound.reference == "baseline" and baseline:
        compared.append(("the baseline's", baseline, CANDIDATE))
    for whose, run, model in compared:
        matrix = run.whole.paired().matrix(model) if model == CHAMPION else run.whole.matrix()
        actual, predicted = set(matrix.actual), set(matrix.predicted)
        if not run.policy.classes and len(actual & predicted) <= 2 < len(actual | predicted):
            sides = {"actual": actual - predicted, "predicted": predicted - actual}
            strangers = " and ".join(
                f"{listed(sorted(only), 3)} only as {side}" for side, only in sides.items() if only
            )
            return (
                f"but {whose} labels have {strangers}, which may be no class. List the real ones under `classes`, or"
                " use `rename` or `missing`"
            )
    return ""


def doubt_on_rows(rule: Rule, evidence: Evidence, sample: SliceCounts) -> str:
    """Why a rule cannot pass on a slice: it does not see some of the slice's evaluated rows."""
    compares = rule.bound.reference == "champion" and evidence.champion
    if compares and evidence.policy.no_prediction != EXCLUDE and (rows := sample.rows - sample.paired().rows):
        return (
            f"but it leaves out {plural(rows, 'row')} with no prediction by the champion. To accept that, set"
            " `no_prediction` to `exclude`"
        )
    if rule.metric.scope == "scores" and sample.filled_errors:
        return (
            f"but it leaves out {plural(sample.filled_errors, 'row')} with no score that `no_prediction` gets wrong."
            " Give them a score in a `query`, or set `no_prediction` to `exclude`"
        )
    return ""
