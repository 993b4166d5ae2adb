"""Adapt the drivers that need a little more than DB-API."""

from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.databases.remote import Types
from pipeline_eval.errors import GateError


class Databricks(Database):
    """The engine for Databricks SQL, which asks the server for the types of columns."""

    def connect(self) -> None:
        arguments = self.sources[0].connect_args
        if "oauth_client_secret" in arguments and not arguments.get("use_kernel"):
            raise GateError(
                "Databricks' driver would ignore `oauth_client_secret`, and wait for a sign-in in a browser. Add"
                ' `use_kernel: true` to `connect_args`, and run: pip install "databricks-sql-connector[kernel]"'
            )
        super().connect()

    def execute(self, sql: str) -> None:
        self.cursor.execute(sql, query_tags={"pipeline_eval_gate": self.options.sender.label})

    def describe(self, query: str) -> Types:
        """Its protocol has one type for times with and without a zone."""
        return [(name, kind) for name, kind, *_ in self.rows(f"DESCRIBE QUERY {query}")]


class Trino(Database):
    """The engine for Trino, whose tags are a header of each request."""

    def prepare_session(self) -> None:
        tags, tag = self.raw._client_session.client_tags, self.options.sender.tag
        tags.append(tag)
        self.on_session_end.callback(tags.remove, tag)
        super().prepare_session()
