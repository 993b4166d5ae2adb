"""One way to read a table as actual labels and a model's output, and how much speaks for it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from statistics import fmean

from pipeline_eval.init import agreement, label_sets, names
from pipeline_eval.init.groups import Group


class Actual(IntEnum):
    """What speaks for a column as the actual labels, the strongest first."""

    NAME = 0  # y_true
    PREDICTED = 1  # fake, beside predicted_fake
    LABEL = 2  # label, which some models call their output
    SCORED = 3  # churn, beside churn_score
    NOTHING = 4


class Output(IntEnum):
    """What speaks for a column as the model's output, the strongest first."""

    NAME = 0  # y_pred
    CUTOFF = 1  # A cutoff on the scores gives these labels.
    CLASSES = 2  # It has the same classes, and its name or their names rule out that it is a feature.
    PROBABILITY = 3  # A name like a score's, and numbers from 0 to 1.
    SCORE = 4
    NUMBERS = 5  # It has the same classes, but they are numbers, as a feature's may be.
    FRACTIONS = 6
    COPY = 7  # It equals the actual labels in every row.


@dataclass(frozen=True, eq=False)
class Reading:
    """Actual labels, and one output of a model that fits them."""

    actual: Group
    for_actual: Actual
    key: str  # `predicted`, `score` or `scores`.
    model: Group
    for_model: Output
    label: str | None = None  # The class that a `score` is of, if its name or the labels 0 and 1 say so.

    @property
    def rank(self) -> tuple[bool, int, bool, int]:
        """Lower is likelier."""
        unnamed = self.for_model >= Output.NUMBERS
        return unnamed, self.for_actual, bool(self.model.words & names.OTHER_MODEL), self.for_model

    @cached_property
    def agreement(self) -> float:
        actual, column = self.actual, self.actual.column
        if not self.model.members or (not column and actual.members.keys() != self.model.members.keys()):
            return 0
        if self.key == "predicted":
            return mean_kappa(actual, self.model)
        if column and label_sets.separator(column) is not None:
            return 0  # Its values are not its labels.
        if column and self.model.column:
            found = agreement.of_scores(column, self.model.column, self.label or min(column.labels))
            return found if self.label else abs(found)
        return fmean(
            agreement.of_scores(column, score, label)
            if column
            else agreement.of_scores(actual.members[label], score, "1")
            for label, score in self.model.tried.items()
        )


def mean_kappa(actual: Group, model: Group) -> float:
    return fmean(agreement.of_labels(column, model.members[label]) for label, column in actual.tried.items())
