"""Finds the mistakes in `explain`, `errors` and `max_errors`."""

from collections.abc import Iterator

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.outputs.wrong_rows import DEFAULT_MOST, ENDINGS, MOST, ending_of


def explain_mistakes(raw: RawSettings) -> Iterator[tuple[str, str]]:
    """Each with the key to point at."""
    if (place := raw.get("errors")) and ending_of(place) not in ENDINGS:
        yield "errors", "`errors` must end in .parquet, .csv or .jsonl, which says how to write the rows."
    if not 1 <= raw.get("max_errors", DEFAULT_MOST) <= MOST:
        yield "max_errors", f"`max_errors` must be from 1 to {MOST:,}."
