"""List the ways to read a table as actual labels and a model's output."""

from collections.abc import Iterator, Sequence

from pipeline_eval.counts.model import MOST_CLASSES
from pipeline_eval.init import agreement, label_sets, names
from pipeline_eval.init.first_rows import MOST_VALUES
from pipeline_eval.init.groups import Group, class_scores, families
from pipeline_eval.init.profile import Profile, Profiles
from pipeline_eval.init.ranking import Actual, Output, Reading, mean_kappa

_ENOUGH_ROWS = 20  # In fewer, a column may differ in every row, or a score may part the classes, by chance.


class Readings:
    """The readings of some columns. Flags may have given the `actual` labels, and the `positive` class."""

    def __init__(self, profiles: Profiles, actual: str | None, positive: str | None) -> None:
        columns = profiles.columns
        self.collections = [Group(part.name, part.name, {}, part) for part in profiles.collections]
        self.columns, self._actual, self._positive = columns, actual, positive
        self._usable = [column for column in columns if column.distinct and not _is_bookkeeping(column)]
        self._families = families(columns)
        self._singles = list(map(Group.of, self._usable))
        self._outputs = [g for g in (*self._singles, *self._families) if g.words & (names.PREDICTED | names.SCORE)]

    def group(self, name: str) -> Group:
        """The columns that a flag names."""
        if collection := next((group for group in self.collections if group.value == name), None):
            return collection
        exact = [column for column in self.columns if column.name == name]
        alike = exact or [column for column in self.columns if column.name.casefold() == name.casefold()]
        family = (group for group in self._families if group.stem.casefold() == name.casefold())
        return Group.of(alike[0]) if alike else next(family, Group(name, name, {}))

    def actuals(self) -> Iterator[tuple[Group, Actual]]:
        """The columns that may be the actual labels, the likeliest first."""
        if self._actual:
            yield self.group(self._actual), Actual.NAME
            return
        sets = [
            group
            for group in self._families
            if self._for_actual(group) <= Actual.LABEL and all(column.bits for column in group.members.values())
            if any(self._fitting_families(group))
        ]
        lists = (group for group in self.collections if group.part and group.part.holds == "labels")
        sets += [group for group in lists if self._for_actual(group) <= Actual.LABEL]
        within = {column for group in sets for column in group.members.values()}
        singles = [single for single in self._singles if single.column not in within]
        for group in sorted([*sets, *singles], key=self._for_actual):
            sign, column = self._for_actual(group), group.column
            if not group.words & (names.PREDICTED | names.SCORE) and (not column or self._may_be_actual(column, sign)):
                yield group, sign

    def _for_actual(self, group: Group) -> Actual:
        words, about = group.words, names.subject(group.words)
        if words & names.TRUTH or (about and about <= names.TARGET):
            return Actual.NAME
        beside = [other.words for other in self._outputs if about and names.subject(other.words) == about]
        if any(other & names.PREDICTED for other in beside):
            return Actual.PREDICTED
        if words & {"label", "labels"} or (words & names.LABEL and not about):
            return Actual.LABEL
        return Actual.SCORED if beside else Actual.NOTHING

    def _may_be_actual(self, column: Profile, sign: Actual) -> bool:
        if sign == Actual.NOTHING:
            if column.words & (names.ID | names.CONTEXT) or not 1 < column.distinct <= MOST_VALUES:
                return False
            if column.distinct == column.rows >= _ENOUGH_ROWS:
                return False
        if column.distinct > MOST_CLASSES or column.fractional:
            return False
        return sign <= Actual.PREDICTED or column.rows < _ENOUGH_ROWS or not self._follows_scores(Group.of(column))

    def _follows_scores(self, labels: Group) -> bool:
        """Whether a cutoff on some scores gives these labels, which are then a model's."""
        return any(
            all(agreement.class_above_cutoff(column, scores.members[label]) for label, column in labels.tried.items())
            for scores in self._outputs
            if scores.members and scores.members.keys() == labels.members.keys()
        )

    def of(self, actual: Group, sign: Actual) -> Iterator[Reading]:
        """Each output that fits some actual labels."""
        column = actual.column
        yield from self._in_collections(actual, sign)
        if not column:
            for group in self._fitting_families(actual):
                if all(member.bits for member in group.tried.values()):
                    yield Reading(actual, sign, "predicted", group, self._for_labels(actual, group))
                elif all(member.span for member in group.tried.values()):
                    yield from _scored(actual, sign, "scores", group)
            return
        others = [group for group in self._singles if group.column is not column and not _is_truth(group.words)]
        for group in others:
            if _same_classes(column, group.members[""]) and not group.words & names.CONTEXT:
                yield Reading(actual, sign, "predicted", group, self._for_labels(actual, group))
        if label_sets.separator(column) is not None:
            for group in self._families:
                if label_sets.tags(column) <= group.members.keys() and all(c.span for c in group.tried.values()):
                    bits = all(member.bits for member in group.tried.values())
                    yield from [] if bits else _scored(actual, sign, "scores", group)
        elif len(column.labels) > 2:
            for group in class_scores(column, self._usable, self._families):
                yield Reading(
                    actual, sign, "scores", group, Output.PROBABILITY if group.probabilities else Output.SCORE
                )
        elif len(column.labels) == 2 or column.bits:
            yield from self._single_scores(actual, sign, others)

    def _in_collections(self, actual: Group, sign: Actual) -> Iterator[Reading]:
        for group in self.collections:
            part, words, column = group.part, group.words, actual.column
            if not part or group is actual or _is_truth(words):
                continue
            named = words & (names.PREDICTED | names.SCORE | names.OUTPUT)
            if part.holds == "labels":
                if actual.part and (named or words & names.LABEL):
                    kind = Output.NAME if words & names.PREDICTED else Output.CLASSES
                    yield Reading(actual, sign, "predicted", group, kind)
            elif (named or (part.holds == "scores" and "features" not in words)) and _fills(column, part.size):
                kind = Output.PROBABILITY if words & names.PROBABILITY else Output.SCORE
                yield Reading(actual, sign, "scores", group, kind)

    def with_model(self, actual: Group, sign: Actual, key: str, model: Group) -> Iterator[Reading]:
        """The reading of some actual labels with an output that a flag names, if they can go together."""
        column, output = actual.column, model.column
        if key == "scores":
            found = sign <= Actual.LABEL or bool(column and column.labels <= model.members.keys())
        elif column and output:
            found = _same_classes(column, output) if key == "predicted" else len(column.labels) <= 2
            found = found or sign == Actual.NAME
        else:
            found = actual.members.keys() == model.members.keys()
        if found and actual.value != model.value:
            yield Reading(actual, sign, key, model, Output.NAME, "1" if column and column.bits else None)

    def _fitting_families(self, actual: Group) -> Iterator[Group]:
        for group in self._families:
            if group is not actual and group.members.keys() == actual.members.keys() and not _is_truth(group.words):
                yield group

    def _for_labels(self, actual: Group, model: Group) -> Output:
        if model.words & names.PREDICTED:
            return Output.NAME
        if self._follows_scores(model):
            return Output.CUTOFF
        named = model.words & (names.OUTPUT | names.SCORE) or (
            model.words & names.LABEL and not names.subject(model.words)
        )
        as_text = model.column and not model.column.numeric
        if not (named or as_text):
            return Output.NUMBERS
        return Output.COPY if mean_kappa(actual, model) == 1 else Output.CLASSES

    def _single_scores(self, actual: Group, sign: Actual, others: Sequence[Group]) -> Iterator[Reading]:
        """Of p_ham and p_spam, only the one of the class that is looked for."""
        column = actual.members[""]
        sought = self._positive or ("1" if column.bits else next(iter(column.spellings)))
        scores = [group for group in others if _may_be_score(group.members[""])]
        of_class = {group: _class_named(column, group.words) for group in scores}
        for group, label in of_class.items():
            if label in (None, sought) or sought not in of_class.values():
                meant = "1" if column.bits else label
                yield from _scored(actual, sign, "score", group, self._positive or meant, named=bool(label))


def _scored(
    actual: Group, sign: Actual, key: str, model: Group, label: str | None = None, *, named: bool = False
) -> Iterator[Reading]:
    if model.words & (names.SCORE | names.PREDICTED | names.OUTPUT) or (named and model.probabilities):
        yield Reading(actual, sign, key, model, Output.PROBABILITY if model.probabilities else Output.SCORE, label)
    elif model.probabilities:
        yield Reading(actual, sign, key, model, Output.FRACTIONS, label)


def _fills(actual: Profile | None, size: int) -> bool:
    """Whether a list of some size can hold a score for each of a column's classes, as far as they are known."""
    if not (actual and size) or actual.distinct > MOST_VALUES:
        return True
    return len(actual.labels) == size or actual.labels <= set(map(str, range(size)))


def _is_truth(words: set[str]) -> bool:
    return bool(words & names.TRUTH) and not words & (names.PREDICTED | names.SCORE)


def _is_bookkeeping(column: Profile) -> bool:
    about = names.subject(column.words)
    graded = about and about <= names.GRADE and not column.words & (names.TRUTH | names.LABEL | names.PREDICTED)
    return bool(graded or column.is_time or column.amount)


def _same_classes(actual: Profile, other: Profile) -> bool:
    if actual.distinct > 2 and label_sets.separator(actual) is not None:
        return 2 * len(label_sets.tags(actual) & label_sets.tags(other)) > len(label_sets.tags(other))
    if other.distinct > 2 * actual.distinct + 2 or actual.fractional or other.fractional:
        return False
    if actual.distinct > MOST_VALUES:  # Their commonest values need not be the same.
        named = other.words & (names.PREDICTED | names.LABEL | names.OUTPUT)
        return actual.numeric == other.numeric and bool(named or 2 * other.distinct > actual.distinct)
    shared = actual.labels & other.labels
    return bool(shared) and (shared == actual.labels or 2 * len(shared) > len(other.labels))


def _may_be_score(column: Profile) -> bool:
    """A model's confidence in whichever of two classes it predicts is never under one half, and is no score."""
    if column.words & names.ID or column.bits or not column.span:
        return False
    return not (column.rows >= _ENOUGH_ROWS and column.span[0] >= 0.5 and column.span[1] <= 1)


def _class_named(actual: Profile, words: set[str]) -> str | None:
    """The class that a column is named after. Of `spam` and `not spam`, the longer that fits."""
    spelt = {label: own for label in actual.labels if (own := names.words_of(label)) and own <= words}
    if actual.bits:
        spelt |= {label: {word} for word, label in (("true", "1"), ("false", "0")) if word in words}
    return max(sorted(spelt), key=lambda label: len(spelt[label]), default=None)
