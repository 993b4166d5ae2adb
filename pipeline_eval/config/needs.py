"""Works out which scores and two-class views a gate's rules need counted."""

from collections.abc import Sequence

from pipeline_eval.counts.model import CANDIDATE, CHAMPION, ScoreKey
from pipeline_eval.counts.views import ACTUAL_SCORE, EVERY_CLASS, EVERY_CLASS_IF_FEW, SQUARED_ERROR, TOP_K, TOP_SCORE
from pipeline_eval.query.request import Model, ViewRequest
from pipeline_eval.rules.rule import EVERY, Rule


def score_keys(scored: Sequence[int], rules: Sequence[Rule]) -> tuple[ScoreKey, ...]:
    """The tables of score bins that the rules and the report need, given the positions of the models with scores."""
    keys = [ScoreKey((), (position,)) for position in scored]
    for rule in rules if CANDIDATE in scored else ():
        if _needs_bins(rule):
            keys.append(ScoreKey(rule.by))
            if rule.bound.reference == "champion" and CHAMPION in scored:
                keys.append(ScoreKey(rule.by, (CHAMPION,)))
                keys += [ScoreKey(rule.by, (CANDIDATE, CHAMPION))] if rule.confidence else []
    return tuple(dict.fromkeys(keys))


def view_request(models: Sequence[Model], rules: Sequence[Rule], *, multilabel: bool) -> ViewRequest:
    """Each view is another pass over the scores, so a gate with rules counts only those that they need."""
    if not (multilabel or models[CANDIDATE].scores):
        return ViewRequest()
    on_views = [
        rule for rule in rules if rule.metric.on_scores or (multilabel and rule.metric.scope in ("class", "average"))
    ]
    names: dict[str, int | None] = {EVERY_CLASS: None} if multilabel else dict(map(_view_of, on_views))
    if not (rules or multilabel):
        names = dict.fromkeys([EVERY_CLASS_IF_FEW, ACTUAL_SCORE, SQUARED_ERROR, TOP_SCORE])
    with_bins = not rules or any(map(_needs_bins, rules))
    scored = [position for position, model in enumerate(models) if model.scores and with_bins]
    groupings = dict.fromkeys([(), *(rule.by for rule in on_views)])
    return ViewRequest(names, tuple(groupings), score_keys(scored, on_views))


def _needs_bins(rule: Rule) -> bool:
    return rule.metric.on_scores and rule.metric.view != TOP_K


def _view_of(rule: Rule) -> tuple[str, int | None]:
    metric = rule.metric
    if metric.view:
        return metric.view.format(*rule.args), rule.args[0]
    if metric.scope == "average" or EVERY in rule.classes:
        return EVERY_CLASS, None
    if rule.classes:
        return rule.classes[0], None
    return metric.over_classes.view if metric.over_classes else "", None
