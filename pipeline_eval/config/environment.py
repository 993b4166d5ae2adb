"""Fills in the values that a gate file takes from the environment, by ${NAME} or ${NAME:-default}."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pipeline_eval.config.shapes import FileText

VARIABLE = re.compile(r"(?P<escape>\$?)\$\{(?P<name>\w+)(?::-(?P<default>(?:\$\{\w+\}|[^{}])*))?\}")


def with_defaults(written: str) -> str:
    """A text with each ${NAME:-default} as ${NAME} or, if that is unset or empty, as its default. So does a shell."""

    def chosen(found: re.Match[str]) -> str:
        if found["escape"] or found["default"] is None:
            return found[0]
        return f"${{{found['name']}}}" if os.environ.get(found["name"]) else found["default"]

    return VARIABLE.sub(chosen, written)


def fill(written: str, variables: Mapping[str, str]) -> str:
    """A text with each ${NAME} replaced by its value, and each $${NAME} by ${NAME}."""
    return VARIABLE.sub(lambda found: found[0][1:] if found["escape"] else variables.get(found["name"], ""), written)


def not_set(name: str) -> str:
    return f"The environment variable {name} is not set."


class WrittenValue(NamedTuple):
    """A value of a gate file as it was typed, before its variables were filled in."""

    keys: tuple[str, ...]  # The keys that lead to it, such as ("source", "url").
    text: str
    variables: Mapping[str, str]  # What the environment gave for its names.
    folder: Path  # Of its file.

    @property
    def filled(self) -> str:
        return fill(self.text, self.variables)


def written_in(document: Any, folder: Path) -> Iterator[WrittenValue]:
    return (WrittenValue(keys, text.written, text.variables, folder) for keys, text in texts_in(document))


def texts_in(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], FileText]]:
    """Every text of a gate file's document, the keys too, each with the keys that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from texts_in(key, keys)
            yield from texts_in(item, (*keys, str(key)))
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, keys)
    elif isinstance(value, FileText):
        yield keys, value
