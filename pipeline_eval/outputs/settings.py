"""The settings that outputs need. They are known even for a gate with mistakes, since its error is delivered too."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple

from pipeline_eval.history.location import HistoryLocation
from pipeline_eval.history.timeline import Occasion
from pipeline_eval.paths import Place
from pipeline_eval.query.request import Source


class Email(NamedTuple):
    """Who gets the report by email, from whom, and for which verdicts."""

    to: tuple[str, ...]
    sender: str
    when: str  # `always`, `not_pass` or `changed`.

    @property
    def addresses(self) -> list[str]:
        """Each recipient once, without the name that may stand before its address."""
        return list(dict.fromkeys(text.removesuffix(">").rpartition("<")[2] for text in self.to))


@dataclass(frozen=True, eq=False, repr=False)
class Notify:
    """A service that gets a notification, and for which runs. Its URL is a secret."""

    url: str
    when: str = "always"
    number: int = 1  # Its place in the gate's list, by which messages name it.


@dataclass(frozen=True, eq=False, repr=False)
class DeliverySettings:
    """What a gate is called, where its result goes, what it reads, and how to hide its secrets.

    A key that has a mistake counts as absent.
    """

    name: str
    has_name: bool  # False if `name` is a default, which other gates may share.
    hide: Callable[[str], str]  # Gives a text as outputs may show it.
    files: Mapping[str, Place]  # By the key of their format.
    gate_file: Path | None
    truth_source: Source | None
    has_source: bool  # True for a source with a mistake, too.
    occasion: Occasion  # What a history needs to place the run.
    source: Source | None = None
    sql: tuple[str, ...] = ()  # Its `where` and the texts in its `vars`, which may name files to read.
    timezone: tzinfo = UTC
    email: Email | None = None
    notify: tuple[Notify, ...] = ()
    history: HistoryLocation | None = None
    baseline: Place | None = None

    @property
    def sources(self) -> list[Source]:
        """Its source and its truth's, and its other SQL as if that were their query."""
        own = [source for source in (self.source, self.truth_source) if source]
        return own + [Source(query=sql, folder=source.folder) for source in own for sql in self.sql]
