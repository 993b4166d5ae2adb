"""Turn a JSON file that holds a table by column, as pandas writes one, into one object per row."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.engines.embedded.files.staging import BLOCK, first_block, in_utf8, new_copy, open_text
from pipeline_eval.errors import DataError

_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(?:[^"\\]|\\.)*"\s*:\s*[\[{]')
_BY_LINE = re.compile(r"\.(jsonl|ndjson)\b[^/\\]*$", re.IGNORECASE)


def by_row(files: Sequence[File], scratch: Path) -> Sequence[File]:
    """Copies of the files if all are by column. A part of JSON Lines may have one row, which can look the same."""
    copies = []
    for file in files:
        if (columns := _columns(file, scratch)) is None:
            return files
        copies.append(copy := new_copy(file, scratch))
        with copy.path.open("w", encoding="utf-8") as target:
            target.writelines(f"{json.dumps(row)}\n" for row in _rows(file, columns))
    return copies


def _columns(file: File, scratch: Path) -> dict[str, Any] | None:
    """The file's content, if that is one object whose values are all objects or all lists."""
    if _BY_LINE.search(file.label) or not _OPENING.match(first_block(file.path)):
        return None
    with file.path.open("rb") as stream:
        if stream.readline().rstrip().endswith(b"}") and stream.read(BLOCK).lstrip().startswith(b"{"):
            return None
    with open_text(in_utf8(file, scratch), "utf-8") as text:
        try:
            content: dict[str, Any] = json.load(text, object_pairs_hook=lambda pairs: _without_repeats(file, pairs))
        except (json.JSONDecodeError, RecursionError):  # The reader of rows says what is wrong, if anything is.
            return None
    return content if set(map(type, content.values())) in ({dict}, {list}) else None


def _without_repeats(file: File, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(content := dict(pairs)) < len(pairs):
        raise DataError(f"{file.label} has a key twice in one object, so a row would be lost. Reset the table's index.")
    return content


def _rows(file: File, columns: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Objects are matched by their keys, which are the index, and lists by position."""
    values = list(columns.values())
    if isinstance(values[0], dict):
        index = dict.fromkeys(key for column in values for key in column)
        return ({name: column.get(key) for name, column in columns.items()} for key in index)
    if len(set(map(len, values))) > 1 or columns.keys() - {"index"} == {"columns", "data"}:
        raise DataError(
            f"{file.label} holds lists that are not the columns of one table. Save one object per row, as pandas does"
            " with to_json(orient='records')."
        )
    return (dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True))
