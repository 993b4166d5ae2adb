"""Finds the mistakes in `cluster`, `sampled_by` and `preview`, each with the key to point at."""

from collections.abc import Iterator

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.counts.labels import EXCLUDE
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.values import column_key


def log_mistakes(raw: RawSettings) -> Iterator[tuple[str, str]]:
    get, strata = raw.get, raw.get("sampled_by", ())
    if strata and get("no_actual", EXCLUDE) != EXCLUDE:
        yield (
            "no_actual",
            "Under `sampled_by` a row without a label was not reviewed, so `no_actual` cannot give it a class.",
        )
    if not get("truth") and column_key(get("actual", "")) in {column_key(part.column) for part in strata}:
        yield "sampled_by", "`sampled_by` names the actual labels. Name what was known when the sample was drawn."
    if get("multilabel") and ByValue("predicted") in strata:
        yield "sampled_by", "Under `multilabel` a row has no one predicted class. Name the columns of the strata."
    if get("preview") and get("multilabel"):
        yield "preview", "`preview` is for rows with one label, so it cannot go with `multilabel`."
    if get("preview") and not raw.values.keys() & {"window", "end", "matures_after"}:
        yield "preview", "`preview` is about rows that are too new to judge. Say which those are with `matures_after`."
