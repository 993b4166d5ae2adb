"""Write the SQL of the parts of a nested value, from its shape and its dialect's syntax."""

import re
from dataclasses import dataclass, replace

from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.nested_sql import NestedSql
from pipeline_eval.query.paths import Step
from pipeline_eval.query.shapes import JSON, Shape, list_of, map_of, plain
from pipeline_eval.query.table import Column, find_column

_KEY_SPELLINGS = {"number": r"-?[0-9]+", "float": r"-?[0-9]+(\.[0-9]+)?", "bool": "true|false"}


@dataclass(frozen=True)
class Value:
    """An expression and its shape."""

    dialect: Dialect
    syntax: NestedSql
    sql: str
    shape: Shape
    guards: tuple[str, ...] = ()  # Unless these hold, the value is missing whatever `sql` gives.

    def to(self, sql: str, shape: Shape, guard: str = "") -> "Value":
        """Another value that is computed from this one, in a form that can be looked into."""
        if shape.form == "opaque":
            sql, shape = self.syntax.to_json.format(sql), JSON
        elif shape.form == "wrapped":
            sql, shape = self.syntax.unwrap.format(sql), shape._replace(form="record")
        return replace(self, sql=sql, shape=shape, guards=(*self.guards, guard) if guard else self.guards)

    def guarded(self, sql: str) -> str:
        return f"CASE WHEN {' AND '.join(self.guards)} THEN {sql} END" if self.guards else sql

    @property
    def scalar(self) -> str:
        """A plain value as it is, and a plain JSON value as text."""
        return self.guarded(self.syntax.json_text.format(self.sql) if self.shape == JSON else self.sql)

    @property
    def text(self) -> str:
        return self.dialect.cast(self.scalar, "TEXT")

    @property
    def present(self) -> str:
        """The condition that it is neither NULL nor JSON's null."""
        if self.shape == JSON:
            return f"({self.is_json('list', 'map')} OR {self.scalar} IS NOT NULL)"
        return f"({' AND '.join([*self.guards, f'{self.sql} IS NOT NULL'])})"

    def is_json(self, *forms: str) -> str:
        """The condition, never NULL, that JSON is a `list` or a `map`."""
        names = dict(zip(("list", "map"), self.syntax.json_types, strict=True))
        wanted = ", ".join(f"'{names[form]}'" for form in forms)
        return f"COALESCE({self.syntax.json_type.format(self.sql)}, '') IN ({wanted})"

    def parsed(self) -> "Value":
        return self.to(self.syntax.parse.format(self.sql), JSON)

    def as_list(self) -> "Value":
        return self.to(self.syntax.json_list.format(self.sql), list_of(JSON)) if self.shape == JSON else self

    def as_map(self) -> "Value":
        shape = map_of(plain("text") if self.syntax.typed else JSON, JSON)
        return self.to(self.syntax.json_map.format(self.sql), shape) if self.shape == JSON else self

    def step(self, step: Step) -> "Value | None":
        """The part that one step of a path leads to. None if the type has no such part."""
        if self.shape == JSON and isinstance(step, str) and self.syntax.json_entry:
            return self.to(self.syntax.json_entry.format(self.sql, self.dialect.literal(step)), JSON)
        value = self.as_list() if isinstance(step, int) else self.as_map()
        if isinstance(step, int) and (value.shape.form == "list" or value.shape.is_vector):
            return value.item(step) if step >= 0 else None
        if value.shape.form == "map":
            return value.entry(str(step))
        name = value.field_named(str(step)) if value.shape.form == "record" else None
        return None if name is None else value.field(name)

    def field_named(self, name: str) -> str | None:
        """How a record spells a field. As with columns, letter case does not matter."""
        found = find_column(name, [Column(field, "unknown") for field in self.shape.parts], "A record")
        return found.name if found else None

    def field(self, name: str) -> "Value":
        names = {"name": self.dialect.identifier(name), "key": self.dialect.literal(name)}
        return self.to(self.syntax.field.format(record=self.sql, **names), self.shape.parts[name])

    def entry(self, key: str) -> "Value | None":
        spelling = _KEY_SPELLINGS.get(self.shape.parts["key"].kind)
        if spelling and not re.fullmatch(spelling, key):
            return None
        slots = {"map": self.sql, "key": key if spelling else self.dialect.literal(key)}
        sql, guard = self.syntax.entry.format(**slots), self.syntax.has_entry.format(**slots)
        return self.to(sql, self.shape.parts["item"], guard)

    def item(self, position: int | str) -> "Value":
        """Of a list or a vector, from 0."""
        if self.shape.is_vector:
            return self._in_vector(position)
        slots = {"list": self.sql, "position": position}
        sql, guard = self.syntax.item.format(**slots), self.syntax.has_item.format(**slots)
        return self.to(sql, self.shape.parts["item"], guard)

    def _in_vector(self, position: int | str) -> "Value":
        kind, size, indices, values = map(self.field, self.shape.parts)
        at = self.syntax.index_of.format(indices.sql, position)
        sparse = f"CASE WHEN {at} > 0 THEN {values.item(f'{at} - 1').scalar} WHEN {size.sql} > {position} THEN 0 END"
        sql = f"CASE {kind.sql} WHEN 1 THEN {values.item(position).scalar} WHEN 0 THEN {sparse} END"
        return self.to(sql, plain("float"))

    @property
    def length(self) -> str:
        """Of a list or a vector."""
        if self.shape.is_vector:
            kind, size, _, values = map(self.field, self.shape.parts)
            return f"CASE {kind.sql} WHEN 1 THEN {values.length} WHEN 0 THEN {size.sql} END"
        return self.syntax.length.format(self.sql)

    def keys(self) -> "Value":
        return self.to(self.syntax.keys.format(self.sql), list_of(self.shape.parts["key"]))

    def each(self) -> "Value":
        """The item of a list that the dialect's loops are at."""
        return replace(self, guards=()).to(self.syntax.loops.item, self.shape.parts["item"])
