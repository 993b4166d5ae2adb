"""Statuses, figures and times in words."""

from datetime import datetime

from pipeline_eval.formatting import amount, figure
from pipeline_eval.metrics.catalog import find_metric
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.term import quoted
from pipeline_eval.report.parts import Figure, Mark
from pipeline_eval.result.model import Estimate

MARKS = {
    "error": Mark("Error", "!", "fail"),
    "fail": Mark("Fail", "✕", "fail"),
    "inconclusive": Mark("Inconclusive", "?", "unsure"),
    "warn": Mark("Warning", "!", "unsure"),
    "waived": Mark("Waived", "~", "waived"),
    "pass": Mark("Pass", "✓", "pass"),
    "skipped": Mark("Skipped", "–", "plain"),
    "report": Mark("Report", "≡", "plain"),
}
CHANGES = {"broke": Mark("Newly broken", "▼", "fail"), "recovered": Mark("Recovered", "▲", "pass")}
UNDEFINED = "–"


def clipped(text: str, most: int = 60) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def sentence(text: str) -> str:
    """The product's own words, with a capital and a full stop."""
    return f"{text[:1].upper()}{text[1:]}{'.' * (text[-1:] not in '.?!:…')}"


def percent(share: float | None) -> str:
    return UNDEFINED if share is None else figure(share, percent=True)


def key(metric: str, label: str | None) -> str:
    """A metric's name among a result's metrics."""
    return metric if label is None else f"{metric}({quoted(label)})"


def metric_of(name: str) -> Metric | None:
    return find_metric(name.partition("(")[0])


def title_of(name: str) -> str:
    """Such as `Miss rate` for `fnr(spam)`."""
    return metric.title if (metric := metric_of(name)) else name


def about(name: str, label: str | None = None) -> str:
    """What a metric means, in terms of a class if one is given."""
    text = metric.about if (metric := metric_of(name)) else ""
    return text if label is None else text.replace("the class", class_name(label))


def class_name(label: str) -> str:
    return f"class {clipped(label)}" if label[:1].isdigit() else clipped(label)


def number(name: str, value: float | None) -> str:
    if value is None:
        return UNDEFINED
    metric = metric_of(name)
    if metric and metric.kind == "count":
        return amount(value)
    return figure(value, percent=bool(metric and metric.kind == "proportion"))


def short_amount(size: float) -> str:
    """A large weight or cost needs no decimals."""
    return amount(round(size) if size >= 1000 else size)


def span(low: str, high: str) -> str:
    return f"{low.removesuffix('%')}–{high}" if low[0] != "-" else f"{low} to {high}"


def estimated(name: str, estimate: Estimate, *, bar: float = 0) -> Figure:
    """A value, with its interval beneath it. `bar` is the value that fills a bar, if it has one."""
    value, low, high = estimate[:3]
    if value is None:
        return Figure(UNDEFINED, "undefined")
    note = "" if low is None or high is None else span(number(name, low), number(name, high))
    return Figure(number(name, value), note, bar=round(100 * value / bar) if bar else None)


def moment(iso: str, *, zone: bool = True) -> str:
    """Such as `2 Jan 2027, 11:40 UTC`. Without the zone, midnight goes unsaid."""
    at = datetime.fromisoformat(iso)
    time = f", {at:%H:%M}" if zone or at.hour or at.minute else ""
    return f"{at.day} {at:%b %Y}{time}{f' {at:%Z}' if zone else ''}".strip()


def more(total: int, shown: int, what: str) -> str:
    """Says what was left out, if anything was."""
    return f"Showing {shown:,} of {total:,} {what}." if total > shown else ""
