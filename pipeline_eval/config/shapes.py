"""The shapes that a setting can have. Each reads a value, reporting every mistake, and gives its JSON Schema."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from pipeline_eval.errors import GateError, PipelineEvalError, nearest

INVALID: Any = object()  # What a shape gives for a value whose mistakes it has reported.


class FileText(str):
    """A text from a gate file, which remembers its line and how it was typed."""

    line = 0
    written = ""  # Before each ${NAME} was filled in.
    variables: Mapping[str, str] = MappingProxyType({})  # What they were filled with.
    plain = False  # Typed without quotes.
    unset: tuple[str, ...] = ()  # The variables that it needs and lacks. They have been reported.


class Location(NamedTuple):
    """The key and the line at which a value was given, and where to report its mistakes."""

    report: Callable[[int, str], None]
    folder: Path  # What its paths start from.
    key: str = ""
    line: int = 0

    def at(self, value: object, key: str | None = None) -> "Location":
        return self._replace(key=key or self.key, line=getattr(value, "line", 0) or self.line)

    def fail(self, message: str) -> Any:
        self.report(self.line, message)
        return INVALID

    def attempt(self, build: Callable[..., Any], *args: Any) -> Any:
        """A ValueError says what the key must be. The product's own errors are whole sentences."""
        try:
            return build(*args)
        except PipelineEvalError as error:
            return self.fail(str(error))
        except ValueError as error:
            return self.fail(f"`{self.key}` must be {error}")


class Shape(Protocol):
    """What a setting may look like. It reads a value or reports its mistakes, and gives its JSON Schema."""

    def read(self, value: Any, location: Location) -> Any: ...

    def schema(self) -> dict[str, Any]: ...


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


class Scalar(NamedTuple):
    """The shape of a single value, such as a number or a path."""

    parse: Callable[[Any, Location], Any]
    metavar: str = "TEXT"
    json: Mapping[str, Any] = {"type": ["string", "number", "boolean"]}
    may_be_empty: bool = False

    def read(self, value: Any, location: Location) -> Any:
        location = location.at(value)
        if getattr(value, "unset", ()):
            return INVALID
        if isinstance(value, Mapping) or _is_list(value):
            return location.fail(f"`{location.key}` takes one plain value here, not a list or a mapping.")
        if value is None or (isinstance(value, str) and not value.strip() and not self.may_be_empty):
            return location.fail(f"`{location.key}` has no value. Give one, or leave the key out.")
        return location.attempt(self.parse, value, location)

    def schema(self) -> dict[str, Any]:
        return dict(self.json)


class PythonObject:
    """The shape of a value that only Python can give, such as a connection."""

    def read(self, value: Any, location: Location) -> Any:
        return location.fail(f"`{location.key}` can be given only from Python.") if isinstance(value, str) else value

    def schema(self) -> dict[str, Any]:
        return {"not": {}}


class ListOf(NamedTuple):
    """The shape of a list. One item alone is read as a list of one."""

    item: Shape

    def read(self, value: Any, location: Location) -> Any:
        items = self.read_each(value, location)
        return INVALID if any(item is INVALID for item in items) else items

    def read_each(self, value: Any, location: Location) -> tuple[Any, ...]:
        return tuple(self.item.read(item, location) for item in (value if _is_list(value) else [value]))

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [{"type": "array", "items": self.item.schema()}, self.item.schema()]}


class ListOrNone(ListOf):
    """The shape of a list for which the word `none` says that it is empty."""

    def read(self, value: Any, location: Location) -> Any:
        items = list(value) if _is_list(value) else [value]
        return () if list(map(str, items)) == ["none"] else super().read(items, location)


class ListOrMap(ListOf):
    """The shape of names that may each go by another name elsewhere. It is read as a mapping."""

    def read(self, value: Any, location: Location) -> Any:
        if isinstance(value, Mapping):
            return MapOf(self.item, self.item, "").read(value, location)
        names = super().read(value, location)
        return names if names is INVALID else {name: name for name in names}

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [super().schema(), MapOf(self.item, self.item, "").schema()]}


class MapOf(NamedTuple):
    """The shape of a mapping whose keys the user chooses."""

    key: Shape
    value: Shape
    example: str

    def read(self, value: Any, location: Location) -> Any:
        if not isinstance(value, Mapping):
            return location.at(value).fail(f"`{location.key}` must be a mapping, such as {self.example}.")
        pairs = [(self.key.read(key, location), self.value.read(item, location.at(key))) for key, item in value.items()]
        if any(part is INVALID for pair in pairs for part in pair):
            return INVALID
        if len(dict(pairs)) < len(pairs):
            return location.fail(f"`{location.key}` has one key in two spellings.")
        return dict(pairs)

    def schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": self.value.schema()}


class OneOrEach(NamedTuple):
    """One value, a list of them, or one for each label. What is read has the form in which it was given."""

    value: Scalar
    label: Scalar
    example: str

    def read(self, value: Any, location: Location) -> Any:
        if isinstance(value, Mapping):
            return MapOf(self.label, self.value, self.example).read(value, location)
        return (ListOf(self.value) if _is_list(value) else self.value).read(value, location)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [ListOf(self.value).schema(), MapOf(self.label, self.value, self.example).schema()]}


class Key(NamedTuple):
    """A key of the gate file: the shape of its value, and its help text."""

    shape: Shape
    about: str


class Record(NamedTuple):
    """The shape of a mapping with known keys. `short` gives the keys that any other value stands for."""

    keys: Mapping[str, Key]
    build: Callable[[dict[str, Any], Location], Any] = lambda keys, _: keys
    required: tuple[str, ...] = ()
    short: Callable[[Any], Mapping[str, Any] | None] | None = None

    def read(self, value: Any, location: Location) -> Any:
        location = location.at(next(iter(value), None) if isinstance(value, dict) else value)
        given = (self.short and self.short(value)) or value
        if not isinstance(given, Mapping):
            return location.fail(f"`{location.key}` must be a mapping with the keys {', '.join(self.keys)}.")
        values = self.fields(given, location)
        absent = [name for name in self.required if name not in values]
        if absent:
            location.fail(f"`{location.key}` needs {' and '.join(f'`{name}`' for name in absent)}.")
        invalid = absent or any(item is INVALID for item in values.values())
        return INVALID if invalid else location.attempt(self.build, values, location)

    def fields(self, given: Mapping[Any, Any], location: Location) -> dict[str, Any]:
        values = {}
        for name, value in given.items():
            if name not in self.keys:
                within = f" in `{location.key}`" if location.key else ""
                cut = " If it is part of the value before it, quote that value." if location.key and value == "" else ""
                offer = cut or f" {nearest(str(name), self.keys)}"
                values[name] = location.at(name).fail(f"There is no key {name!r}{within}.{offer}")
            elif value is not None:
                values[str(name)] = self.keys[name].shape.read(value, location.at(name, str(name)))
        return values

    def schema(self) -> dict[str, Any]:
        keys = {name: key for name, key in self.keys.items() if not isinstance(key.shape, PythonObject)}
        properties = {name: {"description": key.about, **key.shape.schema()} for name, key in keys.items()}
        whole = {
            "type": "object",
            "properties": properties,
            "required": list(self.required),
            "additionalProperties": False,
        }
        return {"anyOf": [{"type": "string"}, whole]} if self.short else whole


def read_option(name: str, shape: Shape, value: Any, mistakes: list[str]) -> Any:
    """The value of a command's own option, which is no key of the gate. Its mistakes are added to the list."""
    return shape.read(value, Location(lambda _, text: mistakes.append(text), Path(), name))


def choice(*options: str) -> Scalar:
    def parse(value: Any, location: Location) -> str:
        if (text := str(value).strip().lower()) not in options:
            raise GateError(f"`{location.key}` cannot be {value!r}. {nearest(text, options)}")
        return text

    variable = {"type": "string", "pattern": r"\$\{\w+(:-.*)?\}"}
    return Scalar(parse, "|".join(options), {"anyOf": [{"enum": list(options)}, variable]})
