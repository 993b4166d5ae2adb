"""Fetch the rows that the model got wrong, with those that broke a rule first."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from pipeline_eval.counting.run import start_over_after_repair
from pipeline_eval.counts.values import column_key
from pipeline_eval.explain.aims import Aim, aims_of
from pipeline_eval.explain.rows import JudgedRows, among, outcomes, reopened
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.term import Term
from pipeline_eval.query.expressions import first_where
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import render
from pipeline_eval.result.causes import RUN_COLUMN, WrongRows
from pipeline_eval.rules.rule import Check, Rule
from pipeline_eval.rules.slices import Spellings

_MOST_CHECKS = 200  # Whose rows get a place of their own in the order.
_CLASSES = ("actual_class", "predicted_class")  # The labels as the gate read them.
_WRONG = Aim(Term(METRICS["error_rate"]), counts_errors=True)


def wrong_rows(
    request: Request, evidence: Evidence, checks: Sequence[Check], rules: Sequence[Rule], most: int, run_id: str
) -> WrongRows:
    """`checks` are those that did not pass, the gravest first."""
    broken = [
        (check, aims_of([check], rules, evidence)) for check in sorted(checks, key=lambda c: not c.slice)[:_MOST_CHECKS]
    ]
    with reopened(request) as engine:
        found = start_over_after_repair(lambda: _fetch(JudgedRows(engine, request, evidence, None), broken, most))
    return WrongRows(_distinct([*found.columns, RUN_COLUMN]), [(*row, run_id) for row in found.rows])


def _fetch(rows: JudgedRows, broken: Sequence[tuple[Check, Sequence[Aim]]], most: int) -> WrongRows:
    scan, columns = rows.scan, list(_columns(rows))
    read = {f"pe_x_{at}": sql for at, (_, sql) in enumerate(columns)}
    names, shown = [name for name, _ in columns], list(read)
    read |= {f"pe_{field.name}": field.sql for field in (*scan.slices.values(), scan.id) if field}
    classes = {} if rows.request.multilabel else dict(zip(_CLASSES, map(rows.position, rows.labels), strict=True))
    derived = {f"pe_{name}": sql for name, sql in classes.items()}
    shown += derived
    derived["pe_place"] = _place(rows, broken)
    judged = rows.with_outcome(_WRONG, read, derived)
    query = partial(render, "wrong_rows", scan=scan, rows=judged, wrong=outcomes(_WRONG, True), most=most)
    place = None
    if rows.tables.source.table.by_column and not (scan.id or scan.truth or scan.superseded):
        # A look at the labels alone may spare a scan of every column.
        places = rows.engine.fetch_all(query(shown=["pe_place"], place=None))
        place = places[0][0] if len(places) == most and places[0] == places[-1] else None
    sql = query(shown=shown, place=place)
    class_at, width = list(rows.positions), len(names)
    found = [(*row[:width], *(class_at[at] for at in row[width:])) for row in rows.engine.fetch_all(sql)]
    return WrongRows([*names, *classes], found)


def _columns(rows: JudgedRows) -> Iterator[tuple[str, str]]:
    """The name and the SQL of each column of the source, and of each that only the truth has."""
    source, truth = rows.tables.source, rows.tables.truth
    known = {column_key(column.name) for column in source.table.columns}
    yield from ((column.name, source.ref(column).sql) for column in source.table.columns)
    if truth:
        others = (column for column in truth.table.columns if column_key(column.name) not in known)
        yield from ((column.name, truth.ref(column).sql) for column in others)


def _place(rows: JudgedRows, broken: Sequence[tuple[Check, Sequence[Aim]]]) -> str:
    """A row's place in the order: first the errors that broke a check, then other errors in a broken slice."""
    fields = {str(part): field for part, field in rows.scan.slices.items()}
    spellings = cache(lambda name: rows.spellings(fields[name]))

    def in_slice(check: Check) -> Iterator[str]:
        for name, value in check.slice.items():
            raw = [
                raw
                for each in (value.each if isinstance(value, Spellings) else [value])
                for raw in spellings(name)[each]
            ]
            yield among(rows.dialect, f"pe_{fields[name].name}", raw)

    broke = [[*in_slice(check), outcomes(aim, True, of=rows.outcome(aim))] for check, aims in broken for aim in aims]
    beside = [list(in_slice(check)) for check, _ in broken if check.slice]
    cases = [(" AND ".join(tests), at) for at, tests in enumerate([*broke, *beside])]
    return first_where([*cases, ("1 = 1", len(cases))])


def _distinct(names: Sequence[str]) -> list[str]:
    """With an underscore after each name that an earlier one has."""
    found: dict[str, str] = {}
    for name in names:
        while column_key(name) in found:
            name += "_"
        found[column_key(name)] = name
    return list(found.values())
