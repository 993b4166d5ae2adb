"""The key `connect_args`: the arguments that a database's driver is connected with."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pipeline_eval.config.scalars import TEXT
from pipeline_eval.config.shapes import INVALID, FileText, Key, Location, MapOf
from pipeline_eval.errors import SECRET_NAME

_SECRET_ARGUMENT = f"{SECRET_NAME}|(?i:authorization|cookie)"
_NUMBER = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?"


class _Argument:
    """The shape of a driver's argument: a plain value, a list or a mapping of those, or any object from Python."""

    def read(self, value: Any, location: Location) -> Any:
        if isinstance(value, dict):
            return _ARGUMENTS.read(value, location)
        if isinstance(value, list):
            items = [self.read(item, location) for item in value]
            return INVALID if any(item is INVALID for item in items) else items
        return _typed(value) if isinstance(value, str) else value

    def schema(self) -> dict[str, Any]:
        return {}


def _typed(text: str) -> object:
    """A driver would take the text "false" for true. A number is one only where a gate file has it without quotes."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if isinstance(text, FileText) and text.plain and re.fullmatch(_NUMBER, text):
        return float(text) if "." in text else int(text)
    return str(text)


_ARGUMENTS = MapOf(TEXT, _Argument(), "{private_key_file: key.p8}")
CONNECT_ARGS = Key(_ARGUMENTS, "the driver's connection arguments, such as a key or a token")


def secret_arguments(value: Any, name: str = "") -> Iterator[str]:
    """The texts, at any depth, of the arguments that are named like a secret."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from secret_arguments(item, f"{name} {key}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secret_arguments(item, name)
    elif isinstance(value, str | int) and not isinstance(value, bool) and re.search(_SECRET_ARGUMENT, name):
        yield from (str(value), repr(str(value))[1:-1])
