"""The sections for a production log: the early warning, and the strata of a labelled sample."""

from heapq import nsmallest

from pipeline_eval.report.elements import Capacity, Section, TableCell
from pipeline_eval.report.lookup import preview_span, term_of, value_of
from pipeline_eval.report.tables import table
from pipeline_eval.report.words import clipped, number, percent, showing
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import slice_name


def early_warning(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (preview := result.preview):
        return None
    estimates = [
        [name, number(metric, value_of(result.metrics, name)), number(metric, estimate.value)]
        for name, estimate in preview.metrics.items()
        for metric in [term_of(estimate).metric]
    ]
    shares = [[clipped(name), percent(before), percent(now)] for name, before, now in preview.shares[: capacity.rows]]
    heads = ["Metric", "Judged rows", "New rows, estimated"], ["Predicted as", "Judged rows", "New rows"]
    tables = [table(head, rows, capacity) for head, rows in zip(heads, (estimates, shares), strict=True) if rows]
    return Section("Early warning", f"On {preview_span(preview)}.", texts=preview.text, tables=tables)


def strata(result: Evaluation, capacity: Capacity) -> Section | None:
    """The least labelled strata come first, since each of their labels counts most."""
    if not result.strata:
        return None
    shown = nsmallest(capacity.rows, result.strata, key=lambda stratum: stratum.labels / stratum.rows)
    rows: list[list[TableCell | str]] = [
        [
            clipped(slice_name(where)),
            f"{total:,}",
            TableCell(f"{labels:,}", tone="" if labels else "fail"),
            percent(labels / total),
        ]
        for where, total, labels in shown
    ]
    left_out = showing(len(shown), len(result.strata), "strata")
    return Section(
        "The labelled sample",
        "Each labelled row stands for the rows of its group, or stratum, that nobody reviewed.",
        tables=[table(["Stratum", "Rows", "Labels", "Share labelled"], rows, capacity, left_out)],
    )
