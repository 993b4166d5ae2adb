"""Reads a gate file into lists, mappings and texts that know their line. No value is given a type here."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from pipeline_eval.config.environment import VARIABLE, fill, not_set, with_defaults
from pipeline_eval.config.shapes import FileText
from pipeline_eval.errors import GateError
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.text import encoding_of

MOST_BYTES = 1_000_000
MOST_DEPTH = 20
MOST_VALUES = 200_000  # With aliases expanded, as is the next.
MOST_CHARACTERS = 10_000_000
_UNREADABLE = (yaml.YAMLError, GateError, ValueError, OverflowError)  # The last two for an escape past Unicode.
_SALVAGED = ("extends", "name", "owner", "source", "baseline", "history", "email", "notify", *FILE_FORMATS)
BROKEN = object()  # A key that marks a document as salvaged.
ReportMistake = Callable[[int, str], None]  # Takes a line and a mistake.


def read_document(path: Path, report: ReportMistake) -> dict[Any, Any]:
    """As much of the file as can be read."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise GateError(f"The gate file {path} is larger than {MOST_BYTES:,} bytes, the most that one may be.")
        return parse_document(data.decode(encoding_of([data])), report)
    except OSError as error:
        raise GateError(f"The gate file {path} could not be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise GateError(f"The gate file {path} is not text. Save it as UTF-8.") from error


def parse_document(text: str, report: ReportMistake) -> dict[Any, Any]:
    # Text pasted from a web page has no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)^[ \xa0]+|(?<=[:,-])\xa0", lambda m: " " * len(m[0]), text.removeprefix("\ufeff"))
    try:
        return _Builder(report).document(text)
    except _UNREADABLE as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", None)
        cure = "Indent with spaces, and quote a value that holds `: `, `#`, `*` or ${…} inside brackets."
        mistake = f"This is not valid YAML: {problem or error}. {cure}"
        report(mark.line + 1 if mark else 0, str(error) if isinstance(error, GateError) else mistake)
    # The keys that can be read alone still say where the error must be written and mailed.
    salvaged: dict[Any, Any] = {}
    for block in re.findall(rf"(?m)^(?:{'|'.join(_SALVAGED)}):.*(?:\n[ -].*)*", text)[:20]:
        with suppress(*_UNREADABLE):
            salvaged |= _Builder(lambda *_: None).document(block)
    return {**{str(key): value for key, value in salvaged.items()}, BROKEN: True}


class _Builder:
    """Turns YAML into lists, mappings and texts, within limits on their size."""

    def __init__(self, report: ReportMistake) -> None:
        self._report, self._values, self._characters = report, 0, 0

    def document(self, text: str) -> dict[Any, Any]:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MOST_DEPTH:
                raise GateError(f"The file nests more than {MOST_DEPTH} levels deep.")
        node = yaml.compose(text, yaml.BaseLoader)
        if not isinstance(node, yaml.MappingNode):
            raise GateError("The file must hold keys, such as `source: predictions.csv`, one to a line.")
        return dict(self._build(node, 0))

    def _build(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        self._characters += len(node.value)
        if self._values > MOST_VALUES or self._characters > MOST_CHARACTERS or depth > MOST_DEPTH:
            raise GateError(
                f"With its aliases expanded, the file has over {MOST_VALUES:,} values, {MOST_CHARACTERS:,} characters"
                f" or {MOST_DEPTH} levels."
            )
        line = node.start_mark.line + 1
        if isinstance(node, yaml.ScalarNode):
            return self._text(node.value, line, plain=node.style is None)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, depth + 1) for item in node.value]
        mapping = {}
        merged: dict[str, Any] = {}
        for key_node, value in node.value:
            key = self._build(key_node, depth + 1)
            if not isinstance(key, str):
                self._report(line, "A key must be plain text. Quote a value that starts with { or [.")
            elif key == "<<" and isinstance(value, yaml.MappingNode) and not merged:
                merged = self._build(value, depth + 1)
            elif key in mapping:
                self._report(key_node.start_mark.line + 1, f"The key {key!r} is repeated. Keep one.")
            else:
                mapping[key] = self._build(value, depth + 1)
        return {key: value for key, value in merged.items() if key not in mapping} | mapping

    def _text(self, typed: str, line: int, *, plain: bool) -> FileText:
        if re.search("[\0\ud800-\udfff]", typed):
            raise GateError(f"Line {line} has an escape that is no character. Put backslashes in single quotes.")
        written = with_defaults(typed)
        names = [found["name"] for found in VARIABLE.finditer(written) if not found["escape"]]
        unset = [name for name in names if name not in os.environ]
        for name in unset:
            self._report(line, not_set(name))
        variables = {name: os.environ[name] for name in names if name in os.environ}
        text = FileText(fill(written, variables))
        text.written, text.variables = written, variables
        text.line, text.plain, text.unset = line, plain and text == typed, tuple(unset)
        return text
