"""What each output says of scores per class, label sets, rankings, ordered classes and abstentions."""

import re
from dataclasses import replace
from email import message_from_bytes, policy
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline_eval as pe
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.junit import to_junit
from pipeline_eval.report.meanings import meaning, title
from pipeline_eval.report.message import compose
from pipeline_eval.report.page import to_html, to_mail, to_markdown

REPORTS = {
    "page": to_html,
    "mail": lambda result: to_mail(result).html,
    "text": lambda result: to_mail(result).text,
    "markdown": to_markdown,
}
OUTPUTS = {**REPORTS, "terminal": str, "junit": to_junit}
reports = pytest.mark.parametrize("layout", REPORTS.values(), ids=REPORTS)
outputs = pytest.mark.parametrize("layout", OUTPUTS.values(), ids=OUTPUTS)

# By hand: x is found in 2 of 2 rows, y in 1 of 2, and z in 0 of 1. Only the first row is all right.
TAGS = {"a": ["x|y", "x|y", "z"], "p": ["x|y", "x", "y"], "g": ["one", "two", "two"]}
TAG_KEYS = {"actual": "a", "predicted": "p", "multilabel": True, "separator": "|"}
# By hand: the area of cat is 4 of 4 pairs, and of dog 3 of 4.
PETS = {"a": ["cat", "cat", "dog", "dog"], "cat": [0.9, 0.6, 0.3, 0.2], "dog": [0.1, 0.4, 0.3, 0.8]}


def text_of(output):
    return " ".join(
        unescape(re.sub(r"(?s)<head>.*</head>|<(?!system|test|skip|fail)[!/a-z][^>]*>", " ", output)).split()
    )


def section_of(result, heading):
    [found] = [part for part in to_html(result).split("<h2")[1:] if text_of(f"<h2{part}").startswith(heading)]
    return f"<h2{found}"


def test_each_class_has_its_areas_the_worst_first():
    scores = section_of(pe.report(PETS, actual="a", scores=["cat", "dog"]), "Scores")
    text = text_of(scores)
    assert "Area 0.75 for dog, the lowest; grey is the rest" in text
    assert re.search(r"Class ROC AUC Average precision dog 0.75 \S+ 0.833 cat 1 ", text)
    assert "Share that is right" in text
    assert re.findall(r'class="curve" d="([^"]*)', scores)[0] == "M0 100L0 50L50 50L50 0L100 0"


def test_areas_of_some_classes_are_not_taken_for_all():
    result = pe.check(PETS, actual="a", scores=["cat", "dog"], rules=["roc_auc(cat) >= 0.9"])
    text = text_of(section_of(result, "Scores"))
    assert "Showing 1 of 2 classes" in text
    assert "lowest" not in text


def test_calibration_over_classes_is_said_to_be_of_the_highest_score(case):
    assert "ece <= 0.2 the mean gap between a row’s highest score and" in text_of(to_html(case("per class")))


@reports
def test_labels_come_worst_first_and_have_no_matrix(layout):
    text = text_of(layout(pe.report(TAGS, **TAG_KEYS, slices=["g"]))).lower()
    assert "3 rows · 3 labels" in text
    assert "confusion matrix" not in text
    assert re.search(r" z\W+(rows )?1\W+(recall )?0%.* y\W+(rows )?2\W+(recall )?50%.* x\W+(rows )?2\W+\D*100%", text)
    assert re.search(r"a row is an error if any of its labels is wrong.* two\D+2\D+100%", text)


def test_the_terminal_lists_labels():
    assert str(pe.report(TAGS, **TAG_KEYS)).splitlines()[2:8] == [
        "  label   support   fn   fp   recall   precision    f1",
        "  z             1    1    0       0%           –     0",
        "  y             2    1    1      50%         50%   0.5",
        "  x             2    0    0     100%        100%     1",
        "",
        "micro_f1 0.667, macro_f1 0.5, exact_match 33.3%, hamming_loss 0.333",
    ]


def test_among_equally_bad_labels_the_most_errors_come_first():
    result = pe.report({"a": ["x", "y", "y", "z"], "p": ["z"] * 4}, **TAG_KEYS)
    assert [line.split()[0] for line in str(result).splitlines()[3:6]] == ["y", "x", "z"]


def test_the_periods_of_label_sets_are_drawn_against_the_share_of_wrong_rows():
    result = pe.report(TAGS | {"at": ["2026-03-01", "2026-03-02", "2026-03-02"]}, **TAG_KEYS, slices=["day(at)"])
    assert "dashed is the overall 66.7%" in to_html(result)


@pytest.mark.parametrize("name", ["500 labels", "1,000 classes", "30 classes"])
def test_many_classes_keep_every_output_short(case, name):
    result = case(name)
    body = message_from_bytes(bytes(compose(result)), policy=policy.default).get_body(["html"])
    assert len(body.as_bytes()) < 100_000
    assert re.search(rf"Showing \d of {name}: those (with|that break a rule, then) the lowest F1", body.get_content())
    assert len(to_html(result).encode()) < 200_000
    assert len(str(result).splitlines()) < 65


@pytest.mark.parametrize("layout", [*REPORTS.values(), str])
def test_a_ranking_says_why_it_has_no_matrix_and_shows_no_predicted_labels(case, layout):
    text = text_of(layout(case("ranked")))
    assert "the gate has no cutoff, so only their ranking is measured" in text
    assert not re.search(r"[Aa]ccuracy|Cutoff 0.5|Fixed|TP", text.partition("The query")[0])


@pytest.mark.parametrize("name", ["ranked", "beside", "band"])
def test_curves_have_no_ring_without_a_single_cutoff(case, name):
    scores = section_of(case(name), "Scores")
    assert "ROC curve" in scores
    assert "ring" not in re.findall(r"\w+", scores)


@reports
@pytest.mark.parametrize("name", ["ranked", "beside"])
def test_a_champion_is_compared_by_scores_alone_if_a_model_has_no_cutoff(case, name, layout):
    comparison = text_of(layout(case(name))).partition("so only their scores are compared.")[2]
    assert re.match(r"[^\d]*ROC AUC\D+0.\d+\D+0.97", comparison)


def test_a_champion_without_scores_is_not_compared_by_them():
    rows, keys = PETS | {"live": ["cat"] * 4}, {"scores": ["cat", "dog"], "champion": "live"}
    comparison = text_of(section_of(pe.check(rows, actual="a", rules=["macro_roc_auc > 0.5"], **keys), "Champion"))
    assert "Accuracy 50%" in comparison
    assert "ROC AUC" not in comparison


@outputs
def test_every_output_says_how_many_rows_were_not_answered(case, layout):
    assert case("judged").verdict == "pass"
    assert "The model did not answer 1 of 3 labelled rows." in layout(case("judged"))


def test_abstentions_are_in_the_account_of_rows(case):
    assert "2 of 3 rows evaluated, 1 not answered" in str(case("judged"))
    assert "Read 3 (100%) Evaluated 2 (66.7%) Not answered 1 (33.3%)" in text_of(to_html(case("judged")))


@reports
def test_a_band_is_said_in_words(case, layout):
    assert "A score of 0.8 or more counts as fraud, and one under 0.3 does not." in layout(case("band"))


@outputs
def test_reversed_scores_are_named_once_and_before_the_checks(case, layout):
    text = text_of(layout(case("reversed")))
    assert text.index("The scores seem to be those of the other class") < text.index("is 0.0296")


def test_a_caution_cannot_steer_the_terminal(case):
    [finding, *_] = case("reversed").findings
    assert "\x1b" not in str(replace(case("reversed"), findings=[finding._replace(text="rows of \x1b[2J")]))


def test_ordered_classes_keep_their_order_in_the_matrix(case):
    assert "Actual low medium high critical Total" in text_of(to_html(case("graded")))
    head = re.search("Actual (grade.*?) Others", text_of(to_html(case("20 grades"))))[1]
    grades = list(map(int, re.findall(r"\d+", head)))
    assert (len(grades), grades) == (10, sorted(grades, reverse=True))


@pytest.mark.parametrize(
    ("keys", "rule", "heading", "words"),
    [
        ({}, "top_k_accuracy(1) >= 90%", "Top-1 accuracy is", "rows whose class is in the model’s top 1"),
        ({}, "roc_auc(dog) >= 0.8", "ROC AUC of dog is 0.75, below", "a row of dog outscores one of the other rows"),
        ({}, "recall_at_top(dog, 1) >= 60%", "Recall of dog in the top 1 is 50%", "of dog that is in the top 1 by"),
        (
            {},
            "precision_at_top(*, 50%) >= 60%",
            "Precision of dog in the top 50%",
            "top 50% by score that is the class",
        ),
        (
            {"positive": "dog"},
            "recall_at_precision(90%) >= 60%",
            "Recall at a precision of 90% is",
            "share of dog that",
        ),
        (
            {"ordered": True, "classes": ["cat", "fox", "dog"]},
            "within(1) > 90%",
            "Share within 1 step is",
            "at most 1 step",
        ),
    ],
)
def test_a_check_is_put_in_words_with_its_class_and_level(keys, rule, heading, words):
    result = pe.check(PETS | {"cat": [0.9, 0.6, 0.5, 0.2]}, actual="a", scores=["cat", "dog"], rules=[rule], **keys)
    assert unescape(re.search('class="lead">(.*?)<', to_html(result))[1]).startswith(heading)
    assert words in text_of(section_of(result, "Checks"))
    assert words in to_mail(result).text.partition("CHECKS")[2]


def test_a_rule_on_every_class_has_its_words_without_any_row():
    rules = ["recall_at_top(*, 1) >= 50%"]
    result = pe.check(PETS, actual="a", scores=["cat", "dog"], where="cat > 1", rules=rules)
    assert "Recall of each class in the top 1 could not be judged" in to_html(result)


@pytest.mark.parametrize("metric", [metric for metric in METRICS.values() if metric.level], ids=lambda m: m.name)
def test_the_words_of_every_metric_with_a_level_hold_that_level(metric):
    assert "7" in title(Term(metric, (7,)))
    assert "7" in meaning(Term(metric, (7,)), None)


SHARES = st.sampled_from([0.0, 0.5, 1.0, None])
ROWS = st.tuples(
    st.sampled_from(["x", "y", None]), st.sampled_from(["x", "y", "", None]), SHARES, SHARES,
    st.sampled_from([-3.0, 8.0]), st.sampled_from([0.0, 1.0, 2.5]), st.sampled_from(["2026-03-01", "2026-03-02"]),
)  # fmt: skip
GATES = [
    {"scores": ["x", "y"], "champion": "p", "rules": ["roc_auc(*) >= 0.5", "ece < 1", "top_k_accuracy(1) > 0%"]},
    {"predicted": "p", "champion": {"scores": ["x", "y"]}, "abstain": ["x"], "rules": ["abstain_rate <= champion"]},
    {"score": "x", "positive": "x", "cutoff": [0.2, 0.8], "champion": {"score": "m"}, "rules": ["roc_auc >= champion"]},
    {"score": "m", "positive": "x", "champion": "p", "rules": ["precision_at_top(1) >= 50% by day(d)"]},
    {"predicted": "p", "multilabel": True, "separator": "|", "positive": "x", "rules": ["recall > 0%", "macro_f1 > 0"]},
    {"scores": ["x", "y"], "multilabel": True, "separator": "|", "champion": "p", "rules": ["macro_roc_auc > 0"]},
    {"scores": ["x", "y"], "ordered": True, "classes": ["y", "x"], "rules": ["within(1) > 0%", "mae < 1"]},
]


@pytest.mark.parametrize("keys", GATES, ids=lambda keys: keys["rules"][0])
@settings(max_examples=15)
@given(rows=st.lists(ROWS, max_size=4), weighted=st.booleans())
def test_any_small_result_is_shown_inside_its_frames(keys, rows, weighted):
    rows = [*rows, ("x", "x", 0.5, 0.5, 2.0, 0.0, "2026-03-01")]
    columns = dict(zip("apxymwd", map(list, zip(*rows, strict=True)), strict=True))
    result = pe.check(columns, actual="a", slices=["day(d)", "m"], **keys, **{"weight": "w"} if weighted else {})
    for layout in OUTPUTS.values():
        text = layout(result)
        assert not re.search(r"\b(None|nan|inf)\b", text.partition("<pre")[0])
        assert all(0 <= float(place) <= 100 for place in re.findall(r' (?:c?[xy]1?|width)="([^"]+)%"', text))


@pytest.mark.parametrize(
    ("keys", "rule", "said"),
    [
        ({"scores": ["cat", "dog"]}, "macro_roc_auc > baseline", "Now 0.875, and 0.875 on"),
        ({"score": "hits", "positive": "dog"}, "precision_at_top(2) > baseline", "Now 0.5, and 0.5 on"),
        (
            {"score": "cat", "positive": "cat", "cutoff": [0.3, 0.8]},
            "abstain_rate < baseline",
            "Now 50%, and 50% on",
        ),
        ({"predicted": "p", "multilabel": True, "separator": "|"}, "exact_match > baseline", "Now 75%, and 75% on"),
    ],
)
def test_a_rule_has_its_baseline_and_its_past_runs(folder, keys, rule, said):
    rows = PETS | {"hits": [1, 4, 3, 8], "p": ["cat", "cat|dog", "dog", "dog"]}
    keys = {"actual": "a", "name": "pets", **keys}
    pe.check(rows, **keys, rules=[rule.partition(" ")[0] + " > 0"], json="before.json")
    for _ in range(2):
        result = pe.check(rows, **keys, rules=[rule], baseline="before.json", history="runs.db")
    text = text_of(to_html(result))
    assert re.search(r"is (\S+), and must be (over|under) \1 ", text)
    assert said in text
