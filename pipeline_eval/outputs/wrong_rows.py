"""The file of wrong rows that `errors` names."""

from pipeline_eval.errors import DeliveryError
from pipeline_eval.outputs.base import Delivery
from pipeline_eval.paths import STDOUT, Place

DEFAULT_MOST, MOST = 10_000, 1_000_000  # Rows.
ENDINGS = (".parquet", ".csv", ".jsonl")


def ending_of(place: Place) -> str:
    """Standard output gets CSV."""
    return ".csv" if place == STDOUT else place.suffix.lower()


def render_wrong_rows(delivery: Delivery) -> bytes | None:
    """None after a run that read no rows, which leaves no file."""
    from pipeline_eval.explain.export import WRITERS

    if (wrong := delivery.evaluation.wrong_rows) is None:
        return None
    if wrong.problem:
        raise DeliveryError(wrong.problem)
    return WRITERS[ending_of(delivery.settings.files["errors"])](wrong)
