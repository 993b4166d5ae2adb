from fractions import Fraction

import pytest

from pipeline_eval import GateError
from pipeline_eval.counts.slices import ByPeriod, ByValue
from pipeline_eval.rules.parse import parse_rule
from pipeline_eval.rules.rule import EVERY, Limit


@pytest.mark.parametrize(
    ("text", "metric", "args", "op", "bound"),
    [
        ("fnr <= 5%", "fnr", (), "<=", Limit(Fraction(1, 20))),
        ("Type_2_Error≤.05", "fnr", (), "<=", Limit(Fraction(1, 20))),
        ("rows >= 1_000", "rows", (), ">=", Limit(1000)),
        ("mcc > -0.5", "mcc", (), ">", Limit(Fraction(-1, 2))),
        ("f0.5(1.0) >= 0.8", "f0.5", ("1",), ">=", Limit(Fraction(4, 5))),
        ('recall("a -> (b)") == 1', "recall", ("a -> (b)",), "==", Limit(1)),
        ("recall(sold by owner) > 0", "recall", ("sold by owner",), ">", Limit(0)),
        ("recall(>50K) > 0", "recall", (">50K",), ">", Limit(0)),
        ("recall(≥65) > 0", "recall", ("≥65",), ">", Limit(0)),
        ("rate(* -> '*') < 1%", "rate", (EVERY, "*"), "<", Limit(Fraction(1, 100))),
        ("count(o'neil -> d'arcy) < 1", "count", ("o'neil", "d'arcy"), "<", Limit(1)),
        ("recall_at_fpr(1%) >= 0.5", "recall_at_fpr", (Fraction(1, 100),), ">=", Limit(Fraction(1, 2))),
        ("recall >= champion", "recall", (), ">=", Limit(0, "champion")),
        ("recall >= 0.8 * baseline - 1pp", "recall", (), ">=", Limit(Fraction(-1, 100), "baseline", Fraction(4, 5))),
        ("fn <= champion + 3", "fn", (), "<=", Limit(3, "champion")),
    ],
)
def test_rules(text, metric, args, op, bound):
    rule = parse_rule(text)
    assert (rule.metric.name, rule.args, rule.op, rule.bound) == (metric, args, op, bound)


def test_slices():
    rule = parse_rule('fnr <= 5% by sales region, "a, b", Week(scored_at), "day(x)"')
    assert rule.by == (ByValue("sales region"), ByValue("a, b"), ByPeriod("scored_at", "week"), ByValue("day(x)"))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("fnr <= 5", "cannot fail.*Did you mean 5%"),
        ("fnr <= 1", "cannot fail.*Did you mean 1%"),
        ("fnr <= 100%", "cannot fail"),
        ("recall >= 0", "cannot fail"),
        ("rows >= 0", "cannot fail"),
        ("mcc >= -1", "cannot fail"),
        ("recall >= 90", "cannot pass.*Did you mean 90%"),
        ("recall >= champion - 1%", r"`champion - 1pp`.*`0.99 \* champion`"),
        ("recall >= champion - 5", "Did you mean 5pp"),
        ("recall >= champion - 100pp", "at most 1"),
        ("recall >= min - 1pp by region", "cannot fail.*`max`"),
        ("fpr <= 1.2 * max by region", "cannot fail.*`min`"),
        ("fn <= overall by region", "cannot fail"),
        ("support >= champion", "same for both"),
        ("recall >= overall", "needs `by`"),
        ("fn <= 5%", "Did you mean fnr"),
        ("fn <= 0.05", "Did you mean fnr"),
        ("fnr <= 5pp", "Did you mean 5%"),
        ("fnr = 0", "Did you mean =="),
        ("recal >= 90%", "Did you mean 'recall'"),
        ("recall >= champ", "Did you mean 'champion'"),
        ("accuracy(cat) >= 90%", "takes none"),
        ("rate(cat) <= 1%", "ACTUAL -> PREDICTED"),
        ("recall(cat -> dog) <= 1%", "takes one class"),
        ("recall_at_fpr(5) >= 0.5", "needs a level"),
        ("fnr <= 0,05", "no bound"),
        ("fnr <= 5% and fpr <= 1%", "no bound"),
        ("fnr <= 5% by", "name each column"),
        ("fnr <= 5% by a, A", "name each column once"),
        ("channel", "METRIC OP BOUND"),
    ],
)
def test_refusals_offer_the_likely_meaning(text, says):
    with pytest.raises(GateError, match=says):
        parse_rule(text)
