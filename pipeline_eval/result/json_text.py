"""Writes JSON piece by piece, so that a list of millions is never whole in memory."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson

_BATCH = 1000


def json_pieces(fields: Mapping[str, Any]) -> Iterator[bytes]:
    """Strict JSON in ASCII, with a line for each field. An iterator stands for a list, and is read once."""
    yield from _joined(b"{\n", (_field(b"  %s: ", key, value) for key, value in fields.items()), b",\n", b"\n}\n")


def _field(form: bytes, key: str, value: Any) -> Iterator[bytes]:
    yield form % _whole(key)
    yield from _pieces(value)


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, Iterator):
        batches = iter(lambda: list(islice(value, _BATCH)), [])
        return _joined(b"[", ([_whole(batch)[1:-1]] for batch in batches), b",", b"]")
    if not _holds_iterator(value):
        return iter([_whole(value)])
    if isinstance(value, list):
        return _joined(b"[", map(_pieces, value), b",", b"]")
    return _joined(b"{", (_field(b"%s:", *item) for item in value.items()), b",", b"}")


def _holds_iterator(value: Any) -> bool:
    parts = value.values() if type(value) is dict else value if type(value) is list else None
    return isinstance(value, Iterator) if parts is None else any(map(_holds_iterator, parts))


def _joined(start: bytes, parts: Iterable[Iterable[bytes]], between: bytes, end: bytes) -> Iterator[bytes]:
    yield start
    for at, pieces in enumerate(parts):
        if at:
            yield between
        yield from pieces
    yield end


def _whole(value: Any) -> bytes:
    """orjson is ten times as fast on a large result, but it cannot escape other characters."""
    with suppress(TypeError):
        if (text := orjson.dumps(value)).isascii():
            return text
    return json.dumps(value, allow_nan=False, separators=(",", ":")).encode()
