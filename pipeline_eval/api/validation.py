"""Finds every mistake in some gates that shows without their data, a connection or the environment."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any, NamedTuple

from pipeline_eval.api.run import as_product_error
from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.fleet import GateLike, digest_settings, load_gates
from pipeline_eval.config.fleet_clashes import with_clashes_refused
from pipeline_eval.config.mistakes import mistakes_of
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import validate
from pipeline_eval.config.shapes import INVALID
from pipeline_eval.config.unpassable import unpassable
from pipeline_eval.engines.connect import connect
from pipeline_eval.errors import GateError
from pipeline_eval.outputs.clashes import clashes
from pipeline_eval.query.variables import with_values


class Validity(NamedTuple):
    """What is wrong with one gate, and what could not be looked at."""

    gate: str  # Its file, or else its name.
    mistakes: list[str]
    unchecked: list[str]  # The keys that need an environment variable which is not set.


def validate_gates(targets: Iterable[GateLike], keys: Mapping[str, Any]) -> list[Validity]:
    """As if the gates were to run together, with these keys on top of each."""
    gates = [raw.with_keywords(keys) for raw in load_gates(targets, skip_unset_rules=True)]
    gates, _ = with_clashes_refused(gates, digest_settings({})[0])
    return list(map(_validity, gates))


def _validity(raw: RawSettings) -> Validity:
    unset = set(chain(*raw.unset.values()))
    raw = replace(raw, mistakes=tuple(text for text in raw.mistakes if text not in unset)).with_matrix_columns()
    delivery = delivery_settings(raw)
    found = mistakes_of(raw, delivery, judging=True, reading=True)
    if not found and not any(value is INVALID for value in raw.values.values()):
        found += _mistakes_in_request(raw)
    others = [*clashes(delivery, ()), *(unpassable(raw) if raw.readable else ())]
    found += [raw.placed(key, mistake) for key, mistake in others]
    unchecked = [key for key, mistakes in raw.unset.items() if mistakes]
    return Validity(str(raw.file or delivery.name), list(map(delivery.hide, found)), unchecked)


def _mistakes_in_request(raw: RawSettings) -> Iterator[str]:
    """Those in the window, the choice of an engine and the variables of the SQL. An engine connects only later."""
    try:
        request = validate(raw, judging=True).request(datetime.now(UTC))
        dialect = connect(*request.sources).dialect
        for sql in filter(None, [request.where, *(source.query for source in request.sources)]):
            with_values(sql, request.sql_values, dialect)
    except GateError as cause:
        yield str(as_product_error(cause, raw))
