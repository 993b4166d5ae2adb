"""One view of an evaluation, which every template lays out."""

import re
from collections.abc import Iterator

from pipeline_eval.formatting import plural
from pipeline_eval.report import charts, checks, matrix, slices, tables
from pipeline_eval.report.parts import Mark, Room, Section, View
from pipeline_eval.report.words import CHANGES, MARKS, clipped, moment, more, percent
from pipeline_eval.report.worst_checks import WorstChecks, kind_of
from pipeline_eval.result.model import Evaluation, Run

_OUTCOMES = {
    "pass": "passed its gate",
    "fail": "failed its gate",
    "inconclusive": "could not be judged",
    "error": "was not evaluated",
    "report": "in figures",
}
_NO_VERDICT = {"report": "No rule was judged", "error": "The run ended before it reached a verdict"}
_MOST_QUERY_LINES = 200
# What only the provenance says of the source.
_UPPER_FOLDERS = re.compile(r"(?<!\S)/(?:[^/\s]+/)+(?=[^/\s]+/)")
_CONNECTION = re.compile(r" on (?:\S+://|\*\*\*|\$\{\w+\})\S*?(?=,? |$)")


def view(result: Evaluation, room: Room) -> View:
    verdict, name = result.verdict or "report", clipped(result.name, 80)
    worst_checks = WorstChecks(result.checks, max(room.rows, room.lines))
    broken = worst_checks.broken(room.lines)
    lines, most = [line.strip() for line in result.reason.split("\n")], 2 * room.groups
    reason = lines if len(lines) <= most else [*lines[:most], more(len(lines), most, "lines")]
    cause = next((check.reason for check in broken if kind_of(check) == verdict), reason[0])
    findings = [finding.text for finding in result.findings if finding.kind in ("majority", "slice")]
    sections = [
        Section("Worth knowing", "What the headline figures hide.", texts=findings),
        checks.section(worst_checks, broken, result.positive, room),
        charts.history(result, room),
        matrix.section(result, room),
        tables.classes(result, room),
        tables.confusions(result, room),
        *slices.sections(result, room),
        tables.champion(result, room),
        tables.costs(result, room),
        charts.curves(result, room),
        tables.cutoff(result),
        tables.examples(result, room),
        _account(result, room),
        tables.metrics(result, room),
        _provenance(result.run, room),
    ]
    return View(
        mark=MARKS[verdict],
        name=name,
        outcome=_OUTCOMES[verdict],
        reason=_NO_VERDICT.get(verdict, result.reason),
        error=reason if verdict == "error" else (),
        evaluated=" · ".join(filter(None, _evaluated(result))),
        caution=" ".join(finding.text for finding in result.findings if finding.kind == "window"),
        news=list(_news(result, room)),
        lines=list(map(checks.in_words, broken)),
        left_out=worst_checks.besides(broken),
        subject=f"{verdict.upper()} {name}: {clipped(cause, 140)}",
        tiles=tables.tiles(result),
        sections=list(filter(None, sections)),
        footer=f"pipeline-eval {result.run.version} · {moment(result.run.started)}",
    )


def _evaluated(result: Evaluation) -> Iterator[str]:
    rows = result.rows
    if result.verdict != "error":
        yield f"{rows.evaluated:,} of " * (rows.evaluated != rows.total) + plural(rows.total, "row")
        yield f"{len(result.classes):,} classes" * (len(result.classes) > 2)
        yield "weighted" * result.weighted
    yield clipped(_UPPER_FOLDERS.sub("", _CONNECTION.sub("", result.run.source)), 100)
    yield _window(result.run)


def _window(run: Run) -> str:
    ends = [f"{word} {moment(at, zone=False)}" for word, at in (("from", run.start), ("until", run.end)) if at]
    return f"{' '.join(ends)} ({run.timezone})" if ends else ""


def _news(result: Evaluation, room: Room) -> Iterator[tuple[Mark, str]]:
    for change, mark in CHANGES.items():
        if rules := [clipped(trend.rule, 100) for trend in result.trends if trend.change == change]:
            rest = f"; and {len(rules) - room.lines:,} more" * (len(rules) > room.lines)
            yield mark, "; ".join(rules[: room.lines]) + rest


def _account(result: Evaluation, room: Room) -> Section:
    rows = result.rows
    others = {
        "No actual label": rows.no_actual,
        "No prediction": rows.no_prediction,
        "Not yet mature": rows.immature,
        "Superseded by another row of the key": rows.superseded,
    }
    counts = {"Read": rows.total, "Evaluated": rows.evaluated, **others} if any(others.values()) else {}
    facts = [(what, f"{n:,} ({percent(n / rows.total)})") for what, n in counts.items() if n or what == "Evaluated"]
    keys = {"Keys in several predictions": rows.repeated_keys, "Truth rows that joined nothing": rows.unmatched_truth}
    facts += [(what, f"{n:,}") for what, n in keys.items() if n]
    notes = result.notes[: 3 * room.rows]
    left_out = more(len(result.notes), len(notes), "notes")
    return Section(
        "Rows and notes", "How the data was read, and what was left out.", texts=notes, facts=facts, left_out=left_out
    )


def _provenance(run: Run, room: Room) -> Section:
    settings = [
        (name.capitalize().replace(".", " "), _setting(value))
        for name, value in run.settings.items()
        if name != "timezone"
    ]
    facts = [
        ("Source", run.source),
        ("Window", _window(run)),
        ("Mature until", moment(run.mature_until) if run.mature_until else ""),
        ("Added up from", plural(len(run.parts), "stored run") * bool(run.parts)),
        *(settings if room.whole else ()),
        ("Baseline run", run.baseline or ""),
        ("Run", run.id),
    ]
    query = run.query.splitlines() if room.whole else []
    return Section(
        "Provenance",
        "Where this result came from.",
        facts=[(what, text) for what, text in facts if text],
        query=query[:_MOST_QUERY_LINES],
        left_out=more(len(query), _MOST_QUERY_LINES, "lines of the query"),
    )


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {own}" for name, own in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
