"""Run queries on ClickHouse, through clickhouse-connect."""

import re
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from uuid import uuid4

from pipeline_eval.engines.base import Row
from pipeline_eval.engines.databases.remote import RemoteEngine
from pipeline_eval.engines.libraries import packages_of
from pipeline_eval.engines.urls import parse_url

# A server can be set to return what it has so far when it reaches a limit.
_LIMITS = ("read", "group_by", "join", "set", "distinct", "sort", "transfer", "timeout", "result")
_WHOLE_ANSWERS = {f"{limit}_overflow_mode": "throw" for limit in _LIMITS} | {"skip_unavailable_shards": "0"}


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
        self._settings["session_timezone"] = str(self.options.zone)

    def _new_client(self, url: str, connect_args: Mapping[str, Any]) -> Any:
        from clickhouse_connect import get_client

        if url.startswith("chdb:"):  # There, `readonly` would last as long as the process.
            return get_client(dsn=url, **connect_args)
        self._settings["readonly"] = 2
        escaped = parse_url(url).render_as_string(hide_password=False)  # The driver would end a password at a / or #.
        # Without a session, the same client can cancel a query that it is waiting for.
        defaults = {"dsn": escaped, "secure": url.startswith("clickhouses:"), "autogenerate_session_id": False}
        return get_client(**{**defaults, **connect_args})

    def rows(self, sql: str) -> list[Row]:
        self._query_id = str(uuid4())
        known = self._client.server_settings
        settings = {name: value for name, value in self._settings.items() if name in known and not known[name].readonly}
        return list(map(tuple, self._client.query(sql, settings=settings | {"query_id": self._query_id}).result_rows))

    def describe(self, query: str) -> list[tuple[str, object]]:
        described = self.rows(f"DESCRIBE ({query})")
        return [(name, _unwrapped(kind)) for name, kind, *_ in described]

    def cancel(self) -> None:
        self._client.command(f"KILL QUERY WHERE query_id = '{self._query_id}'")


def _unwrapped(kind: str) -> str:
    inner = re.fullmatch(r"(?:Nullable|LowCardinality)\((.*)\)", kind, re.DOTALL)
    return _unwrapped(inner[1]) if inner else kind
