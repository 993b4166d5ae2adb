"""Class names within sentences."""

import pipeline_eval as pe
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.meanings import meaning


def test_a_number_and_its_name_as_a_class_stay_apart():
    labels = ["1", "class 1"]
    result = pe.check({"y": labels, "p": labels}, actual="y", predicted="p", rules="fpr(1) <= 0.5")
    assert "0 of 1 class 1 wrongly predicted as 1" in result.checks[0].reason


def test_only_whole_words_give_way_to_a_class():
    assert meaning(Term(METRICS["recall"]), r"a\1") == r"the share of a\1 that was found"
    assert "over the classes" in meaning(Term(METRICS["macro_f1"]), "spam")
