"""The metrics that a result shows whatever its rules, each with its interval."""

from collections.abc import Iterable, Iterator

from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.metrics.bounds.intervals import wilson
from pipeline_eval.metrics.bounds.methods import displayed
from pipeline_eval.metrics.catalog import METRICS, find_metric
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.model import Estimate

_MANY_CLASSES = 100
_ESSENTIAL = ("support", "tp", "fn", "fp", "tn", "precision", "recall", "fnr", "fpr", "f1")
_AVERAGES = [f"{how}_{name}" for how in ("micro", "macro", "weighted") for name in ("precision", "recall", "f1")]


def estimate(term: Term, counts: SliceCounts, model: int = CANDIDATE) -> Estimate:
    context = counts.context
    if term.metric.kind == "proportion" and model == CANDIDATE and not (context.weighted or context.clustered):
        events, n = term.ratio(counts)
        if n:  # Nearly all figures of a large result. Exact fractions, which only a verdict needs, take twice as long.
            return Estimate(events / n, *wilson(events, n), term=term)
    number, reason, tolerance = term.value(counts, model)
    if number is None:
        return Estimate(None, reason=reason, term=term)
    if term.metric.kind == "count":
        return Estimate(number if isinstance(number, int) else float(number), term=term)
    low, high = (model == CANDIDATE and displayed(term, counts, float(number))) or (None, None)
    return Estimate(float(number), low, high, tolerance or None, term=term)


def estimates(
    evidence: Evidence, whole: SliceCounts, extra: Iterable[Term], model: int = CANDIDATE, *, predicts: bool
) -> dict[str, Estimate]:
    """Each metric that applies, and some more. Unless the model `predicts`, only those that need no prediction."""
    terms = [term for term in _label_terms(evidence) if predicts or not term.metric.uses_predictions]
    terms += [*_score_terms(whole, model), *(term for term in extra if predicts or not term.metric.uses_cutoff)]
    return {name: estimate(term, whole, model) for name, term in {str(term): term for term in terms}.items()}


def _label_terms(evidence: Evidence) -> Iterator[Term]:
    """With many classes, each has only the essential metrics."""
    context, classes = evidence.context, evidence.labels.classes
    keys = {"": True, "ordered": evidence.policy.ordered, "abstain": evidence.may_abstain}
    scopes = ("right", "matrix", "costs") if context.prices else ("right", "matrix")
    for metric in METRICS.values():
        suits = metric.scope in scopes and metric.multilabel == context.multilabel and keys.get(metric.needs)
        if metric.scope == "covered" or (suits and not metric.level):
            yield Term(metric)
    if context.multilabel:
        yield from (Term(average) for name in _AVERAGES if (average := find_metric(name, multilabel=True)))
    few = len(classes) <= _MANY_CLASSES
    of_class = [metric for name, metric in METRICS.items() if metric.scope == "class" and (few or name in _ESSENTIAL)]
    yield from (Term(metric, (label,)) for label in classes for metric in of_class)


def _score_terms(whole: SliceCounts, model: int) -> Iterator[Term]:
    """Those whose scores were counted."""

    def counted(metric: Metric, *label: str) -> bool:
        return bool(Term(metric, label).rows_in(whole).bins.get((model,)))

    metrics = [metric for metric in METRICS.values() if metric.scope == "scores" and not metric.level]
    if not (classes := whole.context.scored_classes):
        yield from (Term(metric) for metric in metrics if counted(metric))
        return
    for metric in metrics:
        if metric.over_classes:
            yield from [Term(metric.over_classes)] if counted(metric.over_classes) else []
        elif labels := [label for label in classes if counted(metric, label)]:
            average = METRICS.get(f"macro_{metric.name}") if len(labels) == len(classes) else None
            yield from [Term(average)] if average else []
            yield from (Term(metric, (label,)) for label in labels)
