"""Recognise text that holds several labels a row: joined, as in hate|spam, or a printed list."""

import re

from pipeline_eval.counts.joined_labels import joined_labels
from pipeline_eval.init.profile import Profile, comparable

_SEPARATORS = "|;,"
_PRINTED_LIST = re.compile(r"\[.*\]", re.DOTALL)


def separator(column: Profile) -> str | None:
    """What joins a column's labels: nothing, in printed lists, and None if a row has only one."""
    if column.values and all(map(_PRINTED_LIST.fullmatch, column.values)):
        return None if any(re.search(r"\d\.\d|[{]", value) for value in column.values) else ""
    joined = "".join(joined_labels(column.values))
    return max(_SEPARATORS, key=joined.count) if joined else None


def tags(column: Profile) -> set[str]:
    """The labels within a column's commonest values."""
    items = (item for value in column.values for item in re.split(f"[{_SEPARATORS}]", value))
    return {label for item in items if (label := comparable(item.strip("[]'\" ")))}
