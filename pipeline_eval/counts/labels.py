"""What a gate says about labels, and the classes that a run has by that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from pipeline_eval.counts.values import (
    is_number,
    label_key,
)
from pipeline_eval.errors import DataError, listed

EXCLUDE = "exclude"
# A value in a cell of the counts: text, None if it is missing, or whether a score reaches the cutoff.
Raw = str | bool | None


@dataclass(frozen=True)
class LabelPolicy:
    """What the gate says about labels. Every label here is in its `canonical_text`."""

    positive: str | None = None
    classes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    no_actual: str | None = None
    no_prediction: str | None = None
    abstain: tuple[str, ...] = ()
    ordered: bool = False
    multilabel: bool = False
    labels_have_columns: bool = False  # Whether a pattern of columns, or `scores`, says which labels there are.

    @property
    def finds_labels_in_rows(self) -> bool:
        """Whether, under `multilabel`, any text in a row's list becomes a label."""
        return self.multilabel and not (self.classes or self.labels_have_columns)


@dataclass(frozen=True)
class Labels:
    """The classes of a run, and the class that each raw value of each column stands for."""

    classes: tuple[str, ...]
    positive: str | None
    actual: Mapping[Raw, str | None]
    predictions: Sequence[Mapping[Raw, str | None]]  # One for each model.
    no_actual: str | None  # The classes that stand in for missing values.
    no_prediction: str | None
    aliases: Mapping[str, str]
    notes: tuple[str, ...]

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {label_key(name): name for name in self.classes}

    def find(self, label: str) -> str | None:
        """The class that a rule or a key means by this label, if there is one."""
        key = label_key(label)
        return self._by_key.get(key) or self._by_key.get(label_key(self.aliases.get(key, key)))


def steps_of(classes: Sequence[str], policy: LabelPolicy) -> dict[str, int]:
    """Each class's position. Under `ordered` without `classes`, numbers give the order only if none is left out."""
    if policy.ordered and not policy.classes:
        numbers = [Decimal(label_key(name).replace(",", ".")) for name in classes if is_number(name)]
        gaps = {high - low for low, high in pairwise(numbers)}
        if len(numbers) < len(classes) or len(gaps) > 1 or max(gaps, default=1) > 1:
            raise DataError(
                f"`ordered` needs the order of the classes, and {listed(classes)} are not consecutive numbers. List"
                " them all under `classes`, from the lowest to the highest."
            )
    return {name: at for at, name in enumerate(classes)}
