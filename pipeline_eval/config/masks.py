"""How outputs show a setting: with ${NAME} for a value from the environment, and *** for a password.

A distinctive value is hidden wherever it stands. A short one, such as 1 or EU, could as well be a figure or a label, so
it is hidden only where its setting is quoted.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from pipeline_eval.config.environment import VARIABLE, WrittenValue, fill
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.secrets import options_of, without_password
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.variables import with_values
from pipeline_eval.query.window import MOMENT_NAMES

HIDDEN_KEYS = ("source", "truth", "where", "vars", "history", "notify")
_PLACE_KEYS = ("source", "url", "path", "history")
_SHORT = re.compile(r".{0,3}|\w{4,5}|[-+.0-9]{4,7}", re.DOTALL)
_WORD_WITH_VARIABLES = re.compile(r"(?<![\w$])\w*(?:\$\{\w+\}\w*)+")
# A moment of the window is not known when a mask is made. This stands for it there, and matches any time's literal.
_MOMENT, _ANY_TIME = re.compile(r"'pe_moment_(\w+)'"), r"(?:\w+[ (])?'[-+:. 0-9]+'(?:[\w ,]*\))?"
_COMPARISON = re.compile(r"(?<!\w)\w+ *[<>=!]+ *'?\$\{\w+\}'?")
_BEFORE_A_NAME = ('"', "'", "`", "(\n", "//", "@", "from ", "join ", "database ")
_POSITIONS = {
    "anywhere": r"(?<!\w){}(?![^\W_])",
    "as a name": "(?:^|" + "|".join(f"(?<={re.escape(before)})" for before in _BEFORE_A_NAME) + r"){}(?!\w)",
    "alone": r"^{}\Z",
}


class Mask(NamedTuple):
    """A text to hide, what to show in its place, and where in a message it is looked for."""

    hidden: str
    shown: str
    position: Literal["anywhere", "as a name", "alone"]

    @property
    def pieces(self) -> list[str]:
        """The hidden text around any moments of the window."""
        return _MOMENT.split(self.hidden)[::2]


def masks_of(raw: RawSettings, urls: Iterable[str]) -> list[Mask]:
    """For all that a gate took from the environment, and for the passwords in its URLs."""
    statements = filter(None, [raw.get("where"), *(source.query for source in raw.sources)])
    return [
        *_sql_masks(statements, raw.get("vars", {}), raw.written),
        *_environment_masks(raw.written),
        *(mask for url in urls for mask in _url_masks(url, url)),
    ]


def masked(text: str, masks: Iterable[Mask]) -> str:
    """The text with the masks applied, the longest first. What is already shown as ${NAME} stays."""
    folded = text.casefold()
    found = [mask for mask in masks if mask.hidden.strip() and all(piece.casefold() in folded for piece in mask.pieces)]
    if not found:
        return text
    found.sort(key=lambda mask: (len(mask.hidden), mask.hidden in text), reverse=True)
    patterns = [_POSITIONS[mask.position].format(f"({_ANY_TIME.join(map(re.escape, mask.pieces))})") for mask in found]
    return re.sub(
        "|".join([*patterns, r"\$\{\w+\}"]),
        lambda match: found[match.lastindex - 1].shown if match.lastindex else match[0],
        text,
        flags=re.IGNORECASE,  # Engines fold names.
    )


def _url_masks(url: str, written: str) -> Iterator[Mask]:
    """A URL whole, and cut at its first ? or ; as a source's description has it. That may be within the password."""
    shown = without_password(written)
    if shown != url:
        yield _mask(url, shown)
        yield _mask(re.split("[?;]", url)[0], re.split("[?;]", shown)[0])


def _environment_masks(settings: Sequence[WrittenValue]) -> Iterator[Mask]:
    """For each value from the environment under HIDDEN_KEYS, every form in which an output could hold it."""
    typed = " ".join(VARIABLE.sub(" ", setting.text) for setting in settings).casefold()
    for setting in _hidden(settings):
        for mask in _setting_masks(setting, typed):
            yield from (mask._replace(hidden=spelling) for spelling in _spellings(mask.hidden))


def _sql_masks(
    statements: Iterable[str], values: Mapping[str, object], settings: Sequence[WrittenValue]
) -> Iterator[Mask]:
    """The user's SQL as it is sent, with the values of `vars` in it."""
    hidden = _hidden(settings)
    shown_values = dict(values)
    for setting in hidden:
        if setting.keys[0] == "vars" and values.get(setting.keys[-1]) == setting.filled:
            shown_values[setting.keys[-1]] = setting.text
    written = {setting.filled.strip(): setting.text for setting in hidden}
    variables = {name: value for setting in hidden for name, value in setting.variables.items()}
    moments: dict[str, object] = {name: f"pe_moment_{name}" for name in MOMENT_NAMES}
    for sql in statements if hidden else ():
        with suppress(GateError):  # Such SQL is never sent.
            shown = _MOMENT.sub(r":\1", with_values(written.get(sql, sql), moments | shown_values, DUCKDB))
            yield _name_mask(with_values(sql, moments | dict(values), DUCKDB), shown)
            # A query on files may be rewritten around its comparisons.
            yield from (_mask(fill(comparison, variables), comparison) for comparison in _COMPARISON.findall(shown))


def _hidden(settings: Sequence[WrittenValue]) -> list[WrittenValue]:
    return [setting for setting in settings if setting.variables and setting.keys and setting.keys[0] in HIDDEN_KEYS]


def _mask(hidden: str, shown: str) -> Mask:
    return Mask(hidden, shown, "alone" if _SHORT.fullmatch(hidden) else "anywhere")


def _name_mask(hidden: str, shown: str) -> Mask:
    return Mask(hidden, shown, "as a name" if _SHORT.fullmatch(hidden) else "anywhere")


def _setting_masks(setting: WrittenValue, typed: str) -> Iterator[Mask]:
    key = "vars" if setting.keys[0] == "vars" else setting.keys[-1]
    yield _mask(setting.filled, without_password(setting.text))
    for word in _WORD_WITH_VARIABLES.findall(setting.text):
        yield _mask(fill(word, setting.variables), word)
    for name, value in setting.variables.items():
        yield _mask(value, f"${{{name}}}")
        if "'" in value:  # An engine may name a string within it, or a word after its quote has ended a string.
            pieces = re.findall(r"[^'\\\s]+", value) if "'" in setting.text else value.split("'")[1::2]
            yield from (_name_mask(piece, f"${{{name}}}") for piece in pieces if not piece.isdigit())
        if key == "query" and "/" in value:  # It may name files.
            yield from _path_masks(setting._replace(text=f"${{{name}}}"))
    if key == "table":
        yield _name_mask(setting.filled, setting.text)
        yield from _part_masks(setting, typed)
    elif key in _PLACE_KEYS and "://" in setting.filled:
        yield from _url_masks(setting.filled, setting.text)
        yield from _part_masks(setting, typed)
    elif key in _PLACE_KEYS:
        yield from _path_masks(setting)


def _path_masks(setting: WrittenValue) -> Iterator[Mask]:
    """A path up to each of its variables, as messages and as queries spell it. For a glob, its folder too."""
    ends = [found.end() for found in VARIABLE.finditer(setting.text)]
    for end in (*ends, len(setting.text)):
        written = setting.text[:end]
        path = fill(written, setting.variables)
        for start in {path, _folder_of_glob(path)} - {"", _folder_of_glob(VARIABLE.sub("*", written))}:
            expanded = Path(os.path.expanduser(start))  # noqa: PTH111
            yield _name_mask(str(expanded), written)
            if not expanded.is_absolute():
                yield _mask(str(setting.folder.absolute() / expanded), str(setting.folder.absolute() / written))


def _folder_of_glob(path: str) -> str:
    return re.split(r"(?:^|/)[^/]*[*?[]", path)[0]


def _part_masks(setting: WrittenValue, typed: str) -> Iterator[Mask]:
    """What an engine may quote of a URL or a table's name. A part that the gate file spells out is not hidden."""
    for name, value in setting.variables.items():
        parts = value.split(".") if setting.keys[-1] == "table" else _parts_of_url(value)
        for part in parts:
            if not part.isdigit() and not re.search(rf"(?<!\w){re.escape(part.casefold())}(?!\w)", typed):
                mask = _name_mask(part, f"${{{name}}}")
                # A database may be called `default`, and a user `postgres`.
                yield mask._replace(position="as a name") if part.isalpha() else mask


def _parts_of_url(url: str) -> Iterator[str]:
    """The user, host, path and options of a URL, or of a piece of one."""
    login, _, place = url.split("://", 1)[-1].rpartition("@")
    server, _, path = re.split("[?;]", place)[0].partition("/")
    yield login.partition(":")[0]
    yield re.sub(r":[0-9]*$", "", server).strip("[]")
    yield from (path, _folder_of_glob(path).rstrip("/"), *options_of(place).values())
    if not server:  # A database file.
        yield from (str(Path(path).expanduser()), Path(path).stem)
    elif path.count("/") == 1:  # A catalog and its schema.
        yield from path.split("/")


def _spellings(text: str) -> set[str]:
    """A text as it is, within a SQL string, in a URL, and as Python shows it."""
    slashed = text.replace("\\", "\\\\")
    in_sql = {text.replace("'", "''"), slashed.replace("'", "''"), slashed.replace("'", "\\'"), text.replace("''", "'")}
    in_sql |= {spelling.replace("${", r"$\u007B") for spelling in in_sql}  # For Databricks.
    in_python = {repr(spelling)[1:-1] for spelling in (text, *in_sql)}
    return {text, text.strip(), *in_sql, *in_python, unquote(text), quote(text, errors="replace")}
