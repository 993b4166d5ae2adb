"""Guesses from a trial run how to read the labels, and limits that its figures meet."""

from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, Context, Decimal
from typing import NamedTuple

from pipeline_eval.counts.labels import EXCLUDE
from pipeline_eval.formatting import figure, plural
from pipeline_eval.init.columns import Guess
from pipeline_eval.report.words import key
from pipeline_eval.result.model import Estimate, Evaluation

_ROUNDED_UP = Context(prec=2, rounding=ROUND_CEILING)
_ERRORS = {"fnr": "of class {} missed", "fpr": "of the others taken for class {}"}
_LOWER_IS_BETTER = {*_ERRORS, "log_loss", "abstain_rate"}


class Limit(NamedTuple):
    """A proposed limit on a metric, and the metric's value in the trial."""

    value: Decimal
    now: float


def estimate(trial: Evaluation, name: str, label: str | None = None) -> Estimate:
    return trial.metrics.get(key(name, label), Estimate(None))


def has_positives(trial: Evaluation) -> bool:
    return bool(estimate(trial, "support", trial.positive).value)


def guess_positive(trial: Evaluation, *, guessed: bool) -> Guess | None:
    """A better `positive` than the trial's, if there is one. `guessed` says that the trial's is open to doubt."""
    if len(trial.classes) != 2 or trial.multilabel:
        return None
    if trial.positive is None:
        rarer = min(trial.classes, key=lambda label: estimate(trial, "support", label).value or 0)
        return Guess(rarer, "the rarer class")
    if guessed and (auc := estimate(trial, "roc_auc").value) is not None and auc < 0.5:
        other = next(label for label in trial.classes if label != trial.positive)
        return Guess(other, "the class with the higher scores")
    return None


def guess_cutoff(trial: Evaluation, *, default_serves: bool) -> Guess | None:
    """Zero for margins, else the score that as many rows reach as are positive. None if the default serves."""
    bins = trial.counts.whole_bins() if trial.counts else None
    if not bins or (default_serves and bins.low().min() >= 0 and bins.high().max() <= 1):
        return None
    highest_first = bins.low().argsort()[::-1]
    flagged = bins.tally.rows[highest_first].cumsum()
    positives = (estimate(trial, "prevalence", trial.positive).value or 0) * flagged[-1]
    from_zero = bins.tally.rows[bins.low() >= 0].sum()
    if from_zero < flagged[-1] and positives / 2 <= from_zero <= 2 * positives:
        return Guess(0.0, "the scores look like margins or logits")
    cutoff = bins.low()[highest_first][(flagged > positives - 0.5).argmax()]
    return Guess(float(f"{cutoff:.6g}"), "it flags as many rows as are positive")


def guess_exclusions(trial: Evaluation) -> dict[str, Guess]:
    lacking = {"no_actual": trial.rows.no_actual, "no_prediction": trial.rows.no_prediction}
    return {name: Guess(EXCLUDE, f"{plural(n, 'row')} now; or name a class") for name, n in lacking.items() if n}


def guess_limits(trial: Evaluation, *, ordered: bool) -> dict[str, Limit]:
    """By metric, the worse end of its interval, rounded outward."""
    if trial.multilabel:
        names = ["micro_f1", "macro_f1", "macro_roc_auc"]
    elif trial.positive:
        names = [*_ERRORS, "macro_roc_auc" if estimate(trial, "roc_auc").value is None else "roc_auc"]
    else:
        names = ["accuracy", "macro_f1", *(["quadratic_kappa"] if ordered else []), "macro_roc_auc", "log_loss"]
    names += ["abstain_rate", *(["coverage"] if trial.rows.no_actual or trial.rows.no_prediction else [])]
    return {name: limit for name in names if (limit := _limit(trial, name))}


def _limit(trial: Evaluation, name: str) -> Limit | None:
    value, low, high, *_ = estimate(trial, name, trial.positive if name in _ERRORS else None)
    if value is None:
        return None
    if low is None or high is None or low == high:  # As wide as a proportion's interval can be.
        low, high = value - trial.rows.evaluated**-0.5, value + trial.rows.evaluated**-0.5
    slack = _ROUNDED_UP.plus(Decimal(high if name in _LOWER_IS_BETTER else 1 - low))  # How far from perfect it may be.
    if name != "log_loss" and slack >= (0.5 if name.endswith("roc_auc") else 1):  # Any model would meet it.
        return None
    return Limit(slack if name in _LOWER_IS_BETTER else 1 - slack, value)


def guess_rules(trial: Evaluation, limits: Mapping[str, Limit]) -> Iterator[Guess]:
    for name, (limit, now) in limits.items():
        op, percent = "<=" if name in _LOWER_IS_BETTER else ">=", name != "log_loss"
        why = f"now {figure(now, percent=percent)} {_ERRORS.get(name, '').format(trial.positive)}"
        shown = f"{(limit * 100).normalize():f}%" if percent else f"{limit.normalize():f}"
        yield Guess(f"{name} {op} {shown}", why.strip())
    rows = trial.rows.evaluated
    least = int(float(f"{max(rows // 2, 1):.1e}"))
    yield Guess(f"rows >= {least}", f"now {rows:,}; this catches a cut-off export")
