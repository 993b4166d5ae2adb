"""Search for each aim's segments, and put them as a result shows them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from heapq import merge

from pipeline_eval.counts.slices import Grouping
from pipeline_eval.explain.aims import Aim
from pipeline_eval.explain.counted import CountedSlices
from pipeline_eval.explain.dimensions import Ranges
from pipeline_eval.explain.labels import GIVES_AWAY, is_among, label_columns
from pipeline_eval.explain.scales import Scale
from pipeline_eval.explain.search import Counter, Found, segments
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.request import Request
from pipeline_eval.result.causes import Search, Segment

ERROR_RATE = 0.05  # For all aims together.
Searched = tuple[list[Segment], Search]


def in_slices(aims: Sequence[Aim], evidence: Evidence, groupings: Sequence[Grouping], request: Request) -> Searched:
    """Search the slices that the run has counted."""
    columns, labels = (part.column for grouping in groupings for part in grouping), label_columns(request)
    left_out = {name: GIVES_AWAY for name in columns if is_among(name, labels, lambda other: "*" in other)}
    return search(aims, evidence, [CountedSlices(aim, evidence, groupings, left_out) for aim in aims], left_out)


def search(
    aims: Sequence[Aim], evidence: Evidence, counters: Sequence[Counter], left_out: Mapping[str, str]
) -> Searched:
    """Search with a counter for each aim."""
    by_aim = []
    for aim, counter in zip(aims, counters, strict=True):
        whole = aim.sums(evidence.whole)
        of_aim = segments(counter, whole, ERROR_RATE / len(aims), clustered=evidence.context.clustered)
        by_aim.append(list(_shown(aim, of_aim, len(aims))))
    # A segment's figures leave out the earlier ones of its metric, so merging keeps their order.
    found = [segment for _, segment in merge(*by_aim, key=lambda each: -each[0])]
    columns = list(dict.fromkeys(each.column for counter in counters for each in counter.dimensions))
    left_out = {name: why for name, why in left_out.items() if name not in columns}
    return found, Search([str(aim.term) for aim in aims], columns, left_out, ERROR_RATE)


def _shown(aim: Aim, found: Sequence[Found], aims: int) -> Iterator[tuple[float, Segment]]:
    """Each segment with its strength."""
    for strength, parts, inside, outside in found:
        all_errors = found[0].inside.errors + found[0].outside.errors
        parts = tuple(sorted(parts, key=lambda part: (isinstance(part.dimension, Ranges), part.dimension.column)))
        value, rest = aim.value(inside.error_rate), aim.value(outside.error_rate)
        by = ", ".join(part.dimension.slice_for(part.levels) for part in parts)
        # A day may hold many more rows than the segment has of it. But some day is at least as bad as all rows are.
        by_day = any(isinstance(part.dimension, Ranges) and part.dimension.scale.zone for part in parts)
        worst = aim.value(inside.plus(outside).error_rate) if by_day else value
        segment = Segment(
            metric=str(aim.term),
            where=[part.dimension.condition(part.levels) for part in parts],
            rows=int(inside.rows),
            value=value,
            rest=rest,
            errors=int(inside.error_rows),
            error_share=inside.errors / all_errors,
            p_value=aims * math.exp(-strength),
            rule=f"{aim.term._replace(shown_as='')} {_limit(aim, worst, rest)} by {by}",
            term=aim.term,
        )
        yield strength, segment


def _limit(aim: Aim, value: float, rest: float) -> str:
    """One that a value breaks: the broken rule's own, or else a round one that the other rows keep."""
    low, high = sorted((value, rest))
    bound = aim.rule.bound if aim.rule else None
    if bound and not bound.reference and (value > bound.offset if aim.counts_errors else value < bound.offset):
        percent = float(bound.offset * 100)
    else:
        percent = Scale().roundest(100 * (low + (high - low) / 4), 100 * (high - (high - low) / 4))
    return f"{'<=' if aim.counts_errors else '>='} {percent:.12g}%"
