"""The metrics of predicted labels, each with its formula and its declaration.

A formula uses only arithmetic, so it runs on exact integers for the verdict and on arrays of resamples for its bounds.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from pipeline_eval.counts.tally import Amount
from pipeline_eval.counts.views import ANSWERED, TOP_K, WITHIN
from pipeline_eval.metrics.matrix import Binary, Matrix, without_noise
from pipeline_eval.metrics.metric import Better, Converted, Metric, Ratio, Resampled, Scope

_NO_ACTUAL, _NO_OTHER = "no row is actually {0}", "every row is actually {0}"
_NONE_CHOSEN, _UNSEEN = "no row is predicted as {0}", "no row is {0} or predicted as {0}"
_SAME_CLASS = "both columns hold one and the same class"
ONE_CLASS = "the actual labels hold one class only"


def _sum_of_shares(members: Sequence[tuple[Amount, Amount, Amount]]) -> Amount:
    """The total of an average, from each member's weight, part and whole. One that is undefined counts as 0."""
    if all(type(weight) is type(part) is type(whole) is int for weight, part, whole in members):
        common = math.lcm(*{whole or 1 for _, _, whole in members})  # Far quicker than adding fractions one by one.
        return Fraction(sum(weight * part * (common // (whole or 1)) for weight, part, whole in members), common)
    return sum(weight * (part / (whole + (whole == 0))) for weight, part, whole in members)


def _root(square: Amount) -> Amount:
    return root if type(square) is int and (root := math.isqrt(square)) ** 2 == square else abs(square) ** 0.5


def _balanced_accuracy(m: Matrix) -> Ratio:
    classes = sum(support > 0 for support in m.actual.values())
    return _sum_of_shares([(1, c.tp, c.tp + c.fn) for c in m.per_class()]), classes * (classes > 1)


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


def _weighted_kappa(m: Matrix, power: int) -> Ratio:
    """Each error weighs by its number of steps, to this power."""

    def apart(actual: str, predicted: str) -> Amount:
        return abs(m.steps[actual] - m.steps[predicted]) ** power

    observed = sum(amount * apart(actual, predicted) for actual, predicted, amount in m.entries())
    by_chance = sum(n * k * apart(a, p) for a, n in m.actual.items() for p, k in m.predicted.items())
    return by_chance - observed * m.total, by_chance


def _mae(m: Matrix) -> Ratio:
    return sum(n * abs(m.steps[actual] - m.steps[predicted]) for actual, predicted, n in m.entries()), m.total


def _ordered(name: str, better: Better, formula: Callable[[Matrix], Ratio], about: str, **more: Any) -> Metric:
    bounds = Resampled(extremes=lambda m: [next(iter(m.steps)), next(reversed(list(m.steps)))])
    return Metric(name, "matrix", "index", better, formula, about, bounds=bounds, needs="ordered", **more)


def f_score(beta: str) -> Metric:
    """The F-score in which recall weighs `beta` times as much as precision."""
    misses, alarms = (Fraction(beta) ** 2).as_integer_ratio()

    def formula(c: Binary) -> Ratio:
        return (misses + alarms) * c.tp, (misses + alarms) * c.tp + misses * c.fn + alarms * c.fp

    about, counted = "the harmonic mean of precision and recall", "{tp} {0} found, {fn} missed, {fp} wrongly predicted"
    metric = Metric(f"f{beta}", "class", "index", "higher", formula, about, counted, _UNSEEN)
    if beta == "1":
        return metric._replace(bounds=Converted(_JACCARD, lambda j: 2 * j / (1 + j)), aliases="f1_score")
    return metric._replace(about=f"{about}, recall weighing {beta} times")


def average(how: str, member: Metric) -> Metric:
    """The `macro` or the `weighted` average of a one-class metric."""
    equal = how == "macro"

    def formula(m: Matrix) -> Ratio:
        classes = m.per_class()
        weights = [(c.tp + c.fn + c.fp > 0) * 1 if equal else c.tp + c.fn for c in classes]
        return _sum_of_shares([(w, *member.formula(c)) for w, c in zip(weights, classes, strict=True)]), sum(weights)

    about = f"{member.name} averaged over the classes, " + ("equally" if equal else "by their actual rows")
    metric = Metric(f"{how}_{member.name}", "matrix", "index", "higher", formula, about, bounds=Resampled(equal, equal))
    return metric._replace(long_name=f"{how.capitalize()} F1", aliases=f"f1_{how}") if member.name == "f1" else metric


def _count(name: str, scope: Scope, better: Better, amount: Callable[..., Amount], *words: Any, **more: Any) -> Metric:
    def formula(counts: Any) -> Ratio:
        value = amount(counts)
        return value, 0 if value is None else 1

    return Metric(name, scope, "count", better, formula, *words, **more)._replace(high=math.inf)


def _proportion(
    name: str, scope: Scope, better: Better, ratio: Callable[..., Ratio], *words: Any, **more: Any
) -> Metric:
    return Metric(name, scope, "proportion", better, ratio, *words, **more)._replace(bounds="exact")


# fmt: off
_JACCARD = _proportion(
    "jaccard", "class", "higher", lambda c: (c.tp, c.tp + c.fp + c.fn), "the overlap of the class and its predictions",
    "{n} of {d} that are or are predicted as {0} are both", _UNSEEN, aliases="iou",
)
_NOT_COUNTED = "it cannot be told from these stored runs"

LABEL_METRICS = [
    _proportion("accuracy", "right", "higher", lambda c: (c.tp, c.tp + c.fn), "the share of rows predicted correctly",
                "{n} of {d} rows right", aliases="micro_f1 micro_precision micro_recall"),
    _proportion("error_rate", "right", "lower", lambda c: (c.fn, c.tp + c.fn), "the share of rows predicted wrongly",
                "{n} of {d} rows wrong"),
    Metric("balanced_accuracy", "matrix", "index", "higher", _balanced_accuracy,
           "recall averaged over the actual classes", undefined=ONE_CLASS, bounds=Resampled(equal_classes=True)),
    Metric("mcc", "matrix", "index", "higher", _mcc, "the correlation between actual and predicted labels",
           undefined="the actual or the predicted labels hold one class only", low=-1, long_name="MCC",
           aliases="matthews_corrcoef"),
    Metric("kappa", "matrix", "index", "higher", _kappa, "agreement beyond chance",
           undefined=_SAME_CLASS, low=-1, aliases="cohen_kappa"),
    _ordered("linear_kappa", "higher", lambda m: _weighted_kappa(m, 1),
             "agreement beyond chance, where an error counts by its steps", undefined=_SAME_CLASS, low=-1),
    _ordered("quadratic_kappa", "higher", lambda m: _weighted_kappa(m, 2),
             "agreement beyond chance, where an error counts by its squared steps", undefined=_SAME_CLASS, low=-1),
    _ordered("mae", "lower", _mae, "the mean number of steps from the actual class to the predicted one",
             high=math.inf, long_name="Mean error in steps"),
    _proportion("within", "right", "higher", lambda c: (c.tp, c.tp + c.fn),
                "the share of rows predicted within so many steps of their class", "{n} of {d} rows near enough",
                level="whole", needs="ordered", view=WITHIN, long_name="Share within steps"),
    _proportion("abstain_rate", "right", "lower", lambda c: (c.fn, c.tp + c.fn),
                "the share of labelled rows that the model does not answer", "{n} of {d} rows not answered",
                needs="abstain", view=ANSWERED),
    _proportion("top_k_accuracy", "right", "higher", lambda c: (c.tp, c.tp + c.fn),
                "the share of rows whose class is among so many highest scores",
                "{n} of {d} rows with their class that high",
                level="whole", needs="scores", view=TOP_K, long_name="Top-k accuracy"),
    Metric("cost", "costs", "index", "lower", lambda m: (m.cost, m.total), "the mean cost of errors per row",
           "{n} over {d} rows", high=math.inf, bounds="costs", long_name="Cost per row"),
    _count("total_cost", "costs", "lower", lambda m: m.cost, "the cost of all errors", as_share="cost"),
    _count("rows", "covered", None, lambda c: c.tp, "the rows evaluated", long_name="Row count", as_share="coverage",
           uses_predictions=False),
    _proportion("coverage", "covered", None, lambda c: (c.tp, c.tp + c.fn),
                "the share of mature rows that is evaluated", "{n} of {d} rows evaluated", uses_predictions=False),
    _count("repeated_keys", "keys", "lower", lambda k: k.repeated_keys if k.of_one_run else None,
           "the keys that more than one prediction has", undefined=_NOT_COUNTED, uses_predictions=False),
    _count("unmatched_truth", "keys", "lower", lambda k: k.unmatched_truth,
           "the rows of the truth that joined no prediction", undefined=_NOT_COUNTED, uses_predictions=False),

    _count("tp", "class", "higher", lambda c: c.tp, "true positives: rows of the class that were found",
           "{tp} of {support} {0} found", long_name="True positive count", aliases="true_positives", as_share="recall"),
    _count("fn", "class", "lower", lambda c: c.fn, "false negatives: rows of the class that were missed",
           "{fn} of {support} {0} missed", error_type="Type II", long_name="False negative count",
           aliases="false_negatives", as_share="fnr"),
    _count("fp", "class", "lower", lambda c: c.fp, "false positives: other rows predicted as the class",
           "{fp} of {others} {rest} wrongly predicted as {0}", error_type="Type I", long_name="False positive count",
           aliases="false_positives", as_share="fpr"),
    _count("tn", "class", "higher", lambda c: c.tn, "true negatives: other rows not predicted as the class",
           "{tn} of {others} {rest} not predicted as {0}", long_name="True negative count", aliases="true_negatives",
           as_share="specificity"),
    _count("support", "class", None, lambda c: c.tp + c.fn, "the rows that actually are the class",
           as_share="prevalence", uses_predictions=False),
    _proportion("precision", "class", "higher", lambda c: (c.tp, c.tp + c.fp),
                "the share of predictions of the class that are right", "{n} of {d} predicted as {0} are {0}",
                _NONE_CHOSEN, aliases="ppv positive_predictive_value"),
    _proportion("recall", "class", "higher", lambda c: (c.tp, c.tp + c.fn), "the share of the class that was found",
                "{n} of {d} {0} found", _NO_ACTUAL, aliases="sensitivity tpr true_positive_rate hit_rate"),
    _proportion("specificity", "class", "higher", lambda c: (c.tn, c.tn + c.fp),
                "the share of other rows not predicted as the class", "{n} of {d} {rest} not predicted as {0}",
                _NO_OTHER, aliases="tnr true_negative_rate selectivity"),
    _proportion("npv", "class", "higher", lambda c: (c.tn, c.tn + c.fn),
                "the share of rows not predicted as the class that are not in it",
                "{n} of {d} not predicted as {0} are not {0}", "every row is predicted as {0}", long_name="NPV",
                aliases="negative_predictive_value"),
    _proportion("fnr", "class", "lower", lambda c: (c.fn, c.tp + c.fn), "the share of the class that was missed",
                "{n} of {d} {0} missed", _NO_ACTUAL, error_type="Type II", long_name="Miss rate",
                aliases="type_2_error type_ii_error false_negative_rate miss_rate"),
    _proportion("fpr", "class", "lower", lambda c: (c.fp, c.tn + c.fp),
                "the share of other rows predicted as the class", "{n} of {d} {rest} wrongly predicted as {0}",
                _NO_OTHER, error_type="Type I", long_name="False alarm rate",
                aliases="type_1_error type_i_error false_positive_rate fall_out"),
    _proportion("fdr", "class", "lower", lambda c: (c.fp, c.tp + c.fp),
                "the share of predictions of the class that are wrong", "{n} of {d} predicted as {0} are not {0}",
                _NONE_CHOSEN, long_name="FDR", aliases="false_discovery_rate"),
    f_score("1"),
    f_score("2"),
    _JACCARD,
    _proportion("prevalence", "class", None, lambda c: (c.tp + c.fn, sum(c)), "the share of rows that are the class",
                "{n} of {d} rows are {0}", uses_predictions=False),
    _proportion("selection_rate", "class", None, lambda c: (c.tp + c.fp, sum(c)),
                "the share of rows predicted as the class", "{n} of {d} rows predicted as {0}"),

    _count("count", "pair", "lower", lambda c: c.tp, "the rows of one class predicted as another",
           "{tp} of {support} {0} predicted as {1}", as_share="rate"),
    _proportion("rate", "pair", "lower", lambda c: (c.tp, c.tp + c.fn), "the share of one class predicted as another",
                "{n} of {d} {0} predicted as {1}", _NO_ACTUAL),
]
# fmt: on
