"""A score for each class, several labels a row and free text, on every engine and against scikit-learn."""

import numpy as np
import pytest

import pipeline_eval as pe
from tests.engines.loading import ENGINES, on
from tests.metrics.test_model_output import SHAPES, rules_on, spread, values

pytestmark = on(*ENGINES)


@pytest.mark.parametrize("shape", SHAPES)
def test_figures_by_slice_with_weights_and_a_champion(load, shape):
    draw, known, columns, keys = SHAPES[shape]
    actual, scores, weight = draw(1, 80)
    theirs, half = scores[::-1], np.arange(len(actual)) % 2
    source = load(columns(actual) | spread("p", scores) | spread("c", theirs) | {"w": weight, "half": half})
    rules = rules_on(known(actual, scores, weight), ">= champion by half")
    result = pe.check(source, scores="p*", champion={"scores": "c*"}, weight="w", rules=rules, **keys)
    want = {
        str(at): [known(actual[half == at], each[half == at], weight[half == at]) for each in (scores, theirs)]
        for at in (0, 1)
    }
    assert len(result.checks) == 2 * len(rules)
    for check in result.checks:
        expected = [figures[check.rule.split()[0]] for figures in want[check.slice["half"]]]
        assert [check.value, check.reference] == pytest.approx(expected, abs=1e-9), check.rule


def test_classes_are_told_apart_as_they_are_spelled_and_a_gap_is_no_prediction(load):
    source = load({"a": ["it's", "b", "b", "b"], "x": [0.9, 0.2, None, 0.6], "y": [0.1, 0.8, 0.7, 0.4]})
    rules = rules_on(["accuracy", "top_k_accuracy(1)"])
    result = pe.check(source, actual="a", scores={"it's": "x", "b": "y"}, rules=rules)
    assert (result.verdict, values(result)) == ("inconclusive", pytest.approx([2 / 3, 2 / 3]))


def test_labels_joined_in_text(load):
    source = load({"a": ["hate", "hate|spam", "spam", "50%|a_b"], "p": ["hate", "spam", "spam | hate", "a_b"]})
    rules = rules_on(["recall(hate)", "precision(hate)", "exact_match", "micro_recall"])
    result = pe.check(source, actual="a", predicted="p", multilabel=True, separator="|", rules=rules)
    assert values(result) == pytest.approx([1 / 2, 1 / 2, 1 / 4, 4 / 6])


def test_a_label_within_free_text(load):
    answers = ["Verdict: safe", "Hm.\nVerdict: unsafe. It's a weapon", "I cannot help", "Verdict: safe"]
    source = load({"a": ["safe", "unsafe", "unsafe", "unsafe"], "p": answers})
    keys = {"extract": r"Verdict: (\w+)", "positive": "unsafe", "rules": rules_on(["recall", "abstain_rate"])}
    assert values(pe.check(source, actual="a", predicted="p", **keys)) == [1 / 2, 1 / 4]
