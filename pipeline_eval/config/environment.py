"""Fills in the values that a gate file takes from the environment, by ${NAME}."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pipeline_eval.config.shapes import FileText

VARIABLE = re.compile(r"(?P<escape>\$?)\$\{(?P<name>\w+)\}")


def fill(written: str, variables: Mapping[str, str]) -> str:
    """A text with each ${NAME} replaced by its value, and each $${NAME} by ${NAME}."""
    return VARIABLE.sub(lambda found: found[0][1:] if found["escape"] else variables.get(found["name"], ""), written)


class WrittenValue(NamedTuple):
    """A value of a gate file as it was typed, before its variables were filled in."""

    keys: tuple[str, ...]  # The keys that lead to it, such as ("source", "url").
    text: str
    variables: Mapping[str, str]  # What the environment gave for its names.

    @property
    def filled(self) -> str:
        return fill(self.text, self.variables)


def written_in(value: Any, keys: tuple[str, ...] = ()) -> Iterator[WrittenValue]:
    """Every text of a gate file's document, the keys too."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from written_in(key, keys)
            yield from written_in(item, (*keys, str(key)))
    elif isinstance(value, list):
        for item in value:
            yield from written_in(item, keys)
    elif isinstance(value, FileText):
        yield WrittenValue(keys, value.written, value.variables)
