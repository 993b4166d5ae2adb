"""Refuses the files that Databricks' markers of commits show to be no part of a folder's data.

Beside a job's files `part-…-tid-<job>-…`, Databricks writes `_started_<job>`, and at the end `_committed_<job>`, which
lists the files that the job added and those that it replaced. Other files may stay until the folder is vacuumed.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import PurePath
from typing import TypeVar

from pipeline_eval.errors import DataError

P = TypeVar("P", bound=PurePath)
_JOB = re.compile(r"-tid-(\d+)-")
_COMMIT = re.compile(r"_committed_(\d+)")


def refuse_uncommitted(
    files: Iterable[P], names_in: Callable[[P], Collection[str] | None], read: Callable[[P], bytes]
) -> None:
    @cache
    def markers(folder: P) -> tuple[set[str], dict[str, set[str]], set[str]]:
        """The names in a folder, the files that each finished job added, and all that were replaced."""
        names, added, replaced = set(names_in(folder) or ()), {}, set()
        for commit in filter(None, map(_COMMIT.fullmatch, names)):
            try:
                listed = json.loads(read(folder / commit[0]))
                added[commit[1]] = set(listed["added"])
                replaced.update(listed.get("removed", ()))
            except (ValueError, KeyError, TypeError):
                continue  # It is not whole, so its job is not finished.
        return names, added, replaced

    for file in files:
        if not (job := _JOB.search(file.name)):
            continue
        names, added, replaced = markers(file.parent)
        is_unfinished = file.name not in added[job[1]] if job[1] in added else f"_started_{job[1]}" in names
        if is_unfinished or file.name in replaced:
            state = "was never committed" if is_unfinished else "has been replaced"
            raise DataError(
                f"{file} {state}, as Databricks' `_started_` and `_committed_` files show. Run the gate once the"
                " writing is done, run VACUUM on the folder, or let Databricks read it."
            )
