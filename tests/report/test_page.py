import re
import subprocess
import sys
from dataclasses import replace
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline_eval as pe
from pipeline_eval.report.junit import to_junit
from pipeline_eval.report.page import to_html, to_mail, to_markdown
from pipeline_eval.result.model import Trend, TrendPoint


def text_of(html):
    return " ".join(unescape(re.sub(r"(?s)<head>.*</head>|<[!/a-z][^>]*>", " ", html)).split())


def to_mail_html(result):
    return to_mail(result).html


def to_mail_text(result):
    return to_mail(result).text


def headings(html):
    return re.findall(r"<h2[^>]*>([^<]*)", html)


def test_the_page_is_small_and_needs_nothing_else(any_result):
    page = any_result.to_html()
    assert len(page.encode()) < 150_000
    assert not re.search(r"<(script|link|img|iframe)\b|href=.(?!#)|url\(|@import", page)


def test_the_spam_example_shows_the_textbook_figures(case):
    text = text_of(to_html(case("spam")))
    assert (
        "Miss rate is 23.5%, above the maximum of 5% 40 of 170 spam missed. The maximum is 5%, or 8 of the 170 rows"
        in text
    )
    assert "ham TN 810 97.6% FP · Type I 20 2.41% 830" in text
    assert "spam FN · Type II 40 23.5% TP 130 76.5% 170 Total 850 150 1,000" in text


def test_the_roles_follow_the_positive_class_and_not_the_order():
    labels = {"a": ["no", "yes", "yes"], "p": ["yes", "yes", "yes"]}
    text = text_of(pe.report(labels, actual="a", predicted="p", positive="no").to_html())
    assert "no TP 0 FN · Type II 1 100% 1 yes FP · Type I 0 TN 2 100% 2" in text


def test_a_check_is_drawn_to_scale(case):
    gauge = re.search(r'(?s)<svg class="gauge.*?</svg>', to_html(case("spam")))[0]
    limit, value, low, width, allowed = (
        float(re.search(rf'{place}="([\d.]+)%"', gauge)[1])
        for place in ("x1", "cx", '"interval" x', '"interval"[^>]* width', '"allowed"[^>]* width')
    )
    scale = (40 / 170 - 0.05) / (value - limit)
    assert [0.05 + (end - limit) * scale for end in (low, low + width)] == pytest.approx([0.1778, 0.3044], abs=0.002)
    assert allowed == limit


def test_sections_appear_only_with_something_to_say(case):
    plain = ["Where the errors are", "Worth knowing", "Checks", "Slices", "Confusion matrix", "Classes"]
    plain += ["More metrics", "Provenance"]
    assert headings(to_html(case("spam"))) == plain
    assert set(headings(to_html(case("fraud")))) - set(plain) == {
        "Past runs", "Over time", "Champion", "Costs", "Scores", "Cutoff", "Example errors", "Rows and notes",
    }  # fmt: skip
    assert headings(to_html(case("error"))) == ["Provenance"]


def test_the_cutoff_is_marked_where_the_matrix_puts_it(case):
    result = case("fraud")
    n = {(cell.actual[0], cell.predicted[0]): cell.count for cell in result.matrix}
    tp, fn, fp, tn = n["f", "f"], n["f", "l"], n["l", "f"], n["l", "l"]
    rings = re.findall(r'class="ring" cx="([\d.]+)%" cy="([\d.]+)%"', to_html(result))
    places = [share for x, y in rings for share in (float(x) / 100, 1 - float(y) / 100)]
    assert places == pytest.approx([fp / (fp + tn), tp / (tp + fn), tp / (tp + fn), tp / (tp + fp), 0.5, 0], abs=0.001)


def test_a_change_from_the_champion_is_judged_by_the_metric_s_direction():
    labels = {"a": [1, 1, 0, 0] * 20, "p": [1, 0, 0, 0] * 20, "live": [1, 1, 1, 0] * 20}
    result = pe.check(labels, actual="a", predicted="p", champion="live", rules=["fpr <= champion"])
    text = text_of(result.to_html())
    assert "Recall 100% 50% −50 points worse" in text
    assert "False alarm rate 50% 0% −50 points better" in text


def test_slices_come_worst_first(case):
    text = text_of(to_html(case("compas"))).partition("Of all errors")[2]
    assert text.index("Less than 25") < text.index("25 - 45") < text.index("Greater than 45")


def test_what_is_left_out_is_counted(case):
    text = text_of(to_html(case("sliced")))
    failed = sum(check.status == "fail" for check in case("sliced").checks)
    assert f"Besides these, {failed - 3:,} failed." in text
    assert "Showing 15 of 10,000 checks" in text
    assert "Showing 15 of 10,000 slices" in text
    text = text_of(to_html(case("imagenet")))
    assert "Showing 10 of 1,000 classes: those that break a rule, with what they are mistaken for" in text
    assert "Showing 15 of 1,000 classes: those that break a rule, then the lowest F1" in text


def test_many_broken_slices_hide_no_other_rule(case):
    result = replace(case("sliced"), checks=[*case("sliced").checks, *case("spam").checks])
    assert "40 of 170 spam missed" in to_html(result).partition("</header>")[0]


@pytest.mark.parametrize("layout", [to_html, to_mail_html, to_mail_text, to_markdown, to_junit])
def test_a_waiver_shows_in_every_output_among_any_number_of_checks(case, layout):
    result = replace(case("fraud"), checks=[*case("sliced").checks, *case("fraud").checks])
    assert "until 2099-01-01 by risk-team: relabelling" in layout(result)


@pytest.mark.parametrize("layout", [to_html, to_mail_html, to_mail_text, to_markdown])
def test_the_trend_says_what_broke_and_what_recovered(case, layout):
    text = text_of(re.sub(r"[\\*]", "", layout(case("fraud"))))
    assert "Newly broken since the last run: recall >= 85%" in text
    assert "Recovered since the last run: roc_auc >= champion" in text
    assert "Now 82%, and 85.5% on 17 Feb 2026. It held in 7 of 9 runs." in text


@pytest.mark.parametrize("values", [[0, 0], [1, 1], [None, None], [None, 0.5, None], [-0.2, 1e9], [1e-9, 2e-9]])
def test_a_trend_stays_inside_its_chart(case, values):
    points = [TrendPoint("2026-01-01T00:00:00+00:00", "pass", value, value) for value in values]
    page = to_html(replace(case("spam"), trends=[Trend("mcc >= 0", False, points, None)]))
    heights = list(map(float, re.findall(r'cy="([^"]+)%"', page)))
    assert len(heights) == sum(value is not None for value in values)
    assert all(0 <= height <= 100 for height in heights)


@pytest.mark.parametrize(("period", "count"), [("day", 4), ("week", 3), ("month", 2)])
def test_periods_are_drawn_in_their_order(folder, period, count):
    (folder / "p.csv").write_text("a,p,at\nx,x,2026-02-20\nx,y,2026-01-06\ny,y,2026-01-05\ny,y,2026-01-20\ny,x,\n")
    page = pe.report("p.csv", actual="a", predicted="p", slices=[f"{period}(at)"]).to_html()
    places = list(map(float, re.findall(r'<circle class="accent" cx="([^"]+)%"', page)))
    assert (len(places), places[0], places[-1], places) == (count, 0, 100, sorted(places))
    assert "(missing)" in page


DAYS = {"a": [1, 0, 1], "p": [1, 1, 0], "x": ["2026-03-01", "2026-03-02", "2026-03-02"]}
DAYS["day(x)"] = ["2026-01-01", "2026-01-02", "2026-01-03"]


def test_a_column_named_like_a_period_is_a_plain_slice():
    page = pe.check(DAYS, actual="a", predicted="p", rules=['accuracy >= 50% by "day(x)"']).to_html()
    assert "Slices" in headings(page)
    assert "Over time" not in headings(page)
    assert "day(x) Rows Accuracy" in text_of(page)


def test_a_period_and_a_column_of_its_name_have_a_table_each():
    page = pe.report(DAYS, actual="a", predicted="p", slices=['"day(x)"', "day(x)"]).to_html()
    by_value, by_period = text_of(page).partition("Of all errors")[2].split("Over time")
    assert set(re.findall(r"2026-\d\d-\d\d", by_value)) == set(DAYS["day(x)"])
    assert set(re.findall(r"2026-\d\d-\d\d", by_period)) == set(DAYS["x"])
    assert "Day of x Rows" in by_period


def test_a_run_with_a_page_imports_nothing_heavy(folder):
    (folder / "p.csv").write_text("a,p\n1,1\n0,1\n")
    script = (
        "import sys, pipeline_eval as pe; result = pe.report('p.csv', actual='a', predicted='p');"
        " before = set(sys.modules); result.to_html(); print(*set(sys.modules) - before)"
    )
    added = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "pipeline_eval.report.page" in added
    assert not {"numpy", "email", "smtplib", "xml"} & set(added)


@pytest.mark.parametrize(
    ("keys", "heading"),
    [
        ({"rules": ["fn == 0"]}, "False negative count is 1, and must be exactly 0"),
        ({"rules": ["recall(1) > 50%"]}, "Recall of class 1 is 50%, and must be over 50%"),
        ({"rules": ["rate(1 -> 0) <= 49%"]}, "Rate of 1 -> 0 is 50%, above the maximum of 49%"),
        (
            {"rules": ["recall_at_fpr(1%) >= 60%"]},
            "Recall at a false alarm rate of 1% is 50%, below the minimum of 60%",
        ),
        (
            {"rules": ["recall >= 40%"], "confidence": "95%"},
            "Recall is 50%, above the minimum of 40%, but too close to call",
        ),
        (
            {"rules": ["recall >= champion"], "champion": "none", "no_prediction": "exclude"},
            "Recall could not be judged",
        ),
        ({"rules": ["rows >= 1"], "required_slices": {"g": ["y"]}}, "Row count for g = y could not be judged"),
    ],
)
def test_a_broken_check_leads_with_its_value(keys, heading):
    rows = {"a": [1, 1, 0, 0], "s": [0.9, 0.2, 0.4, 0.1], "g": ["x"] * 4, "none": [None] * 4}
    page = pe.check(rows, actual="a", score="s", **keys).to_html()
    assert unescape(re.search('class="lead">(.*?)<', page)[1]) == heading


def test_an_overlong_label_leaves_the_figures_in_its_sentence(case):
    assert re.search(r"1 of 2 W+… found\. The minimum is 90%", to_html(case("hostile")))


SCORES = st.sampled_from([0.0, 0.3, 1.0, -4.0, None])
ROWS = st.tuples(st.sampled_from([0, 1, None]), SCORES, SCORES, st.sampled_from([0.0, 1.0, 1e-9, 1e12]), st.dates())
RULES = ["fnr <= 5% by day(d)", "recall(*) >= champion", "rows == 3", "mcc > 0", "log_loss < 1", "total_cost <= 0"]


@given(st.lists(ROWS, min_size=1, max_size=5), st.lists(st.sampled_from(RULES), min_size=1, max_size=3), st.booleans())
def test_any_small_result_is_drawn_inside_its_frames(rows, rules, weighted):
    columns = dict(zip("aslwd", map(list, zip(*rows, (1, 0.6, 0.6, 0.0, rows[0][4]), strict=True)), strict=True))
    result = pe.check(
        columns, actual="a", score="s", cutoff=0.5, champion={"score": "l", "cutoff": 0.5}, costs={"1 -> 0": 2},
        rules=rules, **{"weight": "w"} if weighted else {},
    )  # fmt: skip
    for layout in to_html, to_mail_html, to_mail_text, to_markdown:
        text = layout(result)
        assert result.verdict in text.lower()
        assert not re.search(r"\b(None|nan|inf)\b", text.partition("<pre")[0])
        assert all(0 <= float(place) <= 100 for place in re.findall(r' (?:c?[xy]1?|width)="([^"]+)%"', text))


@pytest.mark.parametrize("url", ["postgresql://gate:***@db1,db2/risk", "***"])
def test_only_the_provenance_shows_the_connection(case, url):
    source = f"ml.scores on {url}, with labels from risk.outcomes on {url}"
    result = replace(case("spam"), run=case("spam").run._replace(source=source))
    first_screen, _, rest = result.to_html().partition("</header>")
    assert "· ml.scores, with labels from risk.outcomes</p>" in first_screen
    assert source in rest
