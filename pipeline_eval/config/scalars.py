"""The kinds of single values, each read from typed text or from a Python object."""

import codecs
import math
import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from fractions import Fraction
from pathlib import Path
from typing import Any

from pipeline_eval.config.shapes import Location, Scalar
from pipeline_eval.counts.slices import parse_slice
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.history.location import HistoryLocation
from pipeline_eval.paths import STDOUT, Place, place_of, resembles_url
from pipeline_eval.rules.parse import parse_pair, parse_rule
from pipeline_eval.storage.objects import ObjectPath

_DECIMAL = r"[+-]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][+-]?[0-9]{1,3})?"
_SPAN = r"([0-9]{1,7}(?:\.[0-9]{1,3})?) ?([a-z]?)"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _text(value: Any) -> str:
    if "\0" in (text := str(value).strip()):
        raise ValueError("text without a NUL character.")
    return text


def _label(value: Any, _: Location) -> str:
    if (label := canonical_text(value)) is None:
        raise ValueError(f"a label, and {value!r} means that there is none.")
    return label


def not_a_url(key: str) -> str:
    return (
        f"`{key}` is neither a file nor a valid URL. It is not shown, since it may hold a password. Write a URL as"
        " postgresql://user:password@host:5432/database, or start a path with ./"
    )


def _path(value: Any, location: Location) -> Path:
    if resembles_url(text := _text(value)):
        raise ValueError("a local path, and not a URL. Copy the file in a step of its own, or start a path with ./")
    return STDOUT if text == "-" else location.folder / (Path.home() / text[2:] if text.startswith("~/") else text)


def _place(value: Any, location: Location) -> Place:
    if isinstance(place := place_of(text := _text(value)), ObjectPath) and place.is_valid:
        return place
    if resembles_url(text):
        raise ValueError("a local path, or an object such as s3://bucket/folder/name with no password and no options.")
    return _path(value, location)


def _database(value: Any, location: Location) -> HistoryLocation:
    if "://" in (text := _text(value)):
        return HistoryLocation.of_url(text, location.folder)
    if resembles_url(text):
        raise GateError(not_a_url(location.key))
    return HistoryLocation(_path(value, location))


def _number(value: Any, _: Location) -> float:
    if not re.fullmatch(_DECIMAL, text := _text(value)) or not math.isfinite(float(text)):
        raise ValueError(f"a number such as 0.35, not {text!r}.")
    return float(text)


def _whole(value: Any, _: Location) -> int:
    if not re.fullmatch("[0-9]{1,18}", text := _text(value)):
        raise ValueError(f"a whole number such as 30, not {text!r}.")
    return int(text)


def _confidence(value: Any, _: Location) -> Fraction:
    """0 stands for `none`, which lets a rule opt out of the gate's confidence."""
    if (text := _text(value).lower()) in ("none", "off"):
        return Fraction(0)
    number = text.removesuffix("%").strip()
    level = Fraction(number) / (100 if text.endswith("%") else 1) if re.fullmatch(_DECIMAL, number) else Fraction(0)
    if not Fraction(1, 2) < level <= Fraction(999_999, 1_000_000):
        raise ValueError(f"above 50% and at most 99.9999%, such as 95%, not {text!r}.")
    return level


def _duration(units: str, example: str, *, zero: bool = False, default_unit: str = "") -> Scalar:
    def parse(value: Any, _: Location) -> timedelta:
        text, seconds = _text(value).lower(), -1.0
        if isinstance(value, timedelta):
            seconds = value.total_seconds() // 1 or value.total_seconds()  # Whole seconds, unless it is under one.
        elif (found := re.fullmatch(_SPAN, text)) and (unit := found[2] or default_unit) and unit in units:
            seconds = float(found[1]) * _SECONDS[unit]
        if not 0 <= seconds < 100 * 366 * 86_400 or not (seconds or zero) or (units == "dw" and seconds % 86_400):
            raise ValueError(f"{example}, not {text!r}.")
        return timedelta(seconds=seconds)

    return Scalar(parse, "SPAN")


def _moment(value: Any, _: Location) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(_text(value).replace("/", "-"))
    except ValueError:
        moment = datetime.min
    if not 1000 < moment.year < 9000:
        raise ValueError(f"a date such as 2026-03-01 or a time such as 2026-03-01T06:00, not {str(value)!r}.")
    return moment


def _zone(value: Any, _: Location) -> tzinfo:
    if (name := _text(value)).upper() == "UTC":
        return UTC
    import zoneinfo

    try:
        if name != "localtime":  # That would be the host's.
            return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        pass
    places = sorted(zone for zone in zoneinfo.available_timezones() if "/" in zone)
    offer = nearest(name, places) if "/" in name else "Name a place, such as America/Los_Angeles."
    raise GateError(f"There is no time zone {name!r}. {offer}")


def _encoding(value: Any, _: Location) -> str:
    try:
        b"\0\0\0\0".decode(name := codecs.lookup(_text(value)).name)
    except (LookupError, UnicodeError):
        raise ValueError(f"the name of an encoding, such as cp1251 or shift_jis, not {str(value)!r}.") from None
    return "utf_8" if name == "utf-8" else name


def _variable(value: Any, _: Location) -> object:
    """Text, unless it is a Python value, or a number or a boolean that a gate file gives without quotes."""
    if not isinstance(value, str):
        value = value.item() if hasattr(value, "item") else value
        if isinstance(value, date):
            return str(value)
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise ValueError("text, finite numbers, booleans or dates.")
        return value
    if getattr(value, "plain", False):
        if re.fullmatch("-?(0|[1-9][0-9]{0,17})", value):
            return int(value)
        if re.fullmatch(r"-?(0|[1-9][0-9]{0,8})\.[0-9]{0,5}[1-9]", value):
            return float(value)
        if value in ("true", "false"):
            return value == "true"
    _text(value)
    return str(value)


def _error_pair(value: Any, _: Location) -> tuple[str, str]:
    actual, predicted = parse_pair(_text(value))
    if actual is None or predicted is None:
        raise ValueError("for named classes, not for *.")
    return actual, predicted


def _price(value: Any, _: Location) -> Fraction | str:
    if not re.fullmatch(_DECIMAL, text := _text(value)):
        return text
    if not 0 <= float(text) < 1e100:
        raise ValueError(f"columns, or finite numbers that are not negative; {text} is neither.")
    return Fraction(text)


def _address(value: Any, _: Location) -> str:
    plain = r"[^\s@<>,;\"]+@[^\s@<>,;\"]+"
    if not re.fullmatch(rf"{plain}|[^\r\n<>@]*<{plain}>", text := _text(value)) or not text.isprintable():
        raise ValueError(f"an email address such as ml@example.com, not {text!r}. Give several as a [list].")
    return text


def _switch(value: Any, _: Location) -> bool:
    if (text := _text(value).lower()) not in ("true", "false"):
        raise ValueError(f"true or false, not {text!r}.")
    return text == "true"


def _pattern(value: Any, _: Location) -> str:
    try:
        groups = re.compile(text := str(value)).groups
    except (re.error, RecursionError, OverflowError):
        groups = 0
    if groups != 1:
        raise ValueError(r"a regular expression with one group in brackets, such as 'Verdict: (\w+)'.")
    return text


def _separator(value: Any, _: Location) -> str:
    if not (text := str(value)) or "\0" in text:
        raise ValueError("the text between two labels, such as | or a comma.")
    return text


SWITCH = Scalar(_switch, "true|false", {"type": ["boolean", "string"]})
PATTERN = Scalar(_pattern, "PATTERN", {"type": "string"})
SEPARATOR = Scalar(_separator, "TEXT", {"type": "string"}, may_be_empty=True)
TEXT = Scalar(lambda value, _: _text(value))
NOTE = TEXT._replace(may_be_empty=True)
SQL = TEXT._replace(metavar="SQL")
COLUMN = TEXT._replace(metavar="COLUMN")
LABEL = Scalar(_label, "LABEL")
_ANY_JSON_VALUE = {"type": ["string", "number", "boolean", "null"]}
MISSING = Scalar(lambda value, _: canonical_text(value) or "", "LABEL", _ANY_JSON_VALUE, may_be_empty=True)
PATH = Scalar(_place, "PATH", {"type": "string"})
LOCAL_PATH = Scalar(_path, "PATH", {"type": "string"})
NUMBER = Scalar(_number, "NUMBER", {"type": ["number", "string"]})
WHOLE = Scalar(_whole, "N", {"type": ["integer", "string"]})
CONFIDENCE = Scalar(_confidence, "LEVEL")
DAYS = _duration("dw", "whole days or weeks, such as 7d or 4w")
DELAY = _duration("smhdw", "a span such as 12h, 30d or 4w", zero=True)
TIMEOUT = _duration("smh", "a span such as 90s, 10m or 2h", default_unit="s")
MOMENT = Scalar(_moment, "TIME", {"type": "string"})
DAY = Scalar(lambda value, location: _moment(value, location).date(), "DATE", {"type": "string"})
ZONE = Scalar(_zone, "ZONE", {"type": "string"})
ENCODING = Scalar(_encoding, "NAME", {"type": "string"})
VARIABLE = Scalar(_variable, may_be_empty=True)
SLICE = Scalar(lambda value, _: parse_slice(_text(value)), "SLICE")
RULE = Scalar(lambda value, _: parse_rule(_text(value)), "RULE", {"type": "string"})
ERROR_PAIR = Scalar(_error_pair)
PRICE = Scalar(_price)
ADDRESS = Scalar(_address, "ADDRESS", {"type": "string"})
DATABASE = Scalar(_database, "PATH|URL")
