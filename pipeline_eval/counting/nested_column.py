"""Follow a path into a column. Types say where it leads, and where there are none, the rows are asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef, Engine
from pipeline_eval.errors import DataError, nearest
from pipeline_eval.query.nested_values import Value
from pipeline_eval.query.paths import Step, spelled
from pipeline_eval.query.scan import Fault, render
from pipeline_eval.query.shapes import JSON, plain
from pipeline_eval.query.table import Column

_TEXT = ("text", "unknown")


@dataclass(frozen=True)
class NestedColumn:
    """A column or a part of one, which can be looked into. What may be wrong in single rows goes into `faults`."""

    engine: Engine
    faults: list[Fault]
    origin: ColumnRef
    name: str
    value: Value

    @classmethod
    def of(cls, engine: Engine, faults: list[Fault], ref: ColumnRef) -> "NestedColumn":
        if not (syntax := engine.dialect.nested):
            raise DataError(
                f"On {engine.dialect.name}, the gate cannot look into the column {ref.column.name!r}. Select its parts"
                " as plain columns in a `query`."
            )
        engine.prepare_for_nested()
        shape = engine.shape(ref) if ref.column.kind in ("nested", "other") else plain(ref.column.kind)
        return cls(engine, faults, ref, ref.column.name, Value(engine.dialect, syntax, "", shape).to(ref.sql, shape))

    def opened(self) -> "NestedColumn":
        """With text read as JSON."""
        if self.value.shape.kind not in _TEXT:
            return self
        parsed, text = self.value.parsed(), self.value.text
        other = f"LOWER(TRIM({text})) NOT IN ({MISSING_WORDS}) AND NOT ({parsed.is_json('list', 'map')})"
        self.fault(other, "holds text that is no JSON object or list. Correct it, or leave it out with `where`.")
        return replace(self, value=parsed)

    def follow(self, steps: Sequence[Step]) -> "NestedColumn":
        """The part that a path leads to, which some row must have unless the types promise it."""
        at, promised = self, True
        for step in steps:
            at = at.opened()
            if (part := at.value.step(step)) is None:
                raise DataError(f"{self._path(steps)} leads nowhere. {at._what_it_has(step)}")
            if is_field := at.value.shape.form == "record" and isinstance(step, str):
                step = at.value.field_named(str(step)) or step
            at, promised = replace(at, name=at.name + spelled(step), value=part), promised and is_field
        if (
            self.engine.reads_rows
            and not promised
            and at.first("1", at.value.present) is None
            and self.first("1", "1 = 1")
        ):
            raise DataError(
                f"{self._path(steps)} leads to no value in any row. Check its spelling and letter case. Positions start"
                " at 0."
            )
        return at

    def _path(self, steps: Sequence[Step]) -> str:
        return f"{self.origin.table.label}: the path {self.name + ''.join(map(spelled, steps))!r}"

    def _what_it_has(self, step: Step) -> str:
        shape = self.value.shape
        if shape.form == "list" or shape.is_vector:
            return f"{self.name!r} is a list. Give a position from 0, as in {self.name}[0]."
        if shape.form == "record":
            return f"{self.name!r} has no field {str(step)!r}. {nearest(str(step), list(shape.parts))}"
        return f"{self.name!r} has no key {step!r}." if shape.form == "map" else f"{self.name!r} holds plain values."

    def settled(self) -> "NestedColumn":
        """With JSON as a list or a map, if its first value is one. Every other row's must then be too."""
        value = self.value
        if value.shape != JSON:
            return self
        for form in ("list", "map"):
            if self.first_is(value, form):
                differs = f"{value.present} AND NOT ({value.is_json(form)})"
                self.fault(differs, f"holds a {form} in some rows and something else in others. Write all rows alike.")
                same = value.to(value.sql, JSON, value.is_json(form))
                if form == "list":
                    return replace(self, value=same.as_list())
                twice = f"{value.is_json(form)} AND {same.as_map().sql} IS NULL"
                self.fault(twice, "names a key twice in one row. Give each key once.")
                return replace(self, value=same.as_map())
        return self

    def ref(self) -> ColumnRef:
        """As a column. JSON is plain if its first value is, and every other row's must then be too."""
        value = self.value
        if value.shape.form not in ("plain", "json") or (
            self.engine.reads_rows and self.first_is(value, "list", "map")
        ):
            return self.origin._replace(sql=value.sql, column=Column(self.name, "nested"))
        if value.shape == JSON:
            self.fault(value.is_json("list", "map"), "holds a list or a record in some rows. Give one plain value.")
        return self.part(self.name, value.scalar, value)

    def part(self, name: str, sql: str, value: Value) -> ColumnRef:
        """A column for the SQL of a plain value."""
        in_json = value.shape == JSON
        kind = self.engine.dialect.kind("text") if in_json else value.shape.kind
        table = replace(self.origin.table, decimal_comma=False, several_separators=False, delimited=False)
        return self.origin._replace(sql=sql, column=Column(name, kind, in_json=in_json), table=table)

    def first_is(self, value: Value, *forms: str) -> bool:
        """Whether a value is JSON, and of one of these forms in the first row that has it."""
        answer = f"CASE WHEN {value.is_json(*forms)} THEN 1 ELSE 0 END"
        return value.shape == JSON and bool(self.first(answer, value.present))

    def first(self, sql: str, condition: str) -> Any:
        """A value in the first row that meets a condition, else None."""
        query = render(
            "first", value=sql, relation=self.origin.relation, condition=condition, dialect=self.engine.dialect
        )
        return next((found for (found,) in self.engine.fetch_all(query)), None)

    def fault(self, condition: str, message: str, shown: str = "1") -> None:
        self.faults.append(Fault.in_column(self.origin.table, self.name, condition, shown, message))

    def refuse(self, message: str) -> NoReturn:
        raise DataError(self.origin.table.about(self.name, message))
