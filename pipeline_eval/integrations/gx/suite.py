"""Turns a gate file into a Great Expectations suite."""

import json
from pathlib import Path
from typing import Any

from great_expectations import ExpectationSuite

from pipeline_eval.config.document import read_document
from pipeline_eval.config.keys import GATE
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.redactor import Redactor
from pipeline_eval.config.settings import Settings, validate
from pipeline_eval.config.shapes import Location
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.integrations.gx.expectation import GATE_KEYS, RENAMED, ExpectPredictionsToMeetRule
from pipeline_eval.integrations.gx.guard import import_guard
from pipeline_eval.integrations.gx.metric import Keys
from pipeline_eval.paths import moved


def gate_suite(gate: str | Path, **keys: Any) -> Any:
    """A suite that succeeds on a batch when the gate would pass on it: one expectation per rule, and the import guard.

    Keywords replace the file's keys, and None takes one out. The suite holds all that it needs of the file.
    """
    taken_out = [key for key in ("source", "query") if key in keys]
    if any(keys[key] is not None for key in taken_out):
        raise GateError("The batch is a suite's source, so `source` and `query` can only be taken out, with None.")
    keys = {key: value for key, value in keys.items() if key not in taken_out}
    for key in keys:
        if key in ("rule", "rules"):
            raise GateError(f"`gate_suite` takes no `{key}`. Put the rule in the file, or add it as an expectation.")
        if key not in ExpectPredictionsToMeetRule.__fields__:
            raise GateError(f"A suite has no key {key!r}. {nearest(key, GATE_KEYS)}")
    raw = RawSettings.load(Path(gate))
    settings = validate(raw, judging=True, reading=False)
    name, redactor = settings.delivery.name, Redactor(raw)
    if not taken_out and settings.counting.source.query:
        raise GateError(
            "A suite judges its batch, without the file's `source.query`, so it could pass where the gate fails. Move"
            " the query's filter to `where`; or make the batch from that query, and give gate_suite(..., query=None)."
        )
    written = {key: value for key, value in _as_written(Path(gate)).items() if key in raw.values}
    confidence = keys.pop("confidence", written.get("confidence"))
    shared = {key: written[key] for key in GATE_KEYS if key in written}
    shared |= _resolved(settings, written) | keys
    if shared["history"] and not (settings.delivery.has_name or keys.get("name")):
        raise GateError(
            f"A suite finds its baseline in the history by name, and other gates may be called {name!r} too. Give"
            f" the gate its own `name`. To keep its runs, write `name: {name}`."
        )
    for key, value in shared.items():
        if value is not None and redactor.holds_secret(json.dumps(value, ensure_ascii=False, default=str)):
            raise GateError(
                f"`{key}` holds a secret, which would be saved with the suite. Pass it when the suite runs:"
                f' gate_suite(..., {key}={{"$PARAMETER": "{key}"}}).'
            )
    expectations = []
    for entry, rule in zip(written["rules"], settings.rules, strict=True):
        inherited = {} if rule.metric.kind == "count" else {"confidence": confidence}
        fields = shared | inherited | (entry if isinstance(entry, dict) else {"rule": entry})
        expectations.append(ExpectPredictionsToMeetRule(**{RENAMED.get(k, k): value for k, value in fields.items()}))
    return ExpectationSuite(name=shared["name"] or name, expectations=[*expectations, import_guard()])


def _as_written(gate: Path) -> Keys:
    """The keys of a valid gate file as JSON values, on top of those of the files that it extends."""
    own: Keys = json.loads(json.dumps(read_document(gate, lambda *_: None)))
    extends = GATE.fields({"extends": own.get("extends")}, Location(lambda *_: None, gate.parent)).get("extends")
    base = _as_written(extends) if extends else {}
    for key in own.keys() & {"rules", "slices"}:
        own[key] = [*base.get(key, []), *(own[key] if isinstance(own[key], list) else [own[key]])]
    return base | own


def _resolved(settings: Settings, written: Keys) -> Keys:
    """The keys whose meaning depends on the file: its name, its quoting, and paths that start from its folder."""
    delivery, compares = settings.delivery, any(rule.bound.reference == "baseline" for rule in settings.rules)
    keys: dict[str, Any] = {
        "name": delivery.name,
        "vars": settings.counting.vars or None,
        "baseline": delivery.baseline and str(delivery.baseline),
        "history": str(delivery.history) if delivery.history and compares and not delivery.baseline else None,
    }
    if keys["history"] and delivery.history and (arguments := delivery.history.connect_args):
        keys["history"] = {"url": keys["history"], "connect_args": arguments}
    if source := delivery.truth_source:
        options = written["truth"]["source"] if isinstance(written["truth"]["source"], dict) else {}
        places = {"path": source.path, "url": source.url}
        places = {key: moved(place, lambda path: str(source.folder / path)) for key, place in places.items() if place}
        keys["truth"] = written["truth"] | {"source": options | places}
    return keys
