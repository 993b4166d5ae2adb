"""Find the columns that belong together, as p_cat and p_dog do."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline_eval.counts.values import is_number, sort_key
from pipeline_eval.init import names
from pipeline_eval.init.first_rows import MOST_VALUES
from pipeline_eval.init.nested import Part
from pipeline_eval.init.profile import Profile, comparable
from pipeline_eval.query.table import match_pattern

_TRIED = 6  # How many of a group's columns stand for it, since each costs queries.
_ROLES = names.TRUTH | names.PREDICTED | names.SCORE | names.LABEL


@dataclass(frozen=True, eq=False)
class Group:
    """One column, or a column for each class."""

    value: str | list[str] | dict[str, str]  # How a gate names it.
    stem: str  # What the names of its columns share.
    members: Mapping[str, Profile]  # By class, in comparable form. A single column is under "".
    part: Part | None = None  # If it is a column of lists or maps, which has no members.

    @classmethod
    def of(cls, column: Profile) -> "Group":
        return cls(column.name, column.name, {"": column})

    @cached_property
    def words(self) -> set[str]:
        return names.words_of(self.stem)

    @property
    def column(self) -> Profile | None:
        """Its column, if it is a single one."""
        return self.members.get("")

    @property
    def tried(self) -> dict[str, Profile]:
        return {label: self.members[label] for label in sorted(self.members)[:_TRIED]}

    @property
    def probabilities(self) -> bool:
        return all(column.probabilities for column in self.tried.values())


def families(columns: Sequence[Profile]) -> list[Group]:
    """The patterns, such as gold_* or *_pred, that match several columns and end or start between two words."""
    columns = [column for column in columns if column.ref.table.find(column.name)]  # A pattern matches no path.
    patterns = dict.fromkeys(pattern for column in columns for pattern in _patterns(column.name))
    found = (Group(pattern, pattern, _matching(pattern, columns)) for pattern in patterns)
    return [group for group in found if len(group.members) > 1 and not group.members.keys() <= _ROLES]


def _patterns(name: str) -> Iterator[str]:
    for mark in re.finditer(r"(?<=.)[\W_](?=.)", name) if "*" not in name else ():
        yield from (name[: mark.end()] + "*", "*" + name[mark.start() :])
    if numbered := re.fullmatch(r"([^\W\d_]+)\d+", name):
        yield numbered[1] + "*"


def _matching(pattern: str, columns: Sequence[Profile]) -> dict[str, Profile]:
    matches = ((match_pattern(pattern, column.name), column) for column in columns)
    return {comparable(found[1]) or found[1]: column for found, column in matches if found}


def class_scores(actual: Profile, columns: Sequence[Profile], patterns: Sequence[Group]) -> Iterator[Group]:
    """The groups that hold a score for each of a column's classes: named as the classes, after them, or by number."""
    spelt = {label: value for value in sorted(actual.values, key=sort_key) if (label := comparable(value))}
    whole = actual.distinct <= MOST_VALUES
    for group in [Group("*", "", _matching("*", columns)), *patterns]:
        members = {label: column for label, column in group.members.items() if column is not actual}
        own = {label: column for label, column in members.items() if label in spelt}
        if not whole:  # Only some of its classes are known.
            own = members if len(own) >= MOST_VALUES // 5 else {}
        elif len(own) < len(spelt):
            own = {}
        if own and all(column.distinct > 2 and column.span for column in list(own.values())[:_TRIED]):
            strays = [label for label in members if label not in own and not (actual.numeric and is_number(label))]
            if group.stem and not strays:
                yield Group(group.value, group.stem, own)
            elif whole:
                listing = {spelt[label]: column.name for label, column in own.items()}
                yield Group([*listing] if [*listing] == [*listing.values()] else listing, group.stem, own)
            else:
                yield Group([column.name for label, column in own.items() if label.isdecimal()], "", own)
        elif whole and group.words & names.SCORE and members.keys() == set(map(str, range(len(spelt)))):
            ordered = {label: members[str(at)] for at, label in enumerate(spelt)}
            if all(column.span for column in ordered.values()):
                yield Group({spelt[label]: column.name for label, column in ordered.items()}, group.stem, ordered)
