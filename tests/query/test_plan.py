from pipeline_eval.counts.model import ScoreKey
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.query.plan import FINE, Cardinalities, first_plan
from pipeline_eval.query.request import Model, Request, Source

REGION, STORE = (ByValue("region"),), (ByValue("store"),)


def test_slices_are_grouped_together_while_their_combinations_are_few():
    request = Request(Source(), "a", (Model("p"),), groupings=((), REGION, STORE))
    few, many = (first_plan(request, Cardinalities({REGION[0]: 50, STORE[0]: n}, {})) for n in (20, 2000))
    assert [each.slices for each in few.sets] == [REGION + STORE]
    assert [each.slices for each in many.sets] == [REGION, STORE]
    assert (few.coarser(), many.coarser()) == (many, None)


def test_too_many_rows_cost_the_slices_their_exact_scores_before_the_whole():
    keys = (ScoreKey(()), ScoreKey(REGION))
    request = Request(Source(), "a", (Model(score="s"),), groupings=((), REGION), score_keys=keys)
    plan, steps = first_plan(request, Cardinalities({REGION[0]: 30}, {0: 50_000})), []
    while plan:
        steps.append(tuple("exact" if each.exact else each.fineness for each in plan.sets))
        plan = plan.coarser()
    assert steps == [("exact", "exact"), ("exact", 256), *((FINE, n) for n in (256, 64, 16, 4, 2))]
