"""Reads a gate file and the files that it extends. Each is read alone, so that its paths and mistakes stay its own."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pipeline_eval.config.document import BROKEN, read_document
from pipeline_eval.config.environment import WrittenValue, not_set, texts_in, written_in
from pipeline_eval.config.keys import GATE
from pipeline_eval.config.shapes import INVALID, Location
from pipeline_eval.errors import GateError

MOST_FILES = 20
_UNKNOWN = "A history, an output or a recipient that only that file names does not get this error."


class GateFile(NamedTuple):
    """The keys of one file, without those of any file that it extends. See `RawSettings` for the fields."""

    values: Mapping[str, Any] = {}
    mistakes: tuple[str, ...] = ()
    places: Mapping[str, str] = {}
    written: tuple[WrittenValue, ...] = ()
    unset: Mapping[str, tuple[str, ...]] = {}
    readable: bool = True


def read_with_bases(path: Path, *, skip_unset_rules: bool = False) -> list[GateFile]:
    """A file, then the one that it extends, and so on.

    With `skip_unset_rules`, a rule that needs an unset variable is left out, so that the others can be checked.
    """
    files: list[GateFile] = []
    paths: list[Path] = []
    base: Any = path
    while base is not None:
        try:
            _refuse_circle(base, paths)
            files.append(_read(base, skip_unset_rules=skip_unset_rules))
        except GateError as error:
            place = f"{files[-1].places.get('extends', paths[-1])}: " if files else ""
            mistake = f"{place}{error} {_UNKNOWN}" if files else str(error)
            return [*files, GateFile(mistakes=(mistake,), readable=False)]
        paths.append(base)
        if (base := files[-1].values.get("extends")) is INVALID:
            return [*files, GateFile(readable=False)]
    return files


def _refuse_circle(base: Path, paths: list[Path]) -> None:
    if os.path.realpath(base) in map(os.path.realpath, paths):
        circle = " extends ".join(map(os.path.normpath, [*paths, base]))
        raise GateError(f"The files extend one another in a circle: {circle}. Take one `extends` out.")
    if len(paths) >= MOST_FILES:
        raise GateError(f"A gate is made of at most {MOST_FILES} files. Join some of them.")


def _read(path: Path, *, skip_unset_rules: bool) -> GateFile:
    def place(line: int) -> str:
        return f"{path}, line {line}" if line else str(path)

    found: list[tuple[int, str]] = []
    document = read_document(path, lambda *mistake: found.append(mistake))
    readable = not document.pop(BROKEN, False)
    unset = {
        str(key): tuple(f"{place(text.line)}: {not_set(name)}" for _, text in texts_in(value) for name in text.unset)
        for key, value in document.items()
        if key != "extends"  # Nothing on top can stand in for a base that was not read.
    }
    if skip_unset_rules and isinstance(rules := document.get("rules"), list):
        document["rules"] = [rule for rule in rules if not any(text.unset for _, text in texts_in(rule))] or rules
    values = GATE.fields(document, Location(lambda *mistake: found.append(mistake) if readable else None, path.parent))
    places = {str(key): place(key.line) for key in document if getattr(key, "line", 0)}
    if isinstance(values.get("rules"), tuple):
        of_texts = {" ".join(text.split()): place(text.line) for _, text in texts_in(document["rules"])}
        places |= {rule.text: of_texts.get(" ".join(rule.text.split()), places["rules"]) for rule in values["rules"]}
    mistakes = tuple(f"{place(line)}: {text}" for line, text in sorted(found))
    return GateFile(values, mistakes, places, tuple(written_in(document, path.parent)), unset, readable)
