"""Every key of the gate file. The loader, the flags, the keywords and the JSON Schema all come from here."""

import os
from collections.abc import Mapping
from typing import Any

from pipeline_eval.config import scalars as is_a
from pipeline_eval.config.connect_args import CONNECT_ARGS
from pipeline_eval.config.history import HISTORY
from pipeline_eval.config.notify import NOTIFY, WHEN
from pipeline_eval.config.shapes import (
    Key,
    ListOf,
    ListOrMap,
    ListOrNone,
    Location,
    MapOf,
    OneOrEach,
    PythonObject,
    Record,
    choice,
)
from pipeline_eval.counts.slices import parse_slice, slice_key
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.errors import GateError
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.outputs.settings import Email
from pipeline_eval.paths import is_database_url
from pipeline_eval.query.request import Model, Source, Truth
from pipeline_eval.rules.rule import Rule, Waiver


def _short_source(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, str) and is_database_url(value):
        return {"url": value}
    if isinstance(value, str | os.PathLike):
        return {"path": value}
    if not isinstance(value, Mapping):
        return {"frame": value}
    # A mapping of arrays is data, even if a column is called `table`.
    has_text = any(isinstance(item, str | os.PathLike) for item in value.values())
    return None if has_text or not value or "connection" in value or "frame" in value else {"frame": value}


def model_of(keys: Mapping[str, Any]) -> Model:
    """From a model's keys. A list of score columns names them after their classes."""
    scores, cutoff = keys.get("scores"), keys.get("cutoff")
    if isinstance(scores, tuple):
        scores = scores[0] if len(scores) == 1 else {canonical_text(name) or name: name for name in scores}
    return Model(keys.get("predicted"), keys.get("score"), scores, cutoff)


def _champion(keys: dict[str, Any], _: Location) -> Model:
    if not (model := model_of(keys)).columns:
        raise ValueError("a column of labels, or a mapping with `predicted`, `score` or `scores`.")
    return model


def _rule(keys: dict[str, Any], _: Location) -> Rule:
    rule: Rule = keys.pop("rule")._replace(waivers=keys.pop("waive", ()), **keys)
    if rule.confidence and rule.metric.kind == "count":
        raise GateError(f"The rule {rule.text!r} is on a count, which is exact. `confidence` is for ratios and means.")
    sliced = {slice_key(part) for part in rule.by}
    waived = [name for waiver in rule.waivers for name in waiver.slice]
    if stray := [name for name in waived if slice_key(parse_slice(name)) not in sliced]:
        raise GateError(f"The rule {rule.text!r} is not `by` {stray[0]}, so its waiver cannot name that slice.")
    return rule


def _mapping_or(key: str) -> Any:
    return lambda value: None if isinstance(value, Mapping) else {key: value}


_SCORES = OneOrEach(is_a.COLUMN, is_a.LABEL, "{cat: p_cat, dog: p_dog}")
_CUTOFF = OneOrEach(is_a.NUMBER, is_a.LABEL, "{spam: 0.3, hate: 0.6}")
_FORMAT = choice("csv", "tsv", "parquet", "json", "jsonl", "arrow", "xlsx", "matrix", "delta", "iceberg")
SOURCE = Record(
    {
        "path": Key(is_a.TEXT, "a file, a folder, a glob, or - for standard input"),
        "url": Key(is_a.TEXT, "a SQLAlchemy URL, or sc://… for Spark Connect"),
        "table": Key(is_a.TEXT, "a table on the url"),
        "query": Key(is_a.SQL, "a SELECT in the engine's own SQL"),
        "format": Key(_FORMAT, "the format, where the file's name does not say; matrix for a saved confusion matrix"),
        "columns": Key(ListOf(is_a.COLUMN), "the names of the columns of a file without a header"),
        "sheet": Key(is_a.TEXT, "the sheet of a workbook"),
        "encoding": Key(is_a.ENCODING, "for text that is not UTF-8, UTF-16 or Windows-1252"),
        "decimal": Key(choice(".", ","), "the decimal mark, where numbers like 1,234 leave it open"),
        "time_format": Key(is_a.TEXT, "the strptime format of times, such as %d/%m/%Y"),
        "storage": Key(MapOf(is_a.TEXT, is_a.TEXT, "{aws_region: eu-west-1}"), "options for object storage"),
        "connect_args": CONNECT_ARGS,
        "connection": Key(PythonObject(), "an open connection"),
        "frame": Key(PythonObject(), "a frame"),
    },
    lambda keys, location: Source(**keys, folder=location.folder),
    short=_short_source,
)
TRUTH = Record(
    {
        "source": Key(SOURCE, "where the actual labels are"),
        "key": Key(ListOrMap(is_a.COLUMN), "the columns to join on, or each with its name in the truth; or line"),
        "time": Key(is_a.COLUMN, "when a label was given; then a key's label is its latest up to `as_of`"),
        "match": Key(choice("exact", "loose"), "whether keys that differ only in spelling, as 099 and 99, are one"),
    },
    lambda keys, _: Truth(**keys),
    required=("source", "key"),
)
_CHAMPION = Record(
    {
        "predicted": Key(is_a.COLUMN, "the live model's labels"),
        "score": Key(is_a.COLUMN, "the live model's scores"),
        "scores": Key(_SCORES, "the live model's score for each class"),
        "cutoff": Key(_CUTOFF, "the live model's cutoff"),
    },
    _champion,
    short=_mapping_or("predicted"),
)
_WAIVER = Record(
    {
        "until": Key(is_a.DAY, "the waiver's last day"),
        "owner": Key(is_a.TEXT, "who answers for it"),
        "reason": Key(is_a.TEXT, "why the rule may be broken"),
        "slice": Key(MapOf(is_a.TEXT, is_a.LABEL, "{region: EU}"), "the slices that it covers; default: all"),
    },
    lambda keys, _: Waiver(**keys),
    required=("until", "owner", "reason"),
)
_RULE = Record(
    {
        "rule": Key(is_a.RULE, "METRIC OP BOUND [by SLICE], such as fnr <= 5% by region"),
        "confidence": Key(is_a.CONFIDENCE, "pass or fail only where one-sided bounds at this level show it"),
        "min_support": Key(is_a.WHOLE, "skip slices and classes whose denominator has fewer rows"),
        "severity": Key(choice("block", "warn"), "a warning never changes the verdict"),
        "waive": Key(ListOf(_WAIVER), "let the rule be broken until a date"),
    },
    _rule,
    required=("rule",),
    short=_mapping_or("rule"),
)
_EMAIL = Record(
    {
        "to": Key(ListOf(is_a.ADDRESS), "the recipients"),
        "from": Key(is_a.ADDRESS, "the sender"),
        "when": Key(WHEN, "which runs are mailed; default: always"),
    },
    lambda keys, _: Email(keys["to"], keys["from"], keys.get("when", "always")),
    required=("to", "from"),
)
_SLICE_VALUES = MapOf(is_a.SLICE, ListOf(is_a.LABEL), "{region: [EU, US]}")

GATE = Record(
    {
        "extends": Key(is_a.LOCAL_PATH, "another gate file, on top of whose keys these act as flags do"),
        "name": Key(is_a.TEXT, "the gate's name in reports and in the history; default: the file's"),
        "owner": Key(is_a.TEXT, "who answers for the gate"),
        "meta": Key(MapOf(is_a.TEXT, is_a.NOTE, "{commit: 4f2a91c}"), "notes to keep with the run"),
        "source": Key(SOURCE, "where the predictions are"),
        "where": Key(is_a.SQL, "a filter on the source, in which :name is a value from `vars`"),
        "vars": Key(MapOf(is_a.TEXT, is_a.VARIABLE, "{version: v7}"), "values for `where` and `query`"),
        "timeout": Key(is_a.TIMEOUT, "how long a query may run; default: 1h"),
        "time": Key(is_a.COLUMN, "the column that places a row in time"),
        "window": Key(is_a.DAYS, "the latest whole, mature days, such as 7d"),
        "start": Key(is_a.MOMENT, "the first moment of the window"),
        "end": Key(is_a.MOMENT, "the moment before which the window ends"),
        "matures_after": Key(is_a.DELAY, "leave out rows newer than this, such as 30d"),
        "as_of": Key(is_a.MOMENT, "the moment that the gate looks back from; default: now"),
        "preview": Key(is_a.DAYS, "warn early from the latest days, whose labels have not come, such as 7d"),
        "timezone": Key(is_a.ZONE, "the zone of days, and of times that have none; default: UTC"),
        "truth": Key(TRUTH, "another table that holds the actual labels"),
        "repeats": Key(choice("latest", "first", "all"), "which of the predictions that share a key or an id count"),
        "missing_ids": Key(ListOrNone(is_a.LABEL), "values of the key or id that stand for no case, as 0 may; or none"),
        "actual": Key(is_a.COLUMN, "the actual labels"),
        "predicted": Key(is_a.COLUMN, "the predicted labels"),
        "score": Key(is_a.COLUMN, "the scores of the positive class"),
        "scores": Key(_SCORES, "a score for each class: a pattern such as p_*, columns, or a column of lists or maps"),
        "cutoff": Key(_CUTOFF, "a score at or above this is positive, or two to abstain between; default: 0.5"),
        "extract": Key(is_a.PATTERN, "a pattern whose group is the label within a predicted text; no match abstains"),
        "abstain": Key(ListOf(is_a.LABEL), "predictions that are no answer"),
        "ordered": Key(is_a.SWITCH, "the classes have the order of `classes`, or else of their numbers"),
        "multilabel": Key(is_a.SWITCH, "a row has several labels: as a list, joined text, or 0/1 columns such as y_*"),
        "separator": Key(is_a.SEPARATOR, "what joins the labels of a row, under `multilabel`"),
        "champion": Key(_CHAMPION, "the live model's predictions for the same rows"),
        "positive": Key(is_a.LABEL, "the class that rules such as fnr <= 5% are about"),
        "classes": Key(ListOf(is_a.LABEL), "all classes, in order; any other label is an error"),
        "missing": Key(ListOf(is_a.MISSING), "spellings that mean that there is no label"),
        "missing_scores": Key(ListOrNone(is_a.NUMBER), "numbers that stand for no score, such as -1; or none"),
        "rename": Key(MapOf(is_a.LABEL, is_a.LABEL, "{chargeback: fraud}"), "labels to read as other labels"),
        "no_actual": Key(is_a.LABEL, "for a row without a label: exclude, or the class to count it as"),
        "no_prediction": Key(is_a.LABEL, "likewise for a row without a prediction"),
        "weight": Key(is_a.COLUMN, "sampling weights"),
        "count": Key(is_a.COLUMN, "how many rows each row stands for"),
        "cluster": Key(is_a.COLUMN, "rows that share this, such as a customer, are not independent"),
        "sampled_by": Key(ListOf(is_a.SLICE), "only a sample is labelled, drawn within these columns or `predicted`"),
        "costs": Key(MapOf(is_a.ERROR_PAIR, is_a.PRICE, "{fraud -> legit: amount}"), "a number or a column per error"),
        "slices": Key(ListOf(is_a.SLICE), "columns, or day(), week(), month() or bins() of one, to show figures by"),
        "required_slices": Key(_SLICE_VALUES, "slices that must have rows"),
        "explain": Key(ListOf(is_a.COLUMN), "the columns to search for the cause when a rule does not pass, or all"),
        "id": Key(is_a.COLUMN, "show a few of these ids for each kind of error"),
        "confidence": Key(is_a.CONFIDENCE, "the default for rules on ratios and means, such as 95%"),
        "rules": Key(ListOf(_RULE), "what must hold"),
        "history": Key(HISTORY, "a SQLite file or a database URL that keeps every run"),
        "same_gate": Key(is_a.SWITCH, "runs that differ in a ${NAME}, a source or vars are one gate's in the history"),
        "baseline": Key(is_a.PATH, "the stored result that `baseline` means; default: the history's accepted run"),
        **{key: Key(is_a.PATH, file.about) for key, file in FILE_FORMATS.items()},
        "max_errors": Key(is_a.WHOLE, "the most rows to write to `errors`; default: 10000"),
        "email": Key(_EMAIL, "who gets the report"),
        "notify": Key(NOTIFY, "Apprise URLs, such as Slack's, that get a short message"),
    }
)
# Keys of `source`, `truth` and `champion` that a flag or a keyword may give alone.
SOURCE_OPTIONS = {name: key for name, key in SOURCE.keys.items() if name not in ("path", "frame", "storage")}
TRUTH_OPTIONS = {
    **{f"truth_{name}": key for name, key in TRUTH.keys.items()},
    **{f"truth_{name}": key._replace(about=f"`{name}` for the truth's source") for name, key in SOURCE_OPTIONS.items()},
}
CHAMPION_OPTIONS = {f"champion_{name}": key for name, key in _CHAMPION.keys.items()}


def gate_schema() -> dict[str, Any]:
    """The gate file's JSON Schema, for editors. No key is required at the top, since flags may give any of them."""
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "pipeline-eval gate file", **GATE.schema()}
