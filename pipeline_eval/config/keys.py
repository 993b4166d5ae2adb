"""Every key of the gate file. The loader, the flags, the keywords and the JSON Schema all come from here.

So do the manual's tables of keys. After a change, `make docs` rewrites them.
"""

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
        "path": Key(is_a.TEXT, "a file, a folder or a glob, or `-` for standard input"),
        "url": Key(is_a.TEXT, "the SQLAlchemy URL of a database, or `sc://…` for Spark Connect"),
        "table": Key(is_a.TEXT, "the table to read in that database"),
        "query": Key(is_a.SQL, "a SELECT to read in place of a table, in the engine's own SQL"),
        "format": Key(_FORMAT, "the format, if the file's name does not show it; `matrix` is a saved confusion matrix"),
        "columns": Key(ListOf(is_a.COLUMN), "the names of the columns of a file without a header"),
        "sheet": Key(is_a.TEXT, "the sheet of a workbook; default: the only one that has the gate's columns"),
        "encoding": Key(is_a.ENCODING, "the encoding of text that is not UTF-8, UTF-16 or Windows-1252"),
        "decimal": Key(choice(".", ","), "the decimal mark, if numbers like `1,234` leave it open"),
        "time_format": Key(is_a.TEXT, "the strptime format of times, such as `%d/%m/%Y`"),
        "storage": Key(MapOf(is_a.TEXT, is_a.TEXT, "{aws_region: eu-west-1}"), "how to sign in to object storage"),
        "connect_args": CONNECT_ARGS,
        "trusted": Key(ListOf(is_a.TEXT), "views and stored functions to read although the gate cannot check them"),
        "connection": Key(PythonObject(), "an open connection"),
        "frame": Key(PythonObject(), "a frame"),
    },
    lambda keys, location: Source(**keys, folder=location.folder),
    short=_short_source,
)
TRUTH = Record(
    {
        "source": Key(SOURCE, "where the actual labels are, in the same form as the gate's `source`"),
        "key": Key(
            ListOrMap(is_a.COLUMN),
            "the columns to join on, or each with its name in the truth; `line` pairs two files by position",
        ),
        "time": Key(is_a.COLUMN, "the column that says when a label was given; the latest up to `as_of` counts"),
        "match": Key(
            choice("exact", "loose"), "whether keys that differ only in spelling, as `099` and `99` do, are joined"
        ),
    },
    lambda keys, _: Truth(**keys),
    required=("source", "key"),
)
_CHAMPION = Record(
    {
        "predicted": Key(is_a.COLUMN, "the column of the live model's labels"),
        "score": Key(is_a.COLUMN, "the column of the live model's scores"),
        "scores": Key(_SCORES, "the live model's score for each class"),
        "cutoff": Key(_CUTOFF, "the live model's cutoff"),
    },
    _champion,
    short=_mapping_or("predicted"),
)
_WAIVER = Record(
    {
        "until": Key(is_a.DAY, "the waiver's last day, in the gate's `timezone`"),
        "owner": Key(is_a.TEXT, "who answers for the waiver"),
        "reason": Key(is_a.TEXT, "why the rule may be broken"),
        "slice": Key(MapOf(is_a.TEXT, is_a.LABEL, "{region: EU}"), "the slices that it covers; default: all"),
    },
    lambda keys, _: Waiver(**keys),
    required=("until", "owner", "reason"),
)
_RULE = Record(
    {
        "rule": Key(is_a.RULE, "the rule itself, such as `fnr <= 5% by region`"),
        "confidence": Key(
            is_a.CONFIDENCE,
            "pass or fail only if a one-sided bound at this level shows it; `none` opts out; default: the gate's",
        ),
        "min_support": Key(is_a.WHOLE, "skip the slices and `*` classes whose denominator has fewer rows than this"),
        "severity": Key(choice("block", "warn"), "a rule that only warns never changes the verdict; default: `block`"),
        "waive": Key(ListOf(_WAIVER), "a waiver, or a list of them, that lets the rule be broken until a date"),
    },
    _rule,
    required=("rule",),
    short=_mapping_or("rule"),
)
_EMAIL = Record(
    {
        "to": Key(ListOf(is_a.ADDRESS), "the addresses of the recipients"),
        "from": Key(is_a.ADDRESS, "the address of the sender"),
        "when": Key(WHEN, "which runs are mailed; default: `always`"),
    },
    lambda keys, _: Email(keys["to"], keys["from"], keys.get("when", "always")),
    required=("to", "from"),
)
_SLICE_VALUES = MapOf(is_a.SLICE, ListOf(is_a.LABEL), "{region: [EU, US]}")
_COSTS = MapOf(is_a.ERROR_PAIR, is_a.PRICE, "{fraud -> legit: amount}")

# The top-level keys. Each topic is a table in the manual.
KEYS_BY_TOPIC = {
    "gate": {
        "extends": Key(is_a.LOCAL_PATH, "another gate file to build on; this one's keys act on it as flags do"),
        "name": Key(is_a.TEXT, "the gate's name in reports and the history; default: the gate file's or the source's"),
        "owner": Key(is_a.TEXT, "who answers for the gate"),
        "meta": Key(MapOf(is_a.TEXT, is_a.NOTE, "{commit: 4f2a91c}"), "notes to keep with each run"),
    },
    "reading": {
        "source": Key(SOURCE, "where the predictions are"),
        "where": Key(is_a.SQL, "a filter on the source, in its engine's SQL"),
        "vars": Key(MapOf(is_a.TEXT, is_a.VARIABLE, "{version: v7}"), "a value for each `:name` in `where` or `query`"),
        "timeout": Key(is_a.TIMEOUT, "how long one query may run; default: `1h`"),
    },
    "time": {
        "time": Key(is_a.COLUMN, "the column that places a row in time"),
        "window": Key(is_a.DAYS, "judge so many of the latest whole days that are mature, such as `7d`"),
        "start": Key(is_a.MOMENT, "the date or time at which the window starts"),
        "end": Key(is_a.MOMENT, "the date or time before which the window ends"),
        "matures_after": Key(is_a.DELAY, "how long labels take to arrive, such as `30d`; newer rows are left out"),
        "as_of": Key(is_a.MOMENT, "the moment that the gate looks back from; default: now"),
        "preview": Key(is_a.DAYS, "warn early from the latest days, whose labels have not come, such as `7d`"),
        "timezone": Key(is_a.ZONE, "the zone of days, and of times that have none; default: UTC"),
    },
    "columns": {
        "truth": Key(TRUTH, "another table that holds the actual labels"),
        "repeats": Key(choice("latest", "first", "all"), "which predictions count when several share a key or an id"),
        "missing_ids": Key(ListOrNone(is_a.LABEL), "the keys or ids that stand for no case, as 0 may; or `none`"),
        "actual": Key(is_a.COLUMN, "the column of actual labels"),
        "predicted": Key(is_a.COLUMN, "the column of predicted labels"),
        "score": Key(is_a.COLUMN, "the column of scores for the positive class"),
        "scores": Key(_SCORES, "a score for each class, from a pattern such as `p_*`, columns, or one nested column"),
        "cutoff": Key(_CUTOFF, "the lowest score that is positive, or two to abstain between; default: 0.5"),
        "extract": Key(is_a.PATTERN, "a regular expression whose group is the label within a predicted text"),
        "abstain": Key(ListOf(is_a.LABEL), "the predictions that mean that the model gave no answer"),
        "ordered": Key(is_a.SWITCH, "the classes have the order of `classes`, or else of their numbers"),
        "multilabel": Key(is_a.SWITCH, "a row has several labels, as a list, joined text or 0/1 columns"),
        "separator": Key(is_a.SEPARATOR, "the text that joins the labels of a row, under `multilabel`"),
        "champion": Key(_CHAMPION, "the live model's predictions for the same rows"),
    },
    "labels": {
        "positive": Key(is_a.LABEL, "the class that a rule such as `fnr <= 5%` is about"),
        "classes": Key(ListOf(is_a.LABEL), "all the classes, in order; any other label is then an error"),
        "missing": Key(ListOf(is_a.MISSING), "the spellings that mean that there is no label"),
        "missing_scores": Key(ListOrNone(is_a.NUMBER), "the numbers that stand for no score, such as -1; or `none`"),
        "rename": Key(MapOf(is_a.LABEL, is_a.LABEL, "{chargeback: fraud}"), "labels to read as other labels"),
        "no_actual": Key(is_a.LABEL, "the class to give a row that has no label, or `exclude`"),
        "no_prediction": Key(is_a.LABEL, "the class to give a row that has no prediction, or `exclude`"),
    },
    "weights": {
        "weight": Key(is_a.COLUMN, "the column of sampling weights; only evaluated rows need one"),
        "count": Key(is_a.COLUMN, "the column that says how many rows each row stands for"),
        "cluster": Key(is_a.COLUMN, "the column, such as a customer's id, that rows share if they go wrong together"),
        "sampled_by": Key(ListOf(is_a.SLICE), "the columns, or `predicted`, within which a random sample is labelled"),
        "costs": Key(_COSTS, "the cost of each error, as a number or a column; other errors cost nothing"),
    },
    "slices": {
        "slices": Key(ListOf(is_a.SLICE), "what to show figures by, such as `region` or `week(scored_at)`"),
        "required_slices": Key(_SLICE_VALUES, "the slices that must have evaluated rows for the gate to pass"),
        "explain": Key(ListOf(is_a.COLUMN), "the columns to search for the cause when a rule does not pass, or `all`"),
        "id": Key(is_a.COLUMN, "the column of ids; reports then show a few for each kind of error"),
    },
    "judging": {
        "confidence": Key(is_a.CONFIDENCE, "the default confidence of rules on ratios and means, such as `95%`"),
        "rules": Key(ListOf(_RULE), "what must hold for the gate to pass"),
        "history": Key(HISTORY, "a SQLite file or a database URL that keeps every run"),
        "same_gate": Key(is_a.SWITCH, "runs that differ in a `${NAME}`, a source or `vars` count as one gate's"),
        "baseline": Key(is_a.PATH, "the stored result that `baseline` means; default: the history's accepted run"),
    },
    "outputs": {
        **{key: Key(is_a.PATH, file.about) for key, file in FILE_FORMATS.items()},
        "max_errors": Key(is_a.WHOLE, "the most rows to write to `errors`; default: 10000"),
        "email": Key(_EMAIL, "who gets the report by email"),
        "notify": Key(NOTIFY, "the Apprise URLs, such as Slack's, that get a short message"),
    },
}
GATE = Record({name: key for keys in KEYS_BY_TOPIC.values() for name, key in keys.items()})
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
