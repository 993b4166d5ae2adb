"""Guess the keys that say what the columns are for."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pipeline_eval.config.settings import Settings
from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.slices import quoted_column
from pipeline_eval.counts.values import NOT_AVAILABLE, column_key, sort_key
from pipeline_eval.errors import listed
from pipeline_eval.init import agreement, label_sets, names
from pipeline_eval.init.choose import MODEL_KEYS, Choice, choose
from pipeline_eval.init.first_rows import MOST_VALUES
from pipeline_eval.init.profile import BITS, NUMBERED_LABEL, Profile, Profiles, comparable
from pipeline_eval.init.ranking import Actual, Output, Reading
from pipeline_eval.init.readings import Readings

_MOST_SLICES, _MOST_SLICE_VALUES, _ROWS_PER_SLICE = 3, 20, 10
_MOST_CAUSES, _ROWS_TO_SEARCH = 12, 100
_NO_SLICE = names.TRUTH | names.PREDICTED | names.SCORE | names.OTHER_MODEL | names.GRADE
_WHY_ACTUAL = {
    Actual.PREDICTED: "the predictions are named after it",
    Actual.SCORED: "the scores are named after it",
    Actual.NOTHING: "the model agrees with it, and with no other column as well",
}
_WHY_OUTPUT = {
    Output.CUTOFF: "a cutoff on the scores gives it",
    Output.CLASSES: "it holds the same classes",
    Output.NUMBERS: "it holds the same classes",
    Output.COPY: "it holds the same classes, but may be a copy of `actual`",
    Output.FRACTIONS: "it holds fractions from 0 to 1",
}


class Guess(NamedTuple):
    """A value that `init` proposes for a key, with the reason that it writes beside it."""

    value: Any
    why: str
    firm: bool = True  # False if a trial on the data may overturn it.


def guess_columns(profiles: Profiles, settings: Settings, given: Mapping[str, Any]) -> dict[str, Guess]:
    """Keys that the columns suggest. Those that flags have `given` may be among them."""
    request, champion = settings.counting, settings.counting.champion
    reserved = [*(champion.columns if champion else ()), request.id, request.count, request.weight]
    taken = {column_key(name) for name in reserved if name} - set(map(column_key, named_columns(given)))
    columns = [column for column in profiles.columns if column_key(column.name) not in taken]
    collections = [part for part in profiles.collections if column_key(part.name) not in taken]
    readings = Readings(
        Profiles(columns, collections), given.get("actual", "").strip(), comparable(settings.labels.positive)
    )
    choice = choose(readings, given)
    actual, outputs = choice.main.actual, choice.outputs
    guesses = {"actual": Guess(actual.value, _why_actual(choice.main))}
    guesses |= {reading.key: Guess(reading.model.value, _why_output(reading, choice)) for reading in outputs}
    predicted = choice.main.model.column if choice.main.key == "predicted" else None
    if not actual.column:
        guesses["multilabel"] = Guess(
            True, "a row holds a list of labels" if actual.part else "a 0/1 column for each label"
        )
    elif several := _several_labels([actual.column, *filter(None, [predicted])]):
        guesses |= several
    else:
        guesses |= _not_available([actual.column, *filter(None, [predicted])], settings.labels)
        guesses |= _positive(actual.column, choice) | _renamed(actual.column, predicted)
        guesses |= _order(actual.column, outputs[-1])
    used = {column for group in (actual, *(reading.model for reading in outputs)) for column in group.members.values()}
    others = [column for column in columns if column not in used]
    if slices := _slices(others, actual.column.labels if actual.column else set(BITS)):
        guesses["slices"] = Guess(slices, "columns with a few values")
    if causes := _causes(others):
        guesses["explain"] = Guess(causes, "columns to search for the cause when a rule does not pass")
    return guesses


def named_columns(given: Mapping[str, Any]) -> list[str]:
    """The single columns that flags name as the actual labels or as the model's."""
    texts = [given[key].strip() for key in ("actual", *MODEL_KEYS) if isinstance(given.get(key), str)]
    return [text for text in texts if "*" not in text or not (given.get("multilabel") or "scores" in given)]


def optional_columns(columns: Sequence[Profile]) -> dict[str, str]:
    """Keys that change what is counted, so that they are only offered."""
    found = {column.amount: column.name for column in reversed(columns) if column.amount}
    time = next((column for column in columns if column.is_time), None)
    return found | ({"time": time.name} if time else {})


def _why_actual(reading: Reading) -> str:
    if reading.for_actual == Actual.NOTHING and reading.key == "predicted" and reading.for_model != Output.NAME:
        return "the first of two columns with the same classes"
    return _WHY_ACTUAL.get(reading.for_actual, "by its name")


def _why_output(reading: Reading, choice: Choice) -> str:
    why = _WHY_OUTPUT.get(reading.for_model, "by its name")
    if reading.key == "scores" and not reading.model.column:
        why = "a score for each class"
    rivals = choice.rivals if reading is choice.main else []
    return f"{why}; or {listed(rival.model.stem for rival in rivals)}" if rivals else why


def _several_labels(labelled: Sequence[Profile]) -> dict[str, Guess]:
    separators = [found for found in map(label_sets.separator, labelled) if found is not None]
    guesses = {"multilabel": Guess(True, "a row holds several labels")} if separators else {}
    return guesses | ({"separator": Guess(separators[0], "it joins labels")} if any(separators[:1]) else {})


def _positive(actual: Profile, choice: Choice) -> dict[str, Guess]:
    scored = next((reading for reading in choice.outputs if reading.key == "score"), None)
    if not scored or actual.bits or not actual.labels:
        return {}
    if scored.label in actual.spellings:
        return {"positive": Guess(actual.spellings[scored.label], "the class that the score is named after")}
    predicted, score = choice.main.model.column, scored.model.column
    above = agreement.class_above_cutoff(predicted, score) if predicted and score else None
    label = above if above in actual.spellings else next(iter(actual.spellings))
    return {"positive": Guess(actual.spellings[label], "the class with the higher scores", firm=label == above)}


def _order(actual: Profile, scores: Reading) -> dict[str, Guess]:
    """The classes of a list of scores, unless they are its positions."""
    size = scores.model.part.size if scores.model.part else 0
    if size != len(actual.labels) or actual.labels <= set(map(str, range(size))):
        return {}
    return {"classes": Guess(sorted(actual.spellings.values(), key=sort_key), "the scores' order, as in scikit-learn")}


def _renamed(actual: Profile, predicted: Profile | None) -> dict[str, Guess]:
    values = predicted.values.keys() - actual.values.keys() if predicted and actual.numeric else ()
    numbered = {value: NUMBERED_LABEL.sub("", value) for value in sorted(values) if NUMBERED_LABEL.match(value)}
    return {"rename": Guess(numbered, "the model numbers its classes")} if numbered else {}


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


def _causes(others: Sequence[Profile]) -> list[str]:
    """Columns of numbers, of times and of recurring values, unless their names make them ids or the model's output."""

    def is_usable(column: Profile) -> bool:
        is_own = column.words & _NO_SLICE or column.name.lower() in names.LABEL or column.amount
        if column.distinct < 2 or is_own:
            return False
        recurs = column.distinct * _ROWS_PER_SLICE <= column.rows
        return recurs or (not column.words & names.ID and (column.is_time or column.numeric))

    usable = filter(is_usable, others) if others and others[0].rows >= _ROWS_TO_SEARCH else ()
    return [column.name for column in islice(usable, _MOST_CAUSES)]


def _slices(others: Sequence[Profile], classes: set[str]) -> list[str]:
    found: list[str] = []
    for column in others:
        few = 2 <= column.distinct <= min(_MOST_SLICE_VALUES, column.rows // _ROWS_PER_SLICE)
        telling = column.words & _NO_SLICE or column.name.lower() in names.LABEL or column.is_time or column.amount
        if len(found) < _MOST_SLICES and few and not (telling or column.fractional):
            found += [] if column.labels <= classes else [quoted_column(column.name)]
    return found
