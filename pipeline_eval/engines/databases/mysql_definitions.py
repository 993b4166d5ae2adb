"""Find the SQL that MySQL runs behind the names in a query: that of its views and its generated columns.

Where that SQL is hidden from the user, or is a stored program, the gate cannot tell whether it takes text for 0.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, NoReturn

from pipeline_eval.engines.base import Row
from pipeline_eval.engines.databases.mysql_parsing import ParsedSql, Uncheckable
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.table import mentions

_NAME = r"(?:`([^`]+)`|([\w$]+))"
_STORED_CALL = re.compile(r"`([^`]+)`\(")  # In a view's definition, only a stored function's name is in quotes.
SEE_INTO = "Grant SHOW VIEW on it and SELECT on its tables"


class Definition(NamedTuple):
    """A view or a generated column, as a query of its values."""

    kind: str
    name: str
    select: str


def refuse_unseen(kind: str, name: str, cure: str) -> NoReturn:
    raise GateError(
        f"The database may take text for 0 in silence, and the gate cannot tell whether it does in the {kind} {name}."
        f" {cure} or, if it uses no text as a number, list it under `trusted`."
    )


class Definitions:
    """Reads the server's catalogue. What is named in `trusted` is not looked into."""

    def __init__(
        self, fetch: Callable[[str], Sequence[Row]], dialect: Dialect, modes: Collection[str], trusted: Collection[str]
    ) -> None:
        self._fetch, self._dialect, self._modes = fetch, dialect, modes
        self._trusted = {name.rpartition(".")[2].strip("`").casefold() for name in trusted}
        self._seen: set[tuple[str, str]] = set()

    def behind(self, sql: str, columns: str = "*") -> Iterator[Definition]:
        """Those that a user's SQL reads. `columns` names those of its result that are needed."""
        if "(" in sql:
            functions = self._fetch(
                "SELECT ROUTINE_NAME FROM information_schema.ROUTINES"
                " WHERE ROUTINE_TYPE = 'FUNCTION' AND ROUTINE_SCHEMA <> 'sys'"
            )
            called = {(quoted or bare).casefold() for quoted, bare in re.findall(rf"{_NAME}\s*\(", sql)}
            self._refuse_functions([name for (name,) in functions if name.casefold() in called])
        yield from self._of_tables(sql, f"{sql} {columns}")

    def _of_tables(self, sql: str, wanted: str) -> Iterator[Definition]:
        literal = self._dialect.literal
        for schema, name in self._tables(sql):
            if name.casefold() in self._trusted:
                continue
            is_it = f"TABLE_SCHEMA = {literal(schema) if schema else 'DATABASE()'} AND TABLE_NAME = {literal(name)}"
            views = self._fetch(f"SELECT VIEW_DEFINITION FROM information_schema.VIEWS WHERE {is_it}")
            if not views:
                yield from self._generated(schema, name, is_it, wanted)
            elif (schema, name) not in self._seen:
                self._seen.add((schema, name))
                select = views[0][0] or refuse_unseen("view", name, SEE_INTO)
                self._refuse_functions(_STORED_CALL.findall(select))
                yield Definition("view", name, select)
                yield from self._of_tables(select, select)

    def _generated(self, schema: str, name: str, is_it: str, wanted: str) -> Iterator[Definition]:
        """From the last to the first, since a generated column may use earlier ones."""
        table = ".".join(map(self._dialect.identifier, filter(None, (schema, name))))
        for column, escaped in self._fetch(
            f"SELECT COLUMN_NAME, GENERATION_EXPRESSION FROM information_schema.COLUMNS WHERE {is_it}"
            " AND GENERATION_EXPRESSION <> '' ORDER BY ORDINAL_POSITION DESC"
        ):
            if (wanted.endswith("*") or mentions(wanted, column)) and column.casefold() not in self._trusted:
                expression = re.sub(r"\\(.)", r"\1", escaped) if re.search(r"_\w+\\'", escaped) else escaped
                wanted = f"{expression} {wanted}"
                yield Definition("generated column", column, f"SELECT {expression} AS pe_value FROM {table}")

    def _tables(self, sql: str) -> list[tuple[str, str]]:
        """In SQL that cannot be parsed, any name may be a table's."""
        try:
            return ParsedSql(sql, self._modes).tables()
        except Uncheckable:
            names = re.findall(rf"(?:{_NAME}\.)?{_NAME}", re.sub("'[^']*'", "", sql))
            return sorted({(found[0] or found[1], found[2] or found[3]) for found in names})

    def _refuse_functions(self, names: Collection[str]) -> None:
        for name in names:
            if name.casefold() not in self._trusted:
                refuse_unseen("stored function", name, "Write its expression in a `query`")
