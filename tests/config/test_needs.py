"""A gate counts the scores and the two-class views that its rules need, and no others."""

import pytest

from pipeline_eval.config.raw_settings import read_settings
from pipeline_eval.config.settings import validate
from pipeline_eval.counts.model import CANDIDATE, CHAMPION, ScoreKey
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.views import ACTUAL_SCORE, EVERY_CLASS, TOP_K

REGION = (ByValue("region"),)


def request(*rules, **keys):
    return validate(read_settings("p.csv", {"actual": "a", "rules": rules, **keys})).counting


@pytest.mark.parametrize(
    ("rule", "names", "binned"),
    [
        ("accuracy >= 50%", {}, False),
        ("top_k_accuracy(3) >= 50%", {TOP_K.format(3): 3}, False),
        ("log_loss <= 1", {ACTUAL_SCORE: None}, True),
        ("roc_auc(cat) >= 0.5", {"cat": None}, True),
        ("roc_auc(*) >= 0.5", {EVERY_CLASS: None}, True),
        ("macro_roc_auc >= 0.5", {EVERY_CLASS: None}, True),
    ],
)
def test_views_of_a_score_for_each_class(rule, names, binned):
    views = request(rule, scores="p_*").views
    assert (views.names, bool(views.score_keys)) == (names, binned)


def test_only_rules_on_labels_slice_the_views_of_several_labels():
    views = request("recall(*) >= 50% by region", "exact_match >= 5% by shop", predicted="p", multilabel=True).views
    assert (views.names, views.groupings) == ({EVERY_CLASS: None}, ((), REGION))


def test_two_models_are_binned_together_only_under_confidence():
    keys, rule = {"score": "s", "champion": {"score": "old"}}, "roc_auc >= champion by region"
    both = ScoreKey(REGION, (CANDIDATE, CHAMPION))
    alone = set(request(rule, **keys).score_keys)
    assert {ScoreKey(REGION), ScoreKey(REGION, (CHAMPION,))} <= alone
    assert set(request(rule, **keys, confidence="95%").score_keys) - alone == {both}
