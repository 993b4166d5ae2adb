"""The one GROUP BY, and the order of the columns that it returns."""

from typing import NamedTuple

from pipeline_eval.counts.model import Lens
from pipeline_eval.query.dialects import double
from pipeline_eval.query.plan import GroupingSet, Plan
from pipeline_eval.query.scan import Scan, render

SCORES_OF: dict[Lens, tuple[str, ...]] = {
    "score": ("score",),
    "champion": ("champion_score",),
    "pair": ("score", "champion_score"),
}
_PREDICTS = {"score": "predicted", "champion_score": "champion"}
_RANGES_PER_KEY = 64  # Trino cannot compile a CASE with 256 branches.


class Bin(NamedTuple):
    """A key that tells scores apart: on a grid of `fineness`, or within the `ranges` of a zoom."""

    score: str
    fineness: int
    ranges: list[tuple[str, str, str]]


class CountingQuery(NamedTuple):
    sql: str
    keys: list[str]  # The first columns of the answer. With several layers, the last of them is `layer`.
    measures: list[str]
    layers: list[tuple[int, GroupingSet]]  # Each with its number in the column `layer`.


def counting_query(scan: Scan, plan: Plan) -> CountingQuery:
    labels: list[str] = [
        role for role in ("actual", "predicted", "champion") if role in {*scan.fields, *_predictions(scan)}
    ]
    if scan.states:
        labels.append("state")
    slices = [scan.slices[part] for part in plan.slices]
    bins: dict[str, Bin] = {}
    sets = [[scan.slices[part] for part in layer.slices] + _bin_keys(layer, plan, bins) for layer in plan.layers]
    optional = list(dict.fromkeys(key for keys in sets for key in keys))
    # GROUPING() is 1 for a key that a set leaves out, so this number tells the sets apart.
    numbers = [sum(1 << at for at, key in enumerate(optional) if key not in keys) for keys in sets]
    distinct = dict(zip(numbers, sets, strict=True))

    scores = [role for role in _PREDICTS if role in scan.fields]
    costs = [role for role in scan.fields if role.startswith("cost_")]
    measures = [f"{role}_{end}" for role in scores for end in ("low", "high")] + ["rows"]
    measures += ["weight", "square"] * ("weight" in scan.fields)
    measures += [f"{role}_{part}" for role in costs for part in ("sum", "square", "unusable")]
    measures += ["read"] if scan.key else []
    measures += ["joined"] if scan.truth else []
    measures += ["id_low", "id_high"] * ("id" in scan.fields)
    sql = render(
        "counts", scan=scan, predictions=_predictions(scan), bins=bins, labels=labels, slices=slices, sets=distinct,
        optional=optional, scores=scores, costs=costs, limit=plan.limit + 1,
    )  # fmt: skip
    keys = labels + slices + ["layer"] * (len(distinct) > 1)
    return CountingQuery(sql, keys, measures, list(zip(numbers, plan.layers, strict=True)))


def _predictions(scan: Scan) -> dict[str, tuple[str, str]]:
    return {_PREDICTS[role]: (role, double(cutoff)) for role, cutoff in scan.cutoffs.items()}


def _bin_keys(layer: GroupingSet, plan: Plan, bins: dict[str, Bin]) -> list[str]:
    """The keys that tell a layer's scores apart. Those that need computing are added to `bins`."""
    if layer.lens is None:
        return []
    if layer.exact:
        return list(SCORES_OF[layer.lens])
    own = {f"{score}_{layer.fineness}": Bin(score, layer.fineness, []) for score in SCORES_OF[layer.lens]}
    for at, zoom in enumerate(plan.zooms):
        if zoom.lens == layer.lens and not layer.slices:
            ranges = [(double(low), double(high), double(min(n / (high - low), 1e300))) for low, high, n in zoom.ranges]
            for first in range(0, len(ranges), _RANGES_PER_KEY):
                own[f"zoom_{at}_{first}"] = Bin(SCORES_OF[zoom.lens][0], 0, ranges[first : first + _RANGES_PER_KEY])
    bins.update(own)
    return list(own)
