"""Write the SQL of the key that says which case a row is about, and that joins it to its label in the truth."""

from dataclasses import replace

from pipeline_eval.counting.bind_repeats import superseded
from pipeline_eval.counting.key_columns import id_key, join_key
from pipeline_eval.counting.subquery import TRUTH
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.values import is_number, label_key
from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef
from pipeline_eval.query.scan import KeyColumn, Scan, render


def with_keys(scan: Scan, tables: Tables) -> Scan:
    """A scan that has all its other fields, with its key, its truth and the choice among its repeats."""
    engine, request = tables.engine, tables.request
    key, truth_key = _key_columns(tables)
    source, key = tables.source.with_key(_without_missing_ids(tables, key))
    truth, truth_key = tables.truth.with_key(truth_key) if tables.truth else (None, [])
    other_id = request.id if request.needs_repeated_ids and not request.id_is_key else None
    scan = replace(
        scan,
        source=source,
        truth=truth and engine.null_where_unjoined(truth, TRUTH),
        join=_join_pairs(tables, key, truth_key),
        key=key,
        truth_key=truth_key,
        other_id=id_key(engine, tables.find(other_id)).value if other_id else None,
    )
    if request.keeps_one_per_key and scan.time:  # Two rows of one key may differ in their id and still be alike.
        scan = replace(scan, superseded=superseded(tables, replace(scan, id=None)))
    return _with_truth_narrowed(scan, tables)


def _key_columns(tables: Tables) -> tuple[list[KeyColumn], list[KeyColumn]]:
    """The key's columns in the source, and in the truth if there is one."""
    engine, truth = tables.engine, tables.request.truth
    if not truth:
        return [id_key(engine, tables.source.require(name)) for name in tables.request.key], []
    options = {"loosely": truth.match == "loose", "composite": len(truth.key) > 1}
    pairs = [join_key(engine, ours, theirs, **options) for ours, theirs in _key_refs(tables)]
    return [ours for ours, _ in pairs], [theirs for _, theirs in pairs]


def _without_missing_ids(tables: Tables, key: list[KeyColumn]) -> list[KeyColumn]:
    """The source's key, with NULL for the values under `missing_ids`."""
    if not (ids := tables.request.missing_ids):
        return key
    dialect, columns = tables.dialect, []
    for column, ref in zip(key, map(tables.source.require, tables.request.key), strict=True):
        if ref.column.kind in ("number", "float", "float32"):
            value, listed = ref.sql, [label_key(each).replace(",", ".") for each in ids if is_number(each)]
        else:
            value, listed = f"TRIM({tables.engine.key_text(ref)})", list(map(dialect.literal, ids))
        kept = f"CASE WHEN {value} NOT IN ({', '.join(listed)}) THEN {column.value} END"
        columns.append(column._replace(value=kept) if listed else column)
    return columns


def _key_refs(tables: Tables) -> list[tuple[ColumnRef, ColumnRef]]:
    assert tables.truth and tables.request.truth
    names = tables.request.truth.key.items()
    return [(tables.source.require(ours), tables.truth.require(theirs)) for ours, theirs in names]


def _join_pairs(tables: Tables, key: list[KeyColumn], truth_key: list[KeyColumn]) -> list[tuple[str, str]]:
    """Pairs of expressions, on the source and on the truth, that must all be equal."""
    if not (truth := tables.request.truth):
        return []
    join = [(ours.value, theirs.value) for ours, theirs in zip(key, truth_key, strict=True)]
    if tables.dialect.joins_by_index and truth.match != "loose":
        join += [tables.engine.indexed_pair(ours, theirs) for ours, theirs in _key_refs(tables)]
    return join


def _with_truth_narrowed(scan: Scan, tables: Tables) -> Scan:
    """The scan with a truth that has each key's latest label, and whose keys are checked only where they join."""
    request = tables.request
    if not (request.truth and scan.truth):
        return scan
    whole = scan.truth
    wanted = whole if request.reports_unmatched_truth else render("truth_in_window", scan=scan, joined=False)
    if not request.truth.time:
        return replace(scan, checked_truth=wanted, whole_truth=whole)
    whole, wanted = _latest(scan, tables, request.truth.time, [whole, wanted])
    return replace(scan, truth=wanted, checked_truth=wanted, whole_truth=whole)


def _latest(scan: Scan, tables: Tables, column: str, truths: list[str]) -> list[str]:
    """Each of some parts of the truth as it was known at `as_of`."""
    assert tables.truth and tables.request.window.as_of
    ref, dialect = tables.truth.require(column), tables.dialect
    time = tables.time(ref)
    has_label = f"{scan.actual.sql} IS NOT NULL"
    if not tables.request.multilabel:
        label = tables.truth.require(tables.request.actual)
        has_label = f"LOWER(TRIM({dialect.cast(label.sql, 'TEXT')})) NOT IN ({MISSING_WORDS})"
    cure = "so it is not known whether that label is the latest. Fill it in with a `query`."
    tables.fault(f"{time.sql} IS NULL AND {has_label}", ref, f"is missing for some labels, {cure}")
    known = {
        "time": time.sql,
        "as_of": tables.moment(tables.request.window.as_of, time, round_up=False),
        "has_label": has_label,
        "values": [*(field.sql for field in scan.fields if field.from_truth), *scan.actual_flags.values()],
    }
    return [render("latest_labels", scan=scan, truth=truth, **known) for truth in truths]
