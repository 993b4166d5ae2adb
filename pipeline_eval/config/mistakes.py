"""Finds the keys of a gate that are absent or at odds with one another."""

from collections.abc import Iterator

from pipeline_eval.config.model_mistakes import model_mistakes
from pipeline_eval.config.notify import message_mistakes
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.counts.labels import EXCLUDE
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.values import column_key, label_key
from pipeline_eval.errors import GateError, first_lines, nearest
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.outputs.wrong_rows import DEFAULT_MOST, ENDINGS, MOST, ending_of
from pipeline_eval.query.request import MATRIX_COLUMNS, Source, self_comparisons
from pipeline_eval.storage.options import storage_mistake

MOST_SLICE_COLUMNS = 24
_MOST_SHOWN = 50
_TIME_KEYS = ("window", "start", "end", "matures_after", "as_of", "preview")
_NEED_ROWS = ("score", "scores", "champion", "truth", "multilabel", "weight", "id", "cluster", "sampled_by")
Mistakes = Iterator[tuple[str, str]]  # Each with the key, or the text of the rule, to point at.


def refuse_mistakes(raw: RawSettings, delivery: DeliverySettings, *, judging: bool, reading: bool) -> None:
    """Raise all of a gate's mistakes at once."""
    if mistakes := mistakes_of(raw, delivery, judging=judging, reading=reading):
        raise GateError(delivery.hide("\n".join(first_lines(mistakes, _MOST_SHOWN))))


def mistakes_of(raw: RawSettings, delivery: DeliverySettings, *, judging: bool, reading: bool) -> list[str]:
    """Each with its file and line. They may still hold secrets."""
    found = [*_absent(raw, judging=judging, reading=reading), *_at_odds(raw, delivery.name)] if raw.readable else []
    return [*raw.mistakes, *(raw.placed(key, mistake) for key, mistake in found)]


def _absent(raw: RawSettings, *, judging: bool, reading: bool) -> Mistakes:
    given = raw.values
    if reading and "source" not in given:
        yield "", "`source` is missing: name the file or the table that holds the predictions."
    if "actual" not in given:
        yield "", "`actual` is missing: name the column of actual labels."
    if not given.keys() & {"predicted", "score", "scores"}:
        yield "score", "Give one of `predicted`, a column of labels, `score` and `scores`."
    if judging and not given.get("rules"):
        cure = "Add `rules` or --rule, such as 'fnr <= 5%'; or use `report` for figures alone."
        yield "rules", f"There is no rule to check. {cure}"


def _at_odds(raw: RawSettings, shown_name: str) -> Mistakes:
    given, get = raw.values, raw.get
    if raw.models[0].columns:
        yield from model_mistakes(raw)
        yield from self_comparisons(None if get("truth") else get("actual"), raw.models)
    if get("history") and get("name", shown_name) != shown_name:
        cause = "`name` holds a secret, which is hidden, so the history could not tell this gate from others."
        yield "name", f"{cause} Take it from a variable that is not named like a key, a token or a password."
    has_label_times = get("truth") and get("truth").time
    for key in _TIME_KEYS:
        if key in given and "time" not in given and not (key == "as_of" and has_label_times):
            yield key, f"`{key}` needs `time`, the column that places a row in time."
    if "window" in given and ("start" in given or "end" in given):
        yield "window", "Give `window`, or `start` and `end`, but not both."
    if get("truth") and not get("truth").key:
        yield "truth", "`key` names no column. Name the columns to join on, as with --truth-key id."
    if get("repeats") in ("latest", "first") and "time" not in given:
        yield "repeats", f"`repeats: {get('repeats')}` needs `time`, the column that places a row in time."
    if get("repeats") in ("latest", "first") and not given.keys() & {"truth", "id"}:
        yield "repeats", "`repeats` needs `truth` or `id`, which say what rows are about the same case."
    if get("email") and not get("email").to:
        yield "email", "`to` names no recipient."
    yield from message_mistakes(get("email"), get("notify", ()), has_history="history" in given)
    for key, source in (("source", get("source")), ("truth", raw.truth_source)):
        if source and (mistake := _source_mistake(source)):
            yield key, mistake
    if get("champion") and not get("champion").columns:
        yield "champion", "`champion_cutoff` needs a `champion` with `score` or `scores`."
    yield from _sample_and_preview_mistakes(raw)
    yield from _wrong_rows_mistakes(raw)
    yield from _matrix_mistakes(raw)
    yield from _rule_mistakes(raw)
    yield from _label_mistakes(raw)


def _source_mistake(source: Source) -> str | None:
    named = [key for key in ("path", "frame", "table", "query") if getattr(source, key) is not None]
    if len(named) != 1:
        both = f", not both {' and '.join(named)}" if named else ""
        return f"A source needs one of `path`, `table` and `query`{both}."
    if (source.url or source.connection is not None) and named[0] in ("path", "frame"):
        return f"A source with a `url` or a connection needs `table` or `query`, not a {named[0]}."
    if (source.columns or source.format == "matrix") and (
        source.url or source.connection is not None or named[0] in ("frame", "table")
    ):
        return "`columns` and `format: matrix` are for files. Leave them out for a table or a frame."
    if len(set(map(column_key, source.columns))) < len(source.columns):
        return "`columns` has one name twice."
    return storage_mistake(source.path or "", source.storage, iceberg=source.format == "iceberg")


def _sample_and_preview_mistakes(raw: RawSettings) -> Mistakes:
    get, strata = raw.get, raw.get("sampled_by", ())
    if strata and get("no_actual", EXCLUDE) != EXCLUDE:
        yield (
            "no_actual",
            "Under `sampled_by` a row without a label was not reviewed, so `no_actual` cannot give it a class.",
        )
    if not get("truth") and column_key(get("actual", "")) in {column_key(part.column) for part in strata}:
        yield "sampled_by", "`sampled_by` names the actual labels. Name what was known when the sample was drawn."
    if get("multilabel") and ByValue("predicted") in strata:
        yield "sampled_by", "Under `multilabel` a row has no one predicted class. Name the columns of the strata."
    if get("preview") and get("multilabel"):
        yield "preview", "`preview` is for rows with one label, so it cannot go with `multilabel`."
    if get("preview") and not raw.values.keys() & {"window", "end", "matures_after"}:
        yield "preview", "`preview` is about rows that are too new to judge. Say which those are with `matures_after`."


def _wrong_rows_mistakes(raw: RawSettings) -> Mistakes:
    if (place := raw.get("errors")) and ending_of(place) not in ENDINGS:
        yield "errors", "`errors` must end in .parquet, .csv or .jsonl, which says how to write the rows."
    if not 1 <= raw.get("max_errors", DEFAULT_MOST) <= MOST:
        yield "max_errors", f"`max_errors` must be from 1 to {MOST:,}."


def _matrix_mistakes(raw: RawSettings) -> Mistakes:
    if raw.truth_source and raw.truth_source.format == "matrix":
        yield "truth", "A saved matrix has no rows to join, so it cannot be the `truth`."
    if raw.get("source") and raw.get("source").format == "matrix":
        others = [key for key in MATRIX_COLUMNS if raw.get(key, key) != key]
        for key in [*others, *filter(raw.get, _NEED_ROWS)]:
            yield key, f"A saved matrix has only classes and counts, so `{key}` cannot go with it. Leave it out."


def _rule_mistakes(raw: RawSettings) -> Mistakes:
    given, rules = raw.values, raw.rules
    for rule in rules:
        if rule.metric.scope == "scores" and not given.keys() & {"score", "scores"}:
            yield rule.text, f"The rule {rule.text!r} needs `score`, a column of scores."
        if rule.metric.scope == "costs" and "costs" not in given:
            yield rule.text, f"The rule {rule.text!r} needs `costs`, such as {{fraud -> legit: 100}}."
        if rule.metric.scope == "keys" and "truth" not in given:
            if rule.metric.name != "repeated_keys":
                yield rule.text, f"The rule {rule.text!r} needs `truth`, a table of actual labels to join."
            elif "id" not in given:
                yield rule.text, f"The rule {rule.text!r} needs `truth` or `id`, whose keys it counts."
        if rule.confidence and rule.op == "==":
            cure = "Use <= or >=, or give it `confidence: none`."
            yield rule.text, f"The rule {rule.text!r} cannot be shown with confidence. {cure}"
    parts = {*raw.get("slices", ()), *raw.get("required_slices", ()), *(part for rule in rules for part in rule.by)}
    if len(parts) > MOST_SLICE_COLUMNS:
        yield "slices", f"The gate slices by {len(parts)} columns, and the most is {MOST_SLICE_COLUMNS}."


def _label_mistakes(raw: RawSettings) -> Mistakes:
    get, classes = raw.get, raw.get("classes", ())
    known = set(map(label_key, classes))
    if len(known) < len(classes):
        yield "classes", "`classes` names a class twice."
    if both := known & set(map(label_key, get("missing", ()))):
        yield "missing", f"{min(both)!r} is listed under both `classes` and `missing`."
    named = [(key, get(key)) for key in ("no_actual", "no_prediction") if get(key) != EXCLUDE]
    named += [("costs", label) for pair in get("costs", {}) for label in pair]
    for key, label in named if known else ():
        if label is not None and label_key(label) not in known:
            yield key, f"`{key}` names {label!r}, which is not among `classes`. {nearest(label, classes)}"
