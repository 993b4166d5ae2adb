"""Says which keys of a gate name a column that the data lacks, and on which lines."""

from collections.abc import Iterator, Mapping
from typing import Any

from pipeline_eval.config.keys import GATE
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.shapes import INVALID
from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import DataError, MissingColumn

# The keys whose texts are labels, SQL or names of other things, and so may equal a column's name by chance.
_NOT_COLUMNS = {"name", "owner", "meta", "source", "where", "vars", "email", "notify", "rules", "repeats", "extract"}
_NOT_COLUMNS |= {"positive", "classes", "missing", "rename", "abstain", "no_actual", "no_prediction", "separator"}


def with_its_keys(error: MissingColumn, raw: RawSettings) -> DataError:
    """The error, with a line for each key and each rule that names its column."""

    def names_it(value: Any) -> bool:
        return column_key(error.column) in map(column_key, _columns_in(value))

    keys = [key for key in GATE.keys if key not in _NOT_COLUMNS and names_it(raw.values.get(key, INVALID))]
    lines = [raw.placed(key, f"`{key}` names it.") for key in keys]
    lines += [raw.placed(rule.text, f"The rule {rule.text!r} names it.") for rule in raw.rules if names_it(rule.by)]
    return DataError("\n".join([str(error), *lines]))


def _columns_in(value: Any) -> Iterator[str]:
    """The names of columns within a key's value. A mapping may have them on either side."""
    if isinstance(value, str):
        yield value
    elif hasattr(value, "column"):
        yield value.column
    elif isinstance(value, Mapping | tuple | list):
        for part in value.items() if isinstance(value, Mapping) else value:
            yield from _columns_in(part)
