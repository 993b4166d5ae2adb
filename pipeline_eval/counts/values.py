"""One spelling for each label or slice value, whichever engine or format it came from."""

import re
import struct
from datetime import UTC, datetime
from decimal import Decimal
from unicodedata import normalize

from pipeline_eval.errors import DataError

# Compared in lower case.
NOT_AVAILABLE = frozenset(
    {"na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "nil", "\\n"}
    | {"#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"}
)
_WHOLE = re.compile(r"-?(0|[1-9][0-9]*)(\.0+|,00?)|-?[0-9](\.[0-9]+)?[eE][+-][0-9]{2}")
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_TRUTH = {"true": "1", "false": "0"}


def canonical_text(value: object) -> str | None:
    """The text of a raw value, or None if it is missing."""
    match value:
        case None:
            return None
        case str():
            return _canonical(value)
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float() | Decimal():
            if value != value:
                return None
            return str(int(value)) if abs(float(value)) < 1e30 and value == int(value) else repr(float(value))
        case bytes() | bytearray() | memoryview():
            return _canonical(bytes(value).decode(errors="backslashreplace"))
        case datetime():
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        case list() | tuple() | dict():
            raise DataError("A label or slice column holds lists or records. Give one plain value per row.")
    return _canonical(str(value))


def _canonical(text: str) -> str | None:
    text = normalize("NFC", text).replace("\xa0", " ").strip().strip("\0\ufeff\u200b")
    if text in ("", "NaN", "nan"):
        return None
    if text.lower() in _TRUTH:
        return text.lower()
    if _WHOLE.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return str(int(number))
    return text


def label_key(label: str) -> str:
    """What two spellings of one class share: true is 1 and false is 0."""
    return _TRUTH.get(label, label)


def loose_label_key(label: str) -> str:
    """What spellings share that differ only in letter case, width or a final full stop."""
    return normalize("NFKC", label_key(label)).casefold().removesuffix(".")


def is_number(label: str) -> bool:
    return _NUMBER.fullmatch(label_key(label)) is not None


def is_fraction(label: str) -> bool:
    return is_number(label) and not float(label_key(label).replace(",", ".")).is_integer()


def sort_key(label: str | None) -> tuple[int, float, str]:
    """A sort key: numbers by value, then text, then the missing value."""
    if label is None:
        return 2, 0, ""
    key = label_key(label)
    return (0, float(key.replace(",", ".")), label) if _NUMBER.fullmatch(key) else (1, 0, label)


def float32(value: float) -> float:
    """The nearest 32-bit float."""
    return float(struct.unpack("f", struct.pack("f", value))[0]) if abs(value) < 3.4e38 else value


def as_printed(value: float) -> float:
    """The shortest decimal that reads back as this 32-bit float: 0.7, not 0.699999988."""
    shortened = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next((short for short in shortened if float32(short) == float32(value)), value)


def column_key(name: str) -> str:
    """What two spellings of one column name share."""
    return normalize("NFC", name).strip().strip("\ufeff").casefold()
