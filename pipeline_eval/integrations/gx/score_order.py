"""Keeps the order of a mapping under `scores`, which settles ties and says which of several cutoffs is whose.

GX sorts the keys of a mapping when it saves a suite, so an expectation holds such a mapping as a list of pairs.
"""

from collections.abc import Callable, Mapping
from typing import Any

from great_expectations.core.suite_parameters import is_suite_parameter

from pipeline_eval.integrations.gx.metric import Keys


def with_pairs(keys: Keys) -> Keys:
    """A gate's keys as an expectation holds them."""

    def pairs(scores: Any) -> Any:
        is_mapping = isinstance(scores, Mapping) and not is_suite_parameter(scores)
        return list(map(list, scores.items())) if is_mapping else scores

    return _converted(keys, pairs)


def with_mappings(keys: Keys) -> Keys:
    """An expectation's keys as a gate has them."""

    def mapping(scores: Any) -> Any:
        has_pairs = isinstance(scores, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in scores)
        return dict(scores) if has_pairs and scores else scores

    return _converted(keys, mapping)


def _converted(keys: Keys, convert: Callable[[Any], Any]) -> Keys:
    """Of the model and of its champion."""
    changed = {"scores": convert(keys["scores"])} if "scores" in keys else {}
    if isinstance(champion := keys.get("champion"), dict):
        changed["champion"] = _converted(champion, convert)
    return keys | changed
