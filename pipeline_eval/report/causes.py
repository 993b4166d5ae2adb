"""The sections on why a gate did not pass: where its errors gather, and what changed since an earlier run."""

from pipeline_eval.report import cause_words as words
from pipeline_eval.report.elements import Bar, Capacity, Contrast, Section
from pipeline_eval.report.tables import Row, table
from pipeline_eval.report.words import clipped, percent, showing
from pipeline_eval.result.causes import Segment, Shift
from pipeline_eval.result.model import Evaluation


def segments(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (search := result.search):
        return None
    shown, problem = words.segments_in_order(result)[: capacity.lines], [search.problem] if search.problem else []
    about = "Groups of rows that do worse than the rest."
    about += f" If errors fell at random, at most {percent(search.error_rate)} of searches would find one."
    said = list(words.search_texts(result))
    if not shown:
        return Section(
            "Where the errors are", "The search can cover any column that `explain` names.", texts=[*problem, *said]
        )
    left_out = " ".join(filter(None, [showing(len(shown), len(result.segments), "groups"), *said]))
    return Section(
        "Where the errors are", about, problem, contrasts=[_segment(each, result) for each in shown], left_out=left_out
    )


def _segment(segment: Segment, result: Evaluation) -> Contrast:
    """The bars of one metric share a scale."""
    full = max(max(each.value, each.rest) for each in result.segments if each.metric == segment.metric)
    bars = [
        Bar(label, percent(value), round(100 * value / full), tone)
        for label, value, tone in (("Here", segment.value, "fail"), ("Elsewhere", segment.rest, "plain"))
    ]
    return Contrast(words.segment_title(segment, result), words.segment_text(segment, result), bars, segment.rule)


def shifts(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (telling := words.telling_shifts(result)):
        return None
    shown = telling[: capacity.lines]
    metrics = {shift.metric for shift in shown}
    full = max(abs(part) for shift in shown for part in (shift.mix, shift.within))
    splits = [shift for shift in result.shifts if shift.metric in metrics and words.has_cause(shift)]
    rows: list[Row] = [
        [words.metric_title(shift, result), clipped(", ".join(shift.by)), *map(words.points, (shift.mix, shift.within))]
        for shift in splits[: capacity.rows]
    ]
    head, left_out = ["Metric", "Split by", "Traffic", "Model"], showing(len(rows), len(splits), "splits")
    tables = [table(head, rows, capacity, left_out, labels=2, folded="Each way to split the change")]
    return Section(
        "What changed",
        "A figure moves when the mix of rows changes (traffic), or when the same kind of rows fare otherwise (model).",
        contrasts=[_shift(shift, full, result) for shift in shown],
        tables=tables if capacity.full and any(split not in shown for split in splits) else [],
        left_out=showing(len(shown), len(telling), "metrics"),
    )


def _shift(shift: Shift, full: float, result: Evaluation) -> Contrast:
    """`full` is the change that fills a bar."""
    bars = [
        Bar(label, words.points(part), round(100 * abs(part) / full), "plain")
        for label, part in (("Traffic", shift.mix), ("Model", shift.within))
        if words.has_cause(shift)
    ]
    return Contrast(words.shift_title(shift, result), words.shift_text(shift), bars)
