"""What every output answers after a broken check: compared with what, since when, in which rows, and why."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from html import unescape

import pytest
from scipy.stats import binom, binomtest

import pipeline_eval as pe
from pipeline_eval.report.page import to_html, to_mail, to_markdown
from pipeline_eval.result.stored import to_json

REPORTS = {
    "page": to_html,
    "mail": lambda result: to_mail(result).html,
    "text": lambda result: to_mail(result).text,
    "markdown": lambda result: re.sub(r"\\(.)", r"\1", to_markdown(result)),
}
reports = pytest.mark.parametrize("layout", REPORTS.values(), ids=REPORTS)
outputs = pytest.mark.parametrize("layout", [*REPORTS.values(), str], ids=[*REPORTS, "terminal"])
KEYS = {"actual": "a", "predicted": "p", "count": "n"}


def text_of(output):
    return " ".join(unescape(re.sub(r"(?s)<head>.*</head>|<[!/a-z][^>]*>", " ", output)).split())


def table(names, *rows):
    return dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True))


def misses(**by_region):
    """For each region, so many misses among 100 positives."""
    rows = [(1, p, region, n) for region, missed in by_region.items() for p, n in ((0, missed), (1, 100 - missed))]
    return table("a p r n", *rows)


@pytest.fixture(scope="module")
def regional():
    """APAC breaks the rule, and the champion is fine there. Over all rows, both models miss as many."""
    rows = [(1, 0, 1, "APAC", 95), (1, 0, 0, "APAC", 21), (1, 1, 1, "APAC", 11), (1, 1, 0, "EU", 97)]
    data = table("a p old r n", *rows, (1, 1, 1, "EU", 900), (0, 0, 0, "EU", 500))
    return pe.check(data, **KEYS, champion="old", rules=["fnr <= 25% by r"])


@outputs
def test_a_broken_slice_has_the_champion_s_value(regional, layout):
    text = text_of(layout(regional))
    assert "The champion has 16.5% here (21 of 127 rows)." in text
    assert "For r = APAC the model is worse than the champion beyond noise" in text
    assert "The release is blocked." in text


@reports
def test_a_change_within_noise_is_not_called_better(regional, layout):
    assert binomtest(97, 97 + 95).pvalue > 0.5
    assert re.search(r"\+0.178 points\W+within noise", text_of(layout(regional)))
    assert not re.search(r"points\W+(better|worse)", text_of(layout(regional)))
    assert regional.champion.beyond_noise["recall(1)"] is False


def test_equal_models_are_seldom_told_apart():
    draw, told_apart = random.Random(1), Counter()
    for _ in range(60):
        rows = [(a, a ^ (draw.random() < 0.2), a ^ (draw.random() < 0.2)) for a in [0, 1] * 100]
        result = pe.report(table("a p old", *rows), actual="a", predicted="p", champion="old")
        told_apart.update(result.champion.beyond_noise)
    assert told_apart.keys() >= {"accuracy", "precision(1)", "recall(1)", "f1(1)"}
    assert max(told_apart.values()) <= binom.ppf(0.999, 60, 0.05)


@pytest.fixture(scope="module")
def channels():
    """The app misses 40% of positives. The web has more false alarms, and so the higher error rate."""
    app = [(1, 0, "app", 40), (1, 1, "app", 60), (0, 0, "app", 9900)]
    web = [(1, 0, "web", 4), (1, 1, "web", 196), (0, 1, "web", 500), (0, 0, "web", 9300)]
    return table("a p channel n", *app, *web) | {"site": ["x"] * 7}


@pytest.mark.parametrize(
    ("rule", "metric", "worse"),
    [
        ("fnr <= 10%", "fnr(1)", "app"),
        ("recall >= 90%", "recall(1)", "app"),
        ("fn <= 10", "fnr(1)", "app"),
        ("fpr <= 1%", "fpr(1)", "web"),
        ("f1 >= 0.9", "f1(1)", "web"),
        ("mcc >= 0.9", "accuracy", "web"),  # The broken metric has no test, so the next rule leads.
    ],
)
def test_slices_are_marked_and_ordered_by_the_rule_s_metric(channels, rule, metric, worse):
    result = pe.check(channels, **KEYS, slices=["channel"], rules=["rows >= 1", "accuracy >= 50%", rule])
    assert [(each.slice["channel"], each.ordered_by) for each in result.slices if each.worse] == [(worse, metric)]
    assert re.search(r"Of all errors (\w+) ▲ worse", text_of(to_html(result)))[1] == worse


@reports
def test_the_broken_grouping_comes_first(channels, layout):
    result = pe.check(channels, **KEYS, slices=["site"], rules=["rows >= 1 by site", "fnr <= 10% by channel"])
    slices = text_of(layout(result)).partition("The worst first, by the first rate")[2]
    assert re.search(r"app\W+Fail.*web.* x\b", slices)


def test_the_command_report_prints_its_slices(channels):
    lines = [line.split() for line in str(pe.report(channels, **KEYS, slices=["channel"])).splitlines()]
    at = lines.index(["channel", "rows", "error_rate", "fnr(1)", "fpr(1)", "precision(1)"])
    assert lines[at + 1 : at + 3] == [
        ["web", "10,000", "5.04%", "2%", "5.1%", "28.2%", "worse", "than", "the", "rest"],
        ["app", "10,000", "0.4%", "40%", "0%", "100%"],
    ]


def run_days(*days, rule="fnr <= 25% by r"):
    for day, data in enumerate(days, 1):
        dated = data | {"at": [f"2026-03-0{day}"] * len(data["n"])}
        window = {"time": "at", "start": f"2026-03-0{day}", "end": f"2026-03-0{day + 1}"}
        result = pe.check(dated, **KEYS, **window, name="g", positive=1, history="runs.db", rules=[rule])
    return result


def test_a_broken_slice_has_its_own_dated_past(folder):
    result = run_days(misses(APAC=5, EU=14), misses(APAC=30, EU=10), misses(APAC=40, EU=60), misses(APAC=91, EU=2))
    [own] = result.trends[0].checks
    assert (own.slice, [point.value for point in own.points]) == ({"r": "APAC"}, [0.05, 0.3, 0.4, 0.91])
    for layout in *REPORTS.values(), str:
        text = text_of(layout(result))
        assert (
            "The last run (3 Mar 2026) had 40% here. It has been broken since 2 Mar 2026, for 3 runs in a row." in text
        )
    for layout in REPORTS.values():
        assert re.search(r"r = APAC\W+Now 91%, and 40% on 3 Mar 2026. It held in 1 of 4 runs.", text_of(layout(result)))


def test_a_new_slice_is_not_compared_with_another(folder):
    text = text_of(to_html(run_days(misses(EU=14), misses(APAC=91, EU=2))))
    assert "No earlier run judged r = APAC" in text
    assert not re.search("The last run|Now 91%", text)


def test_a_break_may_be_new_or_older_than_the_history(folder):
    assert "It is newly broken." in str(run_days(misses(EU=14), misses(EU=30)))
    assert "broken at least since 1 Mar 2026" in str(run_days(misses(EU=14), misses(EU=30), rule="fnr <= 9%"))


@outputs
def test_example_ids_are_errors_of_the_broken_slice(layout):
    rows = [(1, 0, "EU", "e1"), (0, 1, "US", "u1"), (1, 0, "US", "u2"), (1, 0, "US", "u3")]
    data = table("a p r order", *rows, *[(1, 1, "EU", f"e{n}") for n in range(2, 9)])
    text = text_of(layout(pe.check(data, actual="a", predicted="p", id="order", rules=["fnr <= 25% by r"])))
    assert "Example ids (column “order”): u2, u3." in text
    assert not re.search(r"\b(e1|u1)\b", text)


def test_example_ids_follow_a_slice_in_any_order_and_spelling():
    data = table("a p r s i", (1, 0, "eu", "x", "i1"), (1, 0, "EU", "x", "i2"), (1, 1, "US", "x", "i3"))
    result = pe.check(data, actual="a", predicted="p", id="i", rules=["rows > 0 by r, s", "fnr <= 5% by s, r"])
    found = {each.slice["r"]: each.confusions[0].examples for each in result.diagnoses}
    assert found == {"EU": ["i2"], "eu": ["i1"], "EU / eu": ["i1", "i2"]}


def test_spellings_that_are_judged_together_are_stored_and_followed(folder):
    stored = json.loads(to_json(run_days(misses(EU=30, eu=40), misses(EU=50, eu=40))))
    assert {"r": "EU / eu"} in [each["slice"] for each in stored["diagnoses"]]
    [together] = [own for own in stored["trends"][0]["checks"] if own["slice"] == {"r": "EU / eu"}]
    assert [point["value"] for point in together["points"]] == [0.35, 0.45]


@pytest.fixture(scope="module")
def thousand():
    """The class k7 is mostly taken for k8. The commonest errors are of other classes, which pass."""
    names = [f"k{n} {'long name ' * 4}".strip() for n in range(1000)]
    rows = [(name, name, 2 if n == 7 else 500) for n, name in enumerate(names)]
    rows += [(name, names[n - 1], 50) for n, name in enumerate(names) if n != 7]
    return pe.check(table("a p n", *rows, (names[7], names[8], 9)), **KEYS, rules=["recall(*) >= 50%"])


@outputs
def test_a_failing_class_has_what_it_is_mistaken_for(thousand, layout):
    assert re.search(r"k7 [a-z ]+ is mistaken for k8 [a-z ]+ \(9 rows\)", text_of(layout(thousand)))


def test_a_thousand_classes_are_all_listed_in_a_small_page(thousand):
    page = to_html(thousand)
    assert len(page.encode()) < 400_000
    assert len(set(re.findall(r"<tr><td>\W*(k\d+)", page.partition("All 1,000 classes</summary>")[2]))) == 1000
    assert re.search(r"Predicted Actual k7 [^k]+k8 ", text_of(page))


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("fnr <= 2 * min by r", "That comes from the lowest slice, r = EU, with 10% (10 of 100 rows)."),
        ("recall >= max - 1pp by r", "That comes from the highest slice, r = EU, with 90% (90 of 100 rows)."),
        ("fnr <= overall by r", "That comes from all slices together, with 20% (40 of 200 rows)."),
        ("recall >= 80% by r", "The minimum is 80%, or 80 of the 100 rows."),
        ("rows >= 101 by r", "The minimum is 101 rows."),
    ],
)
def test_a_reason_gives_each_number_its_unit_and_a_reference_its_name(rule, said):
    assert pe.check(misses(APAC=30, EU=10), **KEYS, rules=[rule]).checks[0].reason.endswith(said)


@pytest.mark.parametrize(
    ("rule", "words", "side"),
    [
        ("fnr <= 50%", "is at most", "less"),
        ("fnr <= 32%", "could be as high as", "less"),
        ("fnr <= 28%", "could be as low as", "greater"),
        ("fnr <= 10%", "is at least", "greater"),
    ],
)
def test_a_check_under_confidence_shows_its_one_deciding_bound(rule, words, side):
    result = pe.check(misses(EU=30), **KEYS, rules=[rule], confidence="95%")
    ends = binomtest(30, 100, alternative=side).proportion_ci(0.95)
    bound = f"{ends.high if side == 'less' else ends.low:.1%}"
    assert f"At 95% confidence it {words} {bound}." in result.checks[0].reason
    assert f"bound {bound} 30%" in text_of(to_html(result))


def test_the_cheapest_cutoff_names_the_rules_that_it_would_break():
    """Flagging all 20 rows at 0.3 saves 5 misses at 100 each, and brings precision down from 100% to 50%."""
    data = table("a s n", (1, 0.9, 10), (1, 0.3, 5), (0, 0.3, 15), (0, 0.1, 70))
    keys = {"actual": "a", "score": "s", "count": "n", "costs": {"1 -> 0": 100, "0 -> 1": 1}}
    result = pe.check(data, **keys, rules=["precision >= 80%", "recall >= 60%"])
    assert (result.cutoff.cheapest, result.cutoff.cheapest_breaks) == (0.3, ["precision >= 80%"])
    for layout in *REPORTS.values(), str:
        assert "this rule would not pass there: precision >= 80% (it passes now)" in text_of(layout(result))
    assert pe.check(data, **keys, rules=["precision >= 50%"]).cutoff.cheapest_breaks == []


def test_the_gauges_of_a_metric_share_one_scale():
    page = to_html(pe.check(misses(APAC=90, EU=30, US=10), **KEYS, rules=["fnr <= 25% by r", "fnr <= 50%"]))
    gauges = re.findall(r'class="limit" x1="([\d.]+)%".*\n<circle cx="([\d.]+)%"', page)
    (limit, apac), (_, eu), *under_rules = (tuple(map(float, gauge)) for gauge in gauges)
    assert under_rules[:2] == [(limit, apac), (limit, eu)]
    assert under_rules[-1][0] == pytest.approx(eu + (apac - eu) * 20 / 60, abs=0.15)


def test_the_bars_of_a_metric_share_one_scale():
    data = misses(APAC=80, EU=20) | {"site": ["x"] * 4}
    slices = to_html(pe.check(data, **KEYS, slices=["r", "site"], rules=["fnr <= 5%"])).partition('id="slices"')[2]
    assert re.findall(r'class="bar"><span style="width:(\d+)%', slices)[:3] == ["100", "25", "62"]


@outputs
def test_a_segment_comes_before_the_matrix(channels, layout):
    text = text_of(layout(pe.check(channels, **KEYS, slices=["channel"], rules=["fnr <= 10%"])))
    segment = "Miss rate is 40% here, against 2% elsewhere. It has 90.9% of all misses (40 in 100 rows)."
    assert text.index("Where channel is app") < text.index(segment) < text.index("TN")


@outputs
def test_a_later_segment_says_in_its_title_that_it_is_of_the_remaining_rows(layout):
    missed = {("EU", "app"): 800, ("EU", "web"): 800, ("US", "app"): 200, ("US", "web"): 10}
    data = table("a p r s n", *((1, p, *at, 1000 - n if p else n) for at, n in missed.items() for p in (0, 1)))
    text = text_of(layout(pe.check(data, **KEYS, rules=["fnr <= 5%"], explain=["r", "s"])))
    assert text.index("Where r is EU") < text.index("Among the remaining rows, where s is app")


@pytest.mark.parametrize(
    ("rule", "keys", "said"),
    [
        ("within(1) >= 99%", {"ordered": True, "classes": [0, 1, 2]}, "80% of all rows that lower this figure (400 in"),
        ("selection_rate(2) <= 5%", {}, "60% of all rows that raise this figure (900 in"),
        ("recall(2) <= 5%", {}, "60% of all rows that raise this figure (900 in"),
    ],
)
def test_a_segment_says_which_rows_it_counts(rule, keys, said):
    data = table("a p r n", (2, 0, "EU", 400), (2, 2, "EU", 600), (2, 0, "US", 100), (2, 2, "US", 900), (1, 1, "x", 1))
    assert said in str(pe.check(data, **KEYS, slices=["r"], rules=[rule], **keys))


@outputs
def test_a_search_without_columns_says_so(layout):
    result = pe.check(table("a p n", (1, 0, 50), (1, 1, 50)), **KEYS, rules=["fnr <= 5%"], explain="all")
    assert "There was no column to search" in text_of(layout(result))


def test_counts_of_rows_do_not_rank_the_models_under_weights():
    """The model fixes 100 rows of weight 1, and breaks 10 of weight 1,000."""
    data = table("a p old w n", (1, 1, 0, 1, 100), (1, 0, 1, 1000, 10), (0, 0, 0, 1, 100))
    said = str(pe.check(data, **KEYS, champion="old", weight="w", rules=["accuracy >= 1%"]))
    assert "better beyond noise" not in said and "does not say which model is better" in said


def test_a_model_that_abstains_is_not_called_better_on_all_rows(case):
    said = str(case("band"))  # It leaves 139 of 600 rows unanswered.
    assert "Of the 461 rows that both answered" in said and "On those rows it is better" in said


def test_cutoff_advice_does_not_speak_for_rules_that_only_warn():
    data = table("a s n", (1, 0.9, 10), (1, 0.3, 5), (0, 0.3, 15), (0, 0.1, 70))
    rules = ["recall >= 90%", {"rule": "precision >= 99%", "severity": "warn"}]
    assert "All blocking rules would pass" in pe.check(data, actual="a", score="s", count="n", rules=rules).cutoff.text


@outputs
def test_a_failed_search_says_so(channels, layout):
    result = pe.check(channels, **KEYS, slices=["site"], rules=["fnr <= 10%"])
    search = result.search._replace(columns=["site"], problem="The query timed out.", left_out={"note": "free text"})
    text = text_of(layout(replace(result, search=search, notes=[search.problem])))
    assert "The query timed out." in text
    assert "No group of rows by site has a worse fnr(1) than the rest" in text
    assert "Not searched: 'note' (free text)." in text


def test_a_change_in_traffic_is_told_from_a_change_in_the_model(folder):
    def day(app, web):
        return table(
            "a p r n", (1, 0, "app", app[0]), (1, 1, "app", app[1]), (1, 0, "web", web[0]), (1, 1, "web", web[1])
        )

    keys = {**KEYS, "name": "g", "slices": ["r"], "history": "runs.db", "rules": ["fnr <= 10%"]}
    pe.check(day((30, 70), (45, 855)), **keys)
    traffic, model = pe.check(day((150, 350), (25, 475)), **keys), pe.check(day((80, 20), (45, 855)), **keys)
    for layout in *REPORTS.values(), str:
        assert "Miss rate went from 7.5% to 17.5% since the last passing run" in text_of(layout(traffic))
        assert "Mostly the traffic changed: r = app went from 10% to 50% of the rows" in text_of(layout(traffic))
        assert "does worse within the same r. For r = app it went from 30% to 80%." in text_of(layout(model))


@pytest.mark.parametrize("layout", [to_html, REPORTS["mail"]], ids=["page", "mail"])
def test_the_contents_lead_to_every_section(case, layout):
    html = layout(case("fraud"))
    assert re.findall(r'href="#([\w-]+)"', html) == re.findall(r'class="section"[^>]* id="([\w-]+)"', html) != []


def test_rows_of_one_cluster_do_not_tell_the_models_apart():
    """The model is wrong on all 50 rows of one customer, and the champion on none."""
    rows = [(1, int(customer > 0), 1, f"c{customer}") for customer in range(30) for _ in range(50)]
    keys = {"actual": "a", "predicted": "p", "champion": "old", "rules": ["recall >= 90%"]}
    alone, together = (pe.check(table("a p old c", *rows), **keys, **more) for more in ({}, {"cluster": "c"}))
    assert "worse beyond noise" in str(alone) and alone.champion.beyond_noise["recall(1)"]
    assert "within noise" in str(together) and not together.champion.beyond_noise["recall(1)"]


@outputs
def test_an_early_warning_stands_apart_from_the_verdict(case, layout):
    result = case("logged")
    text = text_of(layout(result))
    assert result.verdict == "pass"
    assert "Early warning, apart from the verdict: the newest rows may break 1 rule." in text
    assert "10,000 rows since 25 Mar 2026" in text and "is expected to be 28.6%" in text  # 360 of 1,260.
    assert "cannot see a change in what they mean" in text


@reports
def test_each_stratum_has_its_rows_and_labels(case, layout):
    assert re.search(r"predicted = 0\D+1,000\D+100\D+10%", text_of(layout(case("logged"))))
