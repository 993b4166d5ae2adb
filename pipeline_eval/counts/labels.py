"""Turn the few distinct values that an engine returns into classes, or say why that would be a guess."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

from pipeline_eval.counts.joined_labels import joined_labels
from pipeline_eval.counts.model import ABSTAINED, MODEL_NAMES, Counts
from pipeline_eval.counts.values import (
    NOT_AVAILABLE,
    canonical_text,
    is_fraction,
    is_number,
    label_key,
    loose_label_key,
    sort_key,
)
from pipeline_eval.errors import DataError, listed, nearest

EXCLUDE = "exclude"
_PLACEHOLDERS = {"-", "--", "–", "—", ".", "?"}  # Missing among numbers, and classes like any other among text.
_LIKE_EXCLUDE = re.compile(r"(excl\w*|drop|dropped|ignored?|skip|skipped|omit|remove|discard)", re.IGNORECASE)
_SIDES = ("actual", *MODEL_NAMES)
# A value in a cell of the counts: text, None if it is missing, or whether a score reaches the cutoff.
Raw = str | bool | None
# For one column: each raw value's label, or None if it is missing.
_LabelOfValue = dict[str, str | None]


@dataclass(frozen=True)
class LabelPolicy:
    """What the gate says about labels. Every label here is in its `canonical_text`."""

    positive: str | None = None
    classes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    no_actual: str | None = None
    no_prediction: str | None = None
    abstain: tuple[str, ...] = ()
    ordered: bool = False
    multilabel: bool = False
    labels_have_columns: bool = False  # Whether a pattern of columns, or `scores`, says which labels there are.

    @property
    def finds_labels_in_rows(self) -> bool:
        """Whether, under `multilabel`, any text in a row's list becomes a label."""
        return self.multilabel and not (self.classes or self.labels_have_columns)


@dataclass(frozen=True)
class Labels:
    """The classes of a run, and the class that each raw value of each column stands for."""

    classes: tuple[str, ...]
    positive: str | None
    actual: Mapping[Raw, str | None]
    predictions: Sequence[Mapping[Raw, str | None]]  # One for each model.
    no_actual: str | None  # The classes that stand in for missing values.
    no_prediction: str | None
    aliases: Mapping[str, str]
    notes: tuple[str, ...]

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {label_key(name): name for name in self.classes}

    def find(self, label: str) -> str | None:
        """The class that a rule or a key means by this label, if there is one."""
        key = label_key(label)
        return self._by_key.get(key) or self._by_key.get(label_key(self.aliases.get(key, key)))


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
    _refuse_garbled(columns, policy)
    _refuse_near_misses(columns, policy)
    aliases = {label_key(old): new for old, new in policy.rename.items()}
    notes = _unify_case(columns, policy, aliases)
    _refuse_joined(columns, policy)
    _refuse_strangers(columns, policy)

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


def _take_abstaining(column: _LabelOfValue, policy: LabelPolicy) -> list[str]:
    """Remove the values that `abstain` names from a column of predictions, and give them."""
    words = set(map(loose_label_key, policy.abstain))
    values = [value for value, label in column.items() if words & set(map(loose_label_key, (value, label or value)))]
    for value in values:
        del column[value]
    return values


def steps_of(classes: Sequence[str], policy: LabelPolicy) -> dict[str, int]:
    """Each class's position. Under `ordered` without `classes`, numbers give the order only if none is left out."""
    if policy.ordered and not policy.classes:
        numbers = [Decimal(label_key(name).replace(",", ".")) for name in classes if is_number(name)]
        gaps = {high - low for low, high in pairwise(numbers)}
        if len(numbers) < len(classes) or len(gaps) > 1 or max(gaps, default=1) > 1:
            raise DataError(
                f"`ordered` needs the order of the classes, and {listed(classes)} are not consecutive numbers. List"
                " them all under `classes`, from the lowest to the highest."
            )
    return {name: at for at, name in enumerate(classes)}


def _declared(values: set[Raw], policy: LabelPolicy) -> _LabelOfValue:
    """Apply `missing` and `rename`."""
    missing = set(map(label_key, policy.missing))
    rename = {label_key(old): new for old, new in policy.rename.items()}
    texts = sorted(value for value in values if isinstance(value, str))
    renamed = {text: rename.get(label_key(text), text) for text in texts}
    return {text: None if missing & {label_key(text), label_key(new)} else new for text, new in renamed.items()}


def _labels(column: _LabelOfValue) -> set[str]:
    return {label_key(label) for label in column.values() if label is not None}


def _drop_not_available(columns: list[_LabelOfValue], policy: LabelPolicy) -> None:
    """`NA` and the like are missing among numbers. Among text they could be a class."""
    meant = {*policy.classes, *policy.rename.values()}
    everything = set().union(*map(_labels, columns))
    doubtful = {label for label in everything if label.lower() in NOT_AVAILABLE} - meant
    for side, column in zip(_SIDES, columns, strict=False):
        found = _labels(column) & doubtful
        if (rest := _labels(column) - found - _PLACEHOLDERS) and all(map(is_number, rest)):
            found |= _labels(column) & _PLACEHOLDERS - meant
        if found and not all(map(is_number, _labels(column) - found or everything - doubtful)):
            raise DataError(
                f"The {side} labels include {listed(sorted(found))}, which may be a class or may mean that there is no"
                " label. List it under `missing` if it means no label, or list every class under `classes`."
            )
        column.update({value: None for value, label in column.items() if label in found})


def _refuse_garbled(columns: list[_LabelOfValue], policy: LabelPolicy) -> None:
    """Refuse a label that is another's UTF-8 bytes read as Windows-1252, unless `classes` has it."""
    found = set().union(*map(_labels, columns)) - set(policy.classes)
    for label in sorted({*found, *policy.classes, *policy.missing, *policy.rename, policy.positive or ""}):
        if label.isascii():
            continue
        if (
            garbled := canonical_text(label.encode(errors="surrogatepass").decode("cp1252", errors="replace"))
        ) in found:
            raise DataError(
                f"{garbled!r} among the labels is {label!r} read in the wrong encoding, as when a file in UTF-8 is"
                " joined with one in Windows-1252. Give each part as a file of its own, or `rename` the label."
            )


def _refuse_joined(columns: list[_LabelOfValue], policy: LabelPolicy) -> None:
    """A row labelled `hate|spam` would be a class of its own, and so count as neither hate nor spam."""
    if not policy.classes and (joined := joined_labels(set().union(*map(_labels, columns)))):
        raise DataError(
            f"The labels include {listed(joined, 3)}, in which several labels seem to be joined. For rows with several"
            " labels, set `multilabel` and `separator`. If each is a class of its own, list them all under `classes`."
        )


def _refuse_near_misses(columns: list[_LabelOfValue], policy: LabelPolicy) -> None:
    """A label that `rename` or `missing` has in another letter case would become a class that no rule looks at."""
    meant = {loose_label_key(label) for label in policy.rename.values()}
    named = {label_key(label) for label in (*policy.classes, policy.positive) if label}
    for key, spellings in (("rename", policy.rename), ("missing", policy.missing)):
        wanted = {loose: label for label in spellings if (loose := loose_label_key(label)) and loose not in meant}
        for label in sorted(set().union(*map(_labels, columns)) - named) if wanted else ():
            if near := wanted.get(loose_label_key(label)):
                raise DataError(
                    f"The labels include {label!r}, and `{key}` has {near!r}, which differs only in letter case or"
                    f" form. Add {label!r} to `{key}`, or list every class under `classes`."
                )


def _refuse_twin(key: str, label: str, classes: Iterable[str]) -> None:
    """Refuse a class that the gate would add beside one that differs only in letter case."""
    if twin := next((name for name in classes if loose_label_key(name) == loose_label_key(label)), None):
        raise DataError(f"`{key}` is {label!r}, but the data spells it {twin!r}. Use that spelling, or `rename` it.")


def _unify_case(columns: list[_LabelOfValue], policy: LabelPolicy, aliases: dict[str, str]) -> list[str]:
    """Merge spellings that differ only in letter case, where that is no guess."""
    declared = set(map(label_key, policy.classes))
    chosen: dict[str, set[str]] = {}
    for name in declared:
        chosen.setdefault(loose_label_key(name), set()).add(name)
    notes = []
    for side, column in zip(_SIDES, columns, strict=False):
        alike: dict[str, list[str]] = {}
        for label in sorted(_labels(column) - declared):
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


def _refuse_strangers(columns: list[_LabelOfValue], policy: LabelPolicy) -> None:
    """Refuse labels outside `classes`, scores given as labels, and columns in different vocabularies."""
    actual, declared = _labels(columns[0]), set(map(label_key, policy.classes))
    for side, column in zip(_SIDES, columns, strict=False):
        labels = _labels(column)
        if fractions := sorted(filter(is_fraction, labels - actual - declared)):
            key = "champion: {score: …}" if side == "champion" else "score"
            raise DataError(
                f"The {side} column holds fractions that are no actual class ({listed(fractions, 3)})."
                f" If they are scores, name the column with `{key}`"
                "; if they are classes, list them under `classes`."
            )
        if declared and (strangers := sorted(labels - declared)):
            raise DataError(
                f"The {side} labels include {listed(strangers)}, not among `classes` ({listed(policy.classes)})."
                " Add them to `classes`, `rename` them, or list them under `missing`."
            )
        if not declared and actual and labels and not actual & labels and len(actual) + len(labels) > 2:
            raise DataError(
                f"The actual labels ({listed(sorted(actual))}) and the {side} labels ({listed(sorted(labels))}) share"
                " no class. Check the column names, or map one set to the other with `rename`."
            )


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
    _refuse_twin(key, label, known.classes)
    return label


def _score_sides(classes: tuple[str, ...], positive: str | None) -> dict[Raw, str]:
    """The classes predicted at and under the cutoff."""
    if positive is None:
        if not classes:
            return {}
        raise DataError(f"A score needs `positive`, the class that high scores mean. The labels are {listed(classes)}.")
    if positive not in classes:
        _refuse_twin("positive", positive, classes)
    others = [name for name in classes if name != positive]
    if len(others) > 1:
        raise DataError(
            f"A score tells {positive!r} from one other class, but the labels are {listed(classes)}."
            " Check `positive`, or merge the other classes with `rename`."
        )
    return {True: positive, False: others[0] if others else f"not {positive}"}
