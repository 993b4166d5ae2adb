"""Give the names in `columns` to a text file or a sheet that has no header."""

from collections import Counter
from collections.abc import Sequence

from pipeline_eval.counts.values import column_key, is_number
from pipeline_eval.engines.embedded.files.header import (
    SAMPLED,
    Header,
    TextRows,
    find_header,
    first_rows,
    holds_numbers,
    is_word,
    looks_like_data,
)
from pipeline_eval.engines.embedded.files.locate import File
from pipeline_eval.errors import DataError

NO_HEADER = -1  # The position of a header that is not in the file.
_FEWEST_TO_COMPARE = 3  # Rows.


def sample(rows: TextRows) -> list[tuple[str, ...]]:
    """The top rows that are not empty, without the spaces around their fields."""
    return [tuple(map(str.strip, row)) for row in first_rows(rows, SAMPLED) if "".join(row).strip()]


def given_header(file: File, text: TextRows, needed: Sequence[str]) -> Header:
    """The header that `columns` gives a file. A first row that has these very names is no data."""
    names, keys = file.columns, set(map(column_key, needed))
    rows = sample(top := list(first_rows(text, SAMPLED)))
    first, *rest = rows or [names]
    if len(first) < len(names) or any(first[len(names) :]):
        raise DataError(
            f"`columns` names {len(names)}, but the first row of {file.label} has {len(first)}. Name each field."
        )
    rest = [row[: len(names)] for row in rest if len(row) >= len(names)]
    has_header = bool(rows) and list(map(column_key, first[: len(names)])) == list(map(column_key, names))
    # Rows that equal the names would be left out as repeats of a header.
    folded = {tuple(map(column_key, row)) for row in [*rest, *([] if has_header else rows[:1])]}
    if looks_like_data(
        tuple(map(column_key, names)), {row[: len(names)] for row in folded}, set(map(column_key, names))
    ):
        raise DataError(f"The names in `columns` are also values in {file.label}. Choose other names.")
    used = [at for at, name in enumerate(names) if column_key(name) in keys] or range(len(names))
    if not has_header and _is_a_header(first, rest, used):
        raise DataError(
            f"{file.label} seems to have a header of its own: its first row is unlike those under it. Leave `columns`"
            " out. If that row is data, add a header above it."
        )
    return find_header(top, names)._replace(names=names) if has_header else Header(0, len(names), NO_HEADER, names)


def _is_a_header(first: Sequence[str], rest: Sequence[Sequence[str]], used: Sequence[int]) -> bool:
    """Whether a row has a word over numbers, or is the only one whose words in the used columns occur nowhere else."""
    if any(first[at] and is_word(first[at], at) and holds_numbers({row[at] for row in rest}) for at in used):
        return True
    seen = Counter(row[at] for row in (first, *rest) for at in used)

    def stands_alone(row: Sequence[str]) -> bool:
        return all(row[at] and seen[row[at]] == 1 and not is_number(row[at]) for at in used)

    return len(rest) >= _FEWEST_TO_COMPARE and stands_alone(first) and not any(map(stands_alone, rest))
