"""What the search finds, what it leaves out, and that it never has a bearing on the verdict."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom

import pipeline_eval as pe
from benchmarks import segments as simulation
from pipeline_eval.explain.columns import IDS
from pipeline_eval.explain.dimensions import Categories, Ranges
from pipeline_eval.explain.labels import GIVES_AWAY
from pipeline_eval.explain.scales import Scale
from pipeline_eval.explain.significance import Sums, surprise
from pipeline_eval.result.causes import Between, OneOf

N = 4000
KEYS = {"actual": "a", "predicted": "p", "rules": "fnr <= 10%", "explain": "all"}


@pytest.fixture
def draw():
    return np.random.default_rng(1)


def table(draw, weak, **columns):
    """Rows that are wrong 70% of the time where they are `weak`, and 3% of the time elsewhere."""
    actual = draw.random(N) < 0.5
    return pl.DataFrame({"a": actual, "p": actual ^ (draw.random(N) < np.where(weak, 0.7, 0.03)), **columns})


@pytest.fixture
def rows(draw):
    device, amount = draw.choice(["android", "ios", "web"], N), draw.uniform(0, 200, N).round(2)
    return table(draw, (device == "android") & (amount >= 100), device=device, amount=amount)


ANDROID = [OneOf("device", ["android"]), Between("amount", 100, None)]


def unweighted(fine, errors):
    return weighted(fine, errors, 1, 1)


def weighted(fine, errors, fine_weight, error_weight):
    return Sums(
        *(fine * fine_weight**power for power in range(3)), *(errors * error_weight**power for power in range(3))
    )


def test_the_p_value_is_fishers_or_a_little_more(draw):
    for _ in range(300):
        fine, errors, other_fine, other_errors = (draw.random(4) * 10 ** draw.uniform(0, 4, 4)).astype(int)
        ours = surprise(unweighted(fine, errors), unweighted(other_fine, other_errors))
        total = fine + errors + other_fine + other_errors
        exact = -hypergeom.logsf(errors - 1, total, errors + other_errors, fine + errors) if ours else 0
        assert ours <= exact + 0.01 and (exact < 8 or ours > exact - 0.2)


def test_weights_bring_no_evidence_of_their_own():
    inside, outside = unweighted(20, 20), unweighted(500, 30)
    plain = surprise(inside, outside)
    assert surprise(weighted(20, 20, 1e3, 1e3), weighted(500, 30, 0.1, 0.1)) == pytest.approx(plain)
    assert plain / 2 < surprise(weighted(20, 20, 1, 50), weighted(500, 30, 1, 50)) <= plain
    one_heavy_error = Sums(20, 20, 20, 1, 1000, 1e6)
    assert surprise(one_heavy_error, outside) == pytest.approx(-np.log(31 / 531), abs=0.2)


def test_the_shares_of_a_columns_conditions_add_up_to_at_most_one():
    ranges = Ranges("x", (10, 20, 30), Scale(), (0, 40))
    finest = ranges.finer([1, 2])
    assert len(finest.edges) > 30 and sum(np.exp(-each.cost) for each in finest.choices([Sums()] * finest.size)) <= 1
    costs = np.array([each.cost for each in Categories("x", list("abcd"), 4, "x").choices([unweighted(1, 1)] * 5)])
    assert np.exp(-costs) @ [4, 6, 4, 1] == pytest.approx(4 / 5)


def test_noise_is_no_segment_and_a_planted_one_is_named():
    """`python benchmarks/segments.py` makes many more runs."""
    assert sum(bool(simulation.search(seed)) for seed in range(20)) <= 1
    assert sum(simulation.search(seed, "a value and a range") == {"c5", "n0"} for seed in range(10)) >= 9


def test_a_segment_has_its_rows_figures_and_a_rule_that_watches_it(rows, tmp_path):
    rows.write_csv(tmp_path / "p.csv")
    (segment,) = pe.check(tmp_path / "p.csv", **KEYS).segments
    inside = (pl.col("device") == "android") & (pl.col("amount") >= 100)
    found, others = (~rows.filter("a", side)["p"] for side in (inside, ~inside))
    assert (segment.where, segment.rows, segment.errors) == (ANDROID, len(found), found.sum())
    share = found.sum() / (found.sum() + others.sum())
    assert (segment.value, segment.rest, segment.error_share) == pytest.approx((found.mean(), others.mean(), share))
    assert segment.title == "device is android and amount is 100 or more"
    broken = [check for check in pe.check(rows, **KEYS | {"rules": segment.rule}).checks if check.status == "fail"]
    assert [check.value for check in broken] == [pytest.approx(segment.value)]


def test_counted_rows_give_what_the_rows_give(rows):
    rows = rows.with_columns(pl.col("amount") // 10 * 10)
    counted = pe.check(rows.group_by(pl.all()).len("n"), **KEYS, count="n").segments
    assert counted == pe.check(rows, **KEYS).segments and counted[0].where == ANDROID


def test_three_columns_among_many(draw):
    noise = {f"c{at}": draw.choice(list("xy"), N) for at in range(50)}
    weak = (noise["c3"] == "x") & (noise["c27"] == "y") & (noise["c49"] == "x")
    (segment,) = pe.check(table(draw, weak, **noise), **KEYS | {"rules": "accuracy >= 99%"}).segments
    assert segment.title == "c27 is y and c3 is x and c49 is x" and segment.value < 0.4 < 0.9 < segment.rest


def test_segments_do_not_overlap(draw):
    shop, late = draw.integers(0, 8, N), draw.random(N) < 0.1
    rows = table(draw, (shop == 3) | late, shop=shop, late=late)
    first, second = pe.check(rows, **KEYS).segments
    assert {first.title, second.title} == {"shop is 3", "late is true"}
    assert first.rows + second.rows == len(rows.filter("a", (pl.col("shop") == 3) | pl.col("late")))


@pytest.mark.parametrize(
    ("value", "condition"),
    [
        (lambda at: None if at >= 70 else at * 1.5, OneOf("x", [None])),
        (lambda at: float("nan") if at < 70 else at * 1.5, Between("x", None, None)),
        (lambda at: ["", None, " "][at % 3] if at >= 70 else "ab"[at % 2], OneOf("x", [None])),
        (lambda at: np.float32(at / 100), Between("x", 0.7, None)),
        (lambda at: 67 + at, Between("x", 137, None)),
        (lambda at: -at, Between("x", None, -69)),
        (lambda at: date(2026, 1, 1) + timedelta(at), Between("x", "2026-03-12", None)),
        (lambda at: datetime(2026, 1, 1) + timedelta(hours=at), Between("x", "2026-01-03T22:00", None)),
        (lambda at: f"{date(2026, 1, 1) + timedelta(at):%d.%m.%Y}", Between("x", "2026-03-12", None)),
    ],
)
def test_each_kind_of_column(draw, value, condition):
    at = draw.integers(0, 100, N)
    rows = table(draw, at >= 70, x=pl.Series([value(int(each)) for each in at]))
    (segment,) = pe.check(rows, **KEYS).segments
    assert segment.rows == (rows["a"].to_numpy() & (at >= 70)).sum()
    assert segment.where == [condition]
    assert pe.check(rows, **KEYS | {"rules": segment.rule, "explain": None}).verdict == "fail"


def test_one_of_many_codes(draw):
    store = draw.integers(0, 150, N)
    rows = table(draw, np.isin(store, (17, 140)), store_id=store)
    assert pe.check(rows, **KEYS | {"rules": "error_rate < 1%"}).segments[0].where == [OneOf("store_id", ["17", "140"])]


def test_ids_free_text_and_columns_that_give_away_the_answer_are_left_out(rows, draw):
    rows = rows.with_row_index("row").with_columns(
        ref=pl.format("r{}", "row"),
        text=pl.col("device") + " and more" * 20,
        probability=(pl.col("p") * 0.37 + draw.uniform(0, 0.37, N)),
        refunded=pl.when("a").then("amount"),
        right=pl.col("a") == pl.col("p"),
        verdict=pl.when("p").then(pl.lit("block")).otherwise(pl.lit("allow")),
    )
    result = pe.check(rows, **KEYS)
    leaks = dict.fromkeys(["probability", "refunded", "right", "verdict"], GIVES_AWAY)
    assert result.search.left_out == dict.fromkeys(["row", "ref", "text"], IDS) | leaks
    assert [segment.where for segment in result.segments] == [ANDROID]


def test_only_named_columns_and_the_gates_slices_are_searched(rows):
    assert pe.check(rows, **KEYS | {"explain": "device"}).segments[0].where == ANDROID[:1]
    result = pe.check(rows, **KEYS | {"explain": ["amount", "amont"]}, slices="device")
    assert result.segments[0].where == ANDROID
    assert result.notes == ["The search left out 'amont': there is no such column. Did you mean 'amount'?"]


def test_stored_counts_are_searched_by_their_slices(rows, tmp_path):
    keys = KEYS | {"rules": "fnr <= 10% by device, bins(amount, 50, 100, 150)"}
    pe.check(rows, **keys, json=tmp_path / "r.json")
    result = pe.check(counts=tmp_path / "r.json", **keys)
    assert [segment.where for segment in result.segments] == [ANDROID] and "no rows" in result.search.problem
    stored = json.loads((tmp_path / "r.json").read_text())["segments"][0]
    assert stored["where"] == [
        {"column": "device", "values": ["android"]},
        {"column": "amount", "low": 100, "high": None},
    ]


@pytest.mark.parametrize(
    ("rule", "metrics"),
    [
        ("precision >= 99%", ["precision(true)"]),
        ("fn <= 3", ["fnr(true)"]),
        ("f1 >= 0.99", ["fnr(true)", "fpr(true)"]),
        ("rate(false -> true) <= 1%", ["rate(false -> true)"]),
        (None, ["fnr(true)", "fpr(true)"]),
    ],
)
def test_the_metric_that_is_searched(rows, rule, metrics):
    result = pe.check(rows, **KEYS | {"rules": rule}) if rule else pe.report(rows, **KEYS)
    assert sorted((each.metric, each.where) for each in result.segments) == [(metric, ANDROID) for metric in metrics]


@pytest.mark.parametrize("rule", ["fnr <= 50%", "rows >= 1000000"])
def test_no_search_unless_the_model_breaks_a_rule(rows, rule):
    assert pe.check(rows, **KEYS | {"rules": rule}).search is None


A, P = pl.col("a") * 1, pl.col("p") * 1
LABELS = {"y_x": A, "y_z": 1 - A, "p_x": P, "p_z": 1 - A}


@pytest.mark.parametrize(
    ("columns", "keys", "rule"),
    [
        ({"a": pl.when(A == 1).then(A), "s": P * 0.6 + 0.2}, {"score": "s", "no_actual": 0}, "recall > 90%"),
        ({"a": A * 2, "p": P * 2}, {"predicted": "p", "ordered": True, "classes": [0, 1, 2]}, "within(1) > 99%"),
        ({"a": A, "p": pl.when(A == P).then(A).otherwise(9)}, {"predicted": "p", "abstain": 9}, "abstain_rate < 1%"),
        ({"a": A, "p0": 1.0 - P, "p1": P * 1.0, "p2": P * 0.5}, {"scores": "p*"}, "top_k_accuracy(1) > 99%"),
        (LABELS, {"actual": "y_*", "predicted": "p_*", "multilabel": True}, "recall(x) > 90%"),
        (LABELS, {"actual": "y_*", "predicted": "p_*", "multilabel": True}, "macro_f1 > 0.99"),
    ],
)
def test_each_kind_of_model_output(rows, columns, keys, rule):
    result = pe.check(rows.select("device", "amount", **columns), **{"actual": "a"} | keys, rules=rule, explain="all")
    assert [segment.where for segment in result.segments] == [ANDROID]


def test_a_column_of_the_truth_and_a_path(rows):
    rows = rows.with_row_index("k")
    truth = {"source": rows.select("k", "a", "device"), "key": "k"}
    source = rows.select("k", "p", order=pl.struct("amount"))
    (segment,) = pe.check(source, **KEYS | {"explain": ["device", "order.amount"]}, truth=truth).segments
    assert segment.title == "device is android and order.amount is 100 or more"


@pytest.mark.parametrize("keys", [{}, {"explain": None, "slices": "shop"}])
def test_a_few_weak_customers_are_no_segment_under_cluster(draw, keys):
    customer = np.where(draw.random(N) < 0.1, draw.integers(0, 3, N), draw.integers(3, 1000, N))
    shop = np.where(customer < 3, 0, customer % 5)
    few, many = (table(draw, weak, customer_id=customer, shop=shop) for weak in (customer < 3, shop == 2))
    keys = KEYS | {"explain": "shop", "rules": "fnr <= 5%"} | keys
    assert pe.check(few, **keys).segments[0].title == "shop is 0"
    assert not pe.check(few, **keys, cluster="customer_id").segments
    assert pe.check(many, **keys, cluster="customer_id").segments[0].title == "shop is 2"


def test_a_labelled_sample_is_weighted_up(rows, draw):
    rows = rows.with_columns(a=pl.when(pl.col("p") | (draw.random(N) < 0.4)).then("a"))
    keys = KEYS | {"sampled_by": "predicted"}
    (segment,) = pe.check(rows, **keys).segments
    values = {
        tuple(check.slice.values()): check.value for check in pe.check(rows, **keys | {"rules": segment.rule}).checks
    }
    assert segment.where == ANDROID and segment.value == pytest.approx(values["android", "100 and over"])


def test_a_search_that_fails_leaves_the_verdict_and_searches_the_slices(rows, tmp_path, monkeypatch):
    from pipeline_eval.explain import source

    reopened, path = source.reopened, tmp_path / "p.parquet"
    for change, cause in ((lambda: rows.head(3000).write_parquet(path), "other rows"), (path.unlink, "p.parquet")):
        rows.write_parquet(path)
        monkeypatch.setattr(source, "reopened", lambda request, change=change: change() or reopened(request))
        result = pe.check(path, **KEYS, slices="device")
        assert (result.exit_code, result.segments[0].where) == (1, ANDROID[:1])
        assert cause in result.search.problem and result.notes == [result.search.problem]


def test_in_many_rows_a_small_segment_is_found_although_its_columns_alone_differ_little(draw):
    n = 200_000
    columns = {f"c{at}": draw.integers(0, 3 if at < 6 else 12, n) for at in range(8)}
    weak = (columns["c6"] == 1) & (columns["c7"] == 2)
    rows = pl.DataFrame({"a": np.ones(n, bool), "p": draw.random(n) > np.where(weak, 0.45, 0.15), **columns})
    (segment,) = pe.check(rows, **KEYS).segments
    assert (segment.title, segment.rows) == ("c6 is 1 and c7 is 2", weak.sum())


def test_a_version_that_is_always_wrong_is_a_cause_and_a_cost_is_not(draw):
    version, actual = draw.integers(1, 6, N), draw.random(N) < 0.5
    columns = {"a": actual, "p": actual ^ (version == 5), "version": version, "cost": (version == 5) * (1 + 3 * actual)}
    result = pe.check(columns, **KEYS)
    assert (result.segments[0].title, result.search.left_out) == ("version is 5", {"cost": GIVES_AWAY})


def test_columns_that_mostly_follow_the_prediction_do_not_hide_the_cause(rows, draw):
    rows = rows.with_columns(
        blocked=pl.col("p") & (draw.random(N) < 0.9), raw=pl.col("p") * 4 + draw.normal(0, 1, N), copy="p"
    )
    result = pe.check(rows, **KEYS, slices="copy")
    assert result.search.left_out == dict.fromkeys(["blocked", "raw", "copy"], GIVES_AWAY)
    assert [segment.where for segment in result.segments] == [ANDROID]


def test_a_slice_by_the_score_is_no_cause(rows):
    rows, rule = rows.with_columns(s=pl.col("p") * 0.8), "fnr <= 10% by device, bins(s, 0.5)"
    assert [each.where for each in pe.check(rows, actual="a", score="s", rules=rule).segments] == [ANDROID[:1]]


def test_a_few_words_among_numbers_are_missing_and_email_addresses_are_ids(rows, draw, tmp_path):
    amount = pl.when(draw.random(N) < 0.01).then(pl.lit("unknown")).otherwise(pl.col("amount").cast(str))
    rows.with_columns(amount=amount, user=pl.col("device") + "@example.com").write_csv(tmp_path / "p.csv")
    result = pe.check(tmp_path / "p.csv", **KEYS)
    assert (result.segments[0].where, result.search.left_out) == (ANDROID, {"user": IDS})


def test_two_rules_on_the_same_errors_give_a_segment_once(rows):
    result = pe.check(rows, **KEYS | {"rules": ["fnr <= 5%", "recall >= 95%", "precision >= 99%"]})
    assert len(result.search.metrics) == len(result.segments) == 2


@pytest.mark.parametrize("rules", ["error_rate <= 1%", None])
def test_the_rule_for_a_few_bad_hours_fails_on_their_day(draw, rules):
    hours = draw.integers(0, 96, N)
    rows = table(draw, hours // 4 == 9, at=[datetime(2026, 1, 1) + timedelta(hours=int(each)) for each in hours])
    segment = (pe.check if rules else pe.report)(rows, **KEYS | {"rules": rules}).segments[0]
    assert "day(at)" in segment.rule and pe.check(rows, **KEYS | {"rules": segment.rule}).verdict == "fail"
