"""Finds in a result the figures that several outputs show."""

from collections.abc import Mapping, Sequence

from pipeline_eval.metrics.term import Term
from pipeline_eval.report.words import key
from pipeline_eval.result.model import Estimate, Evaluation, RowAccount
from pipeline_eval.rules.rule import Check


def term_of(measured: Check | Estimate) -> Term:
    assert measured.term, "Every check and estimate of a run has its term."
    return measured.term


def value_of(metrics: Mapping[str, Estimate], name: str) -> float | None:
    return metrics[name].value if name in metrics else None


def headline_metrics(result: Evaluation, of_all_classes: Sequence[str]) -> list[tuple[Term, float]]:
    """The defined metrics that describe a model best. An output chooses which to add of those over all classes."""
    of_positive = [key(name, result.positive) for name in ("precision", "recall", "f1")]
    names = ["accuracy", *of_positive, *of_all_classes, "roc_auc", "total_cost"]
    estimates = [result.metrics[name] for name in names if name in result.metrics]
    return [(term_of(estimate), estimate.value) for estimate in estimates if estimate.value is not None]


def findings(result: Evaluation, *kinds: str) -> list[str]:
    return [finding.text for finding in result.findings if finding.kind in kinds]


def rows_set_aside(rows: RowAccount) -> list[tuple[int, str, str]]:
    """Each number of rows that lack a label or were left out, with the reason as a heading and as a phrase."""
    reasons = [
        (rows.no_actual, "No actual label", "with no label"),
        (rows.no_prediction, "No prediction", "with no prediction"),
        (rows.immature, "Not yet mature", "not yet mature"),
        (rows.superseded, "Superseded by another row of the key", "superseded"),
    ]
    return [(count, heading, phrase) for count, heading, phrase in reasons if count]
