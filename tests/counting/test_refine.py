import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import pipeline_eval as pe

N = 220_000
# Each turns normal margins into scores, given a uniform number for each row.
SHAPES = {
    "probabilities": lambda m, u: expit(m),
    "near 1e-9": lambda m, u: 1e-9 * np.exp(m / 10),
    "near 1": lambda m, u: 1 - 1e-9 * np.exp(-m),
    "raw margins": lambda m, u: m * 40,
    "far from 0": lambda m, u: 1e6 + m,
    "narrow band": lambda m, u: 0.5 + m * 1e-7,
    "heavy ties": lambda m, u: np.where(u < 0.5, expit(m).round(1), expit(m)),
    "a tie within a narrow band": lambda m, u: np.where(u < 0.4, 0.3, 0.3 + m * 1e-6),
    "bands within bands": lambda m, u: 0.4 + m * 10.0 ** -(3 + 3 * (u * 4).astype(int)),
    "200 narrow bands": lambda m, u: (1 + (u * 200).astype(int)) / 202 + m * 1e-9,
    "1000 jittered ties": lambda m, u: expit(m).round(3) + (u + m / 9) * 1e-11,
    "bands on every scale": lambda m, u: 10.0 ** ((u * 60).astype(int) * 5 - 150) * (1 + m * 1e-8),
    "a mixture": lambda m, u: np.choose(
        (u * 5).astype(int), [1e-9 * expit(m), m * 40, 0.5 + m * 1e-8, m > 1, expit(m)]
    ),
}


@pytest.mark.parametrize(
    ("shape", "prevalence"), [*((shape, 0.4) for shape in SHAPES), ("narrow band", 0.002), ("a mixture", 0.002)]
)
def test_roc_auc_is_known_to_1e_4_on_any_distribution(shape, prevalence):
    random = np.random.default_rng(0)
    actual = (random.random(N) < prevalence).astype(int)
    score = SHAPES[shape](random.normal(actual), random.random(N))
    auc = pe.report({"a": actual, "s": score}, actual="a", score="s", cutoff=0.45).metrics["roc_auc"]
    assert abs(auc.value - roc_auc_score(actual, score)) - 1e-12 <= (auc.tolerance or 0) <= 1e-4


def test_the_champions_scores_are_counted_as_finely():
    random = np.random.default_rng(0)
    actual = random.integers(0, 2, 130_000)
    columns = {"a": actual, "s": expit(random.normal(actual)), "c": 0.3 + random.normal(actual) * 1e-7}
    (check,) = pe.check(columns, actual="a", score="s", champion={"score": "c"}, rules=["auc >= champion"]).checks
    assert abs(check.reference - roc_auc_score(actual, columns["c"])) <= check.tolerance <= 2e-4
