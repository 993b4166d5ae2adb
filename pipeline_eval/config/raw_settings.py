"""Gathers settings from a gate file, flags and keywords, with every mistake found so far."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pipeline_eval.config.environment import WrittenValue, written_in
from pipeline_eval.config.keys import CHAMPION_OPTIONS, GATE, SOURCE_OPTIONS, TRUTH_OPTIONS, model_of
from pipeline_eval.config.scalars import not_a_url
from pipeline_eval.config.shapes import INVALID, Key, Location, Record
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.metrics.catalog import find_metric
from pipeline_eval.paths import is_gate_file, is_url, resembles_url
from pipeline_eval.query.request import DEFAULT_TIMEOUT, MATRIX_COLUMNS, Model, Source, Truth
from pipeline_eval.rules.rule import Rule

_ADD_UP = ("rules", "slices", "vars")
# A key that is given later replaces these as well as itself.
_REPLACES = {
    "predicted": ("score", "scores", "cutoff"),
    "score": ("predicted", "scores"),
    "scores": ("predicted", "score"),
    "window": ("start", "end"),
    "start": ("window",),
    "end": ("window",),
}


@dataclass(frozen=True, repr=False)
class RawSettings:
    """A gate's keys, each read alone and not yet checked against the others.

    Code outside this package only passes it on. `validate` and `delivery_settings` make typed settings of it.
    """

    values: Mapping[str, Any] = field(default_factory=dict)  # By key. INVALID where a mistake was reported.
    mistakes: tuple[str, ...] = ()
    file: Path | None = None
    lines: Mapping[str, int] = field(default_factory=dict)
    written: tuple[WrittenValue, ...] = ()  # The file's texts, with what each took from the environment.
    readable: bool = True  # False if the file could not be read whole, so that nothing can be said to be missing.

    @classmethod
    def load(cls, path: Path) -> Self:
        from pipeline_eval.config.document import BROKEN, read_document

        found: list[tuple[int, str]] = []
        try:
            document = read_document(path, lambda *mistake: found.append(mistake))
        except GateError as error:
            return cls(mistakes=(str(error),), file=path, readable=False)
        readable = not document.pop(BROKEN, False)
        location = Location(lambda *mistake: found.append(mistake) if readable else None, path.parent)
        values = GATE.fields(document, location)
        mistakes = tuple(f"{path}{f', line {line}' if line else ''}: {text}" for line, text in sorted(found))
        lines = {str(key): getattr(key, "line", 0) for key in document}
        return cls(values, mistakes, path, lines, tuple(written_in(document)), readable)._without_mistyped_urls()

    def overridden(self, given: Mapping[str, Any]) -> "RawSettings":
        """With flags or keywords on top. Rules, slices and vars add up, and inner keys may be given alone."""
        found = list(self.mistakes)
        location = Location(lambda _, text: found.append(text), Path())
        rest = dict(given)

        def take(keys: Mapping[str, Key], prefix: str = "") -> dict[str, Any]:
            taken = Record(keys).fields({key: rest.pop(key) for key in keys if key in rest}, location)
            return {key.removeprefix(prefix): value for key, value in taken.items()}

        options, joining, rival = (
            take(SOURCE_OPTIONS),
            take(TRUTH_OPTIONS, "truth_"),
            take(CHAMPION_OPTIONS, "champion_"),
        )
        new = GATE.fields(rest, location)
        values = _not_replaced(self.values, new)
        for key, value in new.items():
            old = values.get(key, INVALID)
            if old is not INVALID and value is not INVALID and key in _ADD_UP:
                value = old | value if isinstance(old, Mapping) else old + value
            values[key] = value
        if _can_merge(values.get("source"), options):
            values["source"] = _source_with(values.get("source"), options)
        if joining and "truth" not in values and not joining.keys() & {"source", "table", "query"}:
            found.append(
                f"`truth_{min(joining)}` is about `truth`, and the gate has none. Add `truth`, or leave it out."
            )
        elif _can_merge(values.get("truth"), joining):
            values["truth"] = _truth_with(values.get("truth") or Truth(Source(), {}), joining)
        if _can_merge(values.get("champion"), rival):
            old = values.get("champion", Model())._asdict()
            values["champion"] = model_of((old if "champion" in new else _not_replaced(old, rival)) | rival)
        lines = {key: line for key, line in self.lines.items() if key not in new}
        raw = replace(self, values=values, lines=lines)
        return replace(raw, mistakes=(*found, *raw._stray_vars(self.get("vars", {}))))._without_mistyped_urls()

    def with_matrix_columns(self) -> Self:
        """With `actual`, `predicted` and `count` for a saved matrix, whose columns are named after those keys."""
        if not (self.get("source") and self.get("source").format == "matrix"):
            return self
        return replace(self, values={**{key: key for key in MATRIX_COLUMNS}, **self.values})

    def without(self, *keys: str) -> Self:
        return replace(self, values={key: value for key, value in self.values.items() if key not in keys})

    def with_mistakes(self, *mistakes: str) -> Self:
        """With mistakes that the caller found, so that they are reported and delivered with the gate's."""
        return replace(self, mistakes=(*mistakes, *self.mistakes))

    def _without_mistyped_urls(self) -> Self:
        """Any part of one may be its password, so it is dropped before it can reach a message or a name."""
        sources = {"source": self.get("source"), "truth": self.truth_source}
        keys = [key for key, source in sources.items() if source and _is_mistyped(source)]
        mistakes = (*self.mistakes, *(self.placed(key, not_a_url(key)) for key in keys))
        return replace(self, values={**self.values, **dict.fromkeys(keys, INVALID)}, mistakes=mistakes)

    def _stray_vars(self, defaults: Mapping[str, Any]) -> list[str]:
        """An override with a misspelt name would leave the default in force."""
        sql = " ".join([self.get("where", ""), *(source.query or "" for source in self.sources)])
        added = [name for name in self.get("vars", {}) if name not in defaults] if defaults else []
        return [
            f"The var {name!r} is in neither `vars`, `where` nor `query`. {nearest(name, defaults)}"
            for name in added
            if not re.search(rf":{re.escape(name)}(?!\w)", sql)
        ]

    def get(self, key: str, default: Any = None) -> Any:
        value = self.values.get(key, INVALID)
        return default if value is INVALID else value

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of the keys that have a valid value, as keywords for a class whose fields are named like them."""
        return {key: self.values[key] for key in keys if self.get(key) is not None}

    def placed(self, key: str, mistake: str) -> str:
        return f"{self.file}, line {self.lines[key]}: {mistake}" if self.lines.get(key) else mistake

    @property
    def models(self) -> tuple[Model, ...]:
        """The model that is judged, then its champion if it has one."""
        model = model_of(self.given(*Model._fields))
        return (model, self.get("champion")) if self.get("champion") else (model,)

    @property
    def rules(self) -> list[Rule]:
        """As the gate means them: under `multilabel`, and with its `confidence` for those that are not on a count."""
        rules = []
        for rule in self.get("rules", ()):
            metric = find_metric(rule.metric_name, multilabel=self.get("multilabel", False)) or rule.metric
            if metric.kind != rule.metric.kind:  # Under `multilabel`, micro_f1 is no longer a share of rows.
                rule = rule._replace(percent="%" in rule.text or "pp" in rule.text)
            inherits = rule.confidence is None and metric.kind != "count"
            rules.append(
                rule._replace(metric=metric, confidence=self.get("confidence") if inherits else rule.confidence)
            )
        return rules

    @property
    def timeout(self) -> float:
        """In seconds."""
        return float(self.get("timeout").total_seconds()) if self.get("timeout") else DEFAULT_TIMEOUT

    @property
    def truth_source(self) -> Source | None:
        return truth.source if (truth := self.get("truth")) else None

    @property
    def sources(self) -> list[Source]:
        return [source for source in (self.get("source"), self.truth_source) if source]


def read_settings(data: Any, keys: dict[str, Any]) -> RawSettings:
    """The settings of a gate file or a source, with keywords or flags on top."""
    if is_gate_file(data):
        data = RawSettings.load(Path(data))
    if isinstance(data, RawSettings):
        return data.overridden(keys)
    return RawSettings().overridden(keys if data is None else {"source": data} | keys)


def _not_replaced(values: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if not any(key in _REPLACES.get(name, ()) for name in new)}


def _can_merge(whole: Any, parts: Mapping[str, Any]) -> bool:
    return bool(parts) and not any(value is INVALID for value in (whole, *parts.values()))


def _source_with(source: Source | None, options: Mapping[str, Any]) -> Source:
    other: dict[str, Any] = {"table": None, "query": None} if options.keys() & {"table", "query"} else {}
    return replace(source or Source(), **{**other, **options})


def _truth_with(truth: Truth, options: Mapping[str, Any]) -> Truth:
    truth = truth._replace(**{key: value for key, value in options.items() if key in Truth._fields})
    of_source = {key: value for key, value in options.items() if key not in Truth._fields}
    return truth._replace(source=_source_with(truth.source, of_source))


def _is_mistyped(source: Source) -> bool:
    """Whether a source has a malformed URL, or a path that reads as one and names no file."""
    if source.url and not is_url(source.url):
        return True
    if not source.path or is_url(source.path) or not resembles_url(source.path):
        return False
    return not (os.path.lexists(source.folder / source.path) or glob.glob(source.path, root_dir=source.folder))  # noqa: PTH207
