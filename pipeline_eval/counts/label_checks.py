"""Refuses labels whose reading would be a guess, and names the key that settles it."""

from collections.abc import Iterable

from pipeline_eval.counts.joined_labels import joined_labels
from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.model import MODEL_NAMES
from pipeline_eval.counts.values import (
    canonical_text,
    is_fraction,
    label_key,
    loose_label_key,
)
from pipeline_eval.errors import DataError, listed

SIDES = ("actual", *MODEL_NAMES)
# For one column: each raw value's label, or None if it is missing.
LabelOfValue = dict[str, str | None]


def labels_in(column: LabelOfValue) -> set[str]:
    return {label_key(label) for label in column.values() if label is not None}


def refuse_garbled(columns: list[LabelOfValue], policy: LabelPolicy) -> None:
    """Refuse a label that is another's UTF-8 bytes read as Windows-1252, unless `classes` has it."""
    found = set().union(*map(labels_in, columns)) - set(policy.classes)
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


def refuse_joined(columns: list[LabelOfValue], policy: LabelPolicy) -> None:
    """A row labelled `hate|spam` would be a class of its own, and so count as neither hate nor spam."""
    if not policy.classes and (joined := joined_labels(set().union(*map(labels_in, columns)))):
        raise DataError(
            f"The labels include {listed(joined, 3)}, in which several labels seem to be joined. For rows with several"
            " labels, set `multilabel` and `separator`. If each is a class of its own, list them all under `classes`."
        )


def refuse_near_misses(columns: list[LabelOfValue], policy: LabelPolicy) -> None:
    """A label that `rename` or `missing` has in another letter case would become a class that no rule looks at."""
    meant = {loose_label_key(label) for label in policy.rename.values()}
    named = {label_key(label) for label in (*policy.classes, policy.positive) if label}
    for key, spellings in (("rename", policy.rename), ("missing", policy.missing)):
        wanted = {loose: label for label in spellings if (loose := loose_label_key(label)) and loose not in meant}
        for label in sorted(set().union(*map(labels_in, columns)) - named) if wanted else ():
            if near := wanted.get(loose_label_key(label)):
                raise DataError(
                    f"The labels include {label!r}, and `{key}` has {near!r}, which differs only in letter case or"
                    f" form. Add {label!r} to `{key}`, or list every class under `classes`."
                )


def refuse_twin(key: str, label: str, classes: Iterable[str]) -> None:
    """Refuse a class that the gate would add beside one that differs only in letter case."""
    if twin := next((name for name in classes if loose_label_key(name) == loose_label_key(label)), None):
        raise DataError(f"`{key}` is {label!r}, but the data spells it {twin!r}. Use that spelling, or `rename` it.")


def refuse_strangers(columns: list[LabelOfValue], policy: LabelPolicy) -> None:
    """Refuse labels outside `classes`, scores given as labels, and columns in different vocabularies."""
    actual, declared = labels_in(columns[0]), set(map(label_key, policy.classes))
    for side, column in zip(SIDES, columns, strict=False):
        labels = labels_in(column)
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
