"""Run queries on ClickHouse, through clickhouse-connect."""

import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any
from uuid import uuid4

from pipeline_eval.engines.base import ColumnRequest, Row
from pipeline_eval.engines.databases.remote import RemoteEngine, Types
from pipeline_eval.engines.libraries import packages_of
from pipeline_eval.engines.urls import parse_url
from pipeline_eval.errors import SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Table, mentions

# A server can be set to return what it has so far when it reaches a limit.
_LIMITS = ("read", "group_by", "join", "set", "distinct", "sort", "transfer", "timeout", "result")
_MODES = (*(f"{limit}_overflow_mode" for limit in _LIMITS), "read_overflow_mode_leaf", "timeout_overflow_mode_leaf")
_WHOLE_ANSWERS = dict.fromkeys(_MODES, "throw") | {"skip_unavailable_shards": "0", "limit": "0"}
_NO_LIMIT = "SETTINGS limit = 0"  # Within a query, any user may ask for this.
_OUTER_JOIN = re.compile(r"\b(LEFT|RIGHT|FULL)\s+((OUTER|ANY|ALL|ASOF|ANTI)\s+)*JOIN\b", re.IGNORECASE)
_TABLE_OF_VIEW = re.compile(r"\b(?:FROM|(?<!ARRAY )JOIN) (\w+\.\w+)\b(?![.-])")  # The server adds each one's database.

_A_WEEK = 7 * 86_400
_NEVER_NULL = re.compile(
    r"Array|Map|Tuple|Nested|JSON|Object|Variant|Dynamic|\w*AggregateFunction|Point|Ring|\w*LineString|\w*Polygon|QBit"
)


class ClickHouse(RemoteEngine):
    """The engine for ClickHouse and chDB, which sends its settings with each query."""

    _client: Any
    _query_id = ""

    def connect(self) -> None:
        source = self.sources[0]
        self._settings: dict[str, object] = dict(_WHOLE_ANSWERS)
        if source.url:
            self._client = self.on_close.enter_context(closing(self._new_client(source.url, source.connect_args)))
            return
        given = source.connection
        if "sqlalchemy" in packages_of(given):
            given = self.on_close.enter_context(closing(given.engine.raw_connection())).dbapi_connection
        self._client = getattr(given, "client", given)

    def prepare_session(self) -> None:
        """A user with `readonly = 1` may change no setting. What each was for is then done otherwise, or refused."""
        known = self._client.server_settings
        self._locked = {name: setting.value for name, setting in known.items() if setting.readonly}
        if partial := [name for name, value in _WHOLE_ANSWERS.items() if self._locked.get(name, value) != value]:
            raise SourceError(
                f"Under this user's setting {partial[0]}, ClickHouse may count only some of the rows. Set it to"
                f" {_WHOLE_ANSWERS[partial[0]]} in the user's profile, or give the user `readonly = 2`."
            )
        # The server shows `limit` as 0 whatever it is. A low one has cut the driver's list of settings short.
        if self.rows(f"SELECT count() FROM system.settings {_NO_LIMIT}")[0][0] > len(known):
            raise SourceError("Under this user's setting limit, ClickHouse would drop some counts. Set it to 0.")
        self._settings |= {"session_timezone": str(self.options.zone), "log_comment": self.options.sender.tag}
        if any(name in self.spec.dialect.suffix.split() for name in self._locked):
            self.dialect = replace(self.spec.dialect, suffix=_NO_LIMIT)

    def open(self, source: Source, needs: ColumnRequest) -> Table:
        """A column may have a zone of its own, in which `where` would be read in the place of the gate's."""
        table = super().open(source, needs)
        filtered = {c.name for c in table.columns if c.kind == "instant" and mentions(needs.where or "", c.name)}
        types = self.probe(f"SELECT * FROM {table.sql}", source) if filtered else []
        zone = self.dialect.literal(str(self.options.zone))
        moved = [
            f"toTimeZone({self.dialect.identifier(name)}, {zone}) AS {self.dialect.identifier(name)}"
            for name, kind in types
            if name in filtered and "'" in str(kind) and zone not in str(kind)
        ]
        return replace(table, sql=f"(SELECT * REPLACE ({', '.join(moved)}) FROM {table.sql})") if moved else table

    def relation(self, source: Source) -> str | None:
        if source.query:
            self._require_zone("query")
        self._require_nulls("`query`", source.query or f"FROM {source.table}")
        return super().relation(source)

    def filter(self, table: Table, where: str) -> str:
        if any(column.kind in ("date", "instant") and mentions(where, column.name) for column in table.columns):
            self._require_zone("where")
        self._require_nulls("`where`", where)
        return super().filter(table, where)

    def _require_nulls(self, what: str, sql: str) -> None:
        """The user's SQL and its views cannot be given the gate's way around `join_use_nulls`."""
        if self._locked.get("join_use_nulls") != "0":
            return
        cure = "Set join_use_nulls to 1 in the user's profile, give the user `readonly = 2`, or"
        tables = self.fetch_all(
            "SELECT database, name, database = currentDatabase(), if(engine = 'View', as_select, NULL)"
            f" FROM system.tables {_NO_LIMIT}"
        )
        known = {f"{database}.{name}" for database, name, *_ in tables}
        trusted = {name.rpartition(".")[2] for source in self.options.sources for name in source.trusted}
        views = {(db, name, here): select for db, name, here, select in tables if select is not None}
        unread = [(what, sql)]
        for place, text in unread:  # It grows by each view that is named.
            if _OUTER_JOIN.search(text):
                raise SourceError(
                    f"In the outer join in {place}, ClickHouse would give 0 or '' for a missing value. {cure} join the"
                    " labels with `truth`."
                )
            for database, name, is_here in list(views):
                if name not in trusted and mentions(text, name) and (is_here or mentions(text, database)):
                    select = views.pop((database, name, is_here))
                    if not select or set(_TABLE_OF_VIEW.findall(select.replace("`", ""))) - known:
                        raise SourceError(
                            f"This user cannot see whether the view {name} has an outer join, in which ClickHouse would"
                            f" give 0 or '' for a missing value. {cure} list the view under `trusted`."
                        )
                    unread.append((f"the view {name}", select))  # For this user, its own SETTINGS count for nothing.

    def _require_zone(self, key: str) -> None:
        """The user's SQL must be read in the gate's zone. The gate's own does not depend on it."""
        if "session_timezone" not in self._locked:
            return
        zone = self.rows("SELECT timezone()")[0][0].removeprefix("Etc/")
        if zone != str(self.options.zone).removeprefix("Etc/"):
            raise SourceError(
                f"ClickHouse would read times in `{key}` in {zone}, since this user may not set a time zone. Set"
                f" `timezone` to {zone}, or give the user `readonly = 2`."
            )

    def null_where_unjoined(self, relation: str, alias: str) -> str:
        """Without `join_use_nulls`, a row that joins nothing gets each column's default, and so the class 0."""
        if "join_use_nulls" in self.dialect.suffix:
            return relation
        columns = []
        for name, kind in self.probe(f"SELECT * FROM {relation}", self.options.sources[-1]):
            quoted, form = self.dialect.identifier(name), "{}" if _NEVER_NULL.match(str(kind)) else "toNullable({})"
            columns.append(f"{form.format(f'{alias}.{quoted}')} AS {quoted}")
        return f"(SELECT {', '.join(columns)} FROM {relation}) AS {alias}"

    def _new_client(self, url: str, connect_args: Mapping[str, Any]) -> Any:
        from clickhouse_connect import get_client

        if url.startswith("chdb:"):  # There, `readonly` would last as long as the process.
            return get_client(dsn=url, **connect_args)
        self._settings["readonly"] = 2
        escaped = parse_url(url).render_as_string(hide_password=False)  # The driver would end a password at a / or #.
        # Without a session, the same client can cancel a query that it is waiting for.
        defaults: dict[str, Any] = {
            "dsn": escaped,
            "secure": url.startswith("clickhouses:"),
            "autogenerate_session_id": False,
        }
        defaults["send_receive_timeout"] = _A_WEEK  # Else the driver would give up before the gate's `timeout`.
        return get_client(**{**defaults, **connect_args})

    def rows(self, sql: str) -> list[Row]:
        self._query_id = str(uuid4())
        known = self._client.server_settings
        settings = {name: value for name, value in self._settings.items() if name in known and name not in self._locked}
        return list(map(tuple, self._client.query(sql, settings=settings | {"query_id": self._query_id}).result_rows))

    def describe(self, query: str) -> Types:
        described = self.rows(f"DESCRIBE ({query})")
        return [(name, _unwrapped(kind)) for name, kind, *_ in described]

    def cancel(self) -> None:
        self._client.command(f"KILL QUERY WHERE query_id = '{self._query_id}'")


def _unwrapped(kind: str) -> str:
    inner = re.fullmatch(r"(?:Nullable|LowCardinality)\((.*)\)", kind, re.DOTALL)
    return _unwrapped(inner[1]) if inner else kind
