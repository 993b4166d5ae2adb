"""A gate file as a suite."""

import json
from pathlib import Path
from typing import Any

from great_expectations import ExpectationSuite

from pipeline_eval.config.document import read_document
from pipeline_eval.config.paths import moved
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import Settings, validate
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.integrations.gx.expectation import GATE_KEYS, RENAMED, ExpectPredictionsToMeetRule
from pipeline_eval.integrations.gx.guard import import_guard
from pipeline_eval.integrations.gx.metric import Keys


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
    if not taken_out and (source := raw.get("source")) and source.query:
        raise GateError(
            "A suite judges its batch, without the file's `source.query`, so it could pass where the gate fails. Move"
            " the query's filter to `where`; or make the batch from that query, and give gate_suite(..., query=None)."
        )
    written = json.loads(json.dumps(read_document(Path(gate), lambda *_: None)))
    confidence = keys.pop("confidence", written.get("confidence"))
    shared = {key: written[key] for key in GATE_KEYS if key in written}
    shared |= _resolved(raw, settings, written, Path(gate).parent) | keys
    if shared["history"] and not (raw.get("name") or keys.get("name")):
        raise GateError(
            f"A suite finds its baseline in the history by name, and other gates may be called {raw.name!r} too. Give"
            f" the gate its own `name`. To keep its runs, write `name: {raw.name}`."
        )
    for key, value in shared.items():
        if value is not None and raw.holds_secret(json.dumps(value, ensure_ascii=False, default=str)):
            raise GateError(
                f"`{key}` holds a secret, which would be saved with the suite. Pass it when the suite runs:"
                f' gate_suite(..., {key}={{"$PARAMETER": "{key}"}}).'
            )
    rules = written["rules"] if isinstance(written["rules"], list) else [written["rules"]]
    expectations = []
    for own, rule in zip(rules, settings.rules, strict=True):
        inherited = {} if rule.metric.kind == "count" else {"confidence": confidence}
        fields = shared | inherited | (own if isinstance(own, dict) else {"rule": own})
        expectations.append(ExpectPredictionsToMeetRule(**{RENAMED.get(k, k): value for k, value in fields.items()}))
    return ExpectationSuite(name=shared["name"] or raw.name, expectations=[*expectations, import_guard()])


def _resolved(raw: RawSettings, settings: Settings, written: Keys, folder: Path) -> Keys:
    """The keys whose meaning depends on the file: its name, its quoting, and paths that start from its folder."""

    def from_file(place: str) -> str:
        return moved(place, lambda path: str(folder / path))

    from_history = settings.baseline is None and any(rule.bound.reference == "baseline" for rule in settings.rules)
    keys = {
        "name": raw.name,
        "vars": raw.get("vars"),
        "baseline": settings.baseline and str(settings.baseline),
        "history": None,
    }
    if from_history and (history := raw.get("history")):
        keys["history"] = str(history) if isinstance(history, Path) else from_file(history)
    if source := raw.truth_source:
        options = written["truth"]["source"] if isinstance(written["truth"]["source"], dict) else {}
        places = {key: from_file(place) for key in ("path", "url") if (place := getattr(source, key))}
        keys["truth"] = written["truth"] | {"source": options | places}
    return keys
