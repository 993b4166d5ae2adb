"""Turns the state of many gates into text that is ready to show. Every layout of a digest starts from this view."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pipeline_eval.formatting import plural
from pipeline_eval.report.elements import BADGES, Badge
from pipeline_eval.report.words import clipped, moment, showing
from pipeline_eval.result.digest import GateLine, Overview

_BADGES = {**BADGES, "stale": Badge("Stale", "…", "unsure"), "undelivered": Badge("Not delivered", "!", "unsure")}
_MOST_LINES = 5  # Of one gate's error.


class GateView(NamedTuple):
    """One gate as a digest shows it."""

    badge: Badge
    name: str
    owner: str
    since: str
    data: str  # How far its window reaches.
    warnings: Sequence[str]  # Why its verdict may be out of date, or unknown to those who wait for it.
    reasons: Sequence[str]
    trend: Sequence[Badge]  # Empty without an earlier run.
    trend_in_words: str


class DigestView(NamedTuple):
    """A digest: its verdict, the gates that need attention, and those that passed."""

    badge: Badge
    headline: str
    tally: str
    error: Sequence[str]
    troubled: Sequence[GateView]
    passed: Sequence[GateView]
    left_out: str
    subject: str
    footer: str


def digest_view(overview: Overview, most: int | None = None) -> DigestView:
    """With at most so many gates. Those that passed are the first to be left out."""
    shown, names = overview.gates[:most], Counter(gate.name for gate in overview.gates)
    now = datetime.fromisoformat(overview.run.started)
    views = [(gate.state, _gate_view(gate, now, ambiguous=names[gate.name] > 1)) for gate in shown]
    worst = clipped(", ".join(gate.name for gate in overview.needing_attention), 80)
    return DigestView(
        badge=BADGES[overview.verdict],
        headline=overview.headline,
        tally=overview.tally,
        error=overview.error.splitlines(),
        troubled=[view for state, view in views if state != "pass"],
        passed=[view for state, view in views if state == "pass"],
        left_out=showing(len(shown), len(overview.gates), "gates"),
        subject=": ".join(filter(None, [f"{overview.verdict.upper()} {overview.headline}", worst])),
        footer=f"pipeline-eval {overview.run.version} · {moment(overview.run.started)}",
    )


def _gate_view(gate: GateLine, now: datetime, *, ambiguous: bool) -> GateView:
    lines = [line.strip() for line in gate.reason.split("\n")]
    trend = [BADGES[verdict] for verdict in gate.trend] if len(gate.trend) > 1 else []
    late = [f"Its latest result is {_age(gate.as_of, now)} old."] if gate.stale and gate.as_of else []
    return GateView(
        badge=_BADGES[gate.state],
        name=clipped(gate.name, 80) + (f" ({gate.file})" if ambiguous and gate.file else ""),
        owner=clipped(gate.owner or ""),
        since=f"since {_when(gate.since, now)}" if gate.since and gate.state == gate.verdict else "",
        data=f"data to {_last_day(gate.until)}" if gate.until else "",
        warnings=[*late, *gate.notes, *gate.undelivered],
        reasons=list(filter(None, [*lines[:_MOST_LINES], showing(_MOST_LINES, len(lines), "lines")])),
        trend=trend,
        trend_in_words=f"The last {len(trend)} runs: {', '.join(badge.word for badge in trend)}",
    )


def _when(iso: str, now: datetime) -> str:
    """The day, and for a recent one the time too."""
    at = datetime.fromisoformat(iso)
    return moment(iso) if (now - at).days < 2 else f"{at.day} {at:%b %Y}"


def _last_day(end: str) -> str:
    """A window's end is not part of it."""
    at = datetime.fromisoformat(end) - timedelta.resolution
    return f"{at.day} {at:%b %Y}"


def _age(iso: str, now: datetime) -> str:
    minutes = int((now - datetime.fromisoformat(iso)).total_seconds() // 60)
    if minutes >= 48 * 60:
        return plural(minutes // (24 * 60), "day")
    return plural(minutes // 60, "hour") if minutes >= 120 else plural(minutes, "minute")
