"""The terms that a rule stands for, once the data's classes are known."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline_eval.errors import GateError, listed
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.term import Term, quoted
from pipeline_eval.rules.rule import EVERY, Rule

_MOST_PAIRS = 1000


class Target(NamedTuple):
    term: Term
    name: str
    problem: str = ""  # Why it cannot be judged.


def targets(rule: Rule, evidence: Evidence, baseline: Evidence | None) -> list[Target]:
    labels, metric = evidence.labels, rule.metric
    if metric.scope not in ("class", "pair"):
        return [Target(Term(metric, rule.args), str(Term(metric, rule.args)))]
    if not rule.args and labels.positive is None and evidence.whole.cells:
        raise GateError(
            f"The rule {rule.text!r} does not say which class it is about. Set `positive`, or write"
            f" {metric.name}(CLASS) or {metric.name}(*). The labels are {listed(labels.classes)}."
        )
    args = rule.args or (labels.positive,)
    written = Term(metric, tuple("*" if arg is EVERY else arg for arg in args))
    name = str(written).replace('"*"', "*") if rule.args or labels.positive else metric.name
    if not evidence.whole.cells:
        return [Target(written, name, "no rows were evaluated")]
    if absent := [arg for arg in args if arg is not EVERY and labels.find(arg) is None]:
        return [
            Target(written, name, f"{listed(absent)} is in neither column; the labels are {listed(labels.classes)}")
        ]
    choices = [labels.classes if arg is EVERY else (str(labels.find(arg)),) for arg in args]
    if metric.scope == "class":
        names = [
            *choices[0],
            *(_gone(evidence, baseline) if EVERY in args and rule.bound.reference == "baseline" else ()),
        ]
        return [Target(term, str(term)) for term in (Term(metric, (label,)) for label in names)]
    if EVERY not in args:
        term = Term(metric, (choices[0][0], choices[1][0]))
        return [Target(term, str(term))]
    return list(_pairs(rule, choices[0], choices[1], evidence, baseline)) or [
        Target(written, name, "there is one class only")
    ]


def _gone(evidence: Evidence, baseline: Evidence | None) -> list[str]:
    """The baseline's actual classes that are in neither column today."""
    return [label for label in baseline.whole.matrix().actual if not evidence.labels.find(label)] if baseline else []


def _pairs(rule: Rule, actual: tuple[str, ...], predicted: tuple[str, ...], *runs: Evidence | None) -> Iterator[Target]:
    """Every error pair. Among very many, a class's pairs that never occur have equal figures and share a check."""
    seen: dict[str, set[str | None]] = {}
    for run in filter(None, runs):
        for label, *predictions in run.whole.cells:
            seen.setdefault(label, set()).update(predictions)
    many = len(actual) * len(predicted) > _MOST_PAIRS
    order = {label: at for at, label in enumerate(predicted)}
    for label in actual:
        met = seen.get(label, set())
        for other in sorted((name for name in met if name in order), key=order.__getitem__) if many else predicted:
            if other != label:
                yield Target(term := Term(rule.metric, (label, other)), str(term))
        unmet = next((other for other in predicted if other != label and other not in met), None) if many else None
        if unmet is not None:
            yield Target(Term(rule.metric, (label, unmet)), f"{rule.metric.name}({quoted(label)} -> each other class)")
