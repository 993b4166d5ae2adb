"""Every metric: its formula and its declaration. Rules, intervals, reports and the docs read them from here.

A formula returns a numerator and a denominator, so that ratios of counts stay exact and a zero denominator is seen.
"""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any, Literal, NamedTuple

from pipeline_eval.metrics.matrix import Amount, Binary, Matrix, without_noise

Ratio = tuple[Amount, Amount]
# What a formula is given. A Binary: one class against the rest, one error `pair`, the rows that are `right` (tp) and
# wrong (fn), or the rows that are `covered` (tp) and left out (fn). Otherwise a Matrix, a Ranking of `scores`,
# or the counts of `keys`.
Scope = Literal["class", "pair", "right", "covered", "matrix", "costs", "scores", "keys"]
# A proportion's numerator counts rows that its denominator also counts. An index is any other ratio or mean.
MetricKind = Literal["count", "proportion", "index"]
Better = Literal["higher", "lower"] | None  # None where the model has no say, or neither way is better.


class Metric(NamedTuple):
    name: str
    scope: Scope
    kind: MetricKind
    better: Better
    formula: Callable[..., Ratio]
    about: str
    counted: str = ""  # The figure in counts. {0} and {1} are class names, {n} and {d} the two parts of the ratio.
    undefined: str = "there are no rows"
    low: float = 0
    high: float = 1
    error_type: str = ""
    takes_level: bool = False


def _share(part: Amount, whole: Amount) -> Amount:
    """A member of an average, which counts as 0 where it is undefined."""
    return Fraction(part, whole or 1) if type(part) is type(whole) is int else part / (whole + (whole == 0))


def _root(square: Amount) -> Amount:
    return root if type(square) is int and (root := math.isqrt(square)) ** 2 == square else abs(square) ** 0.5


def _balanced_accuracy(m: Matrix) -> Ratio:
    classes = sum(support > 0 for support in m.actual.values())
    return sum(_share(c.tp, c.tp + c.fn) for c in m.per_class()), classes * (classes > 1)


def _chance(m: Matrix) -> Amount:
    return sum(support * m.predicted.get(name, 0) for name, support in m.actual.items())


def _mcc(m: Matrix) -> Ratio:
    actual, predicted = (
        without_noise(m.total**2 - sum(n * n for n in margin.values()), m.total**2)
        for margin in (m.actual, m.predicted)
    )
    return m.correct * m.total - _chance(m), _root(actual * predicted)


def _kappa(m: Matrix) -> Ratio:
    chance = _chance(m)
    return m.correct * m.total - chance, without_noise(m.total**2 - chance, m.total**2)


def _f_score(beta: str) -> Metric:
    misses, alarms = (Fraction(beta) ** 2).as_integer_ratio()
    return Metric(
        f"f{beta}", "class", "index", "higher",
        lambda c: ((misses + alarms) * c.tp, (misses + alarms) * c.tp + misses * c.fn + alarms * c.fp),
        "the harmonic mean of precision and recall" + ("" if beta == "1" else f", recall weighing {beta} times"),
        "{tp} {0} found, {fn} missed, {fp} wrongly predicted", _UNSEEN,
    )  # fmt: skip


def _average(how: str, member: Metric) -> Metric:
    def formula(m: Matrix) -> Ratio:
        classes = m.per_class()
        weights = [(c.tp + c.fn + c.fp > 0) * 1 if how == "macro" else c.tp + c.fn for c in classes]
        return sum(w * _share(*member.formula(c)) for w, c in zip(weights, classes, strict=True)), sum(weights)

    about = f"{member.name} averaged over the classes, " + ("equally" if how == "macro" else "by their actual rows")
    return Metric(f"{how}_{member.name}", "matrix", "index", "higher", formula, about)


def _count(
    name: str,
    scope: Scope,
    better: Better,
    amount: Callable[[Binary], Amount],
    about: str,
    counted: str = "",
    error_type: str = "",
) -> Metric:
    return Metric(
        name, scope, "count", better, lambda c: (amount(c), 1), about, counted, high=math.inf, error_type=error_type
    )


def _scored(name: str, better: Better, about: str, undefined: str, **more: Any) -> Metric:
    """A metric whose formula is the method of the same name on a Ranking."""
    return Metric(
        name, "scores", "index", better, lambda r, *level: getattr(r, name)(*level), about, "", undefined, **more
    )


_NO_ACTUAL, _NO_OTHER = "no row is actually {0}", "every row is actually {0}"
_NONE_CHOSEN, _UNSEEN = "no row is predicted as {0}", "no row is {0} or predicted as {0}"
_ONE_CLASS, _NO_PROBABILITY = "the actual labels hold one class only", "the scores are not probabilities in 0..1"

# fmt: off
METRICS = {metric.name: metric for metric in [
    Metric("accuracy", "right", "proportion", "higher", lambda c: (c.tp, c.tp + c.fn),
           "the share of rows predicted correctly", "{n} of {d} rows right"),
    Metric("error_rate", "right", "proportion", "lower", lambda c: (c.fn, c.tp + c.fn),
           "the share of rows predicted wrongly", "{n} of {d} rows wrong"),
    Metric("balanced_accuracy", "matrix", "index", "higher", _balanced_accuracy,
           "recall averaged over the actual classes", undefined=_ONE_CLASS),
    Metric("mcc", "matrix", "index", "higher", _mcc, "the correlation between actual and predicted labels",
           undefined="the actual or the predicted labels hold one class only", low=-1),
    Metric("kappa", "matrix", "index", "higher", _kappa, "agreement beyond chance",
           undefined="both columns hold one and the same class", low=-1),
    Metric("cost", "costs", "index", "lower", lambda m: (m.cost, m.total),
           "the mean cost of errors per row", "{n} over {d} rows", high=math.inf),
    Metric("total_cost", "costs", "count", "lower", lambda m: (m.cost, 1), "the cost of all errors", high=math.inf),
    _count("rows", "covered", None, lambda c: c.tp, "the rows evaluated"),
    Metric("coverage", "covered", "proportion", None, lambda c: (c.tp, c.tp + c.fn),
           "the share of mature rows that is evaluated", "{n} of {d} rows evaluated"),
    Metric("repeated_keys", "keys", "count", "lower", lambda k: (k.repeated_keys, 1),
           "the keys that more than one prediction has", high=math.inf),
    Metric("unmatched_truth", "keys", "count", "lower", lambda k: (k.unmatched_truth, k.unmatched_truth is not None),
           "the rows of the truth that joined no prediction", undefined="a stored run did not count it", high=math.inf),

    _count("tp", "class", "higher", lambda c: c.tp, "true positives: rows of the class that were found",
           "{tp} of {support} {0} found"),
    _count("fn", "class", "lower", lambda c: c.fn, "false negatives: rows of the class that were missed",
           "{fn} of {support} {0} missed", "Type II"),
    _count("fp", "class", "lower", lambda c: c.fp, "false positives: other rows predicted as the class",
           "{fp} of {others} {rest} wrongly predicted as {0}", "Type I"),
    _count("tn", "class", "higher", lambda c: c.tn, "true negatives: other rows not predicted as the class",
           "{tn} of {others} {rest} not predicted as {0}"),
    _count("support", "class", None, lambda c: c.tp + c.fn, "the rows that actually are the class"),
    Metric("precision", "class", "proportion", "higher", lambda c: (c.tp, c.tp + c.fp),
           "the share of predictions of the class that are right", "{n} of {d} predicted as {0} are {0}", _NONE_CHOSEN),
    Metric("recall", "class", "proportion", "higher", lambda c: (c.tp, c.tp + c.fn),
           "the share of the class that was found", "{n} of {d} {0} found", _NO_ACTUAL),
    Metric("specificity", "class", "proportion", "higher", lambda c: (c.tn, c.tn + c.fp),
           "the share of other rows not predicted as the class", "{n} of {d} {rest} not predicted as {0}", _NO_OTHER),
    Metric("npv", "class", "proportion", "higher", lambda c: (c.tn, c.tn + c.fn),
           "the share of rows not predicted as the class that are not in it",
           "{n} of {d} not predicted as {0} are not {0}", "every row is predicted as {0}"),
    Metric("fnr", "class", "proportion", "lower", lambda c: (c.fn, c.tp + c.fn),
           "the share of the class that was missed", "{n} of {d} {0} missed", _NO_ACTUAL, error_type="Type II"),
    Metric("fpr", "class", "proportion", "lower", lambda c: (c.fp, c.tn + c.fp),
           "the share of other rows predicted as the class", "{n} of {d} {rest} wrongly predicted as {0}", _NO_OTHER,
           error_type="Type I"),
    Metric("fdr", "class", "proportion", "lower", lambda c: (c.fp, c.tp + c.fp),
           "the share of predictions of the class that are wrong", "{n} of {d} predicted as {0} are not {0}",
           _NONE_CHOSEN),
    _f_score("1"),
    _f_score("2"),
    Metric("jaccard", "class", "proportion", "higher", lambda c: (c.tp, c.tp + c.fp + c.fn),
           "the overlap of the class and its predictions", "{n} of {d} that are or are predicted as {0} are both",
           _UNSEEN),
    Metric("prevalence", "class", "proportion", None, lambda c: (c.tp + c.fn, sum(c)),
           "the share of rows that are the class", "{n} of {d} rows are {0}"),
    Metric("selection_rate", "class", "proportion", None, lambda c: (c.tp + c.fp, sum(c)),
           "the share of rows predicted as the class", "{n} of {d} rows predicted as {0}"),

    _count("count", "pair", "lower", lambda c: c.tp, "the rows of one class predicted as another",
           "{tp} of {support} {0} predicted as {1}"),
    Metric("rate", "pair", "proportion", "lower", lambda c: (c.tp, c.tp + c.fn),
           "the share of one class predicted as another", "{n} of {d} {0} predicted as {1}", _NO_ACTUAL),

    _scored("roc_auc", "higher", "the chance that a positive row outscores a negative one", _ONE_CLASS),
    _scored("average_precision", "higher", "precision averaged over every level of recall", _ONE_CLASS),
    _scored("log_loss", "lower", "the mean surprise at the actual label", _NO_PROBABILITY, high=math.inf),
    _scored("brier", "lower", "the mean squared gap between score and outcome", _NO_PROBABILITY),
    _scored("ece", "lower", "the mean gap between score and observed rate, over ten equal bins", _NO_PROBABILITY),
    _scored("recall_at_fpr", "higher", "the best recall at a cutoff whose fpr is at most the level", _ONE_CLASS,
            takes_level=True),
    _scored("precision_at_recall", "higher", "the best precision at a cutoff whose recall is at least the level",
            _ONE_CLASS, takes_level=True),
]}
METRICS |= {
    average.name: average
    for how in ("macro", "weighted")
    for average in (_average(how, METRICS[name]) for name in ("precision", "recall", "f1", "jaccard"))
}

ALIASES = {alias: name for name, aliases in {
    "recall": "sensitivity tpr true_positive_rate hit_rate",
    "specificity": "tnr true_negative_rate selectivity",
    "precision": "ppv positive_predictive_value",
    "npv": "negative_predictive_value",
    "fpr": "type_1_error type_i_error false_positive_rate fall_out",
    "fnr": "type_2_error type_ii_error false_negative_rate miss_rate",
    "fdr": "false_discovery_rate",
    "tp": "true_positives", "fn": "false_negatives", "fp": "false_positives", "tn": "true_negatives",
    "accuracy": "micro_f1 micro_precision micro_recall",
    "f1": "f1_score", "macro_f1": "f1_macro", "weighted_f1": "f1_weighted", "jaccard": "iou",
    "mcc": "matthews_corrcoef", "kappa": "cohen_kappa",
    "roc_auc": "auc auroc", "log_loss": "logloss", "brier": "brier_score",
}.items() for alias in aliases.split()}
# fmt: on


@cache
def find_metric(name: str) -> Metric | None:
    name = ALIASES.get(name, name)
    if name in METRICS:
        return METRICS[name]
    if re.fullmatch(r"f[0-9]{1,3}(\.[0-9]{1,3})?", name) and float(name[1:]) > 0:
        return _f_score(f"{float(name[1:]):g}")
    how, _, rest = name.partition("_")
    member = find_metric(rest) if how in ("macro", "weighted") else None
    if member and re.fullmatch(r"precision|recall|jaccard|f[0-9.]+", member.name):
        return _average(how, member)
    return None
