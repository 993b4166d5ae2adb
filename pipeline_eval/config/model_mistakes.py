"""Finds the keys and rules that make no sense for the kind of output that a gate's models have."""

from collections.abc import Iterator, Mapping

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.counts.labels import EXCLUDE
from pipeline_eval.counts.values import loose_label_key
from pipeline_eval.query.request import Model
from pipeline_eval.rules.parse import why_idle
from pipeline_eval.rules.rule import Rule

_NEEDED = {
    "scores": "`scores`, a score for each class",
    "ordered": "`ordered: true`",
    "abstain": "a way to abstain: `abstain`, `extract`, or two numbers as `cutoff`",
}
_FOR_ONE_LABEL = ("score", "ordered", "abstain", "extract", "costs")


def model_mistakes(raw: RawSettings) -> Iterator[tuple[str, str]]:
    """Each with the key to point at."""
    get, multilabel = raw.get, raw.get("multilabel", False)
    for model, key in zip(raw.models, ("cutoff", "champion"), strict=False):
        if mistake := _model_mistake(model, multilabel=multilabel):
            yield key, mistake if key == "cutoff" else f"In `champion`: {mistake}"
    if get("separator") and not multilabel:
        yield "separator", "`separator` needs `multilabel: true`."
    if get("extract") and not get("predicted"):
        yield "extract", "`extract` needs `predicted`, a column of text."
    if get("abstain") and not (get("predicted") or get("scores")):
        yield "abstain", "`abstain` names predicted labels. To abstain on a score, give two numbers as `cutoff`."
    if both := set(map(loose_label_key, get("abstain", ()))) & set(map(loose_label_key, get("missing", ()))):
        yield "abstain", f"{min(both)!r} is listed under both `abstain` and `missing`."
    for key in filter(get, _FOR_ONE_LABEL) if multilabel else ():
        yield key, f"`{key}` is for rows with one label, so it cannot go with `multilabel`."
    for key in ("no_actual", "no_prediction") if multilabel else ():
        if get(key, EXCLUDE) != EXCLUDE:
            yield (
                key,
                f"Under `multilabel`, `{key}` can only be `exclude`. Write a row without labels as an empty list.",
            )
    available = {"scores": get("scores"), "ordered": get("ordered"), "abstain": may_abstain(raw), "": True}
    for rule in raw.rules:
        if rule.metric.over_classes and (multilabel or not get("scores")) and (idle := why_idle(rule)):
            yield rule.text, idle
        if not available[rule.metric.needs]:
            yield rule.text, f"The rule {rule.text!r} needs {_NEEDED[rule.metric.needs]}."
        elif (
            rule.metric.on_scores
            and rule.bound.reference == "champion"
            and len({bool(model.scores) for model in raw.models}) > 1
        ):
            yield rule.text, f"The rule {rule.text!r} compares scores, so give `scores` for both models or for neither."
        elif mistake := _multilabel_mistake(rule, multilabel=multilabel):
            yield rule.text, f"The rule {rule.text!r} {mistake}"


def may_abstain(raw: RawSettings) -> bool:
    has_band = any(model.score and isinstance(model.cutoff, tuple) for model in raw.models)
    return bool(has_band or raw.get("abstain") or raw.get("extract"))


def _model_mistake(model: Model, *, multilabel: bool) -> str | None:
    cutoff = model.cutoff
    if model.score and model.scores:
        return "Give `score` or `scores`, but not both."
    if model.score and multilabel:
        return "Under `multilabel`, give a score for each label as `scores`."
    if cutoff is None:
        return None
    if model.predicted and (model.score or model.scores):
        return "`predicted` gives the labels, so `cutoff` would change nothing. Leave one of them out."
    if not (model.score or (model.scores and multilabel)):
        return "`cutoff` needs `score`, or `scores` under `multilabel`."
    if model.score and (isinstance(cutoff, Mapping) or (isinstance(cutoff, tuple) and not _is_band(cutoff))):
        return "`cutoff` is one number, or two rising ones between which the model abstains, such as [0.3, 0.8]."
    return None


def _is_band(cutoff: tuple[float, ...]) -> bool:
    return len(cutoff) == 2 and cutoff[0] < cutoff[1]


def _multilabel_mistake(rule: Rule, *, multilabel: bool) -> str | None:
    metric = rule.metric
    if metric.multilabel and not multilabel:
        return "needs `multilabel: true`."
    if multilabel and not metric.multilabel and metric.scope in ("right", "matrix", "pair", "costs"):
        return "is for rows with one label. Under `multilabel`, use exact_match, hamming_loss or an average: micro_f1."
    return None
