"""One table of a request as SQL: its filters, its columns, and those that are computed once for each row."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from pipeline_eval.counts.values import canonical_text, column_key
from pipeline_eval.engines.base import ColumnRef, ColumnRequest, Engine
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.engines.errors import attribute_to_user_sql
from pipeline_eval.errors import MissingColumn, listed
from pipeline_eval.query.request import Source
from pipeline_eval.query.scan import Fault, KeyColumn, render
from pipeline_eval.query.table import Column, match_pattern, require_path

if TYPE_CHECKING:
    from pipeline_eval.counting.nested_column import NestedColumn

SOURCE, TRUTH = "p", "t"  # The names of the two subqueries, which the templates use too.


class Subquery:
    """The source or the truth, opened and filtered, as a named subquery."""

    def __init__(
        self, engine: Engine, alias: str, source: Source, needs: ColumnRequest, faults: list[Fault], *, only_rows: bool
    ) -> None:
        self.alias, self.source, self._dialect = alias, source, engine.dialect
        self._engine, self._faults = engine, faults
        self._paths: dict[str, ColumnRef] = {}  # By name, since following a path may take a query.
        self._nested: dict[str, NestedColumn] = {}  # Where they lead, by the name of their column.
        with attribute_to_user_sql("query", source.query):
            self.table = engine.open(source, needs)
        self._renamed = {c: f"pe_own_{at}" for at, c in enumerate(self.table.columns) if self._hides_a_subquery(c)}
        filters = []
        if needs.where:
            filters.append(f"(\n{engine.filter(self.table, needs.where)}\n)")
            with attribute_to_user_sql("where", needs.where):
                engine.try_filter(self.table, filters[0])
        if only_rows and self.table.delimited:
            filters.append(is_row(self.table))
        where = f" WHERE {' AND '.join(filters)}" if filters else ""
        self.relation = f"(SELECT {self._selected(needs)} FROM {self.table.sql}{where}) AS {alias}"
        self._added: list[dict[str, str]] = []  # The columns that `add_columns` gives it, by subquery from within.
        self.layers = 0  # How often it has been given some. It keeps their names apart.
        self.is_looked_into = False  # Whether a value is read from within a list, a record or JSON.

    def _hides_a_subquery(self, column: Column) -> bool:
        return self._dialect.prefers_fields and column.stored_name.partition(".")[0] in (SOURCE, TRUTH)

    def _selected(self, needs: ColumnRequest) -> str:
        """Where a scan is billed, no engine is trusted to leave out the columns that the gate does not name."""
        if names := {self._dialect.column(column): name for column, name in self._renamed.items()}:
            return f"* EXCEPT ({', '.join(names)}), " + ", ".join(f"{old} AS {new}" for old, new in names.items())
        if not self._dialect.bills_by_scan or needs.everything:
            return "*"
        columns = self.table.columns
        return ", ".join(self._dialect.column(columns[at]) for at in needs.positions_in(columns, self.table.label))

    def ref(self, column: Column) -> ColumnRef:
        name = self._renamed.get(column) or self._dialect.column(column)
        return ColumnRef(f"{self.alias}.{name}", column, self.relation, self.table, self.source)

    def require(self, name: str) -> ColumnRef:
        """The column of this name or, failing that, what it leads to as a path."""
        column, steps = require_path(name, self.table.columns, self.table.label)
        if not steps:
            return self.ref(column)
        if name not in self._paths:
            part = self.nested(self.ref(column)).follow(steps)
            self._paths[name], self._nested[part.name] = part.ref(), part
        return self._paths[name]

    def nested(self, ref: ColumnRef) -> "NestedColumn":
        """One of its columns, to look into."""
        from pipeline_eval.counting.nested_column import NestedColumn

        self.is_looked_into = True
        is_path = ref in self._paths.values()
        return self._nested[ref.column.name] if is_path else NestedColumn.of(self._engine, self._faults, ref)

    def computed(self, refs: Sequence[ColumnRef]) -> list[ColumnRef]:
        """The same columns, computed once for each row."""
        added = self.add_columns(f"part_{self.layers}", [ref.sql for ref in refs])
        relation = self.widened()
        return [ref._replace(sql=sql, relation=relation) for ref, sql in zip(refs, added, strict=True)]

    def matching(self, pattern: str, taken: Collection[str]) -> dict[str, ColumnRef]:
        """The columns that a pattern such as p_* matches, by what its * stands for. Those in `taken` are left out."""
        columns = [column for column in self.table.columns if column_key(column.name) not in taken]
        matches = ((match_pattern(pattern, c.name), c) for c in columns)
        found = [(canonical_text(match[1]) or match[1], self.ref(column)) for match, column in matches if match]
        if not found or len(dict(found)) < len(found):
            problem = "two columns for one class" if found else "no column"
            names = listed(column.name for column in self.table.columns)
            raise MissingColumn(
                f"{self.table.label} has {problem} that {pattern!r} matches. Its columns are {names}.", pattern
            )
        return dict(found)

    def add_columns(self, prefix: str, values: Sequence[str]) -> list[str]:
        """Compute some values once for each row, and give the SQL that refers to them.

        They go just outside the added columns that they use, since SQLite allows few subqueries within each other.
        """
        named = {f"pe_{prefix}_{at}": value for at, value in enumerate(values, 1)}
        if named:
            self.layers += 1
            used = set(re.findall(r"\bpe_\w+", " ".join(values)))
            depth = max((at for at, layer in enumerate(self._added, 1) if used & layer.keys()), default=0)
            if depth == len(self._added):
                self._added.append({})
            self._added[depth] |= named
        return [f"{self.alias}.{name}" for name in named]

    def widened(self) -> str:
        """The subquery with the columns that it has been given so far."""
        relation, fence = self.relation, self._dialect.nested and self._dialect.nested.fence
        for columns in self._added:
            relation = render("with_columns", relation=relation, alias=self.alias, columns=columns)
            if fence and any(name.startswith("pe_part_") for name in columns):
                relation = f"(SELECT * FROM {relation} {fence}) AS {self.alias}"
        return relation

    def with_key(self, key: list[KeyColumn]) -> tuple[str, list[KeyColumn]]:
        """The subquery with all its added columns, among them the key's values, and the key as those columns."""
        names = self.add_columns("key", [column.value for column in key])
        return self.widened(), [column._replace(value=name) for name, column in zip(names, key, strict=True)]
