"""Guesses from a trial run how to read the labels, and limits that its figures meet."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, Context, Decimal

from pipeline_eval.counts.labels import EXCLUDE
from pipeline_eval.formatting import figure, plural
from pipeline_eval.init.columns import Guess
from pipeline_eval.report.words import key
from pipeline_eval.result.model import Estimate, Evaluation

_ROUNDED_UP = Context(prec=2, rounding=ROUND_CEILING)
_ERRORS = {"fnr": "of class {} missed", "fpr": "of the others taken for class {}"}


def _estimate(trial: Evaluation, name: str, label: str | None = None) -> Estimate:
    return trial.metrics.get(key(name, label), Estimate(None))


def has_positives(trial: Evaluation) -> bool:
    return bool(_estimate(trial, "support", trial.positive).value)


def beats_chance(trial: Evaluation) -> bool:
    """Whether predictions and labels are related, either way. A few rows cannot show that they are not."""
    auc, mcc = (_estimate(trial, name).value for name in ("roc_auc", "mcc"))
    strength = mcc if auc is None else 2 * auc - 1
    return strength is None or trial.rows.evaluated < 1000 or abs(strength) >= 0.1


def guess_positive(trial: Evaluation, *, guessed: bool) -> Guess | None:
    """A better `positive` than the trial's, if there is one. `guessed` says that the trial's was a guess."""
    if len(trial.classes) != 2:
        return None
    if trial.positive is None:
        rarer = min(trial.classes, key=lambda label: _estimate(trial, "support", label).value or 0)
        return Guess(rarer, "the rarer class")
    if guessed and (auc := _estimate(trial, "roc_auc").value) is not None and auc < 0.5:
        other = next(label for label in trial.classes if label != trial.positive)
        return Guess(other, "the class with the higher scores")
    return None


def guess_cutoff(trial: Evaluation, positive: str | None) -> Guess | None:
    """For scores that are no probabilities, the one that as many rows reach as are positive."""
    bins = trial.counts.whole_bins() if trial.counts else None
    if not bins or (bins.low().min() >= 0 and bins.high().max() <= 1):
        return None
    highest_first = bins.low().argsort()[::-1]
    flagged = bins.tally.rows[highest_first].cumsum()
    positives = (_estimate(trial, "prevalence", positive).value or 0) * flagged[-1]
    cutoff = bins.low()[highest_first][(flagged > positives - 0.5).argmax()]
    return Guess(float(f"{cutoff:.6g}"), "it flags as many rows as are positive")


def guess_exclusions(trial: Evaluation) -> dict[str, Guess]:
    lacking = {"no_actual": trial.rows.no_actual, "no_prediction": trial.rows.no_prediction}
    return {name: Guess(EXCLUDE, f"{plural(n, 'row')} now; or name a class") for name, n in lacking.items() if n}


def guess_rules(trial: Evaluation) -> Iterator[Guess]:
    rows, positive = trial.rows, trial.positive
    names = [*_ERRORS, "roc_auc"] if positive else ["accuracy", "macro_f1"]
    for name in [*names, "coverage"] if rows.no_actual or rows.no_prediction else names:
        value, low, high, *_ = _estimate(trial, name, positive if name in _ERRORS else None)
        if value is None:
            continue
        if low is None or high is None or low == high:  # As wide as a proportion's interval can be.
            low, high = value - rows.evaluated**-0.5, value + rows.evaluated**-0.5
        slack = _ROUNDED_UP.plus(Decimal(high if name in _ERRORS else 1 - low))  # How far from perfect it may be.
        if slack < 1:
            op, limit = ("<=", slack) if name in _ERRORS else (">=", 1 - slack)
            why = f"now {figure(value, percent=True)} {_ERRORS.get(name, '').format(positive)}"
            yield Guess(f"{name} {op} {(limit * 100).normalize():f}%", why.strip())
    least = int(float(f"{max(rows.evaluated // 2, 1):.1e}"))
    yield Guess(f"rows >= {least}", f"now {rows.evaluated:,}; this catches a cut-off export")
