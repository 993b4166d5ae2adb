"""Readings of the data that may be wrong. A doubt keeps a check from passing, and names the key that settles it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from pipeline_eval.arrays import Array, np
from pipeline_eval.counts.labels import EXCLUDE
from pipeline_eval.counts.model import ABSTAINED, CANDIDATE, CHAMPION, Cell
from pipeline_eval.counts.tally import Tally
from pipeline_eval.errors import listed
from pipeline_eval.formatting import plural
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.matrix import Binary, Matrix
from pipeline_eval.metrics.metric import Metric, Resampled
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.rules.rule import EVERY, Rule, slice_name


def doubt_on_labels(rule: Rule, evidence: Evidence, baseline: Evidence | None) -> str:
    """Why a rule cannot pass: a label that may be no class, such as ERROR, would count in the model's favour.

    It does so where the rule looks at named classes only, and where it makes the champion or the baseline look worse.
    """
    metric, matrices = rule.metric, {}
    if evidence.policy.classes:
        return ""
    if evidence.context.multilabel:
        return _doubt("the", _made_up_labels(rule, evidence))
    if metric.needs == "ordered":  # The classes are numbers, and -1 is one step from 0.
        matrix = evidence.whole.matrix()
        return _doubt(
            "the", _only_predicted({name for name in matrix.predicted.keys() - matrix.actual if name[0] == "-"})
        )
    # With `*` as the predicted class, the label gets a check of its own.
    if metric.scope in ("class", "pair", "costs") and EVERY not in rule.args[-1:]:
        matrices["the"] = evidence.whole.matrix()
    if metric.scope == "class" or metric.uses_cutoff:
        if rule.bound.reference == "champion" and evidence.has_champion:
            matrices["the champion's"] = evidence.whole.paired().matrix(CHAMPION)
        if rule.bound.reference == "baseline" and baseline:
            matrices["the baseline's"] = baseline.whole.matrix()
    # An error that the gate names or prices is between real classes.
    errors = {"pair": [rule.args], "costs": list(evidence.context.prices)}.get(metric.scope, [])
    named = {evidence.labels.find(label) for label in chain.from_iterable(errors) if label}
    named |= set(evidence.context.scored_classes)  # So is a class that has a score.
    for whose, matrix in matrices.items():
        if strangers := _strangers(matrix, named) or (whose == "the" and _escapes(rule, evidence, errors, named)):
            return _doubt(whose, strangers)
    return ""


def _doubt(whose: str, strangers: str) -> str:
    cure = "List the real ones under `classes`, or use `rename` or `missing`"
    return f"but {whose} labels have {strangers}, which may be no class. {cure}" if strangers else ""


def _only_predicted(labels: Collection[str]) -> str:
    return f"{listed(sorted(labels), 3)} only as predicted" if labels else ""


def _made_up_labels(rule: Rule, evidence: Evidence) -> str:
    """Under `multilabel`, a label that no row really has may stand for a named one, and it thins out `hamming_loss`."""
    metric = rule.metric
    is_named = metric.scope == "class" and EVERY not in rule.args and _counts_false_positives(metric)
    if not (evidence.policy.finds_labels_in_rows and (is_named or metric.name == "hamming_loss")):
        return ""
    support = (Term(METRICS["support"], (label,)) for label in evidence.labels.classes)
    return _only_predicted([term.args[0] for term in support if not term.value(evidence.whole).number])


def _counts_false_positives(metric: Metric) -> bool:
    """One that does not, such as recall, already counts a stray label as a miss."""
    without, with_one = (metric.formula(Binary(tp=1, fn=1, fp=fp, tn=1 - fp)) for fp in (0, 1))
    return without != with_one


def _strangers(matrix: Matrix, named: set[str | None]) -> str:
    """The labels that only one column has, in words, if the others make the problem look like one of two classes."""
    actual, predicted = set(matrix.actual), set(matrix.predicted)
    if not len(actual & predicted) <= 2 < len(actual | predicted):
        return ""
    sides = {"actual": actual - predicted - named, "predicted": predicted - actual - named}
    return " and ".join(f"{listed(sorted(only), 3)} only as {side}" for side, only in sides.items() if only)


def _escapes(rule: Rule, evidence: Evidence, errors: Sequence[tuple[str | None, ...]], named: set[str | None]) -> str:
    """Among any number of classes: the labels that are only predicted, for rows that the rule might count as errors."""
    metric, matrix = rule.metric, evidence.whole.matrix()
    if not (only := set(matrix.predicted) - set(matrix.actual) - named):
        return ""
    if metric.scope == "class":
        watched: set[str | None] = {EVERY} if _counts_false_positives(metric) else set()
    else:
        watched = {evidence.labels.find(actual) if actual else EVERY for actual, _ in errors}
    found = {cell.predicted for cell in evidence.whole.cells if EVERY in watched or cell.actual in watched} & only
    return _only_predicted(found)


def doubt_on_rows(rule: Rule, term: Term, evidence: Evidence, counts: SliceCounts) -> str:
    """Why a rule cannot pass on a slice: it does not see some of the slice's evaluated rows."""
    compares = rule.bound.reference == "champion" and evidence.has_champion
    if compares and evidence.policy.no_prediction != EXCLUDE and (rows := _without_champion(term, counts)):
        return (
            f"but it leaves out {plural(rows, 'row')} with no prediction by the champion. To accept that, set"
            " `no_prediction` to `exclude`"
        )
    is_average = isinstance(term.metric.bounds, Resampled) and term.metric.bounds.equal_classes
    if is_average and (unanswered := counts.abstained_classes - counts.matrix().actual.keys()):
        return f"but it leaves out {listed(sorted(unanswered), 3)}, on which the model always abstains"
    if term.metric.on_scores and (rows := _without_score(term, counts)):
        return f"but it leaves out {plural(rows, 'row')} with no score for it. Give those a score, or leave them out"
    if term.metric.on_scores and counts.filled_errors:
        return (
            f"but it leaves out {plural(counts.filled_errors, 'row')} with no score that `no_prediction` gets wrong."
            " Give them a score in a `query`, or set `no_prediction` to `exclude`"
        )
    return ""


def doubt_on_sample(term: Term, counts: SliceCounts, *, paired: bool) -> str:
    """Why a check can neither pass nor fail on a slice: it sees none of the slice's rows in some stratum."""
    sample, strata = counts.context.sample, counts.parts.get("strata")
    if not (sample and strata and strata.unlabelled) or term.metric.scope in ("covered", "keys"):
        return ""

    def rows(cells: Mapping[Cell, Tally]) -> Array:
        """Those that the check would judge if they had a label."""
        answers = ((cell.predictions if paired else [cell.predicted], tally) for cell, tally in cells.items())
        seen = (tally.rows for predictions, tally in answers if all(predictions) and ABSTAINED not in predictions)
        return sum(seen, np.zeros_like(sample.rows))

    unseen = (rows(strata.unlabelled.cells) > 0) & (rows(strata.cells) == 0)
    unlabelled = (strata.no_actual > 0) & (strata.matrix(of="rows").total + strata.left_out == strata.no_actual)
    if not len(unknown := np.flatnonzero(unseen | unlabelled)):
        return ""
    return f"but none of its rows with {slice_name(sample.strata[unknown[0]].slice)} has both a label and a prediction"


def _views_of(term: Term, counts: SliceCounts) -> list[SliceCounts]:
    terms = [member for member, _ in term.members(counts)] if term.metric.scope == "average" else [term]
    return [each.rows_in(counts) for each in terms]


def _without_champion(term: Term, counts: SliceCounts) -> int:
    return max((view.rows - view.paired().rows for view in _views_of(term, counts)), default=0)


def _without_score(term: Term, counts: SliceCounts) -> int:
    """The most evaluated rows that lack a score which the term needs."""
    scored = [
        view.rows if term.metric.scope == "right" else (scores.rows if (scores := view.scores(CANDIDATE)) else 0)
        for view in _views_of(term, counts)
    ]
    return max(counts.rows + counts.abstained - counts.filled - min(scored, default=0), 0)
