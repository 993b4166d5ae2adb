"""Write the SQL that reads rows with several labels. Whatever their shape, each label becomes a flag: 1 or 0."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pipeline_eval.counting.bind_models import BoundModels, ClassScores, class_scores, cutoff_sql, top_score
from pipeline_eval.counting.nested import (
    NO_LABEL,
    SEPARATOR,
    containing,
    distinct_texts,
    in_joined,
    labels_in,
    refuse_cut_off_lists,
    scores_in,
)
from pipeline_eval.counting.score_codes import watch_for_codes
from pipeline_eval.counting.subquery import Subquery
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.model import MODEL_NAMES, MOST_SCORED_CLASSES
from pipeline_eval.counts.read_labels import read_columns
from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.expressions import LOWEST, total
from pipeline_eval.query.request import Model
from pipeline_eval.query.scan import Fault, Field, ModelFields

_PAIRING = 10_000  # More than the most labels, so that one number can hold two counts of them.
_MOST_TEXTS = 1_000_000
_BIT = re.compile(r"-?[01](\.0*)?|true|false", re.IGNORECASE)
_LIST_MARKS = "[]'\""
_PRINTED_LIST = re.compile(r"\s*(\[.*\])?\s*", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


class _Flags(NamedTuple):
    """The labels of one column, or of one pattern of columns."""

    conditions: Mapping[str, str]  # By label as the data spells it, the condition that a row has it.
    known: str  # The condition that the row's labels are not missing.
    column: str
    complete: bool  # Whether it has a place for each of its labels, even for one that no row has.
    scores: Mapping[str, str] = {}
    bits: Mapping[str, str] = {}  # Where each label has a column of 0 and 1.
    size: str = ""  # The sum of those.


def bind_label_sets(tables: Tables) -> BoundModels:
    request, truth = tables.request, tables.truth or tables.source
    sides = [_flags(tables, truth, request.actual)]
    sides += [_predicted(tables, model, MODEL_NAMES[at]) for at, model in enumerate(request.models)]
    raw = [{*side.conditions, *side.scores} - {NO_LABEL} for side in sides]
    labels = read_columns(raw, replace(request.labels, positive=None))
    readings = [labels.actual, *labels.predictions]
    classes = request.labels.classes or [name for name in labels.classes if any(name in r.values() for r in readings)]
    _refuse_odd_labels(classes, sides, readings)

    def add_flags(
        table: Subquery, name: str, side: _Flags, reading: Mapping[Any, str | None]
    ) -> tuple[dict[str, str], str, str]:
        """Each label's flag, their sum, and the condition that they are known.

        A row with only `missing` labels has none.
        """
        has: dict[str | None, list[str]] = {}
        for label in side.conditions:
            has.setdefault(reading.get(label), []).append(label)
        values = [_has_any(side, has.get(label, [])) for label in classes]
        flags = table.add_columns(f"{name}_flag", values)
        size, known = side.size if sorted(values) == sorted(side.bits.values()) else total(flags), side.known
        if None in has and not side.complete:
            known += f" AND ({_has_any(side, has[None])} = 0 OR {size} > 0)"
        return dict(zip(classes, flags, strict=True)), size, known

    def counted(name: str, side: _Flags, known: str, pair: str) -> Field:
        return Field(name, f"CASE WHEN {known} THEN {pair} END", side.column, _pair, bool(tables.truth))

    actual, actual_size, labelled = add_flags(truth, "actual", sides[0], readings[0])
    models = []
    for name, side, reading in zip(MODEL_NAMES, sides[1:], readings[1:], strict=False):
        predicted, size, known = add_flags(tables.source, name, side, reading)
        found = total([f"{actual[label]} * {predicted[label]}" for label in classes])
        pair = counted(name, side, known, f"COALESCE({found}, 0) * {_PAIRING} + {size}")
        scores = {str(reading[label]): sql for label, sql in side.scores.items()}
        models.append(ModelFields(pair, scores=scores, flags=predicted))
    perfect = counted("actual", sides[0], labelled, f"{actual_size} * {_PAIRING + 1}")
    return BoundModels(perfect, actual, models)


def _has_any(side: _Flags, labels: Sequence[str]) -> str:
    """1 if a row has any of these labels. A column of 0 and 1 is taken as it is, which is much faster."""
    if len(labels) == 1 and side.bits:
        return side.bits[labels[0]]
    return f"CASE WHEN {' OR '.join(side.conditions[label] for label in labels) or '1 = 0'} THEN 1 ELSE 0 END"


def _pair(value: Any) -> tuple[int, int] | None:
    return None if value is None else divmod(int(value), _PAIRING)


def _refuse_odd_labels(classes: Sequence[str], sides: list[_Flags], readings: list[Mapping[Any, str | None]]) -> None:
    if not 0 < len(classes) <= MOST_SCORED_CLASSES:
        raise DataError(
            f"The rows have {len(classes):,} labels, and `multilabel` takes from 1 to {MOST_SCORED_CLASSES:,}. Check"
            " the columns and `separator`."
        )
    for side, reading in zip(sides, readings, strict=True):
        if side.complete and (absent := set(classes) - {reading[label] for label in side.conditions}):
            raise DataError(
                f"{side.column!r} has no place for the labels {listed(sorted(absent))}. Add those columns, or `rename`"
                " the labels, or list them under `missing`."
            )


def _predicted(tables: Tables, model: Model, name: str) -> _Flags:
    by_class = class_scores(tables, model, name) if model.scores else ClassScores({}, {})
    scores, numbers = by_class.sql, by_class.numbers
    if model.predicted:
        return _flags(tables, tables.source, model.predicted)._replace(scores=scores)
    top = top_score(tables, name, by_class)
    cutoffs, column = _cutoffs(model, [*scores]), model.columns[0]
    if model.cutoff is None and not tables.request.views.score_keys:  # Otherwise the counts of the scores tell.
        outside = total([f"CASE WHEN {score} NOT BETWEEN 0 AND 1 THEN 1 ELSE 0 END" for score in scores.values()])
        message = f"The scores in {column!r} are no probabilities, so the default cutoff does not apply. Give `cutoff`."
        tables.faults.append(Fault(f"{outside} > 0", top, message.replace("{}", "{ }")))
    elif not tables.request.views.score_keys:
        watch_for_codes(tables, [*scores.values()], column)
    conditions = {label: f"{sql} >= {cutoff_sql(cutoffs[label], numbers[label])}" for label, sql in scores.items()}
    return _Flags(conditions, f"{top} > {LOWEST}", column, complete=True, scores=scores)


def _cutoffs(model: Model, labels: list[str]) -> Mapping[str, float]:
    cutoff = model.cutoff
    if isinstance(cutoff, tuple) and len(cutoff) == len(labels):
        return dict(zip(labels, cutoff, strict=True))
    if isinstance(cutoff, Mapping) and cutoff.keys() == set(labels):
        return cutoff
    if isinstance(cutoff, Mapping | tuple):
        raise DataError(f"`cutoff` needs one number, or one for each of the {len(labels):,} labels: {listed(labels)}.")
    return dict.fromkeys(labels, model.band[0])


def _flags(tables: Tables, table: Subquery, name: str) -> _Flags:
    if tables.is_pattern(name):
        return _of_bits(tables, table, tables.matching(table, name), name)
    ref, classes = table.require(name), tables.request.labels.classes
    texts = [] if ref.column.kind in ("nested", "other") else _texts(tables, ref)
    refuse_cut_off_lists(ref, () if tables.request.separator else texts)
    as_lists = bool(texts) and not tables.request.separator and all(map(_PRINTED_LIST.fullmatch, texts))
    nested = ref.column.kind in ("nested", "other") or (
        as_lists and tables.dialect.nested and all(map(_is_json, texts))
    )
    conditions, known = labels_in(tables, ref) if nested else _in_text(tables, ref, texts, as_lists=as_lists)
    if (found := conditions.keys() - {NO_LABEL}) and all(map(_BIT.fullmatch, found)):
        if not (classes and nested):
            raise DataError(
                f"The column {ref.column.name!r} holds only 0 and 1, so it seems to have a place for each label. Save"
                " it as lists, in JSON if it is text, and name the labels in their order under `classes`."
            )
        return _of_bits(tables, table, scores_in(tables, ref, classes)[0], name)
    return _Flags(conditions, known, ref.column.name, complete=False)


def _of_bits(tables: Tables, table: Subquery, refs: Mapping[str, ColumnRef], name: str) -> _Flags:
    """From a column of 0 and 1 for each label. A row that lacks one of them has no known labels."""
    bits = table.add_columns(f"bit_{table.layers}", [_bit(tables, ref) for ref in refs.values()])
    (size,) = table.add_columns(f"bits_{table.layers}", [total(bits)])
    by_label = dict(zip(refs, bits, strict=True))
    conditions = {label: f"{bit} = 1" for label, bit in by_label.items()}
    return _Flags(conditions, f"{size} IS NOT NULL", name, complete=True, bits=by_label, size=size)


def _bit(tables: Tables, ref: ColumnRef) -> str:
    if ref.column.kind == "bool":
        return f"CASE WHEN {ref.sql} THEN 1 WHEN NOT {ref.sql} THEN 0 END"
    if ref.column.kind in ("text", "unknown"):
        text = f"LOWER(TRIM({tables.dialect.cast(ref.sql, 'TEXT')}))"
        bit = f"CASE WHEN {text} IN ('1', '1.0', 'true') THEN 1 WHEN {text} IN ('0', '0.0', 'false') THEN 0 END"
        other = f"{bit} IS NULL AND {text} NOT IN ({MISSING_WORDS})"
    else:
        number = ref.sql if ref.column.kind == "number" else tables.number_or_null(tables.number(ref))
        bit = tables.dialect.cast(f"ABS(SIGN({number}))", "INT")
        other = tables.dialect.is_no_bit.format(number)
    tables.fault(other, ref, "holds {}, and a label's column holds 0 or 1. Give scores as `scores`.")
    return bit


def _as_text(tables: Tables, ref: ColumnRef) -> str:
    return tables.dialect.as_text(ref.sql, ref.column.kind)


def _texts(tables: Tables, ref: ColumnRef) -> list[str]:
    """The distinct values of a column, other than empty ones."""
    found = [
        text for text in distinct_texts(tables.engine, _as_text(tables, ref), ref.relation, _MOST_TEXTS + 1) if text
    ]
    if len(found) > _MOST_TEXTS:
        raise DataError(f"The column {ref.column.name!r} has over {_MOST_TEXTS:,} sets of labels. Save them as lists.")
    return found


def _in_text(tables: Tables, ref: ColumnRef, texts: list[str], *, as_lists: bool) -> tuple[dict[str, str], str]:
    """For each label in joined text or printed lists, the condition that a row has it. And that it has a value."""
    dialect, text = tables.dialect, _as_text(tables, ref)
    if as_lists:
        return _in_printed_lists(dialect, text, texts), f"TRIM({text}) <> ''"
    separator = tables.request.separator or SEPARATOR
    conditions = in_joined(dialect, text, separator, {item for value in texts for item in value.split(separator)})
    # In a text file, a row without labels has an empty field.
    return conditions, "1 = 1" if ref.table.delimited and ref.column.kind == "text" else f"{ref.sql} IS NOT NULL"


def _in_printed_lists(dialect: Dialect, text: str, texts: list[str]) -> dict[str, str]:
    """From lists as Python prints them, ['a', 'b'], as NumPy does, ['a' 'b'], or as Spark does, [a, b]."""
    if all(re.fullmatch(r"[][,\s]*", _QUOTED.sub("", value)) for value in texts):
        quoted = {item for value in texts for item in _QUOTED.findall(value)}
        return containing(dialect, text, {item: re.sub(r"\\([\\'\"])", r"\1", item[1:-1]) for item in quoted})
    for mark in _LIST_MARKS:
        text, texts = f"REPLACE({text}, {dialect.literal(mark)}, '')", [value.replace(mark, "") for value in texts]
    numbers = all(re.fullmatch(r"[-0-9.\s]*", value) for value in texts)  # NumPy has only spaces between those.
    if numbers:
        text, texts = f"REPLACE({text}, {dialect.literal(chr(10))}, ' ')", [value.replace("\n", " ") for value in texts]
    separator = " " if numbers else ","
    return in_joined(dialect, text, separator, {item for value in texts for item in value.split(separator)})


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), list | None)
    except ValueError:
        return False
