"""The counts of one run. They hold values as the data spells them, so that runs add up before labels are read."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import add
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pipeline_eval.counts.values import column_key, sort_key

MOST_CLASSES = 20_000
MOST_SLICES = 100_000
MOST_CELLS = 5_000_000
EXAMPLES_PER_CELL = 5

# A label, None for a missing one, or for a score whether it reaches the cutoff.
Raw = str | bool | None
# The actual label, the prediction, and the champion's prediction (None if there is no champion).
Cell = tuple[Raw, Raw, Raw]
# Rows, their weight and their squared weight; then for each cost column its weighted sum, the sum of its squared
# weighted values, and the rows in which it is unusable.
Tally = tuple[Any, ...]
ROWS, WEIGHT, SQUARE, COSTS = range(4)
# The lowest and highest score of some rows, the same for the second model of a pair, and then their Tally.
Band = tuple[Any, ...]
BAND_TALLY = 4
# Whose scores a band describes.
Lens = Literal["score", "champion", "pair"]
SliceValues = tuple[str | None, ...]
Key = TypeVar("Key")


class Slice(NamedTuple):
    """A column to slice by, or the days, weeks or months of one."""

    column: str
    period: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(day|week|month)\s*\((.+)\)", text.strip(), re.DOTALL | re.IGNORECASE)
        column = (found[2] if found else text).strip()
        if len(column) > 2 and column[0] == column[-1] and column[0] in "\"'":
            column = column[1:-1].replace(column[0] * 2, column[0])
        return cls(column, found[1].lower() if found else None)

    def __str__(self) -> str:
        return f"{self.period}({self.column})" if self.period else self.column

    @property
    def folded(self) -> "Slice":
        return Slice(column_key(self.column), self.period)


# Slices whose combinations are counted. The empty grouping is the whole data.
Grouping = tuple[Slice, ...]


class KeyCounts(NamedTuple):
    """What the truth's key and the ids showed. None stands for what was not looked for."""

    repeated_keys: int = 0  # Keys that several predictions have.
    repeated_ids: int | None = None  # Ids that several of the counted rows have.
    unmatched_truth: int | None = None  # Rows of the truth that joined no prediction.
    near_keys: int | None = 0  # Predictions that joined nothing, but would under `match: loose`.


@dataclass(frozen=True)
class Counts:
    """Tallies by grouping, slice and cell. Rows that are not yet mature, or that `repeats` drops, are only numbered."""

    cells: dict[Grouping, dict[SliceValues, dict[Cell, Tally]]]
    bands: dict[tuple[Grouping, Lens], dict[SliceValues, dict[Cell, list[Band]]]] = field(default_factory=dict)
    cost_columns: tuple[str, ...] = ()
    examples: dict[Cell, list[str]] = field(default_factory=dict)
    no_weight: Counter[Cell] = field(default_factory=Counter)  # Rows whose weight is missing. They are tallied as 1.
    immature: int = 0
    superseded: int = 0
    keys: KeyCounts = field(default_factory=KeyCounts)

    @property
    def whole(self) -> dict[Cell, Tally]:
        return self.cells[()].get((), {})


def add_counts(parts: Sequence[Counts]) -> Counts:
    """The counts of all parts at once, for the groupings that every one has."""
    keys: list[Any] = [None if None in each else sum(each) for each in zip(*(part.keys for part in parts), strict=True)]
    total = Counts(
        {grouping: {} for grouping in parts[0].cells if all(grouping in part.cells for part in parts)},
        {view: {} for view in parts[0].bands if all(view in part.bands for part in parts)},
        parts[0].cost_columns,
        immature=sum(part.immature for part in parts),
        superseded=sum(part.superseded for part in parts),
        keys=KeyCounts(*keys),
    )
    for part in parts:
        for grouping, slices in total.cells.items():
            for values, cells in part.cells[grouping].items():
                for cell, tally in cells.items():
                    add_tally(slices.setdefault(values, {}), cell, tally)
        for view, banded in total.bands.items():
            for values, by_cell in part.bands[view].items():
                for cell, bands in by_cell.items():
                    banded.setdefault(values, {}).setdefault(cell, []).extend(bands)
        for cell, ids in part.examples.items():
            add_examples(total.examples, cell, ids)
        total.no_weight.update(part.no_weight)
    return total


def add_tally(tallies: dict[Key, Tally], key: Key, tally: Tally) -> None:
    known = tallies.get(key)
    tallies[key] = tally if known is None else tuple(map(add, known, tally))


def add_examples(examples: dict[Key, list[str]], key: Key, ids: Iterable[str]) -> None:
    examples[key] = sorted({*examples.get(key, ()), *ids}, key=sort_key)[:EXAMPLES_PER_CELL]
