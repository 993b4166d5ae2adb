"""Names a metric and says what it measures in plain words, with its class and its level filled in."""

import re

from pipeline_eval.counts.views import SQUARED_ERROR, TOP_SCORE
from pipeline_eval.formatting import plural
from pipeline_eval.metrics.metric import Averaged, Metric
from pipeline_eval.metrics.term import Term, quoted
from pipeline_eval.report.words import class_name, clipped
from pipeline_eval.rules.rule import EVERY

# A title and a meaning, where a metric's own have no place for its level or its class. {of} is such as ` of cat`.
_WORDS = {
    "top_k_accuracy": ("Top-{level} accuracy", "the share of rows whose class is in the model’s top {level}"),
    "within": ("Share within {steps}", "the share of rows predicted at most {steps} from their class"),
    "roc_auc": ("ROC AUC{of}", "the chance that a row of the class outscores one of the other rows"),
    "precision_at_top": ("Precision{of} in the top {level}", "the share of the top {level} by score that is the class"),
    "recall_at_top": ("Recall{of} in the top {level}", "the share of the class that is in the top {level} by score"),
    "recall_at_precision": (
        "Recall{of} at a precision of {level}",
        "the largest share of the class that a cutoff finds while at least {level} of its alerts are right",
    ),
    "recall_at_fpr": (
        "Recall{of} at a false alarm rate of {level}",
        "the largest share of the class that a cutoff finds while it flags at most {level} of other rows",
    ),
    "precision_at_recall": (
        "Precision{of} at a recall of {level}",
        "the highest share of alerts that are right at a cutoff that finds at least {level} of the class",
    ),
}
# By their views, the metrics that mean something else for a model with a score per class.
_OVER_CLASSES = {
    TOP_SCORE: "the mean gap between a row’s highest score and how often that class is right",
    SQUARED_ERROR: "the mean squared gap between score and outcome, summed over the classes",
}


def title(term: Term, *, with_class: bool = False) -> str:
    """Such as `Top-5 accuracy` or, with its class, `Recall of cat`."""
    pattern = _WORDS[term.metric.name][0] if term.metric.name in _WORDS else term.metric.title + "{of}"
    of = f" of {_classes(term)}" if with_class and term.classes else ""
    return pattern.format(of=of, **_level(term))


def meaning(term: Term, label: str | None) -> str:
    """What a term measures, in terms of a class if one is given."""
    metric = term.metric
    if isinstance(metric.bounds, Averaged) and metric.on_scores:
        return f"{_about(metric.bounds.member).replace('the class', 'a class')}, as a mean over the classes"
    text = _about(metric).format(**_level(term))
    of_one_class = label and metric.scope in ("class", "scores")
    return re.sub(r"\bthe class\b", lambda _: class_name(str(label)), text) if of_one_class else text


def _about(metric: Metric) -> str:
    return _WORDS[metric.name][1] if metric.name in _WORDS else _OVER_CLASSES.get(metric.view, metric.about)


def _classes(term: Term) -> str:
    if term.metric.scope == "pair":
        return clipped(term.argument)
    return "each class" if term.classes[0] is EVERY else class_name(quoted(term.classes[0]))


def _level(term: Term) -> dict[str, str]:
    if not term.levels:
        return {}
    [level] = term.levels
    if isinstance(level, int):
        return {"level": f"{level:,}", "steps": plural(level, "step")}
    return {"level": f"{float(level * 100):g}%"}
