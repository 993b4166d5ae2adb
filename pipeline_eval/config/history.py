"""The key `history`: a file, a URL, or a URL with its driver's arguments."""

import re
from collections.abc import Mapping
from typing import Any

from pipeline_eval.config.connect_args import CONNECT_ARGS
from pipeline_eval.config.scalars import DATABASE
from pipeline_eval.config.secrets import options_of
from pipeline_eval.config.shapes import INVALID, Key, Location, Record
from pipeline_eval.errors import GateError
from pipeline_eval.history.location import HistoryLocation

_WITH_ARGUMENTS = Record(
    {"url": Key(DATABASE, "a database URL"), "connect_args": CONNECT_ARGS},
    lambda keys, _: keys["url"]._replace(connect_args=keys.get("connect_args", {})),
    required=("url",),
)


class _History:
    """The shape of `history`."""

    def read(self, value: Any, location: Location) -> Any:
        place = (_WITH_ARGUMENTS if isinstance(value, Mapping) else DATABASE).read(value, location)
        return INVALID if place is INVALID else location.at(value).attempt(_usable, place)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [DATABASE.schema(), _WITH_ARGUMENTS.schema()]}


def _usable(place: HistoryLocation) -> HistoryLocation:
    """Refuse a place that is known to keep no run, before any data is read for one."""
    from pipeline_eval.engines.registry import CLICKHOUSE, SPARK, engines_by_any_name

    scheme, _, rest = place.url.partition("://")
    kind = scheme.partition("+")[0]
    if (engine := engines_by_any_name().get(kind)) in (CLICKHOUSE, SPARK) and engine:
        raise GateError(
            f"`history` cannot be kept on {engine.dialect.name}. Give a SQLite file such as runs.db, or the URL of"
            " PostgreSQL, MySQL, Snowflake, BigQuery, Databricks or Redshift."
        )
    if kind == "bigquery" and not re.match(r"[^/?]*/[^/?]", rest):
        raise GateError("`history` on BigQuery needs a dataset for its tables. Write it as bigquery://project/dataset.")
    if kind == "databricks" and not all(map(options_of(rest).get, ("catalog", "schema"))):
        raise GateError("`history` on Databricks needs a place for its tables. Add catalog=…&schema=… to its URL.")
    return place


HISTORY = _History()
