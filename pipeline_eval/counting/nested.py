"""Read a column that holds a value for each class: a list, a map or a record."""

from collections.abc import Sequence

from pipeline_eval.counting.tables import Tables
from pipeline_eval.engines.base import ColumnRef
from pipeline_eval.errors import DataError


def scores_in(tables: Tables, ref: ColumnRef, classes: Sequence[str]) -> dict[str, ColumnRef]:
    """Each class's score within a column, by the class's canonical text."""
    raise DataError(f"The column {ref.column.name!r} holds no score for each class. Give a pattern such as p_*.")


def labels_in(tables: Tables, ref: ColumnRef) -> dict[str, str]:
    """For each label in a column of lists, by its canonical text, the condition that a row's list has it."""
    raise DataError(f"The column {ref.column.name!r} holds no lists of labels.")
