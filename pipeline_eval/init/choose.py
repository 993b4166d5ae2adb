"""Choose among the readings of a table, or say why that would be a toss-up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pipeline_eval.errors import DataError, listed
from pipeline_eval.init import agreement, names
from pipeline_eval.init.groups import Group
from pipeline_eval.init.ranking import Actual, Output, Reading
from pipeline_eval.init.readings import Readings

MODEL_KEYS = ("predicted", "score", "scores")
_FEW_COLUMNS = 3  # Among more, two columns of 0 and 1 with no telling name are likelier to be features.


class Choice(NamedTuple):
    """The likeliest reading of a table."""

    outputs: Sequence[Reading]  # The model's labels, its scores, or both in that order.
    rivals: Sequence[Reading]  # Other models' outputs, for which as much speaks.

    @property
    def main(self) -> Reading:
        return self.outputs[0]


def choose(readings: Readings, given: Mapping[str, Any]) -> Choice:
    """The best reading that the `given` flags allow: by what speaks for its columns, and then by their agreement."""
    found = _contenders(readings, given)
    best = min((reading.rank for reading in found), default=None)
    top = [reading for reading in found if reading.rank == best]
    known = [*(column.name for column in readings.columns), *(group.stem for group in readings.collections)]
    if not top or (_is_blind(top[0]) and len(readings.columns) > _FEW_COLUMNS):
        raise DataError(
            f"The actual labels and the predictions could not be told among {listed(known)}."
            " Give --actual, and --predicted, --score or --scores. If the labels are in another table, write a gate"
            " with `truth`."
        )
    main, *rest = sorted(top, key=lambda reading: -reading.agreement) if len(top) > 1 else top
    _refuse_toss_up(main, [other for other in rest if (other.actual, other.model) != (main.model, main.actual)])
    rivals = [other for other in rest if other.actual is main.actual]
    if main.key != "predicted" or given.keys() & {"score", "scores"}:
        return Choice([main], rivals)
    beside = [other for other in readings.of(main.actual, main.for_actual) if _goes_with(main, other)]
    return Choice([main, *sorted(beside, key=lambda reading: (reading.rank, -reading.agreement))[:1]], rivals)


def _contenders(readings: Readings, given: Mapping[str, Any]) -> list[Reading]:
    """Each reading costs queries, so the search ends where no later one can rank first."""
    found: list[Reading] = []
    for actual, sign in readings.actuals():
        if any(reading.for_actual < sign and reading.for_model < Output.NUMBERS for reading in found):
            break
        found += _allowed(readings, actual, sign, given)
    return found


def _allowed(readings: Readings, actual: Group, sign: Actual, given: Mapping[str, Any]) -> Iterable[Reading]:
    if not (key := next((key for key in MODEL_KEYS if key in given), None)):
        return (each for each in readings.of(actual, sign) if each.key != "predicted" or "cutoff" not in given)
    model = readings.group(given[key].strip()) if isinstance(given[key], str) else Group(given[key], "", {})
    if "actual" in given:
        return [Reading(actual, sign, key, model, Output.NAME)]
    return readings.with_model(actual, sign, key, model)


def _is_blind(reading: Reading) -> bool:
    """Whether neither names nor classes speak for its columns."""
    return reading.for_actual == Actual.NOTHING and reading.for_model in (Output.NUMBERS, Output.COPY)


def _refuse_toss_up(main: Reading, others: Sequence[Reading]) -> None:
    """A model may agree more with a feature than with its target, so agreement decides only by a wide margin."""
    close = [other for other in others if 2 * abs(other.agreement) >= main.agreement]
    actuals = dict.fromkeys(reading.actual.stem for reading in (main, *close))
    if len(actuals) > 1 and main.for_actual not in (Actual.NAME, Actual.LABEL):
        raise DataError(f"Any of {listed(actuals)} could be the actual labels. Name one with --actual.")
    models = dict.fromkeys(reading.model.stem for reading in (main, *close) if reading.actual is main.actual)
    if len(models) > 1 and main.for_model >= Output.NUMBERS:
        raise DataError(f"Any of {listed(models)} could be the model's output. Name one with --{main.key}.")


def _goes_with(labels: Reading, scores: Reading) -> bool:
    """Whether some scores are those of the model that gave some labels."""
    if scores.key == "predicted" or scores.model.words & names.OTHER_MODEL != labels.model.words & names.OTHER_MODEL:
        return False
    predicted, score = labels.model.column, scores.model.column
    if not predicted and labels.model.members and scores.model.members:
        varying = {label: column for label, column in labels.model.tried.items() if len(column.labels) > 1}
        return all(agreement.class_above_cutoff(c, scores.model.members[label]) == "1" for label, c in varying.items())
    if scores.key == "scores":
        return scores.for_model < Output.NUMBERS and replace(scores, actual=labels.model).agreement >= 0
    above = agreement.class_above_cutoff(predicted, score) if predicted and score else None
    return above is not None and scores.label in (None, above)
