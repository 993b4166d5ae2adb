"""Turns the few distinct values that an engine returns into classes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pipeline_eval.counts.label_checks import (
    SIDES,
    LabelOfValue,
    labels_in,
    refuse_garbled,
    refuse_joined,
    refuse_near_misses,
    refuse_strangers,
    refuse_twin,
)
from pipeline_eval.counts.labels import EXCLUDE, LabelPolicy, Labels, Raw
from pipeline_eval.counts.model import ABSTAINED, Counts
from pipeline_eval.counts.values import (
    NOT_AVAILABLE,
    is_number,
    label_key,
    loose_label_key,
    sort_key,
)
from pipeline_eval.errors import DataError, listed, nearest

_PLACEHOLDERS = {"-", "--", "–", "—", ".", "?"}  # Missing among numbers, and classes like any other among text.
_LIKE_EXCLUDE = re.compile(r"(excl\w*|drop|dropped|ignored?|skip|skipped|omit|remove|discard)", re.IGNORECASE)


def read_labels(counts: Counts, policy: LabelPolicy) -> Labels:
    """The classes of some counts."""
    cells = counts.whole
    raw = [{cell.actual for cell in cells}]
    raw += [{cell.predictions[model] for cell in cells} for model in range(counts.models)]
    if policy.multilabel:
        return _read_label_sets(counts.classes, raw, policy)
    raw[1] |= set(counts.classes)  # A class that has a score is a class, even if it is never the highest.
    return read_columns(raw, policy)


def read_columns(raw: Sequence[set[Any]], policy: LabelPolicy) -> Labels:
    """The classes of the distinct values of the actual labels, and then of each model's predictions."""
    columns = [_declared(values - {ABSTAINED}, policy) for values in raw]
    abstaining = [_take_abstaining(column, policy) for column in columns[1:]]
    _drop_not_available(columns, policy)
    refuse_garbled(columns, policy)
    refuse_near_misses(columns, policy)
    aliases = {label_key(old): new for old, new in policy.rename.items()}
    notes = _unify_case(columns, policy, aliases)
    refuse_joined(columns, policy)
    refuse_strangers(columns, policy)

    classes = _classes([label for column in columns for label in column.values() if label is not None], policy)
    known = Labels(classes, None, {}, (), None, None, aliases, ())
    positive = policy.positive and (known.find(policy.positive) or policy.positive)
    if positive is None and {label_key(name) for name in classes} == {"0", "1"}:
        positive = known.find("1")
    fills = [_fill(key, getattr(policy, key), known, positive) for key in ("no_actual", "no_prediction")]
    classes += tuple(dict.fromkeys(fill for fill in fills if fill is not None and fill not in classes))

    named: list[dict[Raw, str | None]] = [
        {None: None, **{value: label and known.find(label) for value, label in column.items()}} for column in columns
    ]
    for column, values in zip(named[1:], abstaining, strict=True):
        column.update(dict.fromkeys([ABSTAINED, *values], ABSTAINED))
    if reached := {value for values in raw for value in values if isinstance(value, bool)}:
        sides = _score_sides(classes, positive)
        classes += tuple(name for side, name in sides.items() if side in reached and name not in classes)
        for column in named[1:]:
            column.update(sides)
    return Labels(classes, positive, named[0], named[1:], fills[0], fills[1], aliases, tuple(notes))


def _read_label_sets(labels: Sequence[str], raw: list[set[Any]], policy: LabelPolicy) -> Labels:
    """Under `multilabel`, the labels were read before they were counted, and the cells hold numbers of them."""
    if not policy.classes:
        read_columns([set(labels)] * 2, LabelPolicy())  # Stored runs may each spell a label in their own way.
    classes = policy.classes or tuple(sorted(labels, key=sort_key))
    aliases = {label_key(old): new for old, new in policy.rename.items()}
    actual, *predictions = ({value: value for value in values} for values in raw)
    known = Labels(classes, None, actual, predictions, None, None, aliases, ())
    return replace(known, positive=policy.positive and (known.find(policy.positive) or policy.positive))


def _take_abstaining(column: LabelOfValue, policy: LabelPolicy) -> list[str]:
    """Remove the values that `abstain` names from a column of predictions, and give them."""
    words = set(map(loose_label_key, policy.abstain))
    values = [value for value, label in column.items() if words & set(map(loose_label_key, (value, label or value)))]
    for value in values:
        del column[value]
    return values


def _declared(values: set[Raw], policy: LabelPolicy) -> LabelOfValue:
    """Apply `missing` and `rename`."""
    missing = set(map(label_key, policy.missing))
    rename = {label_key(old): new for old, new in policy.rename.items()}
    texts = sorted(value for value in values if isinstance(value, str))
    renamed = {text: rename.get(label_key(text), text) for text in texts}
    return {text: None if missing & {label_key(text), label_key(new)} else new for text, new in renamed.items()}


def _drop_not_available(columns: list[LabelOfValue], policy: LabelPolicy) -> None:
    """`NA` and the like are missing among numbers. Among text they could be a class."""
    meant = {*policy.classes, *policy.rename.values()}
    everything = set().union(*map(labels_in, columns))
    doubtful = {label for label in everything if label.lower() in NOT_AVAILABLE} - meant
    for side, column in zip(SIDES, columns, strict=False):
        found = labels_in(column) & doubtful
        if (rest := labels_in(column) - found - _PLACEHOLDERS) and all(map(is_number, rest)):
            found |= labels_in(column) & _PLACEHOLDERS - meant
        if found and not all(map(is_number, labels_in(column) - found or everything - doubtful)):
            raise DataError(
                f"The {side} labels include {listed(sorted(found))}, which may be a class or may mean that there is no"
                " label. List it under `missing` if it means no label, or list every class under `classes`."
            )
        column.update({value: None for value, label in column.items() if label in found})


def _unify_case(columns: list[LabelOfValue], policy: LabelPolicy, aliases: dict[str, str]) -> list[str]:
    """Merge spellings that differ only in letter case, where that is no guess."""
    declared = set(map(label_key, policy.classes))
    chosen: dict[str, set[str]] = {}
    for name in declared:
        chosen.setdefault(loose_label_key(name), set()).add(name)
    notes = []
    for side, column in zip(SIDES, columns, strict=False):
        alike: dict[str, list[str]] = {}
        for label in sorted(labels_in(column) - declared):
            alike.setdefault(loose_label_key(label), []).append(label)
        merged: dict[str, str] = {}
        for loose, spellings in alike.items():
            if len(spellings) > 1 and not declared:
                raise DataError(
                    f"The {side} labels include {listed(spellings)}, which differ only in letter case or form."
                    " Listing the real classes under `classes` merges the others into them, and so does `rename`."
                )
            targets = chosen.get(loose, set()) if declared else chosen.setdefault(loose, {spellings[0]})
            if len(targets) == 1:
                merged |= {label: target for label in spellings for target in targets if label != target}
        if merged:
            column.update({value: merged[label] for value, label in column.items() if label in merged})
            aliases.update(merged)
            notes.append(f"The {side} labels {listed(merged, 3)} are read as {listed(merged.values(), 3)}.")
    return notes


def _classes(labels: list[str], policy: LabelPolicy) -> tuple[str, ...]:
    if policy.classes:
        return policy.classes
    seen = set(labels)
    if seen and seen <= {"true", "false"}:
        return "false", "true"
    if seen & {"0", "1"}:
        seen = set(map(label_key, seen))
    return ("0", "1") if seen and seen <= {"0", "1"} else tuple(sorted(seen, key=sort_key))


def _fill(key: str, label: str | None, known: Labels, positive: str | None) -> str | None:
    """The class that `no_actual` or `no_prediction` names. A misspelt one would turn errors into a third class."""
    if label is None or label == EXCLUDE:
        return None
    if found := known.find(label):
        return found
    if label != positive and (len(known.classes) > 1 or _LIKE_EXCLUDE.fullmatch(label)):
        offer = nearest(label, [*known.classes, EXCLUDE])
        raise DataError(
            f"`{key}` is {label!r}, which is neither `exclude` nor a class in the data. {offer}"
            " To count these rows as a class of their own, list it under `classes`."
        )
    refuse_twin(key, label, known.classes)
    return label


def _score_sides(classes: tuple[str, ...], positive: str | None) -> dict[Raw, str]:
    """The classes predicted at and under the cutoff."""
    if positive is None:
        if not classes:
            return {}
        raise DataError(f"A score needs `positive`, the class that high scores mean. The labels are {listed(classes)}.")
    if positive not in classes:
        refuse_twin("positive", positive, classes)
    others = [name for name in classes if name != positive]
    if len(others) > 1:
        raise DataError(
            f"A score tells {positive!r} from one other class, but the labels are {listed(classes)}."
            " Check `positive`, or merge the other classes with `rename`."
        )
    return {True: positive, False: others[0] if others else f"not {positive}"}
