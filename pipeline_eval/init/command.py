"""Write a proposed gate where it was asked for, without its secrets, once it has been tried as it will be read."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline_eval.config.document import parse_document
from pipeline_eval.config.keys import GATE, SOURCE_OPTIONS
from pipeline_eval.config.raw_settings import RawSettings, read_settings
from pipeline_eval.config.redactor import Redactor
from pipeline_eval.config.shapes import Location
from pipeline_eval.errors import GateError
from pipeline_eval.init.propose import Keys, evaluated, propose, validate_flags
from pipeline_eval.init.write import Variable, gate_text
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.paths import STDOUT, is_database_url, is_gate_file, moved
from pipeline_eval.text import visible

_OFFERS = {"history": "runs.db", "email": {"to": ["ml@example.com"], "from": "gate@example.com"}}
_PLACES = ("source", "url", "history", "baseline", *FILE_FORMATS)


def init(target: str | None, flags: Keys, output: Path) -> str:
    """Write the gate file and say so or, for standard output, give its text."""
    if is_gate_file(target):
        raise GateError(f"`init` takes the data, such as predictions.csv. To write {target}, give it as --output.")
    if output != STDOUT and not is_gate_file(output):
        raise GateError(f"A gate file's name ends in .yaml or .yml, and {output} does not.")
    if output != STDOUT and os.path.lexists(output):
        raise GateError(f"{output} exists, and `init` never overwrites a file. Give another name as --output.")
    given = ({"source": target} if target else {}) | flags
    settings, redactor = validate_flags(given), Redactor(read_settings(None, given))
    with _readable_twice(given) as readable:
        keys, offers = propose(readable, validate_flags(readable))
        keys = {"name": settings.delivery.name, "html": "out/report.html"} | _relocated(keys, output.parent)
        with _writing(output):
            output.parent.mkdir(parents=True, exist_ok=True)
        outcome = evaluated(_read_back(gate_text(_nested(keys), {}), output), judging=True)
    if readable is not given:
        keys["source"] = "-"
    urls = {key: keys[key] for key in _PLACES if "://" in keys.get(key, "")}
    hidden = {key: _variable(key, url) for key, url in urls.items() if redactor.holds_secret(url)}
    text = gate_text(_nested(keys, hidden), offers | _OFFERS)
    if output == STDOUT:
        return text.rstrip()
    with _writing(output), output.open("x", encoding="utf-8") as file:
        file.write(text)
    said = [f"Wrote {output}. On this data its verdict is {outcome.verdict}: {outcome.reason}."]
    unset = [name for name in hidden.values() if name not in os.environ]
    said += [f"Set {name} to the URL, which is kept out of the file." for name in unset]
    return "\n".join([text, *map(visible, said), visible(f"Next: pipeline-eval check {output}")])


@contextmanager
def _writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GateError(f"{output} could not be written: {error.strerror}.") from error


@contextmanager
def _readable_twice(given: Keys) -> Iterator[Keys]:
    if given.get("source") != "-":
        yield given
        return
    with TemporaryDirectory(prefix="pipeline-eval-") as folder:
        with (copy := Path(folder, "standard input")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield given | {"source": str(copy)}


def _read_back(text: str, output: Path) -> RawSettings:
    def refuse(_: int, mistake: str) -> None:
        raise GateError(mistake)

    return RawSettings(GATE.fields(parse_document(text, refuse), Location(refuse, output.parent)))


def _relocated(keys: Keys, folder: Path) -> Keys:
    """With the flags' relative paths starting from the gate file's folder."""
    if (start := folder.resolve()) == Path.cwd():
        return keys
    return keys | {key: moved(keys[key], lambda path: os.path.relpath(path, start)) for key in _PLACES if key in keys}


def _variable(key: str, url: str) -> Variable:
    """The variable that the shell filled the URL in from, or else a new one."""
    known = (name for name, value in sorted(os.environ.items()) if value == url and name.isidentifier() and name != "_")
    return Variable(next(known, "HISTORY_URL" if key == "history" else "WAREHOUSE_URL"))


def _nested(keys: Keys, hidden: Mapping[str, Variable] = {}) -> Keys:
    """With the source's own keys, such as `table`, under `source`."""
    shown = {**keys, **hidden}
    source = {key: value for key, value in shown.items() if key in SOURCE_OPTIONS}
    if source and "source" in keys:
        source = {"url" if is_database_url(keys["source"]) else "path": shown["source"], **source}
    return shown | {"source": source} if source else shown
