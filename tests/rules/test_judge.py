import pytest

import pipeline_eval as pe

# fnr: north 1/10, south 3/10, the missing region 1/2, overall 5/22. The east has no positives.
REGIONS = [
    (1, 1, "north", 9), (1, 0, "north", 1), (0, 0, "north", 20),
    (1, 1, "south", 7), (1, 0, "south", 3), (1, 1, None, 1), (1, 0, None, 1), (0, 0, "east", 5),
]  # fmt: skip
ANIMALS = [("cat", "cat", "x", 8), ("cat", "dog", "x", 2), ("dog", "dog", "x", 10), ("fox", "cat", "x", 1)]


def check(rows, *rules, **keys):
    columns = dict(zip(["a", "p", "region", "n"], zip(*rows, strict=True), strict=True))
    return pe.check(columns, actual="a", predicted="p", count="n", rules=rules, **keys)


def statuses(result):
    return {check.slice.get("region", check.metric): check.status for check in result.checks}


@pytest.mark.parametrize(
    ("op", "verdict"), [("<=", "pass"), ("<", "fail"), (">=", "pass"), (">", "fail"), ("==", "pass")]
)
@pytest.mark.parametrize("limit", ["7%", "0.07"])
def test_ratios_of_counts_are_compared_exactly(op, limit, verdict):
    assert check([(1, 0, "", 7), (1, 1, "", 93)], f"fnr {op} {limit}").verdict == verdict


def test_one_row_in_a_quadrillion_still_breaks_a_limit():
    result = check([(1, 0, "", 7 * 10**13 + 1), (1, 1, "", 93 * 10**13 - 1)], "fnr <= 7%")
    assert result.verdict == "fail"


def test_averages_are_compared_exactly():
    rows = [("a", "a", "", 1), ("a", "b", "", 9), ("b", "b", "", 2), ("b", "a", "", 8)]  # (0.1 + 0.2) / 2
    assert check(rows, "macro_recall == 0.15", "balanced_accuracy <= 0.15").verdict == "pass"


def test_a_check_explains_itself_in_counts():
    rows = [("spam", "spam", "", 130), ("spam", "ham", "", 40), ("ham", "spam", "", 20), ("ham", "ham", "", 810)]
    result = check(rows, "fnr <= 5%", "fpr < 3%", "recall > 90%", "fn <= 30", positive="spam")
    assert [check.reason for check in result.checks] == [
        "fnr is 23.5% (40 of 170 spam missed). The maximum is 5%, or 8 of the 170 rows (Type II errors).",
        "fpr is 2.41% (20 of 830 ham wrongly predicted as spam). It must be under 3%, or at most 24 of the 830 rows"
        " (Type I errors).",
        "recall is 76.5% (130 of 170 spam found). It must be over 90%, or at least 154 of the 170 rows.",
        "fn is 40 (40 of 170 spam missed). The maximum is 30 rows (Type II errors).",
    ]
    assert result.reason == "3 of 4 checks failed"


def test_a_value_never_reads_as_equal_to_the_limit_that_it_breaks():
    assert "fnr is 5.0001%" in check([(1, 0, "", 50_001), (1, 1, "", 949_999)], "fnr <= 5%").checks[0].reason


def test_slices_include_the_missing_value_and_fail_outranks_inconclusive():
    result = check(REGIONS, "fnr <= 30% by region")
    assert statuses(result) == {"east": "inconclusive", "north": "pass", "south": "pass", None: "fail"}
    assert result.verdict == "fail"


@pytest.mark.parametrize(
    ("bound", "limit", "south"),
    [
        ("overall + 5pp", 5 / 22 + 0.05, "fail"),
        ("min + 20pp", 0.3, "pass"),
        ("2 * min", 0.2, "fail"),
        ("0.99 * max", 0.297, "fail"),
    ],
)
def test_references_leave_skipped_slices_out(bound, limit, south):
    result = check(REGIONS, {"rule": f"fnr <= {bound} by region", "min_support": 10})
    assert statuses(result) == {"east": "skipped", "north": "pass", "south": south, None: "skipped"}
    assert result.checks[1].limit == pytest.approx(limit)
    assert "region = east" in str(result)


def test_min_needs_two_slices():
    result = check(REGIONS[:3], "fnr <= min + 5pp by region")
    assert (result.verdict, "fewer than two" in result.checks[0].reason) == ("inconclusive", True)


def test_a_rule_with_everything_skipped_is_inconclusive():
    assert check(REGIONS, {"rule": "fnr <= 90% by region", "min_support": 11}).verdict == "inconclusive"


def test_a_required_slice_is_never_skipped():
    rule = {"rule": "fnr <= 90% by region", "min_support": 10}
    assert check(REGIONS, rule).verdict == "pass"
    assert statuses(check(REGIONS, rule, required_slices={"region": ["east"]}))["east"] == "inconclusive"


def test_an_absent_required_slice_is_inconclusive_without_any_rule_on_it():
    result = check(REGIONS, "fnr <= 90%", required_slices={"Region": ["north", "west"]})
    assert (result.verdict, result.checks[-1].slice) == ("inconclusive", {"Region": "west"})


def test_combinations_of_slices_in_either_order():
    result = check(REGIONS, "rows >= 1 by region, a", "rows >= 1 by A, region")
    first, second = result.checks[:5], result.checks[5:]
    assert {(c.slice["region"], c.slice["a"]): c.value for c in first} == {
        ("east", "0"): 5, ("north", "0"): 20, ("north", "1"): 10, ("south", "1"): 10, (None, "1"): 2,
    }  # fmt: skip
    assert sorted(repr(sorted(c.slice.items())) + str(c.value) for c in first) == sorted(
        repr(sorted(c.slice.items())) + str(c.value) for c in second
    )


def test_a_warning_never_changes_the_verdict():
    result = check(REGIONS, "fnr <= 30%", {"rule": "fnr <= 1% by region", "severity": "warn"})
    assert (result.verdict, result.reason) == ("pass", "1 of 5 checks passed (4 warnings)")


@pytest.mark.parametrize("rule", ["rows <= 10", {"rule": "fnr <= 5%", "severity": "warn"}, "fn == 0 by region"])
def test_no_rows_never_pass(rule):
    assert check([(1, 1, "x", 0)], rule).verdict == "inconclusive"


def test_rows_and_coverage_are_judged_without_evaluated_rows():
    result = check([(None, 1, "x", 4)], "rows >= 1", "coverage >= 50%", "accuracy >= 50%", no_actual="exclude")
    assert [check.status for check in result.checks] == ["fail", "fail", "inconclusive"]


def test_every_class_and_every_pair():
    assert statuses(check(ANIMALS, "recall(*) >= 80%")) == {
        "recall(cat)": "pass",
        "recall(dog)": "pass",
        "recall(fox)": "fail",
    }
    pairs = {check.metric: check.value for check in check(ANIMALS, "rate(* -> *) <= 10%").checks}
    assert (len(pairs), {name: value for name, value in pairs.items() if value}) == (
        6,
        {"rate(cat -> dog)": 0.2, "rate(fox -> cat)": 1},
    )


def test_a_declared_class_without_rows_is_inconclusive():
    result = check(ANIMALS[:3], "recall(*) >= 80%", classes=["dog", "cat", "owl"])
    assert list(statuses(result).items()) == [
        ("recall(dog)", "pass"),
        ("recall(cat)", "pass"),
        ("recall(owl)", "inconclusive"),
    ]


def test_among_many_classes_the_pairs_that_never_occur_share_a_check():
    rows = [(n, n, "", 9) for n in range(50)] + [(3, 4, "", 1)]
    result = check(rows, "rate(* -> *) <= 5%")
    assert len(result.checks) == 51
    assert [check.metric for check in result.checks if check.status == "fail"] == ["rate(3 -> 4)"]
    assert statuses(check(rows, "rate(* -> *) > 0"))["rate(3 -> each other class)"] == "fail"


@pytest.mark.parametrize("rule", ["fn(cow) == 0", "count(cat -> cow) == 0"])
def test_an_unknown_class_is_inconclusive_and_names_the_labels(rule):
    (only,) = check(ANIMALS, rule).checks
    assert (only.status, only.value) == ("inconclusive", None)
    assert "'cat', 'dog', 'fox'" in only.reason


def test_the_positive_class_is_never_guessed():
    with pytest.raises(pe.GateError, match="Set `positive`"):
        check(ANIMALS[:3], "fnr <= 5%")


@pytest.mark.parametrize("reference", ["champion", "baseline"])
def test_an_absent_reference_is_inconclusive(reference):
    assert check(REGIONS, f"recall >= {reference} - 1pp").verdict == "inconclusive"


def test_a_required_slice_needs_weight():
    rows = {"a": [1, 1], "p": [1, 0], "w": [1, 0], "region": ["north", "south"]}
    result = pe.check(rows, actual="a", predicted="p", weight="w", required_slices={"region": "south"}, rules="fn == 0")
    assert result.verdict == "inconclusive"


def test_days_of_the_window_without_rows_break_a_rule_on_rows():
    rows = {"a": [1, 1], "p": [1, 1], "at": ["2026-03-28 12:00", "2026-03-30 12:00"]}
    keys = {"actual": "a", "predicted": "p", "time": "at", "timezone": "Europe/Berlin", "start": "2026-03-28"}
    result = pe.check(rows, **keys, end="2026-04-01", rules=["rows >= 1 by day(at)", "fn == 0 by day(at)"])
    assert [(check.slice["day(at)"][-2:], check.status) for check in result.checks] == [
        ("28", "pass"), ("29", "fail"), ("30", "pass"), ("31", "fail"),
        ("28", "pass"), ("29", "inconclusive"), ("30", "pass"), ("31", "inconclusive"),
    ]  # fmt: skip
    mature = pe.check(rows, **keys, end="2026-04-01", as_of="2026-03-29", rules="rows >= 1 by day(at)")
    assert (mature.verdict, len(mature.checks)) == ("pass", 1)


def test_likely_slips_get_a_note():
    waiver = {"until": "2999-01-01", "owner": "risk-team", "reason": "known", "slice": {"region": "SOUTH"}}
    notes = check(REGIONS, "fnr >= 5%", {"rule": "fnr <= 20% by region", "waive": waiver}).notes
    assert notes == [
        "The rule 'fnr >= 5%' passes on worse models, since lower fnr is better.",
        "A waiver of 'fnr <= 20% by region' is for region = SOUTH, which matches no slice.",
    ]
