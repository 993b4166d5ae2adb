"""The columns that hold a gate's labels, predictions and scores. A segment of one would only restate the errors."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from pipeline_eval.counts.values import column_key
from pipeline_eval.query.request import Request

GIVES_AWAY = "it gives away the label or the prediction"


def label_columns(request: Request) -> list[str]:
    """Their names or patterns."""
    return [request.actual, *(column for model in request.models for column in model.columns)]


def is_among(name: str, others: Sequence[str | None], is_pattern: Callable[[str], bool]) -> bool:
    """Whether a column has one of some names, or fits one that is a pattern."""
    key = column_key(name)
    return any(
        fnmatchcase(key, column_key(other)) if is_pattern(other) else key == column_key(other)
        for other in filter(None, others)
    )
