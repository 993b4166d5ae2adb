"""The settings that a run records, and whether two runs were counted alike although some values are hidden."""

import hashlib
import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from pipeline_eval.result.model import Run

_MAY_HIDE = ("where", "vars", "source.query", "truth", "truth.key", "truth.time", "truth.query")


def recorded(run: Run, settings: Mapping[str, Any], hide: Callable[[str], str]) -> Run:
    """The run with its settings as outputs may show them, and a digest of each that has something hidden."""
    shown = {key: _hidden(value, hide) if key in _MAY_HIDE else value for key, value in settings.items()}
    digests = {key: digest(value) for key, value in settings.items() if shown[key] != value}
    return run._replace(settings=shown, digests={**run.digests, **digests})


def with_setting_of(other: Run, key: str, run: Run) -> Run:
    """The run with another's value for a setting, if that has one."""
    setting, hidden = ({key: values[key]} if key in values else {} for values in (other.settings, other.digests))
    return run._replace(settings={**run.settings, **setting}, digests={**run.digests, **hidden})


def digest(value: Any) -> str:
    """What tells one hidden value from another without showing it."""
    return _digest(json.dumps(value, sort_keys=True))


def differs(key: str, one: Run, other: Run) -> bool:
    """Whether two runs have different values for a setting."""
    if key in one.digests or key in other.digests:
        first, second = (run.digests.get(key) or digest(run.settings.get(key)) for run in (one, other))
        return first != second
    return bool(one.settings.get(key) != other.settings.get(key))


def source_digests(run: Run) -> set[str]:
    """A digest of each source that was read for a run, the same whether or not part of it is hidden."""
    sources = {(part["source"], part.get("source_digest")) for part in run.parts}
    return {hidden or digest(shown) for shown, hidden in sources or [(run.source, run.digests.get("source"))]}


def _hidden(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item, hide) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, hide) for item in value]
    return hide(value) if isinstance(value, str) else value


@lru_cache(maxsize=64)
def _digest(text: str) -> str:
    """A hash made for passwords, so that trying many values against it is slow."""
    return hashlib.scrypt(text.encode(), salt=b"pipeline-eval", n=2**12, r=8, p=1, dklen=12).hex()
