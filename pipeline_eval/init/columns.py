"""Guess what the columns are for: by their names first, then by their values."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pipeline_eval.config.settings import Settings
from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.model import MOST_CLASSES
from pipeline_eval.counts.slices import ByValue, parse_slice
from pipeline_eval.counts.values import NOT_AVAILABLE, column_key, sort_key
from pipeline_eval.errors import DataError, listed
from pipeline_eval.init.profile import MOST_VALUES, Profile

_ACTUAL = {"actual", "truth", "true", "gold", "gt", "observed", "obs", "real", "target", "outcome", "expected"}
_LABEL = {"label", "labels", "class", "y", "is"}
_PREDICTED = {"pred", "preds", "predict", "predicted", "prediction", "predictions", "guess", "hat", "yhat", "ypred"}
_SCORE = {"score", "scores", "prob", "probs", "proba", "probability", "p", "logit"}
_OTHER_MODEL = {"champion", "live", "prod", "old", "previous", "baseline"}
_TIME = {"at", "date", "time", "timestamp", "day", "ts", "dt"}
_AMOUNTS = {"count": {"count", "counts", "n", "cnt", "freq", "frequency"}, "weight": {"weight", "sample_weight"}}
_Pair = tuple[Profile, str, Profile, str]  # The actual labels; then `predicted` or `score`, its column, and the reason.
_MOST_SLICES, _MOST_SLICE_VALUES, _ROWS_PER_SLICE = 3, 20, 10


class Guess(NamedTuple):
    """A value that `init` proposes for a key, with the reason that it writes beside it."""

    value: Any
    why: str


def guess_columns(columns: Sequence[Profile], settings: Settings, given: Collection[str]) -> dict[str, Guess]:
    """Keys that the columns suggest. Those that flags have `given` may be among them."""
    request, champion = settings.counting, settings.counting.champion
    roles = {"actual": request.actual, "predicted": request.model.predicted, "score": request.model.score}
    named = {key: name for key, name in roles.items() if name and key in given}
    reserved = [*(champion.columns if champion else ()), request.id, request.count, request.weight]
    taken = {column_key(name) for name in reserved if name} - {column_key(named.get(key, "")) for key in roles}
    columns = [column for column in columns if column_key(column.name) not in taken]
    actual, key, model, why = _pair(columns, named, has_cutoff="cutoff" in given)
    guesses = {
        "actual": Guess(actual.name, "by its name" if _actual_rank(actual) < 2 else "the first column that fits"),
        key: Guess(model.name, why),
        **_not_available([actual, model] if key == "predicted" else [actual], settings.labels),
    }
    if key == "score" and not actual.labels <= {"0", "1"}:
        guesses["positive"] = Guess(_rarest(actual), "the class with the higher scores")
    others = [column for column in columns if column not in (actual, model)]
    if slices := _slices(others, actual):
        guesses["slices"] = Guess(slices, "columns with a few values")
    return guesses


def optional_columns(columns: Sequence[Profile]) -> dict[str, str]:
    """Keys that change what is counted, so that they are only offered."""
    found = {key: c.name for key, names in _AMOUNTS.items() for c in reversed(columns) if column_key(c.name) in names}
    time = next(filter(_is_time, columns), None)
    return found | ({"time": time.name} if time else {})


def _is_time(column: Profile) -> bool:
    if column.kind == "text" and column.words & _TIME:
        return bool(column.labels) and all(re.match(r"\d{4}-\d\d|\d\d?[-/.]\d\d?[-/.]", text) for text in column.labels)
    return column.kind in ("date", "naive", "instant")


def _rarest(column: Profile) -> str:
    labels = [value for value in column.values if value.lower() not in NOT_AVAILABLE]
    return min(labels, key=column.values.__getitem__)


def _given(columns: Sequence[Profile], name: str) -> Profile:
    return min((c for c in columns if column_key(c.name) == column_key(name)), key=lambda column: column.name != name)


def _actual_rank(column: Profile) -> int:
    return 0 if column.words & _ACTUAL else 1 if column.words & _LABEL else 2


def _pair(columns: Sequence[Profile], named: Mapping[str, str], *, has_cutoff: bool) -> _Pair:
    """The likeliest columns for the labels and the model, around those that flags have `named`."""
    key = next((key for key in ("predicted", "score") if key in named), None)
    model = _given(columns, named[key]) if key else None
    if name := named.get("actual"):
        groups = [[_given(columns, name)]]
        if key and model:
            return groups[0][0], key, model, ""
    else:
        possible = [c for c in columns if c is not model and not c.words & (_PREDICTED | _SCORE) and not _is_time(c)]
        limits = (MOST_CLASSES, MOST_CLASSES, MOST_VALUES)
        groups = [
            [c for c in possible if _actual_rank(c) == rank and 0 < c.distinct <= most]
            for rank, most in enumerate(limits)
        ]
    models = [model] if model else sorted(columns, key=lambda column: bool(column.words & _OTHER_MODEL))
    wanted = "score" if has_cutoff else key
    for group in groups:
        for actual, kind, column, why in _fitting(group, models):
            if wanted in (None, kind):
                return actual, kind, column, why
    raise DataError(
        f"The actual labels and the predictions could not be told among {listed(c.name for c in columns)}."
        " Give --actual, and --predicted or --score."
    )


def _fitting(actuals: Sequence[Profile], models: Sequence[Profile]) -> Iterator[_Pair]:
    """Pairs of columns that fit together, the likeliest first."""
    named = [column for words in (_PREDICTED, _SCORE) for column in models if column.words & words]
    for kind, candidates, fits, why in (
        ("predicted", named, _same_classes, "by its name"),
        ("score", named, _scores, "by its name"),
        ("predicted", models, _same_classes, "it holds the same classes"),
        ("score", models, _probabilities, "it holds fractions from 0 to 1"),
        ("score", models if len(models) == 1 else [], _scores, ""),
    ):
        for actual in actuals:
            found = [column for column in candidates if column is not actual and fits(actual, column)]
            if kind == "score" and found:  # Of p_ham and p_spam, the one for the class that is looked for.
                sought = "1" if actual.labels <= {"0", "1"} else _rarest(actual).lower()
                found.sort(key=lambda column: sought not in column.words)
            yield from ((actual, kind, column, why) for column in found)


def _same_classes(actual: Profile, other: Profile) -> bool:
    if not 0 < other.distinct <= 2 * actual.distinct + 2 or actual.fractional or other.fractional:
        return False
    shared = actual.labels & other.labels
    return actual.distinct > MOST_VALUES or 2 * len(shared) >= max(len(other.labels), 1)


def _scores(actual: Profile, other: Profile) -> bool:
    return actual.distinct <= MOST_VALUES and 0 < len(actual.labels) <= 2 and other.numeric


def _probabilities(actual: Profile, other: Profile) -> bool:
    return _scores(actual, other) and other.fractional and all(0 <= sort_key(text)[1] <= 1 for text in other.labels)


def _not_available(labelled: Sequence[Profile], labels: LabelPolicy) -> dict[str, Guess]:
    """Among text labels, `NA` and the like must be declared. One that the model also predicts is a class."""
    doubtful = [{value for value in column.values if value.lower() in NOT_AVAILABLE} for column in labelled]
    if not any(doubtful) or labelled[0].numeric or labels.missing or labels.classes:
        return {}
    classes = doubtful[0] & doubtful[1] if len(labelled) == 2 and labelled[0].distinct <= MOST_VALUES else set()
    missing = set().union(*doubtful) - classes
    guesses = {"missing": Guess(sorted(missing), "it looks like no label")} if missing else {}
    if classes:
        spelt = {value.casefold(): value for column in reversed(labelled) for value in column.values}
        everything = sorted(set(spelt.values()) - missing, key=sort_key)
        guesses["classes"] = Guess(everything, f"{listed(sorted(classes))} is predicted too, so it is a class")
    return guesses


def _slices(others: Sequence[Profile], actual: Profile) -> list[str]:
    found: list[str] = []
    for column in others:
        few = 2 <= column.distinct <= min(_MOST_SLICE_VALUES, column.rows // _ROWS_PER_SLICE)
        telling = column.words & (_ACTUAL | _PREDICTED | _SCORE | _OTHER_MODEL) or _is_time(column)
        amount = any(column_key(column.name) in names for names in _AMOUNTS.values())
        if len(found) < _MOST_SLICES and few and not (telling or amount or column.fractional):
            found += [] if column.labels <= actual.labels else [_as_slice(column.name)]
    return found


def _as_slice(name: str) -> str:
    """A column's name, in quotes if it would read as something else, as day(x) does."""
    return name if parse_slice(name) == ByValue(name) else '"' + name.replace('"', '""') + '"'
