"""Writes the summary for a terminal or a log: the verdict, what broke and why, then the matrix or the labels."""

from collections.abc import Callable, Container, Iterator, Sequence
from itertools import islice
from unicodedata import combining, east_asian_width

from pipeline_eval.formatting import amount, figure, plural
from pipeline_eval.report import cause_words
from pipeline_eval.report.follow_up import FollowUp
from pipeline_eval.report.lookup import (
    cautions,
    consequence,
    has_predictions,
    headline_metrics,
    lacks_cutoff,
    lowest,
    preview_span,
    rows_set_aside,
    term_of,
)
from pipeline_eval.report.slice_order import SliceGroup, slice_groups, slice_label
from pipeline_eval.report.words import NO_CUTOFF, clipped, first_few, is_share, key, number, percent
from pipeline_eval.report.worst_checks import BROKEN, WorstChecks, kind_of
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import Check
from pipeline_eval.text import visible

_COLOURS = {"PASS": "32", "FAIL": "31", "ERROR": "31", "INCONCLUSIVE": "33", "WARN": "33", "WAIVED": "36"}
_MOST_CHECKS = 12  # Of each status.
_MOST_CLASSES = 10
_MOST_SLICES = 20  # Of each grouping.
_MOST_SHIFTS = 3
_LABEL_WIDTH = 24
_OF_LABEL = ("support", "fn", "fp", "recall", "precision", "f1")
Paint = Callable[[str], str]


def summary(result: Evaluation, *, colour: bool = False) -> str:
    def paint(word: str) -> str:
        code = _COLOURS.get(word.strip())
        return f"\x1b[1;{code}m{word}\x1b[0m" if colour and code else word

    verdict = paint((result.verdict or "report").upper())
    if result.verdict == "error":
        return error_lines(result.reason, verdict)
    first = cautions(result)
    remarks = [
        *(finding.text for finding in result.findings if finding.text not in first),
        *result.notes,
        result.cutoff.text if result.cutoff else "",
    ]
    blocks = [
        [f"{verdict}  {visible(result.name)}: {visible(result.reason)}", *map(visible, first)],
        list(_checks(result, paint)),
        [consequence(result) if result.verdict != "pass" else ""],
        [visible(line) for line in _segments(result)],
        [visible(line) for line in _shifts(result)],
        [visible(line) for line in _early_warning(result)],
        list(_labels(result) if result.multilabel else _matrix(result)),
        [", ".join(_headline(result)), _account(result)],
        *([list(_slices(group)) for group in slice_groups(result)] if result.verdict is None else ()),
        [visible(remark) for remark in remarks],
    ]
    return "\n\n".join("\n".join(filter(None, block)) for block in blocks if any(block))


def error_lines(reason: str, word: str = "ERROR") -> str:
    return f"{word}  " + "\n       ".join(map(visible, reason.split("\n")))


def _checks(result: Evaluation, paint: Paint) -> Iterator[str]:
    checks, follow_up = result.checks, FollowUp(result)
    worst_checks = WorstChecks(checks, _MOST_CHECKS)
    counts, width = worst_checks.counts, max(map(len, worst_checks.counts), default=0)

    def first(kind: str) -> Iterator[Check]:
        return islice((check for check in checks if kind_of(check) == kind), min(counts[kind], _MOST_CHECKS))

    for kind in (*BROKEN, "pass"):
        left_out = counts[kind] - _MOST_CHECKS
        shown = worst_checks.in_turns(kind, _MOST_CHECKS)[:_MOST_CHECKS] if left_out > 0 else first(kind)
        for check in shown:
            yield f"  {paint(kind.upper().ljust(width))}  {visible(check.reason)}"
            if more := follow_up.of(check):
                yield f"  {' ' * width}  {visible(' '.join(more))}"
        if left_out > 0:
            yield f"  {' ' * width}  and {left_out:,} more; --json has them all"
    if skipped := [visible(check.title) for check in first("skipped")]:
        yield f"  {'SKIPPED'.ljust(width)}  under min_support: {first_few(skipped, counts['skipped'])}"


def _segments(result: Evaluation) -> Iterator[str]:
    for segment in cause_words.segments_in_order(result):
        yield f"{cause_words.segment_title(segment, result)}:"
        yield f"  {cause_words.segment_text(segment, result)}"
        yield f"  To watch it: {segment.rule}"
    yield from cause_words.search_texts(result)


def _shifts(result: Evaluation) -> Iterator[str]:
    for shift in cause_words.telling_shifts(result)[:_MOST_SHIFTS] if result.verdict != "pass" else ():
        traffic, model = map(cause_words.points, (shift.mix, shift.within))
        parts = f": {traffic} from traffic, {model} from the model" if cause_words.has_cause(shift) else ""
        yield f"{cause_words.shift_title(shift, result)}{parts}."
        yield f"  {cause_words.shift_text(shift)}"


def _early_warning(result: Evaluation) -> Iterator[str]:
    if result.preview:
        yield f"Early warning, on {preview_span(result.preview)}:"
        yield from (f"  {sentence}" for sentence in result.preview.text)


def _slices(group: SliceGroup) -> Iterator[str]:
    """A table of one grouping: its latest periods, or else its worst slices."""
    chosen, columns = (group.latest if group.period else group.worst)(_MOST_SLICES), group.columns
    rows = [[" · ".join(map(str, group.by)), "rows", *columns, ""]]
    for figures in (group.slices[at] for at in chosen):
        values = (number(term_of(figures.metrics[name]).metric, figures.metrics[name].value) for name in columns)
        rows.append([slice_label(figures), f"{figures.rows:,}", *values, "worse than the rest" * figures.worse])
    yield from (line.rstrip() for line in _table(rows, 2 * _LABEL_WIDTH))
    if left_out := len(group.slices) - len(chosen):
        yield f"  and {left_out:,} {'earlier' if group.period else 'more'}; --json has them all"


def _labels(result: Evaluation) -> Iterator[str]:
    def row(label: str) -> list[str]:
        estimates = (result.metrics[key(name, label)] for name in _OF_LABEL)
        return [label, *(number(term_of(estimate).metric, estimate.value) for estimate in estimates)]

    if has_predictions(result) and (worst := lowest(result, "f1", result.classes, _MOST_CLASSES)):
        yield f"The lowest F1 among {len(result.classes):,} labels:" if len(worst) < len(result.classes) else ""
        yield from _table([["label", *_OF_LABEL], *map(row, worst)], _LABEL_WIDTH)


def _matrix(result: Evaluation) -> Iterator[str]:
    if lacks_cutoff(result):
        yield NO_CUTOFF
    if not result.matrix:
        return
    if len(result.classes) > _MOST_CLASSES:
        yield f"The commonest errors among {len(result.classes):,} classes:" if result.confusions else ""
        errors = result.confusions[:_MOST_CLASSES]
        rows = [[f"{c.actual} -> {c.predicted}", amount(c.amount), percent(c.rate)] for c in errors]
        yield from _table([["actual -> predicted", "rows", "of actual"], *rows], 2 * _LABEL_WIDTH) if rows else ()
        return
    cells = {(cell.actual, cell.predicted): cell.count for cell in result.matrix}
    names = {}
    if len(result.classes) == 2 and (yes := result.positive) in result.classes:
        no = next(label for label in result.classes if label != yes)
        names = {(yes, yes): "TP ", (yes, no): "FN ", (no, yes): "FP ", (no, no): "TN "}
    body = [
        [actual, *(names.get((actual, other), "") + amount(cells.get((actual, other), 0)) for other in result.classes)]
        for actual in result.classes
    ]
    yield from _table([["actual \\ predicted", *result.classes], *body], _LABEL_WIDTH)


def _width(text: str) -> int:
    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in text)


def _table(rows: list[list[str]], longest: int) -> Iterator[str]:
    shown = [[clipped(visible(text), longest) for text in row] for row in rows]
    return ("  " + "   ".join(row) for row in aligned(shown, right=range(1, len(shown[0]))))


def aligned(rows: Sequence[Sequence[str]], *, right: Container[int]) -> Iterator[list[str]]:
    """Each cell padded to the width that its column takes on a screen. Those in `right` are set to the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = (" " * (width - _width(text)) for text, width in zip(row, widths, strict=True))
        yield [gap + row[at] if at in right else row[at] + gap for at, gap in enumerate(gaps)]


def _headline(result: Evaluation) -> Iterator[str]:
    for term, value in headline_metrics(result, ["mcc"] if result.positive else ["macro_f1", "mcc"]):
        yield visible(f"{term} {figure(value, percent=is_share(term.metric))}")


def _account(result: Evaluation) -> str:
    rows = result.rows
    parts = [f"{rows.evaluated:,} of {plural(rows.total, 'row')} evaluated"]
    parts += [f"{n:,} {phrase}" for n, _, phrase in rows_set_aside(rows)]
    if rows.unmatched_truth:
        parts.append(f"{plural(rows.unmatched_truth, 'row')} of the truth joined nothing")
    return ", ".join(parts) + (" (figures are weighted)" if result.weighted else "")
