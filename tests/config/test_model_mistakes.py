"""Keys and rules that do not fit a model's output are refused before data is read."""

import pytest

import pipeline_eval as pe

SCORE = {"predicted": None, "score": "s"}
SCORES = {"predicted": None, "scores": "p_*"}
TAGS = {"multilabel": True, "rules": "micro_f1 >= 0.5"}


def gate(**keys):
    return {"actual": "a", "predicted": "p", "rules": "accuracy >= 50%", **keys}


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({**SCORE, **SCORES}, "`score` or `scores`, but not both"),
        ({"champion": {"score": "s", "scores": "q_*"}}, "In `champion`: Give `score` or `scores`"),
        ({**SCORE, **TAGS}, "give a score for each label as `scores`"),
        ({"score": "s", "cutoff": 0.3}, "`cutoff` would change nothing"),
        ({**SCORES, "cutoff": 0.3}, "`cutoff` needs `score`, or `scores` under `multilabel`"),
        *(({**SCORE, "cutoff": c}, "two rising ones") for c in ([0.8, 0.3], [0.5, 0.5], [0.1, 0.2, 0.3], {"x": 0.5})),
        ({"separator": "|"}, "`separator` needs `multilabel: true`"),
        ({**SCORE, "extract": "(x)"}, "`extract` needs `predicted`"),
        *(({"extract": pattern}, "with one group") for pattern in ("x", "(x)(y)", "(x")),
        ({**SCORE, "abstain": "review"}, "give two numbers as `cutoff`"),
        ({"abstain": "Review", "missing": "review"}, "under both `abstain` and `missing`"),
        ({**TAGS, "ordered": True}, "`ordered` is for rows with one label"),
        ({**TAGS, "abstain": "x"}, "`abstain` is for rows with one label"),
        ({**TAGS, "extract": "(x)"}, "`extract` is for rows with one label"),
        ({**TAGS, "costs": {"x -> y": 1}}, "`costs` is for rows with one label"),
        ({**TAGS, "no_actual": "x"}, "`no_actual` can only be `exclude`"),
        ({**TAGS, "no_prediction": "x"}, "`no_prediction` can only be `exclude`"),
        ({**SCORE, "rules": "top_k_accuracy(2) >= 50%"}, "needs `scores`"),
        ({"rules": "quadratic_kappa >= 0.5"}, "needs `ordered: true`"),
        ({**SCORE, "rules": "abstain_rate <= 5%"}, "needs a way to abstain"),
        ({"rules": "exact_match >= 50%"}, "needs `multilabel: true`"),
        ({"multilabel": True}, "use exact_match, hamming_loss"),
    ],
)
def test_refused(folder, keys, says):
    with pytest.raises(pe.GateError, match=says):
        pe.check("absent.csv", **gate(**keys))


@pytest.mark.parametrize(
    "keys",
    [
        {"score": "s", "rules": "roc_auc >= 0.5"},
        {**SCORE, "cutoff": [0.3, 0.8], "rules": "abstain_rate <= 5%"},
        {"extract": "(x)", "rules": "abstain_rate <= 5%"},
        {**SCORES, **TAGS, "cutoff": {"x": 0.3}, "separator": "|", "no_actual": "exclude"},
        {"ordered": True, "rules": "within(1) >= 50%"},
    ],
)
def test_a_sound_gate_goes_on_to_its_source(folder, keys):
    with pytest.raises(pe.SourceError, match="There is no file"):
        pe.check("absent.csv", **gate(**keys))
