"""Takes a gate's outputs away, for a trial that must tell no one and leave no trace."""

from collections.abc import Collection
from dataclasses import fields, replace

from pipeline_eval.config.keys import GATE
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.outputs.settings import DeliverySettings

_ALSO_READ = {"name", "owner", "source", "timezone", "history", "baseline"}
# The keys of the outputs that are no files, such as `email`. Every one reaches its output through DeliverySettings.
MESSAGE_KEYS = tuple(field.name for field in fields(DeliverySettings) if field.name in GATE.keys.keys() - _ALSO_READ)


def as_dry_run(raw: RawSettings, flags: Collection[str] = ()) -> RawSettings:
    """The gate with no outputs but the files among `flags`. Its history and its baseline are still read."""
    unused = [key for key in (*raw.file_keys, *MESSAGE_KEYS) if key not in flags or key in MESSAGE_KEYS]
    if not any(rule.bound.reference == "baseline" for rule in raw.rules):
        unused += [key for key in ("history", "baseline") if raw.unset.get(key)]
    return replace(raw.taken_out(*unused), dry=True)


def with_mistakes_of_command(raw: RawSettings, mistakes: Collection[str]) -> RawSettings:
    """They say nothing of the gate, so they are not kept or told. Its files get the error, so that no `pass` stays."""
    return replace(raw.taken_out(*MESSAGE_KEYS), dry=True).with_mistakes(*mistakes) if mistakes else raw
