"""Writes labels, numbers and times as a report shows them."""

from collections.abc import Sequence
from datetime import datetime

from pipeline_eval.formatting import amount, figure
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.term import quoted

UNDEFINED = "–"
NO_CUTOFF = "The scores are not probabilities and the gate has no cutoff, so only their ranking is measured."


def clipped(text: str, most: int = 60) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def percent(share: float | None) -> str:
    return UNDEFINED if share is None else figure(share, percent=True)


def key(metric: str, label: str | None) -> str:
    """A metric's name among a result's metrics."""
    return metric if label is None else f"{metric}({quoted(label)})"


def class_name(label: str) -> str:
    return f"class {clipped(label)}" if label[:1].isdigit() else clipped(label)


def number(metric: Metric, value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return amount(value) if metric.kind == "count" else figure(value, percent=is_share(metric))


def is_share(metric: Metric) -> bool:
    """Whether it reads best as a percentage. One with a level is a recall, a precision or an accuracy."""
    return metric.kind == "proportion" or metric.takes_level


def rounded(size: float) -> str:
    """A large weight or cost needs no decimals."""
    return amount(round(size) if size >= 1000 else size)


def span(low: str, high: str) -> str:
    return f"{low.removesuffix('%')}–{high}" if low[0] != "-" else f"{low} to {high}"


def moment(iso: str, *, zone: bool = True) -> str:
    """Such as `2 Jan 2027, 11:40 UTC`. Without the zone, midnight goes unsaid."""
    at = datetime.fromisoformat(iso)
    time = f", {at:%H:%M}" if zone or at.hour or at.minute else ""
    return f"{at.day} {at:%b %Y}{time}{f' {at:%Z}' if zone else ''}".strip()


def showing(shown: int, total: int, what: str) -> str:
    """Says what was left out, if anything was."""
    return f"Showing {shown:,} of {total:,} {what}." if total > shown else ""


def first_few(shown: list[str], total: int) -> str:
    """Such as `a; b; and 3 more`."""
    return "; ".join([*shown, f"and {total - len(shown):,} more"] if total > len(shown) else shown)


def joined(parts: Sequence[str], word: str = "and") -> str:
    """Such as `a, b and c`."""
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def limit_name(op: str) -> str:
    """What the limit of a rule with this comparison is called."""
    return {"<": "maximum", ">": "minimum"}.get(op[0], "target")
