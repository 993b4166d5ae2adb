"""Gathers settings from a gate file, flags and keywords, with every mistake found so far."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pipeline_eval.config.keys import GATE, model_of
from pipeline_eval.config.overrides import ADD_UP, INNER_KEYS, InnerKeys, added_up, replaced_by, without_inner_keys
from pipeline_eval.config.scalars import not_a_url
from pipeline_eval.config.shapes import INVALID, Location
from pipeline_eval.errors import nearest
from pipeline_eval.metrics.catalog import find_metric
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.paths import is_gate_file, is_url, resembles_url
from pipeline_eval.query.request import DEFAULT_TIMEOUT, MATRIX_COLUMNS, Model, Source
from pipeline_eval.rules.rule import Rule

if TYPE_CHECKING:
    from pipeline_eval.config.environment import WrittenValue


@dataclass(frozen=True, eq=False, repr=False)
class RawSettings:
    """A gate's keys, each read alone and not yet checked against the others.

    Code outside this package only passes it on. `validate` and `delivery_settings` make typed settings of it.
    """

    values: Mapping[str, Any] = field(default_factory=dict)  # By key. INVALID where a mistake was reported.
    mistakes: tuple[str, ...] = ()
    file: Path | None = None
    places: Mapping[str, str] = field(default_factory=dict)  # The file and line of each key, and of each rule's text.
    written: tuple["WrittenValue", ...] = ()  # The files' texts, with what each took from the environment.
    unset: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # By key, the mistakes of unset variables.
    readable: bool = True  # False if a file could not be read whole, so that nothing can be said to be missing.
    defined: Mapping[str, Any] = field(default_factory=dict)  # The values of its file or `Gate`, before any on top.
    dry: bool = False  # Whether the run is a trial, which is not kept.

    @classmethod
    def load(cls, path: Path, *, skip_unset_rules: bool = False) -> Self:
        """A gate file, on top of the files that it extends."""
        from pipeline_eval.config.gate_file import read_with_bases

        own, *bases = [cls(**file._asdict()) for file in read_with_bases(path, skip_unset_rules=skip_unset_rules)]
        base = reduce(cls._under, reversed(bases), cls())
        raw = replace(base._under(own), file=path)
        stray = (raw.placed("vars", mistake) for mistake in raw._stray_vars(base.get("vars", {})))
        return replace(raw, mistakes=(*raw.mistakes, *stray), defined=raw.values)._without_mistyped_urls()

    def _under(self, top: Self) -> Self:
        """With other settings on top. Those in ADD_UP add up, and all others replace."""
        base = self.taken_out(
            *(replaced_by(top.values) & self.values.keys()), *(key for key in top.values if key not in ADD_UP)
        )
        return replace(
            base,
            values=added_up(base.values, top.values),
            mistakes=(*base.mistakes, *top.mistakes),
            places={**{key: place for key, place in base.places.items() if key not in top.values}, **top.places},
            written=(*base.written, *top.written),
            unset={key: (*base.unset.get(key, ()), *top.unset.get(key, ())) for key in (*base.unset, *top.unset)},
            readable=base.readable and top.readable,
        )

    def with_keywords(self, keywords: Mapping[str, Any]) -> "RawSettings":
        """With a caller's keywords on top. One that is None takes its key out, though a gate keeps its `source`."""
        nones = [key for key, value in keywords.items() if value is None and key != "source"]
        raw = self.taken_out(*nones)
        if "extends" in nones and "extends" in self.values:
            raw = raw.with_mistakes("`extends` cannot be taken out. Set the keys that it brings to None.")
        return replace(raw, values=without_inner_keys(raw.values, nones)).overridden(keywords)

    def overridden(self, given: Mapping[str, Any]) -> "RawSettings":
        """With flags or keywords on top. Inner keys may be given alone. None stands for a key that is not given."""
        found: list[str] = []
        location = Location(lambda _, text: found.append(text), Path())
        inner = InnerKeys.among(given, location)
        new = GATE.fields({key: value for key, value in given.items() if key not in INNER_KEYS}, location)
        below = self
        if isinstance(base := new.get("extends"), Path):
            below = replace(RawSettings.load(base)._under(self), file=self.file, defined=self.defined, dry=self.dry)
        raw = below._under(RawSettings(new))
        raw = replace(raw, values=inner.within(raw.values, location, is_new_champion="champion" in new))
        mistakes = (*raw.mistakes, *found, *raw._stray_vars(below.get("vars", {})))
        return replace(raw, mistakes=mistakes)._without_mistyped_urls()

    def with_matrix_columns(self) -> Self:
        """With `actual`, `predicted` and `count` for a saved matrix, whose columns are named after those keys."""
        if not (self.get("source") and self.get("source").format == "matrix"):
            return self
        return replace(self, values={**{key: key for key in MATRIX_COLUMNS}, **self.values})

    def without(self, *keys: str) -> Self:
        return replace(self, values={key: value for key, value in self.values.items() if key not in keys})

    def taken_out(self, *keys: str) -> Self:
        """Without some keys, and without the need for the environment variables that only they name."""
        unset = {key: mistakes for key, mistakes in self.unset.items() if key not in keys}
        settled = set(chain(*self.unset.values())) - set(chain(*unset.values()))
        mistakes = tuple(mistake for mistake in self.mistakes if mistake not in settled)
        return replace(self.without(*keys), mistakes=mistakes, unset=unset)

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
        return f"{self.places[key]}: {mistake}" if key in self.places else mistake

    @property
    def file_keys(self) -> list[str]:
        """Those of its keys that name a file to write."""
        return [key for key in FILE_FORMATS if key in self.values]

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
        return data.with_keywords(keys)
    return RawSettings().overridden(keys if data is None else {"source": data} | keys)


def _is_mistyped(source: Source) -> bool:
    """Whether a source has a malformed URL, or a path that reads as one and names no file."""
    if source.url and not is_url(source.url):
        return True
    if not source.path or is_url(source.path) or not resembles_url(source.path):
        return False
    return not (os.path.lexists(source.folder / source.path) or glob.glob(source.path, root_dir=source.folder))  # noqa: PTH207
