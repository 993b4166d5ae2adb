"""What a run records of its gate, so that a reader can tell later who ran what: its owner, its `meta` and a digest."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, timedelta, tzinfo
from typing import Any

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.redactor import Redactor, without_secrets
from pipeline_eval.errors import redact
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.result.model import Run
from pipeline_eval.result.provenance import digest

# These say which run it is, or where it goes. They do not change how the gate judges.
_NOT_DIGESTED = {
    "extends",
    "owner",
    "meta",
    "same_gate",
    "start",
    "end",
    "as_of",
    *(field.name for field in fields(DeliverySettings)),
}


def audited(run: Run, raw: RawSettings) -> Run:
    """The run with its gate's owner, `meta` and digest. It never raises, even for a gate with mistakes."""
    redactor = Redactor(raw)
    owner, meta = raw.get("owner"), raw.get("meta", {})
    return run._replace(
        owner=owner and without_secrets(owner, redactor.secrets),
        meta={key: without_secrets(value, redactor.secrets) for key, value in meta.items()},
        gate_digest=_gate_digest(raw, redactor.hide),
    )


def deciding_keys(raw: RawSettings) -> set[str]:
    """Those of a gate's keys that decide how it counts and judges."""
    return (raw.values.keys() - _NOT_DIGESTED - set(raw.file_keys)) | {"source", "timezone"}


def _gate_digest(raw: RawSettings, hide: Callable[[str], str]) -> str:
    """The same for two runs of a gate that count and judge alike, wherever its file lies and however it is laid out."""
    text = json.dumps(as_json(raw.given(*deciding_keys(raw)), hide), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def as_json(value: Any, hide: Callable[[str], str]) -> Any:
    """A setting as JSON values. A hidden text gets a slow digest, so that the gate's digest is no help to guess it."""
    if isinstance(value, str):
        shown, real = hide(value), redact(value)
        return shown if shown == real else digest(real)
    if isinstance(value, Metric):
        return value.name
    if is_dataclass(value):  # A source. Only its texts say which rows it has: its options are for signing in.
        value = {name: item for name, item in vars(value).items() if name != "frame" and isinstance(item, str | tuple)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): as_json(item, hide) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [as_json(item, hide) for item in value]
    return str(value) if isinstance(value, date | timedelta | tzinfo) or hasattr(value, "__float__") else None
