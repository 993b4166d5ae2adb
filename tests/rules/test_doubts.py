"""Ordinary inputs on which a gate must not pass, and the keys that settle them."""

import pytest

import pipeline_eval as pe
from pipeline_eval.report.page import to_markdown


def check(rows, *rules, columns="apn", **keys):
    """Each row is a tuple of these columns. `n` is how many times it occurs."""
    data = dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True))
    model = {} if "s" in columns else {"predicted": "p"}
    return pe.check(data, actual="a", count="n" if "n" in columns else None, rules=rules, **model | keys)


def statuses(result):
    return {tuple(check.slice.values()) or check.metric: check.status for check in result.checks}


ERRORS = [("fraud", "fraud", 10), ("legit", "legit", 10), ("legit", "ERROR", 80)]


@pytest.mark.parametrize(
    ("rows", "stranger"),
    [
        (ERRORS, "'ERROR' only as predicted"),
        ([("fraud", "fraud", 10), ("legit", "legit", 10), ("pending", "legit", 80)], "'pending' only as actual"),
        ([("fraud", "fraud", 10), ("legit", "ok", 10)], "'legit' only as actual and 'ok' only as predicted"),
    ],
)
def test_a_stranger_label_is_no_negative(rows, stranger):
    result = check(rows, "fpr(fraud) <= 1%")
    assert (result.verdict, result.checks[0].value) == ("inconclusive", 0)
    assert stranger in result.checks[0].reason


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"classes": ["fraud", "legit", "ERROR"]}, "pass"),
        ({"rename": {"ERROR": "fraud"}}, "fail"),
        ({"missing": ["ERROR"], "no_prediction": "exclude"}, "pass"),
    ],
)
def test_a_stranger_label_is_settled(keys, verdict):
    assert check(ERRORS, "fpr <= 1%", positive="fraud", **keys).verdict == verdict


def test_a_stranger_label_leaves_other_rules_and_failures_alone():
    result = check(ERRORS, "accuracy >= 10%", "fn(*) <= 90", "recall(legit) >= 50%")
    assert [check.status for check in result.checks] == ["pass"] * 4 + ["fail"]


def test_a_stranger_label_makes_no_reference_easy_to_beat(folder):
    rows = [("x", "x", "ERROR", 5), ("x", "y", "x", 5), ("y", "y", "y", 5)]
    result = check(rows, "recall(x) >= champion", "recall(x) >= 50%", columns="apcn", champion="c")
    assert [check.status for check in result.checks] == ["inconclusive", "pass"]
    check(rows, "rows >= 1", columns="apcn", predicted="c", json="old.json")
    assert check(rows, "recall(x) >= baseline", columns="apcn", baseline="old.json").verdict == "inconclusive"


@pytest.mark.parametrize(
    "label", ["hate|spam", "hate;spam", "hate,spam", "Spam, hate", "['hate', 'spam']", "['hate' 'x']", "hate|rare"]
)
def test_joined_labels_are_refused_unless_they_are_classes(label):
    rows = [("hate", "hate", 1), ("spam", "spam", 1), (label, "spam", 1)]
    with pytest.raises(pe.DataError, match="several labels seem to be joined"):
        check(rows, "recall(hate) >= 95%")
    assert check(rows, "recall(hate) >= 95%", classes=["hate", "spam", label]).verdict == "pass"


@pytest.mark.parametrize("labels", [["crane, bird", "crane"], ["1,5", "1"], ["[0, 10]", "[10, 20]"], ["a|b", "c|d"]])
def test_a_label_may_hold_a_separator(labels):
    assert check([(label, label, 1) for label in labels], "accuracy >= 90%").verdict == "pass"


def test_a_confidence_is_no_score():
    rows = [(1, 0.9, 0.9, 10), (0, 0.5, 0.1, 10)]
    with pytest.raises(pe.DataError, match="None of the 20 scores in 's' is under the default cutoff"):
        check(rows, "fnr <= 5%", columns="ason", score="s")
    with pytest.raises(pe.DataError, match="scores in 's'"):
        check(rows, "fpr <= champion", columns="ason", score="o", champion={"score": "s"})
    assert check(rows, "fnr <= 5%", columns="ason", score="s", cutoff=0.5).verdict == "pass"
    assert check(rows, "roc_auc >= 0.9", "support >= 1", columns="ason", score="s").verdict == "pass"
    for enough in ([(1, 0.9, 10), (0, 0.5, 9)], [(1, 0.9, 50)]):
        assert check(enough, "fnr <= 5%", columns="asn", score="s").verdict == "pass"


def test_errors_without_a_score_keep_a_score_metric_from_passing():
    rows = [(1, 0.9, 5), (0, 0.1, 5), (0, None, 5)]
    assert check(rows, "roc_auc >= 0.9", columns="asn", score="s", no_prediction=0).verdict == "pass"
    result = check([*rows, (1, None, 90)], "roc_auc >= 0.9", columns="asn", score="s", no_prediction=0)
    assert result.verdict == "inconclusive" and "leaves out 90 rows with no score" in result.checks[0].reason


def test_only_comparisons_are_limited_to_what_the_champion_predicted():
    rows = [(1, 1, 1, 8), (1, 1, 0, 2), (1, 0, None, 90), (0, 0, 0, 10)]
    result = check(rows, "fnr <= 5%", "fnr <= champion", columns="apcn", champion="c", no_prediction="exclude")
    assert [(check.value, check.reference) for check in result.checks] == [(0.9, None), (0, 0.2)]
    compared = result.champion
    assert (result.rows.evaluated, compared.rows, compared.changes[:2]) == (110, 20, (2, 0))
    assert (compared.model_metrics["fnr(1)"].value, compared.metrics["fnr(1)"].value) == (0, 0.2)
    assert check(rows, "fpr <= 5%", columns="apcn", champion="c").verdict == "pass"


WEEK = {"columns": "aptr", "time": "t", "start": "2026-03-02", "end": "2026-03-05"}
TWO_DAYS = [(1, 1, "2026-03-02", "EU"), (1, 1, "2026-03-04", "EU")]


def test_a_whole_period_without_rows_cannot_be_judged():
    assert statuses(check(TWO_DAYS, "fn <= 0 by day(t)", **WEEK)) == {
        ("2026-03-02",): "pass", ("2026-03-03",): "inconclusive", ("2026-03-04",): "pass",
    }  # fmt: skip
    assert statuses(check(TWO_DAYS, "fnr <= 5% by r, day(t)", **WEEK))["(any)", "2026-03-03"] == "inconclusive"
    assert check(TWO_DAYS, {"rule": "fnr <= 5% by day(t)", "min_support": 1}, **WEEK).verdict == "pass"
    assert check(TWO_DAYS, "fnr <= 5% by week(t)", **WEEK | {"start": "2026-02-24"}).verdict == "pass"
    assert check(TWO_DAYS, "fnr <= 5% by week(t)", **WEEK | {"start": "2026-02-23"}).verdict == "inconclusive"


def test_no_cutoff_is_advised_that_an_empty_day_would_not_pass():
    rows = [(a, score, day, region) for _, _, day, region in TWO_DAYS for a, score in ((1, 0.4), (0, 0.1))]
    keys = WEEK | {"columns": "astr", "score": "s"}
    assert check(rows, "fnr <= 5% by r", **keys).cutoff.passing
    assert not check(rows, "fnr <= 5% by day(t)", **keys).cutoff.passing


def test_every_output_says_first_that_rows_cover_part_of_the_window():
    said = "Rows cover only part of the window: 2 of 3 days. There are none for 2026-03-03."
    result = check(TWO_DAYS, "fnr <= 5%", **WEEK)
    assert (result.verdict, result.slices, str(result).splitlines()[1]) == ("pass", [], said)
    assert said in result.to_html().partition("</header>")[0]
    assert "Rows cover only part" in to_markdown(result).partition("<details")[0]
    assert "part of the window" not in str(check([*TWO_DAYS, (1, 1, "2026-03-03", "EU")], "fnr <= 5%", **WEEK))


def test_what_only_the_baseline_has_draws_a_check(folder):
    today = [("x", "x", "EU", 50), ("y", "y", "EU", 50)]
    keys = {"columns": "aprn", "baseline": "old.json", "positive": "x"}
    old = check([*today, ("x", "x", "US", 40), ("z", "z", "UK", 5)], "rows >= 1 by r", columns="aprn", json="old.json")

    def judged(rule, **options):
        return statuses(check(today, {"rule": rule, **options}, **keys))

    assert judged("accuracy >= baseline by r") == {("EU",): "pass", ("UK",): "inconclusive", ("US",): "inconclusive"}
    assert judged("accuracy >= baseline by r", min_support=30) == {
        ("EU",): "pass", ("UK",): "skipped", ("US",): "inconclusive",
    }  # fmt: skip
    assert judged("rows >= 0.5 * baseline by r", min_support=30)["US",] == "fail"
    waiver = {"until": "2999-01-01", "owner": "risk-team", "reason": "closed", "slice": {"r": "US"}}
    assert judged("accuracy >= baseline by r", waive=waiver)["US",] == "waived"
    assert judged("recall(*) >= baseline")["recall(z)"] == "inconclusive"
    assert check(today, "accuracy >= baseline", **keys).run.baseline == old.run.id


@pytest.mark.parametrize("other", ["north", "North.", "Ｎｏｒｔｈ"])
def test_spellings_of_a_slice_are_judged_apart_and_together(other):
    rows = [(1, 0, "North", 20), (1, 1, other, 20), (1, 1, "South", 500)]
    result = check(rows, {"rule": "fnr <= 10% by r", "min_support": 30}, columns="aprn")
    together = result.checks[-1]
    assert [check.status for check in result.checks].count("skipped") == 2
    assert (together.slice, together.value, together.status) == ({"r": f"North / {other}"}, 0.5, "fail")
    assert len(result.slices) == 3


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("en-US", "en_US", "fail"),
        ("New York", "NewYork", "fail"),
        ("São Paulo", "sao-paulo", "fail"),
        ("U.S.", "US", "fail"),
        ("v1.2", "V1_2", "fail"),
        ("store 07", "store-7", "fail"),
        ("A+", "A-", "pass"),
        ("-1", "1", "pass"),
        ("1.5", "15", "pass"),
        ("1.05", "1.5", "pass"),
        ("<30", ">30", "pass"),
        ("C++", "C", "pass"),
    ],
)
def test_marks_between_words_split_no_slice_but_signs_do(one, other, verdict):
    rows = [(1, 0, one, 20), (1, 0, other, 20), (1, 1, "South", 500)]
    assert check(rows, {"rule": "fnr <= 10% by r", "min_support": 30}, columns="aprn").verdict == verdict


def test_spellings_are_together_in_the_baseline_too(folder):
    check([(1, 1, "North", 40)], "rows >= 1 by r", columns="aprn", json="old.json")
    rule = {"rule": "recall >= baseline by r", "min_support": 30}
    result = check([(1, 0, "North", 20), (1, 1, "north", 20)], rule, columns="aprn", baseline="old.json")
    assert (result.verdict, result.checks[-1].reference) == ("fail", 1)


RESCORED = [(1, 0, "2026-03-01", 1), *((1, 1, f"2026-03-{day:02}", 2) for day in range(1, 31))]


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [({}, "inconclusive"), ({"repeats": "all"}, "pass"), ({"repeats": "latest"}, "fail"), ({"id": None}, "pass")],
)
def test_under_confidence_an_id_counts_once(keys, verdict):
    rule = {"rule": "fnr <= 2%" if verdict == "fail" else "fnr <= 20%", "confidence": "95%"}
    assert check(RESCORED, rule, columns="apti", time="t", **{"id": "i"} | keys).verdict == verdict


def test_rules_can_limit_the_keys():
    truth = {"source": {"i": [1, 2, 3], "a": [1, 1, 1]}, "key": "i"}
    keys = {"columns": "xpti", "truth": truth, "time": "t", "repeats": "all"}
    result = check(RESCORED, "repeated_keys == 0", "unmatched_truth <= 1", **keys)
    assert [(check.value, check.status) for check in result.checks] == [(1, "fail"), (1, "pass")]
    assert check(RESCORED, "rows >= 1", **keys, start="2026-03-02").rows.unmatched_truth is None
    assert check(RESCORED, "unmatched_truth <= 1", **keys, start="2026-03-02").checks[0].value == 2
    with pytest.raises(pe.GateError, match="one figure for the whole run"):
        check(RESCORED, "repeated_keys == 0 by t", **keys)


def test_only_evaluated_rows_need_a_weight(folder):
    keys = {"columns": "ip", "truth": {"source": {"i": [1, 2], "a": [1, 1], "w": [1, 3]}, "key": "i"}, "weight": "w"}
    rows = [(1, 1), (2, 0), (3, 0)]
    assert check(rows, "recall >= 20%", **keys, no_actual="exclude", json="r.json").checks[0].value == 0.25
    for counts in (None, "r.json"):
        with pytest.raises(pe.DataError, match="'w' is missing in 1 of the evaluated rows"):
            check(rows, "recall >= 20%", **keys, no_actual=0, counts=counts)


def test_a_flag_says_how_keys_match(command, folder):
    (folder / "p.csv").write_text("id,p\nA1,1\nb2,0\n")
    (folder / "t.csv").write_text("id,a\na1,1\n")
    (folder / "gate.yaml").write_text(
        "source: p.csv\ntruth: {source: t.csv, key: id}\nactual: a\npredicted: p\nno_actual: 0\nrules: [fpr <= 0%]"
    )
    assert command("check", "gate.yaml").code == 2
    assert command("check", "gate.yaml", "--truth-match", "loose").code == 0
    assert pe.check("gate.yaml", truth_match="exact").verdict == "fail"
    assert "the gate has none" in command("check", "p.csv", "--truth-match", "loose").err


MISSES_AS_ERRORS = [("fraud", "fraud", 10), ("legit", "legit", 50), ("fraud", "ERROR", 40)]


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("total_cost <= 10", "inconclusive"),
        ("rate(fraud -> legit) <= 1%", "inconclusive"),
        ("count(fraud -> legit) <= 1", "inconclusive"),
        ("count(* -> legit) <= 0", "inconclusive"),
        ("rate(fraud -> ERROR) <= 90%", "pass"),
        ("rate(fraud -> *) <= 90%", "pass"),
    ],
)
def test_a_stranger_does_not_escape_rules_on_named_errors(rule, verdict):
    assert check(MISSES_AS_ERRORS, rule, costs={"fraud -> legit": 100}).verdict == verdict


def test_a_label_with_a_price_is_no_stranger():
    assert check(MISSES_AS_ERRORS, "total_cost <= 200", costs={"fraud -> ERROR": 5}).checks[0].status == "pass"


@pytest.mark.parametrize("name", ["accuracy", "macro_f1"])
def test_a_champions_strangers_do_not_make_it_easy_to_beat(name):
    rows = [("x", "x", "x", 10), ("y", "y", "y", 10), ("x", "x", "ERROR", 20), ("x", "y", "x", 2)]
    assert check(rows, f"{name} >= champion", columns="apcn", champion="c").verdict == "inconclusive"


@pytest.mark.parametrize(("ours", "theirs"), [([1, None, 3], [1, 2]), ([1, 2, 3], [1, None])])
def test_a_row_without_a_key_is_given_no_class_in_silence(ours, theirs):
    def run(**truth):
        labels = {"source": {"id": theirs, "a": [1, 1]}, "key": "id", **truth}
        data = {"id": ours, "p": [1, 0, 0]}
        return pe.check(data, truth=labels, actual="a", predicted="p", no_actual=0, rules="fnr <= 5%")

    assert run().verdict == "inconclusive" and "'id' is missing in 1 row" in run().reason
    assert run(match="exact").verdict == "pass"


@pytest.mark.parametrize("key", ["k1\r", "k1\n", "\ufeffk1"])
def test_what_a_line_leaves_on_a_key_is_a_near_miss(key):
    labels = {"source": {"id": [key], "a": [1]}, "key": "id"}
    with pytest.raises(pe.DataError, match=r"truth\.match"):
        pe.check({"id": ["k1"], "p": [0]}, truth=labels, actual="a", predicted="p", no_actual=0, rules="fp <= 1")


MARCH = {"columns": "aptr", "time": "t", "start": "2026-03-01"}
NO_EU_ON_THE_SECOND = [(1, 1, "2026-03-01", "EU"), (1, 1, "2026-03-01", "US"), (1, 1, "2026-03-02", "US")]


@pytest.mark.parametrize(
    ("rule", "keys", "verdict"),
    [
        ("rows >= 1 by day(t), r", {}, "fail"),
        ("fnr <= 5% by r, day(t)", {}, "pass"),
        ("fnr <= 5% by r, day(t)", {"required_slices": {"r": ["EU"]}}, "inconclusive"),
    ],
)
def test_a_slice_that_lacks_a_day(rule, keys, verdict):
    assert check(NO_EU_ON_THE_SECOND, rule, **MARCH, end="2026-03-03", **keys).verdict == verdict


@pytest.mark.parametrize("by", ["day(t)", "t"])
@pytest.mark.parametrize("end", [{"end": "2026-03-04"}, {"matures_after": "10d", "as_of": "2026-03-14"}])
def test_an_empty_day_is_seen_however_days_and_the_end_are_given(by, end):
    result = check(NO_EU_ON_THE_SECOND, f"fnr <= 5% by {by}", **MARCH, **end)
    assert statuses(result)["2026-03-03",] == "inconclusive"
    assert "set `min_support`" in result.checks[-1].reason


def test_stored_runs_must_cover_the_gates_window(folder):
    keys = {"actual": "a", "predicted": "p", "time": "t", "start": "2026-03-01", "rules": "fnr <= 5% by day(t)"}
    assert check(NO_EU_ON_THE_SECOND, keys["rules"], **MARCH, end="2026-03-03", json="two.json").passed
    result = pe.check(counts="two.json", **keys, end="2026-03-05")
    assert result.verdict == "inconclusive" and "2 of 4 days" in result.findings[0].text


def test_keys_that_stored_runs_could_not_see_are_undefined(folder):
    labels = {"source": {"id": [1, 2], "a": [1, 1]}, "key": "id"}
    keys = {"actual": "a", "predicted": "p"}
    for day in (1, 2):
        pe.report({"id": [1] * day, "p": [1] * day}, truth=labels, **keys, json=f"{day}.json")
    rules = ["repeated_keys <= 9", "unmatched_truth <= 9"]
    both = pe.check(counts=["1.json", "2.json"], truth=labels, **keys, rules=rules)
    assert [found.value for found in both.checks] == [None, None]
    pe.report({"id": [1, 1], "a": [1, 1], "p": [1, 1]}, **keys, id="id", json="ids.json")
    assert pe.check(counts="ids.json", **keys, id="id", rules="repeated_keys <= 0").verdict == "inconclusive"


def test_stored_runs_of_another_source_are_named(folder):
    for name in "ab":
        (folder / f"{name}.csv").write_text("a,p\n1,1\n")
    pe.report("a.csv", actual="a", predicted="p", json="a.json")
    assert "are of 'a.csv'" in pe.report("b.csv", actual="a", predicted="p", counts="a.json").notes[-1]


def test_stored_runs_need_not_cover_immature_days(folder):
    keys = MARCH | {"end": "2026-03-05", "matures_after": "2d", "as_of": "2026-03-05"}
    assert check(NO_EU_ON_THE_SECOND, "rows >= 1 by day(t)", **keys, json="r.json").passed
    again = check(NO_EU_ON_THE_SECOND, "rows >= 1 by day(t)", **keys, counts="r.json")
    assert (again.verdict, len(again.checks), again.notes) == ("pass", 2, [])


def test_a_row_without_a_key_is_no_doubt_while_it_is_immature():
    rows = [(1, 1, "2026-01-01"), (2, 0, "2026-01-01"), (None, 0, "2026-03-01")]
    keys = {"columns": "ipt", "truth": {"source": {"i": [1, 2], "a": [1, 0]}, "key": "i"}, "time": "t", "no_actual": 0}
    assert check(rows, "fnr <= 5%", **keys, as_of="2026-02-01").verdict == "pass"
    assert check(rows, "fnr <= 5%", **keys, as_of="2026-04-01").verdict == "inconclusive"


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("total_cost <= 0", "inconclusive"),
        ("rate(a -> b) <= 1%", "inconclusive"),
        ("count(* -> b) <= 0", "inconclusive"),
        ("precision(b) >= 99%", "inconclusive"),
        ("rate(c -> b) <= 1%", "pass"),
        ("recall(a) >= 50%", "pass"),
        ("accuracy >= 50%", "pass"),
    ],
)
def test_among_many_classes_a_label_that_is_only_predicted_hides_no_error(rule, verdict):
    rows = [("a", "a", 5), ("b", "b", 5), ("c", "c", 5), ("a", "ERROR", 5)]
    keys = {"costs": {"a -> b": 100}}
    assert check(rows, rule, **keys).verdict == verdict
    assert check(rows, rule, **keys, classes=["a", "b", "c", "ERROR"]).passed
    assert check([*rows[:3], ("rare", "c", 1)], rule, **keys).passed


@pytest.mark.parametrize("blank", ["", "NA"])
def test_a_blank_label_in_the_truth_is_given_no_class_in_silence(folder, blank):
    (folder / "t.csv").write_text(f"i,a\n1,1\n2,{blank}\n")
    rows, truth = [(1, 1, "x", "x"), (2, 0, "x", "y"), (3, 0, "y", "y")], {"source": "t.csv", "key": "i"}
    keys = {"columns": "iprq", "truth": truth, "no_actual": 0, "slices": ["r", "q"]}
    for stored in ({"json": "r.json"}, {"counts": "r.json"}):
        result = check(rows, "fnr <= 5%", **keys, **stored)
        assert result.verdict == "inconclusive" and "1 prediction joined a row of the truth" in result.reason
    labelled = truth | {"source": {"query": "select * from 't.csv' where i <> 2"}}
    for cure in ({"truth": labelled}, {"no_actual": "exclude"}):
        assert check(rows, "fnr <= 5%", **keys | cure).passed
