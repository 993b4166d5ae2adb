"""Tell from a few of a column's lists or records what it holds, and which paths lead into it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from pipeline_eval.init import names
from pipeline_eval.query.paths import spelled
from pipeline_eval.query.shapes import SPARK_VECTOR

_ROLES = names.TRUTH | names.TARGET | names.LABEL | names.PREDICTED | names.SCORE


class Part(NamedTuple):
    """A column or a path, with what it holds. `positions` are scores in a list, and `scores` name their classes."""

    name: str
    holds: Literal["plain", "labels", "scores", "positions"]
    size: int = 0  # Of `positions`.


def parts(name: str, samples: Sequence[Any]) -> list[Part]:
    """What there is within a column. Nothing, if its values are plain."""
    try:
        values = [json.loads(value) if isinstance(value, str) else value for value in samples]
    except ValueError:
        return []
    return [part for part in _parts(name, values) if part != Part(name, "plain")]


def _parts(name: str, samples: Sequence[Any]) -> Iterator[Part]:
    values = [value for value in samples if value is not None]
    if values and all(isinstance(value, dict) for value in values):
        keys = list(dict.fromkeys(key for value in values for key in value))
        numbers = [item for value in values for item in value.values()]
        if keys == SPARK_VECTOR:
            yield Part(name, "positions", values[0]["size"] or len(values[0]["values"]))
        elif (
            len(keys) > 1
            and _are_scores(numbers)
            and not any(names.words_of(str(key)) & _ROLES - {"label"} for key in keys)
            and "label" not in keys
        ):
            yield Part(name, "scores")
        else:
            for key in (key for key in keys if isinstance(key, str) and key and '"' not in key):
                yield from _parts(name + spelled(key), [value.get(key) for value in values])
    elif values and all(isinstance(value, list | tuple) for value in values):
        items = [item for value in values for item in value]
        if _are_scores(items):
            yield Part(name, "positions", max(map(len, values)))
        elif not any(isinstance(item, dict | list | tuple) for item in items):
            yield Part(name, "labels")
        elif max(map(len, values)) == 1:
            yield from _parts(name + spelled(0), items)
        elif all(isinstance(item, dict) and item.keys() & names.SCORE for item in items):
            yield Part(name, "scores")
    elif values and not any(isinstance(value, dict | list | tuple) for value in values):
        yield Part(name, "plain")


def _are_scores(items: Sequence[Any]) -> bool:
    return any(isinstance(item, float) for item in items) and all(
        isinstance(item, float | int | None) for item in items
    )
