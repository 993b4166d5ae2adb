"""Finds in a result the figures and facts that several outputs show."""

import math
from collections.abc import Iterable, Mapping, Sequence
from heapq import nsmallest

from pipeline_eval.formatting import plural
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.words import key, moment
from pipeline_eval.report.worst_checks import rank
from pipeline_eval.result.model import Estimate, Evaluation, Preview, RowAccount
from pipeline_eval.rules.rule import Check

_OF_LABEL_SETS = ("micro_f1", "macro_f1", "exact_match", "hamming_loss")
_CONSEQUENCES = {
    "pass": "The release is not blocked.",
    "fail": "The release is blocked.",
    "inconclusive": "The release is blocked until this is settled.",
    "error": "The release is blocked until the gate can run.",
}


def term_of(measured: Check | Estimate) -> Term:
    assert measured.term, "Every check and estimate of a run has its term."
    return measured.term


def value_of(metrics: Mapping[str, Estimate], name: str) -> float | None:
    return metrics[name].value if name in metrics else None


def lacks_cutoff(result: Evaluation) -> bool:
    """Whether the model only ranks rows, so that the result has no figure of predicted labels."""
    return bool(result.metrics) and not result.metrics.keys() & {"accuracy", "exact_match"}


def has_predictions(result: Evaluation) -> bool:
    """Whether any predicted label was counted, be it in a matrix or among several of a row."""
    return bool(result.matrix) or value_of(result.metrics, "exact_match") is not None


def is_ordered(result: Evaluation) -> bool:
    return "mae" in result.metrics


def class_noun(result: Evaluation) -> tuple[str, str]:
    """The word for one of a result's classes, and for several."""
    return ("label", "labels") if result.multilabel else ("class", "classes")


def size_heading(result: Evaluation) -> str:
    return "Weight" if result.weighted else "Rows"


def failing_classes(result: Evaluation) -> list[str]:
    """The classes of the broken checks, the worst first. Where there are only two, a check is about both."""
    if len(result.classes) <= 2 and not result.multilabel:
        return []
    broken = sorted((check for check in result.checks if check.status in ("fail", "waived")), key=rank)
    known = set(result.classes)
    return list(dict.fromkeys(label for check in broken for label in term_of(check).classes[:1] if label in known))


def consequence(result: Evaluation) -> str:
    """What the verdict means for the release. Empty if no rule was judged."""
    return _CONSEQUENCES.get(result.verdict or "", "")


def lowest(result: Evaluation, metric: str, labels: Iterable[str], most: int) -> list[str]:
    """The classes with the lowest value of a metric, and among equals the most errors. Undefined values come last."""

    def rank(label: str) -> tuple[float, float]:
        value, *errors = (value_of(result.metrics, key(name, label)) for name in (metric, "fn", "fp"))
        return math.inf if value is None else value, -sum(filter(None, errors))

    return nsmallest(most, labels, rank)


def headline_metrics(result: Evaluation, of_all_classes: Sequence[str]) -> list[tuple[Term, float]]:
    """The defined metrics that describe a model best. An output chooses which to add of those over all classes."""
    of_positive = [key(name, result.positive) for name in ("precision", "recall", "f1")]
    levelled = [name for name, estimate in result.metrics.items() if estimate.term and estimate.term.metric.level]
    if result.multilabel:
        names = [*_OF_LABEL_SETS, "macro_roc_auc"]
    elif lacks_cutoff(result):
        names = ["roc_auc", "average_precision", *levelled[:2]]
    else:
        overall = ("quadratic_kappa", "mae") if is_ordered(result) else of_all_classes
        names = ["abstain_rate", "accuracy", *of_positive, *overall, *levelled[:1], "roc_auc", "macro_roc_auc"]
    estimates = [result.metrics[name] for name in (*names, "total_cost") if name in result.metrics]
    return [(term_of(estimate), estimate.value) for estimate in estimates if estimate.value is not None]


def cautions(result: Evaluation) -> list[str]:
    """What a reader must know before any figure, whatever the verdict."""
    rows, said = result.rows, findings(result, "window", "reversed")
    if rows.abstained:
        share = f"{rows.abstained:,} of {plural(rows.abstained + rows.evaluated, 'labelled row')}"
        said.append(f"The model did not answer {share}. Figures of predicted labels leave those out.")
    if result.preview and (rules := result.preview.rules):
        said.append(f"Early warning, apart from the verdict: the newest rows may break {plural(len(rules), 'rule')}.")
    return said


def preview_span(preview: Preview) -> str:
    return f"{plural(preview.rows, 'row')} since {moment(preview.start, zone=False)}, too new to judge"


def findings(result: Evaluation, *kinds: str) -> list[str]:
    return [finding.text for finding in result.findings if finding.kind in kinds]


def rows_set_aside(rows: RowAccount) -> list[tuple[int, str, str]]:
    """Each number of rows that lack a label or were left out, with the reason as a heading and as a phrase."""
    reasons = [
        (rows.no_actual, "No actual label", "with no label"),
        (rows.no_prediction, "No prediction", "with no prediction"),
        (rows.abstained, "Not answered", "not answered"),
        (rows.immature, "Not yet mature", "not yet mature"),
        (rows.superseded, "Superseded by another row of the key", "superseded"),
    ]
    return [(count, heading, phrase) for count, heading, phrase in reasons if count]
