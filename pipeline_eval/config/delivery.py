"""Takes the settings that outputs need from a gate that may have mistakes."""

from pathlib import Path

from pipeline_eval.config.occasion import occasion_of
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.redactor import Redactor, without_secrets
from pipeline_eval.config.shapes import INVALID
from pipeline_eval.errors import GateError
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.paths import local_first
from pipeline_eval.query.request import Source


def delivery_settings(raw: RawSettings) -> DeliverySettings:
    """Never raises. The name keeps its values from the environment, unless secret, since it must tell gates apart."""
    redactor, source = Redactor(raw), raw.get("source", Source())
    path = Path(without_secrets(source.path or "", redactor.secrets))
    default_name = raw.file.stem if raw.file else source.table or path.stem.strip("*-")
    return DeliverySettings(
        name=without_secrets(raw.get("name") or default_name or "model", redactor.secret_variables),
        has_name=bool(raw.get("name")),
        files=local_first(raw.given(*FILE_FORMATS)),
        gate_file=raw.file,
        truth_source=raw.truth_source,
        has_source="source" in raw.values,
        sql=_sql(raw),
        hide=redactor.hide,
        occasion=occasion_of(raw),
        **raw.given("source", "timezone", "email", "notify", "history", "baseline"),
    )


def _sql(raw: RawSettings) -> tuple[str, ...]:
    texts = raw.get("where"), *raw.get("vars", {}).values()
    return tuple(text for text in texts if isinstance(text, str))


def validate_for_listing(raw: RawSettings) -> DeliverySettings:
    """To list past runs only `history` and `name` matter, so other mistakes, such as an unset variable, are let be."""
    if raw.mistakes and (raw.get("history") is None or raw.values.get("name") is INVALID):
        raise GateError("\n".join(raw.mistakes))
    return delivery_settings(raw)
