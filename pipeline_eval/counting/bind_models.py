"""Write the SQL that reads the actual label and each model's output, for rows with one label."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pipeline_eval.counting.score_codes import score_or_null, watch_for_codes
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.model import ABSTAINED, CANDIDATE, MODEL_NAMES, MOST_SCORED_CLASSES
from pipeline_eval.counts.values import as_printed, canonical_text, float32
from pipeline_eval.engines.base import ParsedColumn
from pipeline_eval.errors import DataError
from pipeline_eval.query.dialects import Dialect, double
from pipeline_eval.query.expressions import LOWEST, first_where, greatest, total
from pipeline_eval.query.request import Model
from pipeline_eval.query.scan import Field, ModelFields

_SIDES = {None: None, 0: False, 1: True, 2: ABSTAINED}


class BoundModels(NamedTuple):
    """The fields of a Scan that hold labels and scores."""

    actual: Field
    actual_flags: Mapping[str, str]
    models: list[ModelFields]


class ClassScores(NamedTuple):
    """A model's score for each class, by the class's canonical text."""

    sql: dict[str, str]  # Computed once for each row, with NULL for NaN.
    numbers: dict[str, ParsedColumn]  # The columns that they are read from.
    is_sparse: bool = False  # Whether a row may leave classes out, as a map may.


def bind_models(tables: Tables) -> BoundModels:
    actual = tables.field("actual", (tables.truth or tables.source).require(tables.request.actual))
    return BoundModels(actual, {}, [_model(tables, model, at) for at, model in enumerate(tables.request.models)])


def _model(tables: Tables, model: Model, position: int) -> ModelFields:
    name = MODEL_NAMES[position]
    labels = _labels(tables, model.predicted, name) if model.predicted else None
    if model.score:
        ref = tables.source.require(model.score)
        number = tables.number(ref)
        score = tables.field("score" if position == CANDIDATE else f"{name}_score", ref, score_or_null(tables, number))
        if labels:
            return ModelFields(labels, score)
        side = Field(
            name, _side_of_cutoff(tables.dialect, f"pe_{score.name}", model, number), decode=_SIDES.__getitem__
        )
        return ModelFields(side, score, by_cutoff=_side_of_cutoff(tables.dialect, f"({score.sql})", model, number))
    if not model.scores:
        assert labels
        return ModelFields(labels)
    by_class = class_scores(tables, model, name)
    scores, top = by_class.sql, top_score(tables, name, by_class)
    if not labels:
        watch_for_codes(tables, [top], model.columns[0])
    # Of equal scores the first wins, as with NumPy's argmax.
    highest, classes = first_where([(f"{score} = {top}", at) for at, score in enumerate(scores.values())]), list(scores)
    predicted = Field(name, highest, model.columns[0], lambda at: None if at is None else classes[int(at)])
    return ModelFields(labels or predicted, scores=scores, top=top, by_highest=not labels)


def top_score(tables: Tables, name: str, scores: ClassScores) -> str:
    """A row's highest score, or LOWEST if it has none or has a gap. A class that a map leaves out is no gap."""
    values = list(scores.sql.values())
    if scores.is_sparse:
        whole = tables.dialect.unless_nan(total([f"COALESCE({number.sql}, 0e0)" for number in scores.numbers.values()]))
        values = [f"COALESCE({value}, {LOWEST})" for value in values]
    else:
        whole = total(values)
    top = f"CASE WHEN {whole} IS NULL THEN {LOWEST} ELSE {greatest(tables.dialect, values)} END"
    return tables.source.add_columns(f"{name}_top", [top])[0]


def _labels(tables: Tables, column: str, name: str) -> Field:
    ref, dialect = tables.source.require(column), tables.dialect
    field = tables.field(name, ref)
    if not (pattern := tables.request.extract):
        return field
    found = dialect.extract.format(dialect.as_text(ref.sql, ref.column.kind), dialect.literal(pattern))
    sql = dialect.exact_text.format(f"CASE WHEN {ref.sql} IS NOT NULL THEN COALESCE({found}, '') END")
    return field._replace(sql=sql, decode=lambda label: None if label is None else canonical_text(label) or ABSTAINED)


def _side_of_cutoff(dialect: Dialect, score: str, model: Model, number: ParsedColumn) -> str:
    """One of _SIDES."""
    low, high = (cutoff_sql(cutoff, number) for cutoff in model.band)
    if low == high:
        return dialect.at_least.format(score, high)
    return f"CASE WHEN {score} >= {high} THEN 1 WHEN {score} < {low} THEN 0 WHEN {score} < {high} THEN 2 END"


def class_scores(tables: Tables, model: Model, name: str) -> ClassScores:
    source, scores, is_sparse = tables.source, model.scores, False
    if isinstance(scores, Mapping):
        refs = {label: source.require(column) for label, column in scores.items()}
    elif tables.is_pattern(str(scores)):
        refs = tables.matching(source, str(scores))
    else:
        from pipeline_eval.counting.nested import scores_in

        refs, is_sparse = scores_in(tables, source.require(str(scores)), tables.request.labels.classes)
    if not (1 if tables.request.multilabel else 2) <= len(refs) <= MOST_SCORED_CLASSES:
        raise DataError(
            f"`scores` has {len(refs):,} of the classes, and takes from 2 to {MOST_SCORED_CLASSES:,}. For the score of"
            " one class, use `score`."
        )
    numbers = [tables.number(ref) for ref in refs.values()]
    added = source.add_columns(f"{name}_score", [score_or_null(tables, number) for number in numbers])
    return ClassScores(dict(zip(refs, added, strict=True)), dict(zip(refs, numbers, strict=True)), is_sparse)


def cutoff_sql(cutoff: float, score: ParsedColumn) -> str:
    """For a 32-bit score, the double that it must reach for its printed value to reach the cutoff."""
    if score.kind != "float32":
        return double(cutoff)
    nearest = float32(cutoff)
    return double(nearest if as_printed(nearest) >= cutoff else math.nextafter(nearest, math.inf))
