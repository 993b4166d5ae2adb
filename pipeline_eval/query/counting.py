"""The one GROUP BY that serves every rule and slice of a gate."""

from typing import NamedTuple

from pipeline_eval.query.columns import Columns
from pipeline_eval.query.dialects import double
from pipeline_eval.query.plan import GroupingSet, Plan
from pipeline_eval.query.scan import Field, Scan, render

_RANGES_PER_KEY = 64  # Trino cannot compile a CASE with 256 branches.


class CountingQuery(NamedTuple):
    """The SQL that counts, and what it takes to decode its answer."""

    sql: str
    columns: Columns
    sets: list[tuple[int, GroupingSet]]  # Each with its number in the answer. Two with the same keys share one.


def counting_query(scan: Scan, plan: Plan) -> CountingQuery:
    keys_of_sets = [
        [*(scan.slices[part] for part in each.slices), *_score_keys(scan, plan, each)] for each in plan.sets
    ]
    optional = list(dict.fromkeys(key for keys in keys_of_sets for key in keys))
    # GROUPING() is 1 for a key that a set leaves out, so this number tells the sets apart.
    numbers = [sum(1 << at for at, key in enumerate(optional) if key not in keys) for keys in keys_of_sets]
    sets = dict(zip(numbers, keys_of_sets, strict=True))
    columns = Columns(scan, several_sets=len(sets) > 1)
    bins = [key for key in optional if key not in scan.fields]
    sql = render("counts", scan=scan, columns=columns, sets=sets, optional=optional, bins=bins, limit=plan.limit + 1)
    return CountingQuery(sql, columns, list(zip(numbers, plan.sets, strict=True)))


def _score_keys(scan: Scan, plan: Plan, grouping_set: GroupingSet) -> list[Field]:
    """The keys that tell a set's scores apart: the scores themselves, or their bins."""
    scores = [score for model in grouping_set.models if (score := scan.models[model].score)]
    if grouping_set.exact:
        return scores
    fineness = grouping_set.fineness
    keys = [Field(f"{s.name}_{fineness}", render("bin", score=s.name, fineness=fineness, ranges=[])) for s in scores]
    for at, (model, cuts) in enumerate(plan.refinements):
        if grouping_set.models == (model,) and not grouping_set.slices:
            ranges = [(double(low), double(high), double(min(n / (high - low), 1e300))) for low, high, n in cuts]
            for first in range(0, len(ranges), _RANGES_PER_KEY):
                sql = render("bin", score=scores[0].name, ranges=ranges[first : first + _RANGES_PER_KEY])
                keys.append(Field(f"zoom_{at}_{first}", sql))
    return keys
