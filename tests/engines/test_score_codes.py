"""Every engine tells a number that stands for no score from a logit, and leaves out one that the gate lists."""

import pytest

import pipeline_eval as pe
from tests.engines.loading import ENGINES, on

pytestmark = on(*ENGINES)


def test_a_code_among_the_scores_of_classes(load):
    rows = {"a": [0, 1, 0], "p_0": [0.9, 0.2, -1.0], "p_1": [0.1, 0.8, -1.0], "z_0": [2.5, 0.2, -1.0]}
    gate = pe.Gate(load(rows), actual="a", scores="p_*", rules="accuracy >= 99%")
    with pytest.raises(pe.DataError, match="missing_scores"):
        gate.check()
    assert gate.check(missing_scores=-1).rows.no_prediction == 1
    assert gate.check(scores={"0": "z_0", "1": "p_1"}).passed
