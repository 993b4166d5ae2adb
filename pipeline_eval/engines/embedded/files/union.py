"""Write the union of several groups of files, in which columns are matched by name."""

from collections import Counter
from collections.abc import Sequence

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRequest
from pipeline_eval.engines.embedded.files.group import FileGroup, GroupedFiles
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.table import Column, Table, mentions, require_column

_Slot = tuple[str, int]  # A column's `column_key`, and how many columns of its file have that key before it.


def union(groups: GroupedFiles, needs: ColumnRequest, *, only_rows: bool) -> tuple[str, list[Column]]:
    """A query for the rows of all groups, and its columns. A column whose kind differs between groups becomes text.

    With `only_rows`, it leaves out the empty rows and repeated headers of the groups that can have them.
    """
    present = {column_key(column.name) for group in groups for column in group.columns}
    filtered = [name for name in present if name and mentions(needs.where or "", name)]
    needed = [*needs.required, *(name for name in needs.optional if column_key(name) in present)]
    needed += [name for name in filtered if name not in map(column_key, needed)]
    slots = {group: _columns_by_slot(group, files[0].label, needed) for group, files in groups.items()}

    merged: dict[_Slot, Column] = {}
    for key, turn in dict.fromkeys(slot for columns in slots.values() for slot in columns):
        found = [columns[key, turn] for columns in slots.values() if (key, turn) in columns]
        name, kinds = found[0].name.strip(), {column.kind for column in found}
        if key in filtered and len(kinds) > 1 and "nested" in kinds:
            raise DataError(
                f"The column {name!r} holds lists or records in some of the files, and plain values in others. Save"
                " all the files alike."
            )
        stored_as = name if name and not turn else f"pe_column_{len(merged)}"
        merged[key, turn] = Column(name, found[0].kind if len(kinds) == 1 else "text", stored_as)
    selects, needed_keys = [], set(map(column_key, needed))
    for group, files in groups.items():
        stored = slots[group]
        values = (
            _select(stored.get((key, turn)), column, group.checked if key in needed_keys else "{}")
            for (key, turn), column in merged.items()
        )
        rows = group.sql(files)
        if only_rows and group.separator:
            table = Table(rows, group.columns, files[0].label, partitions=group.partitions, needed=tuple(needs.names))
            rows += f" WHERE {is_row(table)}"
        selects.append(f"SELECT {', '.join(values)} FROM {rows}")
    return "\nUNION ALL\n".join(selects), list(merged.values())


def _columns_by_slot(group: FileGroup, label: str, needed: Sequence[str]) -> dict[_Slot, Column]:
    """The needed columns go first, so that each has the first slot of its name."""
    first = [require_column(name, group.columns, label) for name in needed]
    turns: Counter[str] = Counter()
    slots = {}
    for column in dict.fromkeys([*first, *group.columns]):
        key = column_key(column.name)
        slots[key, turns[key]] = column
        turns[key] += 1
    return slots


def _select(stored: Column | None, merged: Column, form: str) -> str:
    value = "NULL" if stored is None else form.format(DUCKDB.column(stored))
    cast = "::TEXT" if stored and stored.kind != merged.kind else ""
    return f"{value}{cast} AS {DUCKDB.column(merged)}"
