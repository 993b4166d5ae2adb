"""The terms that a rule stands for, once the data's classes are known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline_eval.counts.views import TOP_K, WITHIN
from pipeline_eval.errors import GateError, listed
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.term import Term, quoted
from pipeline_eval.rules.parse import why_idle
from pipeline_eval.rules.rule import EVERY, Rule

_MOST_PAIRS = 1000


class Target(NamedTuple):
    """One term of a rule, such as `recall(cat)` of `recall(*)`."""

    term: Term
    problem: str = ""  # Why it cannot be judged.


def targets(rule: Rule, evidence: Evidence, baseline: Evidence | None) -> list[Target]:
    labels, metric = evidence.labels, rule.metric
    scored_classes, levels = evidence.context.scored_classes, rule.args[len(rule.classes) :]
    if scored_classes and metric.over_classes and not (rule.classes or evidence.context.multilabel):
        is_idle = len(scored_classes) == 2 and why_idle(rule)  # Two classes have the range of one score.
        problem = f"with two classes it is at most {metric.high}, so its limit says nothing" if is_idle else ""
        return [Target(Term(metric.over_classes), problem)]
    if metric.view == TOP_K and levels[0] >= len(scored_classes) > 0:
        return [Target(Term(metric, levels), f"only {len(scored_classes):,} classes have a score, so it cannot fail")]
    if metric.view == WITHIN and levels[0] + 1 >= len(evidence.policy.classes) > 0:
        return [Target(Term(metric, levels), "no two classes are further apart, so it cannot fail")]
    of_one_score = metric.scope == "scores" and not scored_classes
    if metric.scope not in ("class", "pair", "scores") or (of_one_score and not rule.classes):
        return [Target(Term(metric, rule.args))]
    args = rule.classes or ((labels.positive,) if labels.positive else ())
    written = Term(metric, (*args, *levels))
    if not (evidence.whole.cells or evidence.whole.abstained):
        return [Target(written, "no rows were evaluated")]
    if not args:
        raise GateError(
            f"The rule {rule.text!r} does not say which class it is about. Set `positive`, or write"
            f" {Term(metric, ('CLASS', *levels))} or {Term(metric, (EVERY, *levels))}. The labels are"
            f" {listed(labels.classes)}."
        )
    if absent := [arg for arg in args if arg is not EVERY and labels.find(arg) is None]:
        return [Target(written, f"{listed(absent)} is in neither column; the labels are {listed(labels.classes)}")]
    if of_one_score and (EVERY in args or labels.find(args[0]) != labels.positive):
        return [Target(written, f"`score` is the score of {labels.positive} alone; give `scores` for each class")]
    if EVERY not in args:
        return [Target(Term(metric, (*map(labels.find, args), *levels)))]
    if metric.scope != "pair":
        gone = _gone(evidence, baseline) if baseline and rule.bound.reference == "baseline" else []
        return [Target(Term(metric, (label, *levels))) for label in (*labels.classes, *gone)]
    actual, predicted = (labels.classes if arg is EVERY else (str(labels.find(arg)),) for arg in args)
    pairs = _pairs(rule, actual, predicted, [run for run in (evidence, baseline) if run])
    return list(map(Target, pairs)) or [Target(written, "there is one class only")]


def _gone(evidence: Evidence, baseline: Evidence) -> list[str]:
    """The baseline's actual classes that are in neither column today."""
    then = baseline.labels.classes if baseline.context.multilabel else baseline.whole.matrix().actual
    return [label for label in then if not evidence.labels.find(label)]


def _pairs(rule: Rule, actual: Sequence[str], predicted: Sequence[str], runs: list[Evidence]) -> Iterator[Term]:
    """Every error pair. Among very many, a class's pairs that never occur have equal figures and share a check."""
    matrices = [run.whole.matrix(model) for run in runs for model in range(run.counts.models)]
    many = len(actual) * len(predicted) > _MOST_PAIRS
    order = {label: at for at, label in enumerate(predicted)}
    for label in actual:
        met = {other for matrix in matrices for other in matrix.by_actual.get(label, ())}
        others = sorted(filter(order.__contains__, met), key=order.__getitem__) if many else predicted
        yield from (Term(rule.metric, (label, other)) for other in others if other != label)
        if many and (unmet := next((other for other in predicted if other != label and other not in met), None)):
            yield Term(rule.metric, (label, unmet), f"{quoted(label)} -> each other class")
