"""The terms that a rule stands for, once the data's classes are known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline_eval.errors import GateError, listed
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.term import Term, quoted
from pipeline_eval.rules.rule import EVERY, Rule

_MOST_PAIRS = 1000


class Target(NamedTuple):
    """One term of a rule, such as `recall(cat)` of `recall(*)`."""

    term: Term
    problem: str = ""  # Why it cannot be judged.


def targets(rule: Rule, evidence: Evidence, baseline: Evidence | None) -> list[Target]:
    labels, metric = evidence.labels, rule.metric
    if metric.scope not in ("class", "pair"):
        return [Target(Term(metric, rule.args))]
    args = rule.args or ((labels.positive,) if labels.positive else ())
    written = Term(metric, args)
    if not evidence.whole.cells:
        return [Target(written, "no rows were evaluated")]
    if not args:
        raise GateError(
            f"The rule {rule.text!r} does not say which class it is about. Set `positive`, or write"
            f" {metric.name}(CLASS) or {metric.name}(*). The labels are {listed(labels.classes)}."
        )
    if absent := [arg for arg in args if arg is not EVERY and labels.find(arg) is None]:
        return [Target(written, f"{listed(absent)} is in neither column; the labels are {listed(labels.classes)}")]
    if EVERY not in args:
        return [Target(Term(metric, tuple(map(labels.find, args))))]
    if metric.scope == "class":
        gone = _gone(evidence, baseline) if baseline and rule.bound.reference == "baseline" else []
        return [Target(Term(metric, (label,))) for label in (*labels.classes, *gone)]
    actual, predicted = (labels.classes if arg is EVERY else (str(labels.find(arg)),) for arg in args)
    pairs = _pairs(rule, actual, predicted, [run for run in (evidence, baseline) if run])
    return list(map(Target, pairs)) or [Target(written, "there is one class only")]


def _gone(evidence: Evidence, baseline: Evidence) -> list[str]:
    """The baseline's actual classes that are in neither column today."""
    return [label for label in baseline.whole.matrix().actual if not evidence.labels.find(label)]


def _pairs(rule: Rule, actual: Sequence[str], predicted: Sequence[str], runs: list[Evidence]) -> Iterator[Term]:
    """Every error pair. Among very many, a class's pairs that never occur have equal figures and share a check."""
    seen: dict[str, set[str]] = {}
    for run in runs:
        for cell in run.whole.cells:
            seen.setdefault(cell.actual, set()).update(cell.predictions)
    many = len(actual) * len(predicted) > _MOST_PAIRS
    order = {label: at for at, label in enumerate(predicted)}
    for label in actual:
        met = seen.get(label, set())
        others = sorted(filter(order.__contains__, met), key=order.__getitem__) if many else predicted
        yield from (Term(rule.metric, (label, other)) for other in others if other != label)
        if many and (unmet := next((other for other in predicted if other != label and other not in met), None)):
            yield Term(rule.metric, (label, unmet), f"{quoted(label)} -> each other class")
