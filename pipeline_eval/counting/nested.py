"""Read a column that holds a value for each class: a list, a map or a record."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pipeline_eval.counting.nested_column import NestedColumn
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.model import MOST_SCORED_CLASSES
from pipeline_eval.counts.values import canonical_text, column_key, sort_key
from pipeline_eval.engines.base import ColumnRef, Engine
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.nested_values import Value
from pipeline_eval.query.paths import spelled
from pipeline_eval.query.scan import render
from pipeline_eval.query.shapes import JSON

SEPARATOR = "\x1f"  # No label holds it.
_MOST_SPELLINGS = 10 * MOST_SCORED_CLASSES
NO_LABEL = ""  # Stands for an item such as NaN, which is missing.
# The fields of a list's records, each in order of preference.
_LABEL_FIELDS = ("label", "class", "name")
_SCORE_FIELDS = ("score", "probability", "prob", "confidence")


def scores_in(tables: Tables, ref: ColumnRef, classes: Sequence[str]) -> tuple[dict[str, ColumnRef], bool]:
    """Each class's score within a column, by the class's canonical text. And whether a row may leave classes out."""
    column = _opened(tables, ref)
    value, shape, is_sparse = column.value, column.value.shape, True
    if shape.form == "list" and (shape.parts["item"].form == "record" or column.first_is(value.item(0), "map")):
        scores = _by_label(column)
    elif shape.form == "list" or shape.is_vector:
        scores, is_sparse = _by_position(column, classes), False
    elif shape.form == "map":
        keys = _distinct_in_each_row(column, value.keys(), value.keys().each())
        scores = {key: entry for key in keys if (entry := value.entry(key))}
    elif shape.form == "record":
        scores = {name: value.field(name) for name in shape.parts}
    else:
        column.refuse("holds no score for each class. Give a pattern such as p_*, or use `score` for one class.")
    if any(score.shape.form not in ("plain", "json") for score in scores.values()):
        column.refuse("holds lists or records in the place of scores. Give a path to the scores.")
    order = {label: at for at, label in enumerate(classes)}
    spellings = _one_spelling_each(column, scores)
    labels = sorted(spellings, key=lambda label: order.get(label, len(order)))
    parts = [(column.name + spelled(label), scores[spellings[label]]) for label in labels]
    refs = [column.part(name, _score(score), score) for name, score in parts]
    return dict(zip(labels, tables.side_of(ref).computed(refs), strict=True)), is_sparse


def labels_in(tables: Tables, ref: ColumnRef) -> tuple[dict[str, str], str]:
    """For each label in a column of lists, the condition that a row has it. And the condition that a row has a list."""
    column, dialect = _opened(tables, ref), tables.dialect
    value = column.value
    if value.shape.form != "list" or value.each().shape.form not in ("plain", "json"):
        column.refuse("holds no lists of labels. Give a path to such a list, or give scores as `scores`.")
    items = _distinct(column, value, value.each())
    if value.syntax.has_text:
        texts = value.syntax.loops.texts.format(list=value.sql, text=value.each().text)
        (listing,) = tables.side_of(ref).computed([ref._replace(sql=texts)])
        return containing(dialect, listing.sql, {item: item for item in items}, value.syntax.has_text), value.present
    mark = dialect.literal(SEPARATOR)
    joined = value.syntax.loops.joined.format(list=value.sql, text=value.each().text, mark=mark)
    (text,) = tables.side_of(ref).computed([ref._replace(sql=f"COALESCE({joined}, '')")])
    return in_joined(dialect, text.sql, SEPARATOR, items), value.present


def refuse_cut_off_lists(ref: ColumnRef, texts: Iterable[str]) -> None:
    """One list without its end would have all of a column's lists read as single labels."""
    bracketed = [text for text in map(str.strip, texts) if text.startswith("[")]
    cut = [text for text in bracketed if not text.endswith("]")]
    if cut and (len(cut) < len(bracketed) or any(text[1:2] in ("'", '"') for text in cut)):
        cure = "Write it whole, or leave its rows out with `where`. If the column holds no lists, give `separator`."
        problem = f"holds {listed([min(cut)])}, a list that is cut off before its end."
        raise DataError(ref.table.about(ref.column.name, f"{problem} {cure}"))


def in_joined(dialect: Dialect, text: str, separator: str, items: Iterable[str]) -> dict[str, str]:
    """For the label of each item, by its canonical text, the condition that some joined text has it."""
    mark = dialect.literal(separator)
    padded = dialect.concat.format(mark, text, mark)
    return containing(dialect, padded, {separator + item + separator: item for item in items})


def containing(dialect: Dialect, text: str, labels: Mapping[str, str], test: str = "") -> dict[str, str]:
    """By each label's canonical text, the condition that a text holds one of the pieces that stand for it.

    With a `test` of its own, the text may be a list of texts.
    """
    spellings: dict[str, list[str]] = {}
    for piece in sorted(labels):
        if labels[piece].strip():
            label = canonical_text(labels[piece]) or NO_LABEL
            spellings.setdefault(label, []).append((test or dialect.contains).format(text, dialect.literal(piece)))
    return {label: " OR ".join(conditions) for label, conditions in spellings.items()}


def distinct_texts(engine: Engine, text: str, relation: str, most: int) -> list[str]:
    """Some text's different values in a relation, told apart by their characters. NULL counts towards `most` only."""
    dialect = engine.dialect
    query = render("distinct", value=dialect.exact_text.format(text), relation=relation, most=most, dialect=dialect)
    found = [value for (value,) in engine.fetch_all(query) if value is not None]
    return [value if isinstance(value, str) else bytes(value).decode() for value in found]


def _opened(tables: Tables, ref: ColumnRef) -> NestedColumn:
    """The column as a list, a map or a record if it is one, which is computed once for each row."""
    side = tables.side_of(ref)
    column = side.nested(ref).opened().settled()
    value = column.value
    if value.sql == ref.sql and not value.guards:
        return column
    whole, there = side.computed([ref._replace(sql=value.sql), ref._replace(sql=value.guarded("1"))])
    guards = (f"{there.sql} IS NOT NULL",) if value.guards else ()
    return replace(column, origin=whole, value=replace(value, sql=whole.sql, guards=guards))


def _by_position(column: NestedColumn, classes: Sequence[str]) -> dict[str, Value]:
    value = column.value
    length = len(classes) or int(column.first(value.length, f"{value.present} AND {value.length} > 0") or 0)
    if not 0 < length <= MOST_SCORED_CLASSES:
        column.refuse(f"holds lists of {length:,} scores, and may hold from 1 to {MOST_SCORED_CLASSES:,}.")
    if length == 1 and column.first_is(value.item(0), "list"):
        column.refuse(f"holds lists within lists. Give a path to the scores, as in {column.name}[0].")
    expected = f"`classes` names {length:,}" if classes else f"another row has {length:,}"
    column.fault(
        f"{value.present} AND COALESCE({value.length}, -1) <> {length}",
        f"holds a list of length {{}}, but {expected}. Give one value for each class, in the order of `classes`.",
        shown=value.length,
    )
    return {label: value.item(at) for at, label in enumerate(classes or map(str, range(length)))}


def _by_label(column: NestedColumn) -> dict[str, Value]:
    """From a list of records, which may have another order and other classes in each row."""
    value, item = column.value, column.value.each()
    if item.shape == JSON:
        keys = value.item(0).as_map().keys()
        names = _distinct(column, keys, keys.each())
    else:
        names = list(item.shape.parts)
    fields = {column_key(name): name for name in names}
    label, score = (
        next((item.step(fields[name]) for name in wanted if name in fields), None)
        for wanted in (_LABEL_FIELDS, _SCORE_FIELDS)
    )
    if not (label and score and {label.shape.form, score.shape.form} <= {"plain", "json"}):
        column.refuse(f"holds records with the fields {listed(names)}. Each needs a plain `label` and `score`.")
    slots = {"list": value.sql, "text": label.text, "value": score.sql}
    value = replace(value, guards=())  # Without a list, nothing is found. Outside a CASE, engines share the loops.
    return {
        text: value.to(value.syntax.loops.lookup.format(**slots, wanted=value.dialect.literal(text)), score.shape)
        for text in _distinct_in_each_row(column, value, label)
    }


def _distinct_in_each_row(column: NestedColumn, items: Value, label: Value) -> list[str]:
    """The labels in a list, of which no row may have one twice."""
    different = items.syntax.loops.distinct.format(list=items.sql, text=label.text)
    column.fault(
        f"{column.value.present} AND COALESCE({different}, 0) <> COALESCE({items.length}, -1)",
        "names a class twice in one row, or has a score without a class. Give each class once.",
    )
    return _distinct(column, items, label)


def _distinct(column: NestedColumn, items: Value, label: Value) -> list[str]:
    """The different texts of a label, over all items of a list in all rows."""
    text = items.dialect.cast(_scalar_or_mark(label, SEPARATOR), "TEXT")
    relation = f"(SELECT {items.sql} AS pe_list FROM {column.origin.relation} WHERE {items.present}) AS pe_lists"
    rows = items.syntax.loops.rows.format(list="pe_lists.pe_list", text=text, relation=relation)
    texts = distinct_texts(column.engine, "pe_texts.pe_value", f"({rows}) AS pe_texts", _MOST_SPELLINGS + 1)
    if len(texts) >= _MOST_SPELLINGS:
        column.refuse(f"holds over {MOST_SCORED_CLASSES:,} different labels, which is the most. Check the column.")
    if any(SEPARATOR in text for text in texts):
        column.refuse("holds lists or records in the place of labels. Give a path to the labels, or use `scores`.")
    return sorted(texts, key=lambda text: (sort_key(canonical_text(text)), text))


def _score(value: Value) -> str:
    """JSON that turns out to be a list or a record gives text that is no number, so it is not taken for missing."""
    return value.scalar if value.syntax.prints_nested else _scalar_or_mark(value, "[...]")


def _scalar_or_mark(value: Value, mark: str) -> str:
    """A plain value, or a mark where JSON turns out to be more."""
    if value.shape != JSON:
        return value.scalar
    return f"CASE WHEN {value.is_json('list', 'map')} THEN {value.dialect.literal(mark)} ELSE {value.scalar} END"


def _one_spelling_each(column: NestedColumn, scores: Mapping[str, Value]) -> dict[str, str]:
    """By each class's canonical text, how the column spells it."""
    spellings: dict[str, str] = {}
    for text in scores:
        if (label := canonical_text(text)) is None:
            column.refuse("has a score without a class. Name each class.")
        if spellings.setdefault(label, text) != text:
            column.refuse(f"spells one class both {spellings[label]!r} and {text!r}. Use one spelling.")
    return spellings
