import json
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import pipeline_eval as pe
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.model import Cell
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.scores import Scores
from pipeline_eval.metrics.term import Term

TERMS = [Term(m, (Fraction(1, 4),) * m.takes_level) for m in METRICS.values() if m.scope == "scores"]
SCORE = st.one_of(st.sampled_from([0.0, 0.1, 0.3, 0.5, 0.7, 1.0]), st.floats(0, 1))
ROWS = st.lists(st.tuples(st.integers(0, 1), SCORE, st.sampled_from([1, 1, 0.5, 8])), min_size=2, max_size=40).filter(
    lambda rows: len({row[0] for row in rows}) == 2 and sum(row[2] for row in rows) >= 4
)


def known(actual, score, weight=None):
    """The value of each of TERMS, by scikit-learn."""
    actual, score, weight = (
        np.array(actual),
        np.array(score),
        np.ones(len(score)) if weight is None else np.array(weight),
    )
    fpr, tpr, _ = sk.roc_curve(actual, score, sample_weight=weight, drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(actual, score, sample_weight=weight)
    tenths = sum(score > edge / 10 for edge in range(1, 10))
    budget = weight.sum() // 4 if (weight == 1).all() else weight.sum() / 4
    return [
        sk.roc_auc_score(actual, score, sample_weight=weight),
        sk.average_precision_score(actual, score, sample_weight=weight),
        sk.log_loss(actual, score, sample_weight=weight),
        sk.brier_score_loss(actual, score, sample_weight=weight),
        sum(abs((weight * (actual - score))[tenths == at].sum()) for at in range(10)) / weight.sum(),
        tpr[fpr <= 0.25].max(),
        precision[recall >= 0.25].max(),
        recall[precision >= 0.25].max(),
        (hits := hits_in_top(actual, score, weight, budget)) / budget,
        hits / (weight @ actual),
    ]


def hits_in_top(actual, score, weight, budget):
    """Among equal scores, the negatives come first."""
    order = np.lexsort((actual, -score))
    return np.interp(budget, np.append(0, weight[order].cumsum()), np.append(0, (weight * actual)[order].cumsum()))


def binned(rows, key):
    groups = {}
    for at, (actual, score, weight) in enumerate(rows):
        groups.setdefault((actual, key(at, score)), []).append((score, weight))
    cells = []
    for (actual, _), members in groups.items():
        scores, weights = np.array(members).T
        row = (scores.min(), scores.max(), len(members), weights.sum(), weights @ weights)
        cells.append((Cell(str(actual), ("0",)), ScoreBins(np.array([row]))))
    return Scores(cells, lambda cell: cell.actual == "1")


def figures(result):
    return [result.metrics[str(term)] for term in TERMS]


def check(columns, **keys):
    return pe.check(columns, actual="a", score="s", rules=[f"{term} >= 0.01" for term in TERMS], **keys)


@given(ROWS)
def test_exact_scores_give_scikit_learns_values(rows):
    values = [term.on_scores(binned(rows, lambda _, score: score)) for term in TERMS]
    assert [value.number for value in values] == pytest.approx(known(*zip(*rows, strict=True)), abs=1e-9)
    assert not any(value.tolerance for value in values)


@given(ROWS, st.integers(1, 30), st.integers(1, 3))
def test_the_true_value_is_within_the_tolerance_however_bands_overlap(rows, bins, grids):
    scores = binned(rows, lambda at, score: (at % grids, int(score * (bins + at % grids))))
    for term, true in zip(TERMS, known(*zip(*rows, strict=True)), strict=True):
        value = term.on_scores(scores)
        assert abs(value.number - true) <= value.tolerance + 1e-9, term


def test_positives_that_tie_across_bands_are_within_the_tolerance():
    rows = [(0, 0.9, 10), (1, 0.1, 1), (1, 0.1, 9), (1, 0.3, 1)]
    value = Term(METRICS["average_precision"]).on_scores(binned(rows, lambda at, _: at % 2))
    assert abs(value.number - known(*zip(*rows, strict=True))[1]) <= value.tolerance + 1e-9


def test_published_figures(shared, expected):
    want, keys = expected["two_class_example.csv"], {"actual": "truth", "score": "Class1", "positive": "Class1"}
    source = shared / "data" / "two_class_example.csv"
    plain, weighted = pe.report(source, **keys).metrics, pe.report(source, weight="weight", **keys).metrics
    for name in ("roc_auc", "average_precision", "log_loss", "brier"):
        assert plain[name].value == pytest.approx(want[name], abs=1e-11)
    assert weighted["roc_auc"].value == pytest.approx(want["weight/roc_auc"], abs=1e-11)


def drawn(n, seed=0):
    random = np.random.default_rng(seed)
    actual = (random.random(n) < 0.2).astype(int)
    return {"a": actual, "s": expit(random.normal(2 * actual - 2)), "w": random.random(n) * 3}


def test_a_hundred_thousand_distinct_scores_are_exact():
    columns = {key: np.tile(column, 2) for key, column in drawn(100_000).items()}
    found = figures(check(columns))
    assert [own.value for own in found] == pytest.approx(known(columns["a"], columns["s"]), abs=1e-11)
    assert not any(own.tolerance for own in found)


def test_more_scores_are_within_their_tolerance_and_a_limit_there_is_not_settled():
    columns = drawn(150_000)
    true = known(*columns.values())
    for own, value in zip(figures(check(columns, weight="w")), true, strict=True):
        assert abs(own.value - value) <= (own.tolerance or 0) + 1e-12 < 5e-3
    rules = [f"roc_auc >= {true[0] + away:.12f}" for away in (-2e-4, 0, 2e-4)]
    result = pe.check(columns, actual="a", score="s", weight="w", rules=rules)
    assert [own.status for own in result.checks] == ["pass", "inconclusive", "fail"]


@pytest.mark.parametrize("sizes", [(300, 200), (125_000, 500), (125_000, 125_000)])
def test_stored_parts_add_up_to_the_whole(command, folder, sizes):
    parts = [drawn(n, seed) for seed, n in enumerate(sizes)]
    flags = ["--actual", "a", "--score", "s", *(arg for term in TERMS for arg in ("--rule", f"{term} >= 0.01"))]
    for at, part in enumerate(parts):
        pl.DataFrame(part).write_parquet(f"{at}.parquet")
        assert command("check", f"{at}.parquet", *flags, "--json", f"{at}.json").code == 0
    added = command("check", "0.parquet", *flags, "--counts", "0.json", "--counts", "1.json", "--json", "-")
    true = known(*(np.concatenate([part[key] for part in parts]) for key in "as"))
    checks = json.loads(added.out)["checks"]
    for own, value in zip(checks, true, strict=True):
        assert abs(own["value"] - value) <= own.get("tolerance", 0) + 1e-11
    assert checks[0].get("tolerance", 0) <= 2e-4


def test_margins_have_ranks_but_no_probabilities():
    metrics = pe.report({"a": [0, 1, 0, 1], "s": [-3.0, 2.0, 2.5, 7.0]}, actual="a", score="s", cutoff=0).metrics
    assert metrics["roc_auc"].value == 0.75
    assert [metrics[name].value for name in ("log_loss", "brier", "ece")] == [None] * 3


def test_curves_lie_on_scikit_learns():
    actual, score, _ = drawn(3000).values()
    curves = pe.report({"a": actual, "s": score}, actual="a", score="s").to_dict()["curves"]
    fpr, tpr, _ = sk.roc_curve(actual, score, drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(actual, score)
    for name, true in (("roc", np.c_[fpr, tpr]), ("precision_recall", np.c_[recall, precision])):
        assert 50 < len(curves[name]) <= 200
        assert {*map(tuple, np.round(curves[name], 9))} <= {*map(tuple, true.round(9))}
    assert np.trapezoid(*np.array(curves["roc"]).T[::-1]) == pytest.approx(sk.roc_auc_score(actual, score), abs=1e-3)

    found = [[own[key] for own in curves["calibration"]] for key in ("observed", "score")]
    assert np.allclose(found, calibration_curve(actual, score, n_bins=10))
