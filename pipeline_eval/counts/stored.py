"""Counts as JSON values. Stored results depend on this layout: a change needs a new result format and a migration."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, TypeVar

from pipeline_eval.arrays import np
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.coarsen import on_grid
from pipeline_eval.counts.model import Cell, Counts, KeyCounts, ScoreKey
from pipeline_eval.counts.slices import Grouping, SliceValues, slice_from
from pipeline_eval.counts.tally import Tally

# How much room the scores of a result get, and about how much of it a number takes.
_SCORE_BYTES, _BYTES_PER_SLICE = 1_000_000, 2_000
_END_BYTES, _SUM_BYTES = 11, 21
T = TypeVar("T")


def dump_counts(counts: Counts, gather: Callable[[Iterator[Any]], Any] = list) -> dict[str, Any]:
    """The counts, with their scores on a grid. `gather` is given the rows of each table of cells, one by one."""
    # The scores of all rows get a larger share than those by slice, or of both models together.
    shares = {key: 1 if key.grouping or len(key.models) > 1 else 3 for key in counts.bins}
    room = {key: _SCORE_BYTES * share // sum(shares.values()) for key, share in shares.items()}
    flat = Tally.flat if counts.cost_columns else itemgetter(0, 1, 2)
    return {
        "models": counts.models,
        "cells": [
            {"by": _dump_by(by), "rows": gather(_dump_rows(slices, flat))} for by, slices in counts.cells.items()
        ],
        "bins": [
            {"by": _dump_by(key.grouping), "models": key.models, "open": True, "rows": _dump_bins(slices, room[key])}
            for key, slices in counts.bins.items()
        ],
        "cost_columns": counts.cost_columns,
        "examples": [(tuple(cell), ids) for cell, ids in counts.examples.items()],
        "no_weight": [(tuple(cell), rows) for cell, rows in counts.no_weight.items()],
        "immature": counts.immature,
        "superseded": counts.superseded,
        "keys": counts.keys._asdict(),
        "classes": counts.classes,
        "lowest_hashes": counts.lowest_hashes,
        "views": dump_counts(counts.views, gather) if counts.views else None,
    }


def load_counts(stored: dict[str, Any]) -> Counts:
    cells = {_load_by(table): _load_rows(table, Tally.from_flat) for table in stored["cells"]}
    return Counts(
        cells={(): cells[()], **cells},
        bins={
            ScoreKey(_load_by(table), tuple(table["models"])): _load_rows(table, partial(_load_bins, table))
            for table in stored["bins"]
        },
        models=stored["models"],
        cost_columns=tuple(stored["cost_columns"]),
        examples={_load_cell(*cell): ids for cell, ids in stored["examples"]},
        no_weight=Counter({_load_cell(*cell): rows for cell, rows in stored["no_weight"]}),
        immature=stored["immature"],
        superseded=stored["superseded"],
        keys=KeyCounts(**stored["keys"]),
        classes=tuple(stored["classes"]),
        lowest_hashes=dict(stored["lowest_hashes"]),
        views=load_counts(stored["views"]) if stored["views"] else None,
    )


def _dump_by(grouping: Grouping) -> list[dict[str, Any]]:
    return [part._asdict() for part in grouping]


def _load_by(table: dict[str, Any]) -> Grouping:
    return tuple(map(slice_from, table["by"]))


def _load_cell(actual: Any, predictions: list[Any]) -> Cell:
    first, *rest = (tuple(label) if isinstance(label, list) else label for label in (actual, *predictions))
    return Cell(first, tuple(rest))


def _dump_rows(slices: Mapping[SliceValues, Mapping[Cell, T]], dump: Callable[[T], Any]) -> Iterator[Any]:
    """The slice's values, the cell as a plain tuple, and what it holds, for each cell of each slice."""
    tables = slices.values()
    values = chain.from_iterable(map(repeat, slices, map(len, tables)))
    cells, held = chain.from_iterable(tables), chain.from_iterable(table.values() for table in tables)
    return zip(values, map(itemgetter(0, 1), cells), map(dump, held), strict=True)


def _load_rows(table: dict[str, Any], load: Callable[[Any], T]) -> dict[SliceValues, dict[Cell, T]]:
    slices: dict[SliceValues, dict[Cell, T]] = {}
    for values, cell, held in table["rows"]:
        slices.setdefault(tuple(values), {})[_load_cell(*cell)] = load(held)
    return slices


def _dump_bins(slices: Mapping[SliceValues, Mapping[Cell, ScoreBins]], room: int) -> list[Any]:
    """A bin is the ends of its scores, then its tally. Without weights or costs, the number of rows is all of that."""
    groups = [bins for cells in slices.values() for bins in cells.values()]
    if not groups:
        return []
    everything = ScoreBins.join(groups)
    tally, ends = everything.tally, 2 * everything.models
    plain = not tally.costs and (tally.rows == tally.weight).all() and (tally.rows == tally.square).all()
    width = ends + 1 if plain else everything.table.shape[1]
    bin_bytes = _END_BYTES * ends + _SUM_BYTES * (width - ends - 1) + 3
    coarse = iter(on_grid(groups, (room + _BYTES_PER_SLICE * len(slices)) // bin_bytes))

    def dump(_: ScoreBins) -> list[Any]:
        return [(*row[:ends], int(row[ends]), *row[ends + 1 : width]) for row in next(coarse).table.tolist()]

    return list(_dump_rows(slices, dump))


def _load_bins(table: dict[str, Any], rows: list[list[float]]) -> ScoreBins:
    bins = ScoreBins(np.array(rows, float), len(table["models"]))
    if bins.sums.shape[1] == 1:
        bins = bins._replace(table=np.hstack([bins.table, bins.sums, bins.sums]))
    for model in range(bins.models) if table["open"] else ():  # The ends of a range on the grid are not in it.
        low, high = bins.low(model), bins.high(model)
        low[:], high[:] = np.nextafter(low, high), np.nextafter(high, low)
    return bins
