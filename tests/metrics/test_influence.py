import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk

import pipeline_eval as pe
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.model import Cell
from pipeline_eval.metrics.bounds.influence import score_tails
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.scores import Scores
from pipeline_eval.metrics.term import Term

# A worked example of DeLong, DeLong and Clarke-Pearson's definitions, with ties within and across classes.
ACTUAL = [1] * 5 + [0] * 7
FIRST = [0.9, 0.8, 0.6, 0.6, 0.3, 0.8, 0.6, 0.4, 0.3, 0.3, 0.2, 0.1]
SECOND = [0.7, 0.9, 0.5, 0.2, 0.5, 0.5, 0.7, 0.5, 0.6, 0.1, 0.2, 0.2]
NAMES = ["roc_auc", "average_precision", "log_loss", "brier", "ece", "recall_at_fpr(10%)", "precision_at_recall(80%)"]
AUC = Term(METRICS["roc_auc"])


def binned(actual, *models):
    """Each row as a bin of its own."""
    rows = zip(actual, *models, strict=True)
    tables = [(label, np.array([[*np.repeat(scores, 2), 1, 1, 1]])) for label, *scores in rows]
    return Scores(
        [(Cell(str(label), ("0",)), ScoreBins(table, len(models))) for label, table in tables],
        lambda cell: cell.actual == "1",
    )


def models(n, seed=0):
    random = np.random.default_rng(seed)
    actual = (random.random(n) < 0.3).astype(int)
    margin = random.normal(actual * 1.5 - 1)
    return {"a": actual, "s": expit(margin), "c": expit(margin + random.normal(0, 0.5, n))}


def check(columns, rule, **keys):
    return pe.check(columns, actual="a", score="s", confidence="95%", rules=[rule], **keys).checks[0]


@pytest.mark.parametrize(
    ("scores", "auc", "variance", "interval"),
    [(FIRST, 0.7857143, 0.0189456, (0.5159391, 1)), (SECOND, 0.6714286, 0.0274830, (0.3465058, 0.9963513))],
)
def test_delong(scores, auc, variance, interval):
    shown = pe.report({"a": ACTUAL, "s": scores}, actual="a", score="s").metrics["roc_auc"]
    assert (shown.value, shown.low, shown.high) == pytest.approx((auc, *interval), abs=1e-6)
    bins = binned(ACTUAL, scores)
    assert score_tails(AUC, bins, [(bins, 1)])[0].variance == pytest.approx(variance, abs=1e-6)


@pytest.mark.parametrize(("other", "error"), [(SECOND, 0.1509606), (FIRST, 0)])
def test_paired_delong(other, error):
    tails = score_tails(AUC, binned(ACTUAL, FIRST, other), [(binned(ACTUAL, FIRST), 1), (binned(ACTUAL, other), -1)])
    assert [tail.variance**0.5 for tail in tails] == pytest.approx([error] * 2, abs=1e-6)


@pytest.mark.parametrize("positives", [1, 5])
def test_a_shown_interval_has_width_where_delong_has_none(positives):
    columns = {"a": [1] * positives + [0] * 9, "s": [0.9] * positives + [0.1] * 9}
    shown = pe.report(columns, actual="a", score="s").metrics["roc_auc"]
    assert (shown.low, shown.high) == pytest.approx(
        stats.binomtest(positives, positives).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize(
    ("name", "reference"),
    [("average_precision", sk.average_precision_score), ("log_loss", sk.log_loss), ("brier", sk.brier_score_loss)],
)
def test_the_variance_is_the_jackknifes(name, reference):
    actual, score, _ = models(150).values()
    left_out = [reference(np.delete(actual, at), np.delete(score, at)) for at in range(150)]
    bins = binned(actual, score)
    variance = score_tails(Term(METRICS[name]), bins, [(bins, 1)])[0].variance
    assert variance == pytest.approx(149 * np.var(left_out), rel=0.08)


@pytest.mark.parametrize("name", NAMES)
def test_a_small_perfect_sample_has_bounds_of_some_width(name):
    found = check({"a": [0, 1] * 10, "s": [0.01, 0.99] * 10}, f"{name} >= 0.5")
    assert found.high - found.low > 0.1


@pytest.mark.parametrize("name", NAMES)
def test_equal_models_on_few_rows_are_not_shown_to_be_close(name):
    columns = models(40)
    found = check(columns | {"c": columns["s"]}, f"{name} >= champion - 0.01", champion={"score": "c"})
    assert found.status == "inconclusive"


@pytest.mark.parametrize("name", NAMES)
def test_pairing_narrows_the_bounds_of_similar_models(name):
    columns = models(20_000)
    columns["c"] = columns["s"] ** 1.01
    alone = check(columns, f"{name} >= 0.01")
    paired = check(columns, f"{name} >= champion - 0.01", champion={"score": "c"})
    assert paired.high - paired.low < 0.6 * (alone.high - alone.low)


def test_a_few_timid_scores_do_not_bound_the_loss():
    assert check({"a": [1, 0], "s": [0.5, 0.5]}, "log_loss <= 0.7").status == "inconclusive"


def test_few_negatives_show_nothing_about_a_low_false_positive_rate():
    columns = {"a": [1] * 500 + [0] * 50, "s": np.r_[np.linspace(0.6, 0.9, 500), np.linspace(0.1, 0.5, 50)]}
    found = check(columns, "recall_at_fpr(1%) >= 50%")
    assert (found.value, found.low, found.status) == (1, 0, "inconclusive")


@pytest.mark.parametrize(("positives", "negatives"), [(50, 50), (19, 1), (95, 5)])
def test_a_perfect_ranking_allows_for_negatives_among_the_positives(positives, negatives):
    """If a share q of all rows are such negatives, precision is about 1 - q / prevalence at every cutoff."""
    n = positives + negatives
    columns = {"a": [0] * negatives + [1] * positives, "s": np.linspace(0.1, 0.9, n)}
    unseen = 1 - 0.05 ** (1 / n)
    assert check(columns, "average_precision >= 0.5").low == pytest.approx(1 - unseen * n / positives, abs=0.011)


def test_noise_alone_does_not_fail_a_calibrated_model():
    random = np.random.default_rng(0)
    score = random.random(2000)
    found = check({"a": random.random(2000) < score, "s": score}, "ece <= 0.005")
    assert found.value > 0.015
    assert found.status == "inconclusive"


def test_paired_bounds_from_binned_scores_are_no_narrower_than_delongs():
    columns = models(130_000)
    found = check(columns, "roc_auc >= champion", champion={"score": "c"})
    positive = columns["a"] == 1
    variance = 0
    for side in (positive, ~positive):
        ours, theirs = (np.sort(columns[key][~side]).searchsorted(columns[key][side]) / (~side).sum() for key in "sc")
        variance += np.var(ours - theirs, ddof=1) / side.sum()
    assert found.tolerance > 0
    assert 1 <= (found.high - found.low - 2 * found.tolerance) / (2 * 1.6449 * variance**0.5) < 1.1
