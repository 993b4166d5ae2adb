"""Settings as they are gathered from a gate file, flags and keywords, with every mistake found so far."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, unquote

from pipeline_eval.config.keys import GATE, OUTPUTS, SOURCE
from pipeline_eval.config.shapes import INVALID, Spot
from pipeline_eval.errors import GateError, nearest, redact
from pipeline_eval.query.request import DEFAULT_TIMEOUT, Predictor, Source
from pipeline_eval.rules.rule import Rule

_ADD_UP = ("rules", "slices")
# A key that is given later replaces these as well as itself.
_REPLACES = {
    "predicted": ("score", "cutoff"),
    "score": ("predicted",),
    "window": ("start", "end"),
    "start": ("window",),
    "end": ("window",),
}
SOURCE_OPTIONS = tuple(name for name in SOURCE.keys if name not in ("path", "frame", "storage"))


def is_gate_file(source: object) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith((".yaml", ".yml"))


@dataclass(frozen=True, repr=False)
class Draft:
    values: Mapping[str, Any] = field(default_factory=dict)  # By key. INVALID where a mistake was reported.
    mistakes: tuple[str, ...] = ()
    file: Path | None = None
    lines: Mapping[str, int] = field(default_factory=dict)
    from_environment: frozenset[str] = frozenset()  # Secrets.
    readable: bool = True  # False if the file could not be read whole, so that nothing can be said to be missing.

    @classmethod
    def load(cls, path: Path) -> Self:
        from pipeline_eval.config.document import BROKEN, read_document

        found: list[tuple[int, str]] = []
        secrets: set[str] = set()
        try:
            document = read_document(path, lambda *mistake: found.append(mistake), secrets)
        except GateError as error:
            return cls(mistakes=(str(error),), file=path, readable=False)
        readable = not document.pop(BROKEN, False)
        values = GATE.fields(document, Spot(lambda *mistake: found.append(mistake) if readable else None, path.parent))
        mistakes = tuple(f"{path}{f', line {line}' if line else ''}: {text}" for line, text in sorted(found))
        lines = {str(key): getattr(key, "line", 0) for key in document}
        return cls(values, mistakes, path, lines, frozenset(secrets), readable)

    def overridden(self, given: Mapping[str, Any]) -> "Draft":
        """With flags or keywords on top. Rules, slices and vars add up, and a source's keys may be given alone."""
        found = list(self.mistakes)
        spot = Spot(lambda _, text: found.append(text), Path())
        options = SOURCE.fields({key: given[key] for key in SOURCE_OPTIONS if key in given}, spot)
        new = GATE.fields({key: value for key, value in given.items() if key not in SOURCE_OPTIONS}, spot)
        values = {key: value for key, value in self.values.items() if not any(key in _REPLACES.get(k, ()) for k in new)}
        for key, value in new.items():
            old = values.get(key, INVALID)
            if old is not INVALID and value is not INVALID and key in (*_ADD_UP, "vars"):
                value = old | value if key == "vars" else old + value
            values[key] = value
        if options and not any(value is INVALID for value in (values.get("source"), *options.values())):
            other = {"table": None, "query": None} if options.keys() & {"table", "query"} else {}
            values["source"] = replace(values.get("source") or Source(), **other | options)
        lines = {key: line for key, line in self.lines.items() if key not in new}
        draft = replace(self, values=values, lines=lines)
        return replace(draft, mistakes=(*found, *draft._stray_vars(self.get("vars", {}))))

    def _stray_vars(self, defaults: Mapping[str, Any]) -> list[str]:
        """An override with a misspelt name would leave the default in force."""
        sql = " ".join([self.get("where", ""), *(source.query or "" for source in self.sources)])
        added = [name for name in self.get("vars", {}) if name not in defaults] if defaults else []
        return [
            f"The var {name!r} is in neither `vars`, `where` nor `query`. {nearest(name, defaults)}"
            for name in added
            if not re.search(rf":{re.escape(name)}(?!\w)", sql)
        ]

    def get(self, key: str, default: Any = None) -> Any:
        value = self.values.get(key, INVALID)
        return default if value is INVALID else value

    def placed(self, key: str, mistake: str) -> str:
        return f"{self.file}, line {self.lines[key]}: {mistake}" if self.lines.get(key) else mistake

    @property
    def name(self) -> str:
        source = self.get("source", Source())
        fallback = self.file.stem if self.file else source.table or Path(source.path or "").stem.strip("*-")
        return self.redacted(self.get("name") or fallback or "model")

    @property
    def model(self) -> Predictor:
        return Predictor(self.get("score") or self.get("predicted"), "score" in self.values, self.get("cutoff"))

    @property
    def rules(self) -> list[Rule]:
        """With the gate's `confidence` as the default for those that are not on a count."""
        level = self.get("confidence")
        return [
            rule._replace(confidence=level) if rule.confidence is None and rule.metric.kind != "count" else rule
            for rule in self.get("rules", ())
        ]

    @property
    def timeout(self) -> float:
        """In seconds."""
        return float(self.get("timeout").total_seconds()) if self.get("timeout") else DEFAULT_TIMEOUT

    @property
    def outputs(self) -> dict[str, Path]:
        return {kind: path for kind in OUTPUTS if (path := self.get(kind))}

    @property
    def truth_source(self) -> Source | None:
        return truth.source if (truth := self.get("truth")) else None

    @property
    def sources(self) -> list[Source]:
        return [source for source in (self.get("source"), self.truth_source) if source]

    def folder_of(self, key: str) -> Path:
        """What a relative path in a key's URL starts from: the gate file's folder, unless a flag gave the key."""
        return self.file.parent if self.file and key in self.lines else Path()

    def redacted(self, text: str) -> str:
        """The text without any secret that these settings hold."""
        secrets = set(self.from_environment)
        for url in (*(source.url or source.path or "" for source in self.sources), str(self.get("history", ""))):
            login, _, rest = url.partition("://")[2].rpartition("@")
            password = login.partition(":")[2]
            secrets |= {password, unquote(password)}
            secrets |= _secret_values(dict(parse_qsl(rest.replace(";", "&").replace("?", "&"))))
        for source in self.sources:
            secrets |= _secret_values(source.storage)
        return redact(text, secrets)


def _secret_values(options: Mapping[str, str]) -> set[str]:
    words = ("pass", "pwd", "secret", "token", "key", "sig", "credential")
    return {value for name, value in options.items() if any(word in name.lower() for word in words)}
