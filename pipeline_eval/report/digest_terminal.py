"""Writes a digest for a terminal or a log: a line for each gate, and under a troubled one its reasons."""

from pipeline_eval.report.digest_view import GateView, digest_view
from pipeline_eval.report.terminal import aligned, error_lines
from pipeline_eval.result.digest import Overview
from pipeline_eval.text import visible

_COLOURS = {"pass": "32", "fail": "31", "unsure": "33"}  # By tone.
_MARKS = {"Pass": ".", "Fail": "F", "Error": "E", "Inconclusive": "?"}  # A run in a trend.


def summary(overview: Overview, *, colour: bool = False) -> str:
    def paint(word: str, tone: str) -> str:
        return f"\x1b[1;{_COLOURS[tone]}m{word}\x1b[0m" if colour else word

    view = digest_view(overview)
    verdict = paint(view.badge.word.upper(), view.badge.tone)
    if not overview.gates:
        return error_lines(overview.reason, verdict)
    gates = [*view.troubled, *view.passed]
    columns = [column for column in zip(*map(_cells, gates), strict=True) if any(column)]
    lines = [f"{verdict}  {overview.reason}", ""]
    for at, (gate, (word, *cells)) in enumerate(
        zip(gates, aligned([*zip(*columns, strict=True)], right=()), strict=True)
    ):
        troubled = at < len(view.troubled)
        beside = [] if troubled else map(visible, gate.reasons)
        lines.append("  ".join(["", paint(word, gate.badge.tone), *cells, *beside]).rstrip())
        lines += [" " * (len(word) + 6) + visible(text) for text in (*gate.warnings, *gate.reasons) if troubled]
    return "\n".join(lines)


def _cells(gate: GateView) -> list[str]:
    trend = "".join(_MARKS[badge.word] for badge in gate.trend)
    return [gate.badge.word.upper(), visible(gate.name), visible(gate.owner), trend, gate.since, gate.data]
