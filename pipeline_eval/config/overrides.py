"""What keys that are given later, by a flag, a keyword or a file on top, do to the values of earlier ones."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

from pipeline_eval.config.keys import CHAMPION_OPTIONS, SOURCE_OPTIONS, TRUTH_OPTIONS, model_of
from pipeline_eval.config.shapes import INVALID, Key, Location, Record
from pipeline_eval.query.request import Model, Source, Truth

ADD_UP = ("rules", "slices", "vars", "meta")
# A key that is given later replaces these as well as itself.
_REPLACES = {
    "predicted": ("score", "scores", "cutoff"),
    "score": ("predicted", "scores"),
    "scores": ("predicted", "score"),
    "window": ("start", "end"),
    "start": ("window",),
    "end": ("window",),
}
INNER_KEYS = {**SOURCE_OPTIONS, **CHAMPION_OPTIONS, **TRUTH_OPTIONS}


def replaced_by(keys: Iterable[str]) -> set[str]:
    """The other keys that these take the place of."""
    return {other for key in keys for other in _REPLACES.get(key, ())}


def added_up(below: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """The values of both. A key that both have gets the items of both."""
    values = {**below, **top}
    for key in below.keys() & top.keys():
        old, new = below[key], top[key]
        values[key] = INVALID if old is INVALID or new is INVALID else old | new if isinstance(old, dict) else old + new
    return values


class InnerKeys(NamedTuple):
    """The keys of `source`, `truth` and `champion` that were given alone, by their names within those."""

    source: dict[str, Any]
    truth: dict[str, Any]
    champion: dict[str, Any]

    @classmethod
    def among(cls, given: Mapping[str, Any], location: Location) -> Self:
        def read(keys: Mapping[str, Key], prefix: str = "") -> dict[str, Any]:
            values = Record(keys).fields({key: given[key] for key in keys if key in given}, location)
            return {key.removeprefix(prefix): value for key, value in values.items()}

        return cls(read(SOURCE_OPTIONS), read(TRUTH_OPTIONS, "truth_"), read(CHAMPION_OPTIONS, "champion_"))

    def within(self, values: Mapping[str, Any], location: Location, *, is_new_champion: bool) -> dict[str, Any]:
        """A gate's values with these keys in them. They replace no other key of a champion that was given with them."""
        values = dict(values)
        if _can_merge(values.get("source"), self.source):
            values["source"] = _source_with(values.get("source"), self.source)
        if self.truth and "truth" not in values and not self.truth.keys() & {"source", "table", "query"}:
            cure = "Add `truth`, or leave it out."
            location.fail(f"`truth_{min(self.truth)}` is about `truth`, and the gate has none. {cure}")
        elif _can_merge(values.get("truth"), self.truth):
            values["truth"] = _truth_with(values.get("truth") or Truth(Source(), {}), self.truth)
        if _can_merge(values.get("champion"), self.champion):
            old = values.get("champion", Model())._asdict()
            replaced = dict.fromkeys(() if is_new_champion else replaced_by(self.champion))
            values["champion"] = model_of(old | replaced | self.champion)
        return values


def without_inner_keys(values: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """With each of these keys of `source`, `truth` and `champion` back at its default."""

    def defaults(options: Mapping[str, Key], blank: Any, prefix: str = "") -> dict[str, Any]:
        inner = [name.removeprefix(prefix) for name in names if name in options]
        return {name: getattr(blank, name) for name in inner if hasattr(blank, name)}

    values = dict(values)
    if _can_merge(values.get("source", INVALID), inner := defaults(SOURCE_OPTIONS, Source())):
        values["source"] = replace(values["source"], **inner)
    if _can_merge(values.get("champion", INVALID), inner := defaults(CHAMPION_OPTIONS, Model(), "champion_")):
        values["champion"] = values["champion"]._replace(**inner)
    if _can_merge(values.get("truth", INVALID), inner := defaults(TRUTH_OPTIONS, Source(), "truth_")):
        values["truth"] = values["truth"]._replace(source=replace(values["truth"].source, **inner))
    if _can_merge(values.get("truth", INVALID), inner := defaults(TRUTH_OPTIONS, Truth(Source(), {}), "truth_")):
        values["truth"] = values["truth"]._replace(**inner)
    return values


def _can_merge(whole: Any, parts: Mapping[str, Any]) -> bool:
    return bool(parts) and not any(value is INVALID for value in (whole, *parts.values()))


def _source_with(source: Source | None, options: Mapping[str, Any]) -> Source:
    other: dict[str, Any] = {"table": None, "query": None} if options.keys() & {"table", "query"} else {}
    return replace(source or Source(), **{**other, **options})


def _truth_with(truth: Truth, options: Mapping[str, Any]) -> Truth:
    truth = truth._replace(**{key: value for key, value in options.items() if key in Truth._fields})
    of_source = {key: value for key, value in options.items() if key not in Truth._fields}
    return truth._replace(source=_source_with(truth.source, of_source))
