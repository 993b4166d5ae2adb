"""The flag of each key of the gate file. How it is typed follows from the key's shape."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pipeline_eval.config.keys import CHAMPION_OPTIONS, GATE, TRUTH_OPTIONS
from pipeline_eval.config.overrides import ADD_UP, INNER_KEYS
from pipeline_eval.config.scalars import SWITCH
from pipeline_eval.config.shapes import (
    Key,
    ListOf,
    ListOrMap,
    ListOrNone,
    MapOf,
    OneOrEach,
    PythonObject,
    Scalar,
    Shape,
)
from pipeline_eval.errors import GateError
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.query.request import MATRIX_COLUMNS

_SINGULAR = {"rules": "--rule", "slices": "--slice", "vars": "--var", "notify": "--notify"}  # One item at a time.
_METAVARS = {
    "source": "PATH",
    "truth": "PATH",
    "truth_source": "PATH",
    "history": "PATH|URL",
    "champion": "COLUMN",
    "rules": "RULE",
    "slices": "SLICE",
    "notify": "URL",
    "rename": "OLD=NEW",
    "costs": "'A -> B=COST'",
    "required_slices": "SLICE=A,B",
}
_EQUALS = re.compile("(?<![<>])=")  # Not the one in a label such as <=50K.


class KeyFlag(NamedTuple):
    """The flag that gives a key."""

    name: str
    key: Key

    @property
    def flag(self) -> str:
        return _SINGULAR.get(self.name, f"--{self.name.replace('_', '-')}")

    @property
    def repeats(self) -> bool:
        return isinstance(self.key.shape, ListOf | MapOf)

    @property
    def about(self) -> str:
        if self.name in ADD_UP:
            return f"{self.key.about} (repeats, and adds to the file's)"
        if isinstance(self.key.shape, MapOf):
            return f"{self.key.about} (repeats, and replaces the file's)"
        return self.key.about + (", or - for standard output" if self.name in FILE_FORMATS else "")

    @property
    def metavar(self) -> str | None:
        """None for a switch, which takes no value."""
        shape = self.key.shape.value if isinstance(self.key.shape, OneOrEach) else self.key.shape
        if isinstance(shape, Scalar):
            return None if shape is SWITCH else shape.metavar
        kinds: dict[type, str] = {ListOf: "A,B", ListOrNone: "A,B|none", ListOrMap: "A,B=OTHER", MapOf: "NAME=VALUE"}
        return _METAVARS.get(self.name) or kinds.get(type(shape), "'{KEY: VALUE}'")

    def read(self, given: Any) -> Any:
        """The key's value as a gate file would give it, from the flag's text or, if it repeats, from all its texts."""
        shape = self.key.shape
        texts = [text for text in given if text is not None] if self.repeats else []
        if isinstance(shape, MapOf):
            return self._mapping(texts, shape.value)
        if isinstance(shape, ListOrMap):
            pairs = (item.partition("=") for text in texts for item in _items(text))
            return {name: other or name for name, _, other in pairs}
        if isinstance(shape, ListOf):
            if self.name in _SINGULAR:
                return list(map(self._in_braces_or_text, texts))
            return [item for text in texts for item in _items(text)]
        if isinstance(shape, Scalar):
            return given
        value = self._in_braces_or_text(given)
        return _one_or_each(value) if isinstance(shape, OneOrEach) and isinstance(value, str) else value

    def _mapping(self, texts: Sequence[str], values: Shape) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for text in texts:
            if isinstance(pairs := self._in_braces_or_text(text), str):
                parts = text.split("=", 1) if self.name in ("vars", "meta") else _EQUALS.split(text)
                if len(parts) != 2:
                    raise GateError(f"{self.flag} takes {self.metavar}, with one =. Repeat the flag for each pair.")
                pairs = {parts[0]: _items(parts[1]) if isinstance(values, ListOf) else parts[1]}
            if twice := [name for name in pairs if found.get(name, pairs[name]) != pairs[name]]:
                raise GateError(f"{self.flag} gives {twice[0]!r} two values. Keep one.")
            found |= pairs
        return found

    def _in_braces_or_text(self, text: str) -> Any:
        if not text.lstrip().startswith("{"):
            return text
        import yaml

        class EachKeyOnce(yaml.BaseLoader):
            def construct_mapping(loader, node: Any, deep: bool = False) -> Any:
                if len(mapping := super().construct_mapping(node, deep)) < len(node.value):
                    raise GateError(f"{self.flag} has a key twice within its braces. Keep one, or repeat the flag.")
                return mapping

        try:
            if isinstance(mapping := yaml.load(text, EachKeyOnce), dict):
                return mapping
        except (yaml.YAMLError, RecursionError):
            pass
        raise GateError(f"{self.flag} starts with a brace, but is no mapping in YAML. Write it as {{key: value}}.")


KEY_FLAGS = {
    name: KeyFlag(name, key)
    for name, key in {**GATE.keys, **INNER_KEYS}.items()
    if not isinstance(key.shape, PythonObject) and name != "truth_source"  # That is --truth.
}


def as_written(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of some flags as `init` is to write them: with those of `champion` under it."""
    if isinstance(keys.get("source"), dict) or keys.keys() & {"truth", *TRUTH_OPTIONS}:
        raise GateError("`init` reads one source, given as a path or a URL. Add other keys to the file that it writes.")
    if isinstance(keys.get("history"), dict):
        raise GateError("`init` takes `history` as a path or a URL. Add `connect_args` to the file that it writes.")
    written = {key: value for key, value in keys.items() if key not in CHAMPION_OPTIONS}
    if parts := {key.removeprefix("champion_"): value for key, value in keys.items() if key in CHAMPION_OPTIONS}:
        whole = keys.get("champion", {})
        written["champion"] = (whole if isinstance(whole, dict) else {"predicted": whole}) | parts
    return {key: key for key in MATRIX_COLUMNS if keys.get("format") == "matrix"} | written


def _items(text: str) -> list[str]:
    return [item for row in csv.reader(text.splitlines()) for item in row]


def _one_or_each(text: str) -> str | list[str] | dict[str, str]:
    """One value, a list as A,B, or one for each label as LABEL=A,LABEL=B."""
    items = _items(text)
    if items and all("=" in item for item in items):
        return dict(item.rsplit("=", 1) for item in items)
    return items if len(items) > 1 else text
