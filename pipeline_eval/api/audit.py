"""Holds stored results against the history's copies, so that one that was edited cannot become a baseline."""

import json
from collections.abc import Callable, Sequence

from pipeline_eval.errors import DataError, listed
from pipeline_eval.history.connect import open_history
from pipeline_eval.history.location import HistoryLocation
from pipeline_eval.result.adding import parts_of
from pipeline_eval.result.stored import Stored, parse_stored

# What a run found. Its trends and notes are left out, since they are completed after the history has its copy.
_FOUND = ("format", "name", "verdict", "run", "counts", "rows", "matrix", "metrics", "checks")


def audit(results: Sequence[Stored], location: HistoryLocation, hide: Callable[[str], str]) -> list[str]:
    """Refuse a result that differs from the history's copy of its run. Give a note if some have no copy."""
    with open_history(location, hide) as history:
        copies = history.results({run for stored in results for run in (stored.run.id, *_digests(stored))})
    for stored in results:
        if (copy := copies.get(stored.run.id)) and (key := _differing(stored.text, copy)):
            raise _edited(f"{stored.label} differs in `{key}` from", stored.run.id)
        # A sum of an edited result is itself in the history just as it was written.
        for run, digest in _digests(stored).items():
            if stored.run.parts and run in copies and _digests(parse_stored(copies[run], "The run")) != {run: digest}:
                raise _edited(f"{stored.label} was added up from counts that differ from", run)
    unknown = [stored.label for stored in results if stored.run.id not in copies]
    return [f"The history has no copy of {listed(unknown, 3)}, so an edit would not have shown."] if unknown else []


def _digests(stored: Stored) -> dict[str, str]:
    """A digest of the counts of each run that read a source to make this one, by its id."""
    return {part["id"]: part["digest"] for part in parts_of(stored)}


def _differing(text: str | bytes, copy: bytes) -> str | None:
    """The first field with other values. The layout of the JSON does not matter."""
    given, kept = json.loads(text), json.loads(copy)
    return next((key for key in _FOUND if given.get(key) != kept.get(key)), None)


def _edited(difference: str, run: str) -> DataError:
    return DataError(
        f"{difference} the history's copy of the run {run[:8]}, so it cannot be accepted. Use that copy, which"
        f" `pipeline-eval history --run {run[:8]}` prints, or count the source again."
    )
