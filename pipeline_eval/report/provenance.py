"""Says where a result came from: its source, its window and its settings, and what became of the rows."""

import re
from collections.abc import Iterator

from pipeline_eval.formatting import plural
from pipeline_eval.report.elements import Capacity, Section
from pipeline_eval.report.lookup import is_ordered, lacks_cutoff, rows_set_aside
from pipeline_eval.report.words import clipped, moment, percent, showing
from pipeline_eval.result.model import Evaluation, Run

_MOST_QUERY_LINES = 200
# What only the Provenance section says of the source.
_UPPER_FOLDERS = re.compile(r"(?<!\S)/(?:[^/\s]+/)+(?=[^/\s]+/)")
_CONNECTION = re.compile(r" on (?:\S+://|\*\*\*|\$\{\w+\})\S*?(?=,? |$)")


def in_brief(result: Evaluation) -> Iterator[str]:
    """What was evaluated, in a few phrases for the first screen. Some may be empty."""
    if result.verdict != "error":
        evaluated, total = result.rows.evaluated, result.rows.total
        yield plural(total, "row") if evaluated == total else f"{evaluated:,} of {plural(total, 'row')}"
        if result.multilabel:
            yield plural(len(result.classes), "label")
        elif len(result.classes) > 2:
            yield f"{len(result.classes):,} {'ordered ' if is_ordered(result) else ''}classes"
        yield "no cutoff" if lacks_cutoff(result) else ""
        yield "weighted" if result.weighted else ""
    yield clipped(_UPPER_FOLDERS.sub("", _CONNECTION.sub("", result.run.source)), 100)
    yield _window(result.run)


def _window(run: Run) -> str:
    ends = [f"{word} {moment(at, zone=False)}" for word, at in (("from", run.start), ("until", run.end)) if at]
    return f"{' '.join(ends)} ({run.timezone})" if ends else ""


def rows_and_notes(result: Evaluation, capacity: Capacity) -> Section:
    rows, facts = result.rows, []
    if set_aside := {heading: n for n, heading, _ in rows_set_aside(rows)}:
        counts = {"Read": rows.total, "Evaluated": rows.evaluated, **set_aside}
        facts = [(heading, f"{n:,} ({percent(n / rows.total)})") for heading, n in counts.items()]
    keys = {"Keys in several predictions": rows.repeated_keys, "Truth rows that joined nothing": rows.unmatched_truth}
    facts += [(heading, f"{n:,}") for heading, n in keys.items() if n]
    about, notes = "How the data was read, and what was left out.", result.notes[: 3 * capacity.rows]
    left_out = showing(len(notes), len(result.notes), "notes")
    return Section("Rows and notes", about, texts=notes, facts=facts, left_out=left_out)


def section(result: Evaluation, capacity: Capacity) -> Section:
    run, unsaid = result.run, ("timezone", "cutoff") if lacks_cutoff(result) else ("timezone",)
    settings = [_setting(name, value) for name, value in run.settings.items() if name not in unsaid]
    entries = [
        ("Source", run.source),
        ("Window", _window(run)),
        ("Mature until", moment(run.mature_until) if run.mature_until else ""),
        ("Added up from", plural(len(run.parts), "stored run") if run.parts else ""),
        *(settings if capacity.full else ()),
        ("Baseline run", run.baseline or ""),
        ("Run", run.id),
    ]
    facts = [(heading, text) for heading, text in entries if text]
    lines = run.query.splitlines() if capacity.full else []
    query, left_out = lines[:_MOST_QUERY_LINES], showing(_MOST_QUERY_LINES, len(lines), "lines of the query")
    about, folded = "Where this result came from.", result.verdict != "error"
    return Section("Provenance", about, facts=facts, query=query, left_out=left_out, folded=folded)


def _setting(name: str, value: object) -> tuple[str, str]:
    if isinstance(value, dict):
        value = [f"{entry} = {setting}" for entry, setting in value.items()]
    text = ", ".join(map(str, value)) if isinstance(value, list) else "yes" if value is True else str(value)
    return name.capitalize().replace(".", " ").replace("_", " "), text
