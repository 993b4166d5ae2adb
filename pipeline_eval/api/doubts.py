"""Refuses, or holds back from passing, data that could be read in two ways. Each message names the key to set."""

from collections.abc import Iterator

from pipeline_eval.config.settings import Settings
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.counts.score_codes import score_codes
from pipeline_eval.counts.values import label_key
from pipeline_eval.counts.views import VIEW
from pipeline_eval.errors import DataError, listed
from pipeline_eval.formatting import plural
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.request import DEFAULT_CUTOFF, Model

_ENOUGH_ROWS = 20  # Fewer may all score high by chance.
_NEAR = "only by letter case, leading zeros, spaces, Unicode form or the spelling of a number or a UUID"


def refuse_doubtful(settings: Settings, evidence: Evidence) -> None:
    """Raise for a reading so doubtful that no figure should be given."""
    _refuse_near_keys(settings, evidence)
    for position, model in enumerate(settings.counting.models):
        rules = [rule for rule in settings.rules if position == CANDIDATE or rule.bound.reference == "champion"]
        if model.score and evidence.labels.positive is None and evidence.whole.cells:
            labels = listed(evidence.labels.classes)
            raise DataError(f"A score needs `positive`, the class that high scores mean. The labels are {labels}.")
        if (span := _span_without_cutoff(model, evidence, position)) and any(rule.metric.uses_cutoff for rule in rules):
            raise DataError(
                f"The scores in {model.columns[0]!r} run from {span[0]:g} to {span[1]:g}, so they are no"
                " probabilities and the default cutoff of 0.5 does not apply. Give `cutoff`."
            )
        if any(rule.depends_on_cutoff for rule in rules):
            _refuse_confidences(model, evidence, position)


def which_predict(settings: Settings, evidence: Evidence) -> list[bool]:
    """For each model, whether it has predictions. It has none if it gives no cutoff and the default does not apply."""
    return [not _span_without_cutoff(model, evidence, at) for at, model in enumerate(settings.counting.models)]


def _span_without_cutoff(model: Model, evidence: Evidence, position: int) -> tuple[float, float] | None:
    """The lowest and highest score of a model that relies on the default cutoff, unless they are probabilities."""
    if model.predicted or model.cutoff is not None:
        return None
    counts = evidence.counts.views if evidence.policy.multilabel else evidence.counts
    if not (counts and (bins := counts.whole_bins(position, (VIEW,) if evidence.policy.multilabel else ()))):
        return None
    low, high = float(bins.low().min()), float(bins.high().max())
    return (low, high) if low < 0 or high > 1 else None


def score_gaps(settings: Settings, evidence: Evidence) -> Iterator[str]:
    """Why the gate cannot pass while a number that stands for no score may count as one."""
    for position, model in enumerate(settings.counting.models):
        rules = [rule for rule in settings.rules if position == CANDIDATE or rule.bound.reference == "champion"]
        is_judged = any(rule.metric.on_scores or not model.predicted for rule in rules)
        if is_judged and (codes := undeclared_codes(settings, evidence, position)):
            yield (
                f"the scores in {model.columns[0]!r} include {codes}, which may stand for no score; list that under"
                " `missing_scores`, or set it to `none`"
            )


def undeclared_codes(settings: Settings, evidence: Evidence, position: int) -> str:
    """In words, those of a model's scores in the evaluated rows that look like a code for no score."""
    views = [evidence.whole, *(view for name, view in evidence.whole.views.items() if name in evidence.context.steps)]
    tables = [bins for view in views for _, bins in view.bins.get((position,), ())]
    if settings.counting.missing_scores == () or not tables:
        return ""
    return " and ".join(str(code).removesuffix(".0") for code in score_codes(ScoreBins.join(tables)))


def key_gaps(settings: Settings, evidence: Evidence) -> Iterator[str]:
    """Why the gate cannot pass while one case may count many times, or cannot be looked up in the truth."""
    request, keys = settings.counting, evidence.counts.keys
    choices = "set `repeats` to `latest`, `first` or `all`"
    filled = evidence.given_no_actual()
    if keys.missing_keys and filled and request.truth and request.truth.match != "exact":
        yield (
            f"the key {listed(request.truth.key)} is missing in {plural(keys.missing_keys, 'row')}, so `no_actual` may"
            " hide a label; fill it in or leave those rows out, or set `truth.match` to `exact`"
        )
    declared = set(map(label_key, evidence.policy.missing))  # Any other text, such as NA, is a blank too.
    blank = keys.blank_labels + sum(rows for text, rows in filled.items() if text and label_key(text) not in declared)
    if request.truth and filled and blank:
        yield (
            f"{plural(blank, 'prediction')} joined a row of the truth that has no label, which `no_actual` counts as"
            f" {evidence.labels.no_actual}; fill the labels in or, if that is right, leave those rows out of the truth"
            " with a `query`"
        )
    if request.repeats == "all":
        return
    cluster = request.design.cluster
    repeated = keys.keys_across_clusters if cluster else keys.repeated_keys
    if request.truth and repeated and not request.repeats:
        unit = f"cluster of {cluster!r}" if cluster else "prediction"
        yield f"{plural(repeated, 'key')} occurred in more than one {unit}; {choices}"
    elif request.id and any(rule.confidence and rule.severity == "block" for rule in settings.rules):
        cure = choices if request.id_is_key else "name an `id` that is unique, or set `repeats` to `all`"
        if keys.repeated_ids is None:
            yield "a stored run did not look for repeated ids, as `confidence` needs; set `repeats` to `all`"
        elif keys.repeated_ids:
            ids = plural(keys.repeated_ids, "id")
            unit = "cluster" if cluster else "row"
            yield f"{ids} occurred in more than one {unit}, but `confidence` takes {unit}s to be independent; {cure}"


def _refuse_near_keys(settings: Settings, evidence: Evidence) -> None:
    request, near = settings.counting, evidence.counts.keys.near_keys
    if not (request.truth and request.needs_near_keys) or request.truth.match or near == 0:
        return
    if near is None:
        raise DataError(
            f"A stored run did not look for keys that miss each other {_NEAR}, and `no_actual` would give such rows"
            " a class. Count the source again, or set `truth.match` to `exact`."
        )
    raise DataError(
        f"In {plural(near, 'prediction')}, the key {listed(request.truth.key)} misses one of the truth {_NEAR}."
        f" `no_actual` would count such rows as {evidence.labels.no_actual}. Set `truth.match` to `loose` to join"
        " them, or to `exact` if they are different keys."
    )


def _refuse_confidences(model: Model, evidence: Evidence, position: int) -> None:
    """A model's confidence in whichever class it predicts is never under one half."""
    if not model.by_cutoff or model.cutoff is not None or not (scores := evidence.whole.scores(position)):
        return
    both_classes = scores.positive.any() and not scores.positive.all()
    if scores.rows >= _ENOUGH_ROWS and both_classes and scores.low.min() >= DEFAULT_CUTOFF:
        raise DataError(
            f"None of the {scores.rows:,} scores in {model.score!r} is under the default cutoff of {DEFAULT_CUTOFF},"
            f" so every row would be predicted as {evidence.labels.positive}. If the column is the confidence of a"
            " predicted label, name that label's column as `predicted`. Otherwise give `cutoff`."
        )
