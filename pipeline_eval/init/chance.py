"""Tell whether proposed limits would stop a model that knows nothing: one that is constant, random or reversed."""

from collections.abc import Mapping
from itertools import accumulate
from math import floor, sqrt
from statistics import NormalDist, fmean

from pipeline_eval.errors import listed
from pipeline_eval.formatting import plural
from pipeline_eval.init.limits import Limit, estimate
from pipeline_eval.result.model import Evaluation

_LUCK = 0.05  # How often a random model may pass.
_SHARES = [at / 200 for at in range(1, 200)]
_CURE = "To write one anyway, give --actual and your own --rule."


def doubt(trial: Evaluation, limits: Mapping[str, Limit]) -> str | None:
    """Why a gate with these limits would be worth nothing, if it would."""
    areas = {label: estimate(trial, "roc_auc", label).high for label in trial.classes if not trial.multilabel}
    if wrong := [label for label, high in areas.items() if high is not None and high < 0.5]:
        return f"The scores of {listed(wrong)} seem to be another class's. Check --scores, and the order of --classes."
    if is_ruled_out(trial, limits):
        return None
    if len(_shares(trial)) < 2 and not trial.multilabel:
        return f"All rows are of one class, so a constant model would pass. {_CURE}"
    auc, mcc = estimate(trial, "roc_auc").high, estimate(trial, "mcc").value
    if auc is not None and auc < 0.5:
        return f"The scores seem to be of the other class: rows of {trial.positive} score lower. Check --positive."
    if mcc is not None and mcc * sqrt(trial.rows.evaluated) < -2 and auc is None:
        return f"The predictions seem reversed: they are wrong more often than chance. {_CURE}"
    return (
        f"On {plural(trial.rows.evaluated, 'row')} the model is not clearly better than chance, so a constant or random"
        f" one could meet any limits that it meets. {_CURE} If the labels are in another table, use `truth`."
    )


def is_ruled_out(trial: Evaluation, limits: Mapping[str, Limit]) -> bool:
    """Whether predictions that ignore the rows would break the limits on labels, beyond luck."""
    rows, shares = trial.rows.evaluated, _shares(trial)
    values = {name: float(limit.value) for name, limit in limits.items()}
    if trial.multilabel:
        # F1 by chance is highest if a label is always predicted. Over all labels, if only the commonest ones are.
        found = enumerate(accumulate(sorted(shares, reverse=True)), 1)
        best = {
            "micro_f1": max((2 * hits / (size + sum(shares)) for size, hits in found), default=1),
            "macro_f1": fmean([2 * share / (1 + share) for share in shares] or [1]),
        }
    elif len(shares) < 2:
        return False
    elif trial.positive:
        positives = (estimate(trial, "prevalence", trial.positive).value or 0) * rows
        return _luck(values.get("fnr", 1), values.get("fpr", 1), positives, rows - positives) <= _LUCK
    else:
        best = {"accuracy": max(shares), "macro_f1": 1 / len(shares)}
    return any(
        values.get(name, 0) > value and _at_most(1 - values[name], 1 - value, rows) <= _LUCK
        for name, value in best.items()
    )


def _shares(trial: Evaluation) -> list[float]:
    """The share of rows that each actual class has."""
    prevalences = [estimate(trial, "prevalence", label).value for label in trial.classes]
    if any(prevalences):  # They allow for weights, but are not given for very many classes.
        return [share for share in prevalences if share]
    supports = [value for label in trial.classes if (value := estimate(trial, "support", label).value)]
    total = trial.rows.evaluated if trial.multilabel else sum(supports)
    return [min(value / total, 1) for value in supports]


def _luck(fnr: float, fpr: float, positives: float, negatives: float) -> float:
    """How often flagging rows at random meets both limits, at the best share of rows to flag."""
    if fnr + fpr >= 1:
        return 1
    shares = [share for share in (*_SHARES, fpr, 1 - fnr) if 0 < share < 1]
    return max(_at_most(fnr, 1 - share, positives) * _at_most(fpr, share, negatives) for share in shares)


def _at_most(limit: float, rate: float, rows: float) -> float:
    """How often errors at some rate stay within a limit on their share of the rows."""
    return NormalDist(rate * rows, sqrt(rate * (1 - rate) * rows)).cdf(floor(limit * rows) + 0.5)
